"""The times above the tracks, with a line down through them at each."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetrics, QPainter

from etstudio.gui.widgets.plots import Axis

_LABEL_GAP_PX = 2


class Ruler(Axis):
    """It paints itself: pyqtgraph's way, through a recorded picture, takes a third of a frame."""

    def __init__(self) -> None:
        super().__init__("top")

    def paint(self, painter: QPainter, *_: object) -> None:
        (low, high), width_px, top = self.range, self.width(), self.height()
        metrics, bottom = QFontMetrics(self.font()), top + self.linkedView().height()
        painter.setFont(self.font())
        painter.setPen(self.textPen())
        line_colour = self.tickPen().color()
        for _spacing, ticks in self.tickValues(low, high, width_px):
            for tick, label in zip(ticks, self.tickStrings(ticks, 1, 1), strict=True):
                x = round((tick - low) / (high - low) * width_px)
                half_px = metrics.horizontalAdvance(label) / 2
                painter.fillRect(QRectF(x, top, 1, bottom - top), line_colour)
                if x + half_px <= width_px:
                    painter.drawText(QPointF(x - half_px, top - _LABEL_GAP_PX - metrics.descent()), label)
