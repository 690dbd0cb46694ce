"""One number for each logged tensor in run order, and one tensor's histogram."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from etstudio.analysis.tensors.distance import DIVERGED_DB
from etstudio.analysis.tensors.values import Summary, number_text
from etstudio.gui.widgets.plots import Plot
from etstudio.model.columns import Flags, Floats, Ints
from etstudio.presentation.colours import SERIES, Colours, mix
from etstudio.util.units import count_text

_MOST_DOTS = 400
_MOST_RINGS = 12
_REACH_PX = 40


class OrderPlot(Plot):
    """Infinite values sit at its edges as triangles; NaN is no point."""

    tensor_chosen = Signal(int)

    def __init__(self, describe_tensor: Callable[[int], str]) -> None:
        super().__init__("Tensors in run order")
        self.heights: Floats = np.zeros(0)
        self._lit = pg.ScatterPlotItem(brush=None)
        self.describe = lambda x, y: describe_tensor(at) if (at := self._nearest(x, y)) is not None else ""
        self.clicked.connect(self._on_click)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The table reaches every point.

    def show_sqnr(self, sqnr_db: Floats, culprit: int | None, colours: Colours) -> None:
        finite = sqnr_db[np.isfinite(sqnr_db)]
        low, high = min(finite.min(initial=0), 0), finite.max(initial=2 * DIVERGED_DB)
        self._show(sqnr_db, low, high, sqnr_db < DIVERGED_DB, culprit, colours)
        self._show_marks([(level, f"{level:.0f} dB") for level in (DIVERGED_DB, high // 10 * 10)])
        self.addItem(pg.InfiniteLine(DIVERGED_DB, 0, pg.mkPen(colours.slower, style=Qt.PenStyle.DashLine)))

    def show_magnitudes(
        self, summaries: list[Summary | None], first_nan: int | None, colours: Colours
    ) -> None:
        largest = np.array([max(-s.min, s.max) if s else math.nan for s in summaries])
        is_broken = np.array([bool(s and s.nans) for s in summaries], bool)
        powers = np.log10(np.where(largest > 0, largest, math.nan))
        powers[is_broken & np.isnan(powers)] = math.inf
        finite = powers[np.isfinite(powers)]
        low, high = math.floor(finite.min(initial=0)), math.ceil(finite.max(initial=1))
        self._show(powers, low, high, is_broken, first_nan, colours)
        marks = [
            (power, number_text(10.0 ** min(power, 308)))
            for power in range(low, high + 1, (high - low) // 4 + 1)
        ]
        self._show_marks(marks)

    def light(self, tensors: Ints) -> None:
        shown = tensors[~np.isnan(self.heights[tensors])]
        shown = shown[:: len(shown) // _MOST_DOTS + 1]
        self._lit.setData(shown, self.heights[shown], size=12 if len(shown) <= _MOST_RINGS else 2)

    def _show(
        self, values: Floats, low: float, high: float, is_bad: Flags, marked: int | None, colours: Colours
    ) -> None:
        margin = (high - low) * 0.1
        self.heights = np.clip(values, low - margin, high + margin)
        known = np.flatnonzero(~np.isnan(values))
        is_sparse = len(known) <= _MOST_DOTS
        self.clear()
        self.set_colours(colours)
        self.axis("bottom").show_counts()
        self.plot(known, self.heights[known], pen=mix(colours.canvas, SERIES[0], 0.6), antialias=is_sparse)
        dots = known if is_sparse else known[is_bad[known]]
        dots = dots[:: len(dots) // _MOST_DOTS + 1]
        symbols = np.select([values == math.inf, values == -math.inf, is_bad], ["t1", "t", "d"], "o")[dots]
        brushes = [pg.mkBrush(colours.slower if bad else SERIES[0]) for bad in is_bad[dots]]
        size = 7 if len(dots) < 80 else 4
        self.addItem(
            pg.ScatterPlotItem(
                dots, self.heights[dots], symbol=symbols.tolist(), brush=brushes, pen=None, size=size
            )
        )
        if marked is not None:
            self.addItem(pg.InfiniteLine(marked, pen=mix(colours.canvas, colours.slower, 0.6)))
        self._lit.setPen(colours.accent, width=2)
        self._lit.setZValue(1)
        self.addItem(self._lit)
        spare = max(len(values) * 0.02, 0.5)
        self.setRange(
            xRange=(-spare, len(values) - 1 + spare), yRange=(low - 2 * margin, high + 2 * margin), padding=0
        )

    def _show_marks(self, marks: Sequence[tuple[float, str]]) -> None:
        self.axis("left").setTicks([marks])
        self.axis("left").setWidth(max(self.fontMetrics().horizontalAdvance(text) for _, text in marks) + 10)

    def _nearest(self, x: float, y: float) -> int | None:
        x_size, y_size = self.getViewBox().viewPixelSize()
        away_px = np.hypot((np.arange(len(self.heights)) - x) / x_size, (self.heights - y) / y_size)
        return int(np.nanargmin(away_px)) if (away_px <= _REACH_PX).any() else None

    def _on_click(self, x: float, y: float) -> None:
        if (at := self._nearest(x, y)) is not None:
            self.tensor_chosen.emit(at)


class ValueHistogram(Plot):
    def __init__(self) -> None:
        super().__init__("Histogram of the tensor's values")
        self.summary: Summary | None = None
        self.describe = self._describe
        self.hideAxis("left")
        self.getPlotItem().setContentsMargins(16, 8, 16, 2)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def show_summary(self, summary: Summary | None, colours: Colours) -> None:
        self.summary = summary if summary and len(summary.histogram) else None
        self.clear()
        self.set_colours(colours)
        self.showAxis("bottom", self.summary is not None)
        if self.summary is None:
            return
        # In bins, since values may be too large or too close together to draw. Roots keep rare ones in sight.
        heights, bins = np.sqrt(self.summary.histogram), len(self.summary.histogram)
        brush = mix(colours.canvas, SERIES[0], 0.8)
        self.addItem(
            pg.BarGraphItem(
                x0=np.arange(bins) + 0.05, width=0.9, height=heights, brush=brush, pen=pg.mkPen(None)
            )
        )
        ends = {0.5: self.summary.min, bins - 0.5: self.summary.max}
        self.axis("bottom").setStyle(hideOverlappingLabels=False)
        self.axis("bottom").setTicks([[(at, number_text(value)) for at, value in ends.items()]])
        self.setRange(xRange=(-bins * 0.08, bins * 1.08), yRange=(0, heights.max() * 1.05), padding=0)

    def _describe(self, x: float, _y: float) -> str:
        if self.summary is None or not 0 <= x < len(self.summary.histogram):
            return ""
        low, high = map(number_text, self.summary.edges[int(x) : int(x) + 2].tolist())
        return f"{count_text(int(self.summary.histogram[int(x)]), 'value')} from {low} to {high}"
