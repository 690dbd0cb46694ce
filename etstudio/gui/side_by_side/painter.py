"""A painter that takes colours by name and fits text, with caches that make a frame cheap."""

from functools import lru_cache
from math import floor

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QStaticText

from etstudio.gui.side_by_side.geometry import Face
from etstudio.gui.widgets.qt_colours import qt_colour

_GAP_PX = 8
_SHORTEST_TEXT_PX = 22
_LONGEST_TEXT = 400  # characters: eliding measures them all
_RADIUS_PX = 3


class CachingPainter:
    def __init__(self, painter: QPainter) -> None:
        self.painter = painter
        self._face: Face | None = None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def fill(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.painter.fillRect(QRectF(x, y, width, height), qt_colour(colour))

    def card(self, box: QRectF, fill: str | None, outline: str | None = None, dashed: bool = False) -> None:
        self.painter.setBrush(qt_colour(fill) if fill else Qt.BrushStyle.NoBrush)
        self.painter.setPen(pen(outline, dashed) if outline else Qt.PenStyle.NoPen)
        self.painter.drawRoundedRect(
            box.adjusted(0.5, 0.5, -0.5, -0.5) if outline else box, _RADIUS_PX, _RADIUS_PX
        )

    def text(
        self,
        text: str,
        face: Face,
        colour: str,
        edges: tuple[float, float],
        baseline: float,
        *,
        align: float = 0.0,
        keep_end: bool = False,
    ) -> int:
        """`align` is 0 for the left and 1 for the right. Returns the width taken, with a gap after it."""
        room = int(edges[1] - edges[0])
        if not text or (room < _SHORTEST_TEXT_PX and room < width_of(text, face)):
            return 0
        fitted, width = _fitted(text, face, room, keep_end)
        if face is not self._face:
            self._face = face
            self.painter.setFont(face.font)
        self.painter.setPen(qt_colour(colour))
        left, top = edges[0] + (room - width) * align, baseline - face.ascent_px
        self.painter.drawStaticText(int(left + 0.5), floor(top + 0.5), fitted)
        return width + _GAP_PX


@lru_cache(maxsize=256)
def pen(colour: str, dashed: bool = False) -> QPen:
    made = QPen(qt_colour(colour), 1)
    if dashed:
        made.setDashPattern([2, 3])
    return made


@lru_cache(maxsize=2048)
def width_of(text: str, face: Face) -> int:
    return face.metrics.horizontalAdvance(text[:_LONGEST_TEXT])


@lru_cache(maxsize=2048)
def _fitted(text: str, face: Face, room_px: int, keep_end: bool) -> tuple[QStaticText, int]:
    line = " ".join((text[-_LONGEST_TEXT:] if keep_end else text[:_LONGEST_TEXT]).splitlines())
    mode = Qt.TextElideMode.ElideLeft if keep_end else Qt.TextElideMode.ElideRight
    if width_of(line, face) > room_px:
        line = face.metrics.elidedText(line, mode, room_px)
        if keep_end and line.count(".") > 1:  # A path loses whole names.
            line = "…" + line.partition(".")[2]
    fitted = QStaticText(line)
    fitted.setTextFormat(Qt.TextFormat.PlainText)
    return fitted, width_of(line, face)
