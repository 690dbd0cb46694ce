"""The plot that every panel draws in: themed, still, and with axes in the window's own units.

plot = Plot("Latency of each run")
plot.set_colours(state.colours)
plot.axis("left").show_time(state.time_format)
plot.axis("bottom").show_counts("run")
plot.describe = lambda x, y: "text for the tooltip"
plot.clicked.connect(lambda x, y: ...)
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QFrame, QToolTip, QWidget

from etstudio.gui.widgets.text import plain_tooltip
from etstudio.presentation.colours import Colours, mix
from etstudio.util.units import TimeFormat, bytes_scale, round_step

Scale = Callable[[float], tuple[float, str]]  # From a size to the size and name of a unit that suits it.

pg.setConfigOptions(antialias=True)


def axis_marks(low: float, high: float, least_step: float, scale: Scale) -> list[tuple[float, str]]:
    """Round values from `low` to `high` with their labels, all in one unit."""
    size, name = scale(max(abs(low), abs(high)))
    step = round_step(least_step / size)
    digits = max(0, -math.floor(math.log10(step) + 1e-9))
    places = range(math.ceil(low / size / step), math.floor(high / size / step) + 1)
    return [
        (at * step * size, f"{at * step:,.{digits}f} {name}".strip().replace("-", "−") if at else "0")
        for at in places
    ]


class Axis(pg.AxisItem):
    """Shows plain numbers until it is told what its values are."""

    def __init__(self, side: str) -> None:
        self._scale: Scale = _plain
        self._least_step, self._prefix = 0.0, ""
        self.least_width_px = 0  # To line stacked plots up.
        self._labels: dict[float, str] = {}
        super().__init__(side, maxTickLength=3)
        self.enableAutoSIPrefix(False)
        self.setStyle(tickTextOffset=4, hideOverlappingLabels=side != "left")

    def show_time(self, time_format: TimeFormat) -> None:
        """Values are ticks."""
        self._show(time_format.scale, 1.0)

    def show_bytes(self) -> None:
        self._show(bytes_scale, 1.0)

    def show_counts(self, title: str = "", prefix: str = "") -> None:
        """Values are whole numbers, such as runs or instructions."""
        self._show(_plain, 1.0, prefix)
        self.setLabel(title or None)

    def show_names(self, names: Sequence[str]) -> None:
        """Names the values 0, 1, 2 and so on, as plain text."""
        self.show_marks(dict(enumerate(names)))

    def show_marks(self, labels: dict[float, str]) -> None:
        """For a scale that is not even, such as a logarithmic one."""
        self.setTicks([list(labels.items())])
        self._make_room(list(labels.values()))

    def setRange(self, low: float, high: float) -> None:
        super().setRange(low, high)
        self._make_room_for_numbers()

    def tickValues(self, low: float, high: float, length_px: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((low, high))
        if not high > low or length_px <= 0:
            return []
        metrics = QFontMetrics(self.font())
        gap_px = metrics.height() + 6
        if self.orientation != "left":  # By the longest label that a close step would give.
            labels = self._marks(low, high, length_px / 40).values()
            gap_px = metrics.horizontalAdvance(max(labels, key=len, default="")) + 24
        self._labels = self._marks(low, high, length_px / gap_px)
        return [(gap_px, list(self._labels))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._labels.get(value, "") for value in values]

    def _marks(self, low: float, high: float, most: float) -> dict[float, str]:
        marks = axis_marks(low, high, max((high - low) / most, self._least_step), self._scale)
        return {value: self._prefix + label for value, label in marks}

    def _show(self, scale: Scale, least_step: float, prefix: str = "") -> None:
        self._scale, self._least_step, self._prefix = scale, least_step, prefix
        self.setTicks(None)
        self._make_room_for_numbers()

    def _make_room_for_numbers(self) -> None:
        low, high = sorted(self.range)
        if self.orientation == "left" and self._tickLevels is None and high > low:
            self._make_room(list(self._marks(low, high, 12).values()))

    def _make_room(self, labels: Sequence[str]) -> None:
        """pyqtgraph widens an axis only after a paint, and leaves its labels out of that one."""
        if self.orientation == "left":
            metrics = QFontMetrics(self.font())
            title_px = metrics.height() if self.label.isVisible() else 0
            labels_px = max(map(metrics.horizontalAdvance, labels), default=0)
            self.setWidth(max(labels_px + title_px + 14, self.least_width_px))


class Plot(pg.PlotWidget):
    """Add pyqtgraph items with `addItem`, and remove them with `clear`. Positions are data coordinates."""

    clicked = Signal(float, float)

    def __init__(self, accessible_name: str, parent: QWidget | None = None) -> None:
        self._axes = {side: Axis(side) for side in ("left", "bottom")}
        super().__init__(parent, axisItems=self._axes, enableMenu=False)
        self.describe: Callable[[float, float], str] | None = None  # Plain text for the tooltip, or "".
        self.setAccessibleName(accessible_name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.getPlotItem().setContentsMargins(4, 8, 12, 2)

    def axis(self, side: Literal["left", "bottom"]) -> Axis:
        return self._axes[side]

    def set_colours(self, colours: Colours) -> None:
        self.setBackground(colours.canvas)
        for axis in self._axes.values():
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)
        self._axes["left"].setTickPen(mix(colours.canvas, colours.border, 0.45))
        self._axes["left"].setGrid(255)
        self._axes["left"].setZValue(-1000)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.scene().prepareForPaint()  # Settles the range, and with it the room that the axes need.
        self.getPlotItem().layout.activate()
        super().paintEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        point = self._data_point(event)
        text = self.describe(point.x(), point.y()) if self.describe and point is not None else ""
        QToolTip.showText(event.globalPosition().toPoint(), plain_tooltip(text), self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and (point := self._data_point(event)) is not None:
            self.clicked.emit(point.x(), point.y())

    def viewportEvent(self, event: QEvent) -> bool:
        """The scene would answer a resting pointer by hiding the tooltip."""
        return event.type() == QEvent.Type.ToolTip or bool(super().viewportEvent(event))

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        QToolTip.hideText()

    def _data_point(self, event: QMouseEvent) -> QPointF | None:
        box, at = self.getViewBox(), self.mapToScene(event.position().toPoint())
        point: QPointF = box.mapSceneToView(at)
        return point if box.sceneBoundingRect().contains(at) else None


def _plain(_size: float) -> tuple[float, str]:
    return 1.0, ""
