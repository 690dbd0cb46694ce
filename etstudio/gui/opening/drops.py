"""Where dragged files can be dropped once a profile is open."""

from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from etstudio.gui.state.view_state import ViewState

_MARGIN_PX = 16
_OPEN_SHARE = 0.6


def dragged_paths(data: QMimeData) -> tuple[Path, ...]:
    return tuple(Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile())


class DropZones(QWidget):
    """Covers the window during a drag. The window handles the events."""

    def __init__(self, state: ViewState, window: QWidget) -> None:
        super().__init__(window)
        self._state = state
        self._is_over_compare = False
        self.hide()

    def follow(self, position: QPoint) -> None:
        self.setGeometry(self.window().rect())
        if self.isHidden() or self.compares_at(position) != self._is_over_compare:
            self._is_over_compare = self.compares_at(position)
            self.show()
            self.raise_()
            self.update()

    def compares_at(self, position: QPoint) -> bool:
        return bool(self._state.profiles) and position.x() > self.window().width() * _OPEN_SHARE

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            whole = QRectF(self.rect())
            painter.setOpacity(0.94)
            painter.fillRect(whole, QColor(self._state.colours.window))
            if not self._state.profiles:
                self._paint_zone(
                    painter, whole, "Open", "A record, a dump, a program, or a folder of them", True
                )
                return
            split = whole.width() * _OPEN_SHARE
            left, right = whole.adjusted(0, 0, split - whole.width(), 0), whole.adjusted(split, 0, 0, 0)
            is_right = self._is_over_compare
            self._paint_zone(
                painter, left, "Open", "Files that the profile lacks are added to it", not is_right
            )
            self._paint_zone(painter, right, "Compare with", "Another build, or just another dump", is_right)

    def _paint_zone(self, painter: QPainter, area: QRectF, title: str, hint: str, is_active: bool) -> None:
        colours = self._state.colours
        area = area.adjusted(_MARGIN_PX, _MARGIN_PX, -_MARGIN_PX, -_MARGIN_PX)
        painter.setPen(QPen(QColor(colours.accent if is_active else colours.border), 2, Qt.PenStyle.DashLine))
        painter.setBrush(QColor(colours.accent_wash if is_active else colours.canvas))
        painter.drawRoundedRect(area, 12, 12)
        font = self.font()
        painter.setFont(font)
        painter.setPen(QColor(colours.muted))
        painter.drawText(area.translated(0, 20), Qt.AlignmentFlag.AlignCenter, hint)
        font.setPointSize(20)
        painter.setFont(font)
        painter.setPen(QColor(colours.accent if is_active else colours.text))
        painter.drawText(area.translated(0, -16), Qt.AlignmentFlag.AlignCenter, title)
