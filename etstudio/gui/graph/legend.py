"""The strip under the graph that says what its colours mean."""

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from etstudio.gui.graph.canvas import GraphCanvas
from etstudio.gui.graph.surface import QtSurface


class LegendStrip(QWidget):
    def __init__(self, canvas: GraphCanvas, parent: QWidget) -> None:
        super().__init__(parent)
        self._canvas = canvas
        self.setAccessibleName("Legend of the graph")
        self.setFixedHeight(20)

    def paintEvent(self, event: QPaintEvent) -> None:
        if drawing := self._canvas.drawing:
            with QPainter(self) as painter:
                drawing.legend(
                    QtSurface(painter, (0, 0, self.width(), self.height()), 1), (8, self.width() - 4), 14
                )
