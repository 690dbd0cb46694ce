"""Draws a graph's shapes and words with Qt."""

from collections.abc import Sequence
from functools import cache, lru_cache

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QFont, QFontMetricsF, QPainter, QPainterPath, QPen

from etstudio.gui.widgets.qt_colours import qt_colour
from etstudio.model.columns import Floats
from etstudio.presentation.graph_drawing import ARROW_PX, Font, Point, Rect, grown

_SMOOTH_ZOOM = 0.35  # Below this, corners and curves are too small to see.
_LARGE_PX = 160


class QtSurface:
    """The painter maps the scene to the screen, of which `view` can be seen."""

    def __init__(self, painter: QPainter, view: Rect, zoom: float) -> None:
        self._painter, self._zoom = painter, zoom
        self._density = painter.device().devicePixelRatioF()  # Cosmetic pens count device pixels.
        self._limits = grown(view, 40 / zoom)
        self._font: Font | None = None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, zoom >= _SMOOTH_ZOOM)

    def box(self, rect: Rect, radius: float, fill: str, outline: str = "", is_dashed: bool = False) -> None:
        painter, area = self._painter, self._clipped(rect)
        if self._zoom < _SMOOTH_ZOOM or area.height() > _LARGE_PX:  # Smooth fills cost by area.
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.fillRect(area, qt_colour(fill))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, self._zoom >= _SMOOTH_ZOOM)
            fill = ""
        if fill or outline:
            self._stroke(area, radius, _brush(fill), _pen(outline, 1, is_dashed))

    def ring(self, rect: Rect, radius: float, colour: str, width_px: float, is_dashed: bool = False) -> None:
        self._stroke(
            self._clipped(rect), radius, _brush(""), _pen(colour, width_px * self._density, is_dashed)
        )

    def curves(self, links: Floats, colour: str, width: float) -> None:
        painter, (_, top, _, bottom) = self._painter, self._limits
        width_px = 1 if width == 1 else max(round(width * self._zoom, 1), 1.5) * self._density
        painter.setPen(_pen(colour, width_px, False))
        painter.setBrush(_brush(""))
        lines = []
        for x0, y0, bend, x1, y1 in links.tolist():
            is_straight = abs(x1 - x0) < 0.5
            end = y1 if is_straight else bend
            if end > max(y0, top):
                lines.append(QLineF(x0, max(y0, top), x0, min(end, bottom)))
            if is_straight or bend > bottom:
                continue
            if self._zoom < _SMOOTH_ZOOM:
                lines.append(QLineF(x0, bend, x1, y1))
                continue
            path, middle = QPainterPath(QPointF(x0, bend)), (bend + y1 - ARROW_PX) / 2
            path.cubicTo(x0, middle, x1, middle, x1, y1 - ARROW_PX)
            path.lineTo(x1, y1)
            painter.drawPath(path)
        painter.drawLines(lines)

    def triangle(self, corners: Sequence[Point], colour: str) -> None:
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(_brush(colour))
        self._painter.drawConvexPolygon([QPointF(x, y) for x, y in corners])

    def text(
        self, text: str, font: Font, colour: str, span: Point, baseline: float, align: float = 0
    ) -> float:
        shown, width = fitted(text, font, int(span[1] - span[0])) if text else ("", 0.0)
        if shown:
            if font is not self._font:
                self._font = font
                self._painter.setFont(qt_font(font))
            self._painter.setPen(qt_colour(colour))
            self._painter.drawText(QPointF(span[0] + align * (span[1] - span[0] - width), baseline), shown)
        return width

    def _stroke(self, area: QRectF, radius: float, brush: QBrush, pen: QPen) -> None:
        self._painter.setBrush(brush)
        self._painter.setPen(pen)
        if radius and self._zoom >= _SMOOTH_ZOOM:
            self._painter.drawRoundedRect(area, radius, radius)
        else:
            self._painter.drawRect(area)

    def _clipped(self, rect: Rect) -> QRectF:
        """An open module can be millions of pixels tall."""
        left, top = max(rect[0], self._limits[0]), max(rect[1], self._limits[1])
        return QRectF(left, top, min(rect[2], self._limits[2]) - left, min(rect[3], self._limits[3]) - top)


@cache
def qt_font(font: Font) -> QFont:
    made = QFont()
    made.setPixelSize(font.size_px)
    made.setWeight(QFont.Weight.DemiBold if font.is_bold else QFont.Weight.Normal)
    made.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)  # Widths then scale evenly.
    return made


@lru_cache(maxsize=8192)
def fitted(text: str, font: Font, room_px: int) -> tuple[str, float]:
    if (width := _width(text, font)) <= room_px:
        return text, width
    shown = QFontMetricsF(qt_font(font)).elidedText(text, Qt.TextElideMode.ElideRight, room_px)
    return (shown, _width(shown, font)) if len(shown) > 4 else ("", 0.0)


@lru_cache(maxsize=8192)
def _width(text: str, font: Font) -> float:
    return QFontMetricsF(qt_font(font)).horizontalAdvance(text)


@cache
def _brush(colour: str) -> QBrush:
    return QBrush(qt_colour(colour)) if colour else QBrush()


@lru_cache(maxsize=1024)
def _pen(colour: str, width_px: float, is_dashed: bool) -> QPen:
    if not colour:
        return QPen(Qt.PenStyle.NoPen)
    pen = QPen(_brush(colour), width_px, Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine)
    pen.setCosmetic(True)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    return pen
