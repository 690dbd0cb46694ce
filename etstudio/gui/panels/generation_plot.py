"""The cost of a decode step against its position: the parts stacked, each generation, and the fitted line."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from etstudio.analysis.generation.steps import Growth, StepPart, Steps, growth_of, steps_of
from etstudio.analysis.latency import selection_latencies
from etstudio.analysis.selection import select_centres
from etstudio.analysis.timing import Timing
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.plots import Plot
from etstudio.model.columns import Floats
from etstudio.model.sides import opposite
from etstudio.presentation.colours import mix
from etstudio.presentation.decoding import PART_COLOURS, position_title
from etstudio.presentation.diff_colours import SIDE_COLOURS

_MOST_POINTS, _MOST_GENERATIONS = 200, 12
_HEADROOM = 1.25
_LEGEND_PX = 22


class StepPlot(Plot):
    """A click selects a part's nodes, and shows the step at that position."""

    def __init__(self, state: ViewState) -> None:
        super().__init__("Time of a decode step by position")
        self._state = state
        self._decode: Timing | None = None
        self._growth: Growth | None = None
        self.positions: Floats = np.zeros(0)
        self.tops: dict[StepPart, Floats] = {}  # of the stacked parts, at `positions`
        self.projection: pg.PlotCurveItem | None = None
        self.other_line: pg.PlotCurveItem | None = None
        self.selection_line = pg.PlotCurveItem()
        self._legend = pg.LegendItem(offset=(48, 1), colCount=9, horSpacing=6, verSpacing=-6, frame=False)
        self._legend.setParentItem(self.getPlotItem())
        self._legend.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.getPlotItem().setContentsMargins(4, _LEGEND_PX + 10, 12, 2)
        self.describe = self._describe
        self.clicked.connect(self._choose)

    def show_steps(self, decode: Timing, context: int | None, other_side: Timing | None = None) -> None:
        self._decode, steps, colours = decode, steps_of(decode), self._state.colours
        self._growth = growth_of(steps)
        of_side = f" of {self._state.side.upper()}" if self._state.comparison else ""
        self.clear()
        self._legend.clear()
        self._legend.setLabelTextColor(colours.text)
        self.set_colours(colours)
        self.axis("left").setLabel(f"Time of a step{of_side}", color=colours.muted)
        self.axis("left").show_time(self._state.time_format)
        self.axis("bottom").show_counts(position_title(steps))
        self._stack_parts(steps)
        self._overlay_generations(steps)
        end, top = self._draw_fit(steps, context)
        self.selection_line = pg.PlotCurveItem(pen=pg.mkPen(colours.accent, width=2))
        self._add(self.selection_line, "Selection")
        stacked = list(self.tops.values())[-1]
        top = max(top, _height_of(stacked))
        self.other_line = None
        if other_side and (other_steps := steps_of(other_side)).counts_prompt == steps.counts_prompt:
            top = max(top, self._overlay_other_side(other_steps))
        self.setRange(xRange=(steps.position.min() - 0.5, end + 0.5), yRange=(0, top * _HEADROOM), padding=0)

    def show_selection(self) -> None:
        x, y = np.zeros(0), np.zeros(0)
        if self._decode and self._decode.method is self._state.method:
            steps = steps_of(self._decode)
            runs, ticks = selection_latencies(self._decode, self._state.selection)
            if len(runs) == len(steps.runs):
                x, y = _widened(*steps.medians(ticks, _MOST_POINTS))
        self.selection_line.setData(x, y)

    def _add(self, item: pg.GraphicsObject, title: str, sample: pg.GraphicsObject | None = None) -> None:
        self.addItem(item)
        self._legend.addItem(sample or item, title)
        self._legend.items[-1][0].setAcceptedMouseButtons(Qt.MouseButton.NoButton)  # A click would hide it.

    def _stack_parts(self, steps: Steps) -> None:
        self.tops, level = {}, np.zeros(1)
        for part, ticks in steps.ticks.items():
            self.positions, medians = steps.medians(ticks, _MOST_POINTS)
            level = self.tops[part] = level + medians
        for depth, (part, top) in enumerate(self.tops.items(), 1):
            brush = mix(self._state.colours.canvas, PART_COLOURS[part], 0.6)
            area = pg.PlotCurveItem(*_widened(self.positions, top), pen=None, fillLevel=0, brush=brush)
            area.setZValue(-depth)
            self._add(area, part.value, pg.ScatterPlotItem(symbol="s", size=11, brush=brush, pen=None))

    def _overlay_generations(self, steps: Steps) -> None:
        colours, numbers = self._state.colours, np.unique(steps.generation)
        shown = numbers[:: -(-len(numbers) // _MOST_GENERATIONS)]
        kept = np.isin(steps.generation, shown)
        continues = np.diff(steps.generation[kept], append=-1) == 0
        pen = pg.mkPen(mix(colours.canvas, colours.muted, 0.7), width=1)
        lines = pg.PlotCurveItem(steps.position[kept], steps.total[kept], connect=continues, pen=pen)
        title = (
            "Each generation"
            if len(shown) == len(numbers)
            else f"{len(shown)} of {len(numbers):,} generations"
        )
        self._add(lines, title)

    def _overlay_other_side(self, steps: Steps) -> float:
        """Its height."""
        side = opposite(self._state.side).upper()
        positions, ticks = steps.medians(steps.total, _MOST_POINTS)
        pen = pg.mkPen(SIDE_COLOURS[side], width=2, style=Qt.PenStyle.DashLine)
        self.other_line = pg.PlotCurveItem(*_widened(positions, ticks), pen=pen)
        self._add(self.other_line, side)
        return _height_of(ticks)

    def _draw_fit(self, steps: Steps, context: int | None) -> tuple[float, float]:
        """The right end of the plot, and the line's height there. A projection at most doubles its width."""
        first, last, growth = int(steps.position.min()), int(steps.position.max()), self._growth
        self.projection = None
        if not (growth and growth.per_token):
            return last, 0
        colour = self._state.colours.text
        fit = pg.PlotCurveItem(
            [first, last], [growth.at(first), growth.at(last)], pen=pg.mkPen(colour, width=2)
        )
        self._add(fit, "Fit")
        end = min(context - 1, 2 * last - first) if context and steps.counts_prompt else last
        if end > last:
            pen = pg.mkPen(colour, width=2, style=Qt.PenStyle.DotLine)
            self.projection = pg.PlotCurveItem([last, end], [growth.at(last), growth.at(end)], pen=pen)
            self._add(self.projection, "Projected")
        return max(end, last), growth.at(max(end, last))

    def _describe(self, x: float, _y: float) -> str:
        if self._decode is None:
            return ""
        steps, time = steps_of(self._decode), self._state.time_format.text
        if x > steps.position.max() + 0.5:
            return f"Projected, not measured: {time(self._growth.at(x))} at {x:,.0f}" if self._growth else ""
        at = int(np.abs(self.positions - x).argmin())
        medians = np.diff([top[at] for top in self.tops.values()], prepend=0)
        lines = (f"{part}: {time(ticks)}" for part, ticks in zip(self.tops, medians, strict=True))
        return "\n".join([f"{position_title(steps)}: {self.positions[at]:,.0f}", *lines])

    def _choose(self, x: float, y: float) -> None:
        if self._decode is None or self._decode.method is not self._state.method:
            return
        steps, at = steps_of(self._decode), int(np.abs(self.positions - x).argmin())
        if part := next((part for part, top in self.tops.items() if y <= top[at]), None):
            self._state.select(select_centres(self._decode.method, steps.centres[part].tolist()), self)
        self._state.show_run(int(steps.runs[np.abs(steps.position - x).argmin()]), self)


def _height_of(ticks: Floats) -> float:
    return float(np.quantile(ticks, 0.9))  # Stalls go off the scale.


def _widened(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """By half a position at each end, so that a single one has a width too."""
    return np.concatenate([x[:1] - 0.5, x, x[-1:] + 0.5]), np.concatenate([y[:1], y, y[-1:]])
