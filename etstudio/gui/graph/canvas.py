"""The widget that shows a drawing, and pans and zooms it. What a click means is for its owner to say."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QEasingCurve, QEvent, QPoint, QPointF, Qt, QVariantAnimation, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from etstudio.gui.graph.camera import Camera
from etstudio.gui.graph.painting import Marks, paint_graph
from etstudio.gui.graph.targets import BoxPart, Target, paint_trail, target_at
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.presentation.graph_drawing import Drawing, Point, Rect

Aim = Callable[[Camera], Camera]

_GLIDE_MS = 160
_NOTCH = 120  # a wheel's angleDelta
_SCROLL_PX = 90
ZOOM_STEP = 1.25


class GraphCanvas(QWidget):
    clicked = Signal(object, bool)  # a Target, and whether to add it to the selection
    toggled = Signal(int)  # a group's box
    menu_requested = Signal(object, QPoint)  # a Target, or None from the keyboard
    moved = Signal()

    def __init__(self, describe: Callable[[Target], str], parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Graph")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(80, 60)
        self.drawing: Drawing | None = None
        self.marks: Marks | None = None
        self.camera = Camera()
        self._describe = describe
        self._hovered = 0
        self._pressed_at: QPointF | None = None
        self._is_dragging = False
        self._aim: Aim | None = None  # Followed again on a resize, until the user moves.
        self._journey = (self.camera, self.camera)
        self._glide = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_GLIDE_MS)
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._on_glide)

    @property
    def is_gliding(self) -> bool:
        return self._glide.state() == QVariantAnimation.State.Running

    @property
    def whole(self) -> Rect:
        return self.drawing.scene.rects[0].tolist() if self.drawing else (0, 0, 0, 0)

    def show_graph(self, drawing: Drawing | None, marks: Marks | None) -> None:
        if not (drawing and self.drawing and drawing.scene is self.drawing.scene):
            self._hovered, self._aim = 0, None
            self._glide.stop()
        self.drawing, self.marks = drawing, marks
        self.update()

    def aim(self, aim: Aim, glides: bool = False) -> None:
        self._glide.stop()
        self._aim, self._journey = aim, (self.camera, aim(self.camera))
        if glides and self.isVisible() and self._journey[1] != self.camera:
            self._glide.start()
        else:
            self._set_camera(self._journey[1])

    def move_to(self, camera: Camera) -> None:
        self._glide.stop()
        self._aim = None
        self._set_camera(camera.near(self.whole))

    def pan(self, dx_px: float, dy_px: float) -> None:
        self.move_to(self.camera.panned(dx_px, dy_px))

    def zoom(self, factor: float, at_px: Point | None = None) -> None:
        self.move_to(self.camera.zoomed(factor, at_px or (self.width() / 2, self.height() / 2), self.whole))

    def centre_on(self, x: float, y: float) -> None:
        self.move_to(replace(self.camera, x=x, y=y).filled_by(self.whole))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.drawing is None or self.marks is None:
                painter.fillRect(self.rect(), self.palette().base())
                return
            painter.fillRect(self.rect(), QColor(self.drawing.colours.canvas))
            painter.save()
            paint_graph(painter, self.drawing, self.marks, self.camera, self._hovered)
            painter.restore()
            paint_trail(painter, self.drawing, self.camera)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._glide.stop()
        camera = replace(self.camera, width_px=self.width(), height_px=self.height())
        self._set_camera(self._aim(camera) if self._aim else camera)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            text = self._describe(self._target(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom(1 + event.value(), (event.position().x(), event.position().y()))
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(
                ZOOM_STEP ** (event.angleDelta().y() / _NOTCH), (event.position().x(), event.position().y())
            )
            return
        step = (
            event.angleDelta() * (_SCROLL_PX / _NOTCH) if event.pixelDelta().isNull() else event.pixelDelta()
        )
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not step.x():
            step = step.transposed()
        self.pan(-step.x(), -step.y())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._pressed_at, self._is_dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is None or not event.buttons():
            self._hover(self._target(event.position()))
            return
        step = self._pressed_at - event.position()
        if self._is_dragging or step.manhattanLength() >= QApplication.startDragDistance() / 2:
            self._pressed_at, self._is_dragging = event.position(), True
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.pan(step.x(), step.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = self._pressed_at is not None and not self._is_dragging
        self._pressed_at = None
        self.unsetCursor()
        if is_click and event.button() == Qt.MouseButton.LeftButton and self.drawing:
            target = self._target(event.position())
            if target.part == BoxPart.CHEVRON:
                self.toggled.emit(target.box)
            else:
                self.clicked.emit(target, bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        target = self._target(event.position())
        if event.button() == Qt.MouseButton.LeftButton and target.box and target.part != BoxPart.CHEVRON:
            self.toggled.emit(target.box)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(Target(0))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        is_by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        self.menu_requested.emit(
            self._target(QPointF(event.pos())) if is_by_mouse else None, event.globalPos()
        )

    def _target(self, position: QPointF) -> Target:
        return target_at(self.drawing, self.camera, position.x(), position.y()) if self.drawing else Target(0)

    def _hover(self, target: Target) -> None:
        is_link = target.part in (BoxPart.CHEVRON, BoxPart.PARTITION, BoxPart.TRAIL)
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.ArrowCursor)
        hovered = 0 if target.part == BoxPart.INSIDE else target.box
        if hovered != self._hovered:
            self._hovered = hovered
            QToolTip.hideText()
            self.update()

    def _on_glide(self, share: float) -> None:
        self._set_camera(self._journey[0].towards(self._journey[1], share))

    def _set_camera(self, camera: Camera) -> None:
        self.camera = camera
        self.update()
        self.moved.emit()
