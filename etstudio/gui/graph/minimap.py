"""The whole graph as a strip beside it. Graphs are tall, so it is squeezed more in height than in width."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from etstudio.gui.graph.painting import Marks, paint_from_afar
from etstudio.model.columns import Floats
from etstudio.presentation.graph_drawing import Drawing, Rect

_WIDTH_PX = 46
_PADDING_PX = 5
_LARGEST_SCALE = np.array([0.07, 0.25])


class Minimap(QWidget):
    pointed = Signal(float, float)  # in the scene

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Minimap of the graph")
        self.setFixedWidth(_WIDTH_PX)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._shown: tuple[Drawing, Marks] | None = None
        self._view: Rect = (0, 0, 0, 0)
        self._picture: QPixmap | None = None

    def show_graph(self, drawing: Drawing, marks: Marks) -> None:
        self._shown, self._picture = (drawing, marks), None
        self.update()

    def show_view(self, view: Rect) -> None:
        self._view = view
        self.update()

    def clear(self) -> None:
        self._shown = self._picture = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._picture = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._shown is None:
            return
        drawing, marks = self._shown
        self._picture = self._picture or self._paint_picture(drawing, marks)
        left, top, right, bottom = self._to_map(drawing, np.array(self._view)).tolist()
        view = QRectF(left, top, right - left, max(bottom - top, 3)) & QRectF(self.rect()).adjusted(
            1, 0, -1, -1
        )
        colour = QColor(drawing.colours.accent)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            colour.setAlpha(28)
            painter.setBrush(colour)
            colour.setAlpha(130)
            painter.setPen(colour)
            painter.drawRect(view)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._shown and event.buttons() & Qt.MouseButton.LeftButton:
            scale, offset = self._mapping(self._shown[0])
            self.pointed.emit(*((np.array([event.position().x(), event.position().y()]) - offset) / scale))

    def _paint_picture(self, drawing: Drawing, marks: Marks) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(drawing.colours.canvas)
        rects_px = self._to_map(drawing, drawing.scene.rects)
        with QPainter(picture) as painter:
            painter.fillRect(0, 0, 1, self.height(), QColor(drawing.colours.window))
            paint_from_afar(painter, drawing, marks, np.arange(1, len(rects_px)), rects_px[1:])
        return picture

    def _to_map(self, drawing: Drawing, rects: Floats) -> Floats:
        scale, offset = self._mapping(drawing)
        return rects * np.tile(scale, 2) + np.tile(offset, 2)

    def _mapping(self, drawing: Drawing) -> tuple[Floats, Floats]:
        size, whole = np.array([self.width(), self.height()]), np.maximum(drawing.scene.rects[0, 2:], 1)
        scale = np.minimum(np.maximum(size - 2 * _PADDING_PX, 1) / whole, _LARGEST_SCALE)
        return scale, (size - whole * scale) / 2
