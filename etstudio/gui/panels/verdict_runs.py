"""Every run of A and of B as a dot on one time axis."""

from typing import NamedTuple

import numpy as np
import pyqtgraph as pg

from etstudio.analysis.timing import Timing
from etstudio.comparison import MethodComparison
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.plots import Plot, axis_marks
from etstudio.model.columns import Floats, Ints
from etstudio.model.sides import SIDES, Side
from etstudio.presentation.colours import mix
from etstudio.presentation.diff_colours import SIDE_COLOURS
from etstudio.presentation.verdict_plots import run_sets, run_ticks

LEGEND = "│ typical   △ warm-up   × outlier"

_LANE = 0.27  # half the height that a side's dots spread over, first run on top
_REACH_PX = 10
_MOST_DOTS = 3000  # of one kind; more would only paint over them


class _Dots(NamedTuple):
    side: Side
    remark: str
    runs: Ints
    x: Floats
    y: Floats


class RunsPlot(Plot):
    """The axis spans the steady runs. Slower ones are set apart beyond a dashed line at its end."""

    def __init__(self, state: ViewState) -> None:
        super().__init__("Latency of each run of A and B")
        self._state = state
        self.dots: list[_Dots] = []
        self.invertY(True)
        self.describe = self._describe
        self.clicked.connect(self._show_run)

    def draw_runs(self, pair: MethodComparison) -> None:
        self.clear()
        self.dots = []
        self.set_colours(self._state.colours)
        self.axis("left").show_names(["A", "B"])
        timings = (pair.a, pair.b)
        steady = np.concatenate([run_ticks(timing)[run_sets(timing).steady] for timing in timings])
        low = min(timing.latencies.min() for timing in timings)
        span = max(steady.max() - low, 0.1 * low, 1)
        edge = low + 1.25 * span
        beyond = edge + 0.08 * span
        for lane, timing in enumerate(timings):
            self._draw_side(lane, timing, edge, beyond)
        left = max(low - 0.08 * span, 0)
        marks = axis_marks(left, edge - 0.06 * span, span / 5, self._state.time_format.scale)
        if any((dots.x > edge).any() for dots in self.dots):
            self.addItem(pg.InfiniteLine(edge, pen=pg.mkPen(self._state.colours.muted, dash=[3, 3])))
            marks.append((beyond, "more"))
        self.axis("bottom").setTicks([marks])
        self.setRange(xRange=(left, edge + 0.16 * span), yRange=(-0.5, 1.5), padding=0)

    def _draw_side(self, lane: int, timing: Timing, edge: float, beyond: float) -> None:
        colours, colour, ticks = self._state.colours, SIDE_COLOURS["AB"[lane]], run_ticks(timing)
        typical = ticks[np.intersect1d(timing.typical_runs, timing.counted_runs)]
        band = {"x0": [typical.min()], "x1": [typical.max()], "y": [lane], "height": 2.4 * _LANE}
        self.addItem(pg.BarGraphItem(**band, pen=pg.mkPen(None), brush=mix(colours.canvas, colour, 0.18)))
        steady, warmup, outliers = run_sets(timing)
        looks = (
            (steady, "", {"symbol": "o", "size": 6, "pen": None, "brush": colour}),
            (warmup, ", warm-up", {"symbol": "t1", "size": 9, "pen": colours.text, "brush": None}),
            (outliers, ", an outlier", {"symbol": "x", "size": 9, "pen": None, "brush": colours.muted}),
        )
        for chosen, remark, look in looks:
            shown = chosen[:: len(chosen) // _MOST_DOTS + 1]
            x = np.where(ticks[shown] > edge, beyond, ticks[shown])
            y = lane + _LANE * (2 * (shown + 0.5) / len(ticks) - 1)
            self.dots.append(_Dots(SIDES[lane], remark, shown, x, y))
            self.addItem(pg.ScatterPlotItem(x, y, **look))
        ends = [lane - 1.2 * _LANE, lane + 1.2 * _LANE]
        self.addItem(pg.PlotCurveItem([timing.typical] * 2, ends, pen=pg.mkPen(colours.text, width=1.5)))

    def _nearest(self, x: float, y: float) -> tuple[_Dots, int] | None:
        per_px_x, per_px_y = self.getViewBox().viewPixelSize()
        nearest, least_px = None, float(_REACH_PX)
        for dots in self.dots:
            distances_px = np.hypot((dots.x - x) / per_px_x, (dots.y - y) / per_px_y)
            if distances_px.min(initial=np.inf) < least_px:
                nearest, least_px = (dots, int(dots.runs[distances_px.argmin()])), distances_px.min()
        return nearest

    def _describe(self, x: float, y: float) -> str:
        if not (found := self._nearest(x, y)):
            return ""
        dots, run = found
        time = self._state.time_format.text(int(run_ticks(self._state.timings[dots.side])[run]))
        return f"{dots.side.upper()}, run {run}: {time}{dots.remark}\nClick to show it in the timeline."

    def _show_run(self, x: float, y: float) -> None:
        if found := self._nearest(x, y):
            self._state.show_run(found[1], self, found[0].side)
