"""An arena drawn as offset against instruction, under the bytes that are alive."""

from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QTransform, QWheelEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from etstudio.analysis.memory import MemoryPlan
from etstudio.analysis.memory.lifetimes import Role
from etstudio.analysis.memory.plan import Arena
from etstudio.gui.widgets.layouts import gapless
from etstudio.gui.widgets.plots import Plot
from etstudio.model.columns import NONE, Flags, Floats, Ints
from etstudio.presentation.colours import SERIES, Colours, mix
from etstudio.presentation.memory import allocation_label, allocation_text, instruction_text
from etstudio.util.units import bytes_text

if TYPE_CHECKING:
    from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent

Key = Qt.Key

ROLE_COLOURS = {
    Role.ACTIVATION: SERIES[0],
    Role.INPUT: SERIES[2],
    Role.OUTPUT: SERIES[3],
    Role.STATE: SERIES[1],
    Role.RESERVED: SERIES[7],
    Role.SCRATCH: SERIES[4],
}
_LABELLED_PX = 44
_REACH_PX = 3  # how far from a thin tensor a click may land
_ZOOM_STEP = 1.4
_FEWEST_INSTRUCTIONS = 4


class _Boxes(pg.GraphicsObject):
    """All of an arena's allocations in one item, on whole pixels, so that none is too thin to see."""

    def __init__(self, memory: MemoryPlan, arena: Arena, colours: Colours) -> None:
        super().__init__()
        self._memory, self._colours = memory, colours
        a = memory.allocations
        self.rows: Ints = np.flatnonzero(a.arena == arena.id)
        corners = (a.first - 0.5, a.offset + a.nbytes, a.last + 0.5, a.offset)
        self.corners: Floats = np.stack(corners, axis=1)[self.rows]
        self.lit: Flags = np.zeros(len(self.rows), bool)
        self._roles = a.role[self.rows]
        self._bounds = QRectF(-0.5, 0, memory.steps, arena.nbytes)
        self._rectangles = pg.Qt.internals.PrimitiveArray(QRectF, 4)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels, colours = painter.transform(), self._colours
        view = to_pixels.mapRect(self.viewRect())
        pixels = np.round(
            self.corners * ([to_pixels.m11(), to_pixels.m22()] * 2) + [to_pixels.dx(), to_pixels.dy()] * 2
        )
        low, high = (view.left() - 2, view.top() - 2), (view.right() + 2, view.bottom() + 2)
        left, top, right, bottom = pixels.T
        is_seen = (right > low[0]) & (bottom > low[1]) & (left < high[0]) & (top < high[1])
        pixels = np.clip(pixels, low * 2, high * 2)
        pixels[:, 2:] = np.maximum(pixels[:, 2:] - pixels[:, :2] - 1, 1)
        painter.setTransform(QTransform())
        painter.setPen(Qt.PenStyle.NoPen)
        is_roomy = (pixels[:, 2] > 4) & (pixels[:, 3] > 4)
        for role, colour in ROLE_COLOURS.items():
            chosen = is_seen & (self._roles == role)
            painter.setBrush(QColor(mix(colours.canvas, colour, 0.8)))
            self._draw(painter, pixels[chosen])
            painter.setBrush(QColor(mix(colours.canvas, colour, 0.05 if role == Role.RESERVED else 0.35)))
            self._draw(painter, pixels[chosen & is_roomy] + (1, 1, -2, -2))
        painter.setBrush(QColor(colours.accent))
        self._draw(painter, pixels[is_seen & self.lit] + (-1, -1, 2, 2))
        self._draw_labels(painter, pixels, is_seen)

    def _draw(self, painter: QPainter, boxes: Floats) -> None:
        if len(boxes):
            self._rectangles.resize(len(boxes))
            self._rectangles.ndarray()[:] = boxes
            painter.drawRects(*self._rectangles.drawargs())

    def _draw_labels(self, painter: QPainter, pixels: Floats, is_seen: Flags) -> None:
        metrics = painter.fontMetrics()
        has_room = is_seen & (pixels[:, 2] >= _LABELLED_PX) & (pixels[:, 3] >= metrics.height() - 2)
        for at in np.flatnonzero(has_room).tolist():
            box = QRectF(*pixels[at]).adjusted(4, 0, -3, 0)
            name = allocation_label(self._memory, int(self.rows[at]))
            painter.setPen(QColor(self._colours.canvas if self.lit[at] else self._colours.text))
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(box.width()))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)


class _MovingPlot(Plot):
    """Pans with a drag, zooms with the wheel, and counts a press that does not move as a click."""

    tapped = Signal(float, float)

    def __init__(self, accessible_name: str, moves_up: bool) -> None:
        super().__init__(accessible_name)
        self._moves_up = moves_up
        self.setMouseEnabled(x=True, y=moves_up)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scene().sigMouseClicked.connect(self._on_click)
        # Left until the paint, a new range would ask for a second one.
        self.sigRangeChanged.connect(self.getViewBox().prepareForPaint)

    def wheelEvent(self, event: QWheelEvent) -> None:
        box, turn = self.getViewBox(), event.angleDelta()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            box.translateBy(x=-(turn.x() or turn.y()) * box.viewPixelSize()[0])
            return
        scale, centre = _ZOOM_STEP ** (-turn.y() / 120), box.mapSceneToView(event.position())
        is_upright = self._moves_up and event.modifiers() & Qt.KeyboardModifier.ControlModifier
        box.scaleBy(center=centre, **{"y" if is_upright else "x": scale})

    def follow_range(self, _box: object, x_range: tuple[float, float]) -> None:
        self.setXRange(*x_range, padding=0)

    def _on_click(self, click: "MouseClickEvent") -> None:
        box = self.getViewBox()
        if click.button() == Qt.MouseButton.LeftButton and box.sceneBoundingRect().contains(click.scenePos()):
            self.tapped.emit(*box.mapSceneToView(click.scenePos()).toTuple())


class ArenaView(QWidget):
    instruction_chosen = Signal(int)
    allocation_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.alive_plot = _MovingPlot("Bytes alive at each instruction", moves_up=False)
        self.arena_plot = _MovingPlot("Tensors by offset and instruction", moves_up=True)
        self.boxes: _Boxes | None = None
        self._shown: tuple[MemoryPlan, Arena] | None = None
        self._cursors = pg.InfiniteLine(), pg.InfiniteLine()
        self.alive_plot.setFixedHeight(34)
        self.alive_plot.hideAxis("bottom")
        self.alive_plot.sigXRangeChanged.connect(self.arena_plot.follow_range)
        self.arena_plot.sigXRangeChanged.connect(self.alive_plot.follow_range)
        self.arena_plot.axis("left").geometryChanged.connect(self._align_plots)
        self.alive_plot.describe = self._describe_instruction
        self.arena_plot.describe = self._describe_allocation
        self.alive_plot.tapped.connect(self._on_alive_tap)
        self.arena_plot.tapped.connect(self._on_arena_tap)
        self.arena_plot.setMinimumHeight(70)
        self.setAccessibleName("Memory plan")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        layout = gapless(QVBoxLayout(self))
        layout.addWidget(self.alive_plot)
        layout.addWidget(self.arena_plot, 1)

    def show_arena(self, memory: MemoryPlan, arena: Arena, colours: Colours) -> None:
        """The same arena keeps its zoom."""
        is_new = self._shown is None or self._shown[1] is not arena
        self._shown, self.boxes = (memory, arena), _Boxes(memory, arena, colours)
        for plot, cursor in zip((self.alive_plot, self.arena_plot), self._cursors, strict=True):
            plot.clear()
            plot.set_colours(colours)
            plot.setLimits(xMin=-0.5, xMax=memory.steps - 0.5, yMin=0, yMax=arena.nbytes * 1.04)
            plot.setLimits(minXRange=min(_FEWEST_INSTRUCTIONS, memory.steps), minYRange=min(64, arena.nbytes))
            plot.addItem(
                pg.InfiniteLine(arena.nbytes, 0, pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine))
            )
            cursor.setPen(pg.mkPen(colours.muted, style=Qt.PenStyle.DotLine))
            cursor.setZValue(1)
            plot.addItem(cursor)
        self.arena_plot.addItem(self.boxes)
        self.arena_plot.axis("left").setLabel("Offset")
        self.arena_plot.axis("left").show_bytes()
        self.arena_plot.axis("bottom").show_counts(prefix="instruction ")
        self._show_alive(arena, colours)
        if is_new:
            self.fit()

    def show_cursor(self, instruction: int, reveal: bool) -> None:
        for cursor in self._cursors:
            cursor.setValue(instruction)
        left, right = self.arena_plot.viewRange()[0]
        if reveal and not left < instruction < right:
            self.arena_plot.getViewBox().translateBy(x=instruction - (left + right) / 2)

    def light(self, allocations: Flags) -> None:
        if self.boxes:
            self.boxes.lit = allocations[self.boxes.rows]
            self.boxes.update()

    def fit(self) -> None:
        if self._shown:
            memory, arena = self._shown
            self.arena_plot.setRange(
                xRange=(-0.5, memory.steps - 0.5), yRange=(0, arena.nbytes * 1.04), padding=0
            )

    def fit_selection(self) -> None:
        if self.boxes is None or not self.boxes.lit.any():
            self.fit()
            return
        corners = self.boxes.corners[self.boxes.lit]
        self.arena_plot.setXRange(corners[:, 0].min() - 4, corners[:, 2].max() + 4, padding=0.1)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        box, at = self.arena_plot.getViewBox(), int(self._cursors[0].value())
        is_upright = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        axis, size = ("y", box.viewRect().height()) if is_upright else ("x", box.viewRect().width())
        centre = pg.Point(np.clip(at, *box.viewRange()[0]), box.viewRect().center().y())
        match event.key():
            case Key.Key_W | Key.Key_S as key:
                box.scaleBy(center=centre, **{axis: _ZOOM_STEP ** (1 if key == Key.Key_S else -1)})
            case Key.Key_A | Key.Key_D as key:
                box.translateBy(**{axis: size / (8 if key == Key.Key_D else -8)})
            case Key.Key_Comma | Key.Key_Left:
                self._choose_instruction(at - 1)
            case Key.Key_Period | Key.Key_Right:
                self._choose_instruction(at + 1)
            case Key.Key_P if self._shown:
                self._choose_instruction(self._shown[1].peak_instruction)
            case Key.Key_F:
                self.fit_selection()
            case Key.Key_0:
                self.fit()
            case _:
                super().keyPressEvent(event)

    def allocation_at(self, x: float, y: float) -> int:
        if self.boxes is None or not len(self.boxes.rows):
            return NONE
        left, top, right, bottom = self.boxes.corners.T
        x_size, y_size = self.arena_plot.getViewBox().viewPixelSize()
        away_px = np.maximum(
            np.maximum(left - x, x - right) / x_size, np.maximum(bottom - y, y - top) / y_size
        )
        nearest = int(away_px.argmin())
        return int(self.boxes.rows[nearest]) if away_px[nearest] <= _REACH_PX else NONE

    def _align_plots(self) -> None:
        self.alive_plot.axis("left").setWidth(self.arena_plot.axis("left").width())

    def _show_alive(self, arena: Arena, colours: Colours) -> None:
        plot, edges = self.alive_plot, np.arange(len(arena.alive) + 1) - 0.5
        plot.plot(np.repeat(edges, 2)[1:-1], np.repeat(arena.alive, 2), pen=colours.muted).setDownsampling(
            auto=True, method="peak"
        )
        plot.addItem(
            pg.ScatterPlotItem(
                [arena.peak_instruction],
                [arena.peak_bytes],
                symbol="d",
                size=9,
                pen=None,
                brush=colours.slower,
            )
        )
        plot.axis("left").setTicks([[(arena.nbytes * 0.4, "alive")]])
        plot.axis("left").setGrid(False)
        self._align_plots()
        plot.setLimits(yMax=arena.nbytes * 1.15)
        plot.setYRange(0, arena.nbytes * 1.15, padding=0)

    def _choose_instruction(self, at: float) -> None:
        if self._shown:
            self.instruction_chosen.emit(self._nearest(at))

    def _nearest(self, x: float) -> int:
        return min(max(round(x), 0), self._shown[0].steps - 1) if self._shown else 0

    def _on_alive_tap(self, x: float, _y: float) -> None:
        self._choose_instruction(x)

    def _on_arena_tap(self, x: float, y: float) -> None:
        allocation = self.allocation_at(x, y)
        if allocation >= 0 and self._shown:
            a = self._shown[0].allocations
            self._choose_instruction(np.clip(x, a.first[allocation], a.last[allocation]))
            self.allocation_chosen.emit(allocation)
        else:
            self._choose_instruction(x)

    def _describe_instruction(self, x: float, _y: float) -> str:
        if not self._shown:
            return ""
        (memory, arena), at = self._shown, self._nearest(x)
        alive = f"{bytes_text(int(arena.alive[at]))} of {bytes_text(arena.nbytes)}"
        return f"{alive} alive at {instruction_text(memory.method, at)}"

    def _describe_allocation(self, x: float, y: float) -> str:
        allocation = self.allocation_at(x, y)
        return allocation_text(self._shown[0], allocation) if allocation >= 0 and self._shown else ""
