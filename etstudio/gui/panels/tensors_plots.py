"""One number for each logged tensor in run order, and one tensor's histogram."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from etstudio.analysis.tensors.distance import DIVERGED_DB
from etstudio.analysis.tensors.values import Overlay, Summary, number_text
from etstudio.gui.widgets.plots import Plot
from etstudio.model.columns import Flags, Floats, Ints
from etstudio.presentation.colours import SERIES, Colours, mix
from etstudio.presentation.diff_colours import SIDE_COLOURS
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

    def show_sqnr(self, sqnr_db: Floats, is_bad: Flags, culprit: int | None, colours: Colours) -> None:
        finite = sqnr_db[np.isfinite(sqnr_db)]
        low, high = min(finite.min(initial=0), 0), finite.max(initial=2 * DIVERGED_DB)
        self._show(sqnr_db, low, high, is_bad, culprit, colours)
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
    """One tensor's values as bars; or B's as bars, with A's as an outline over them."""

    def __init__(self) -> None:
        super().__init__("Histogram of the tensor's values")
        self.summary: Summary | None = None
        self.overlay: Overlay | None = None
        self.describe = self._describe
        self.hideAxis("left")
        self.getPlotItem().setContentsMargins(16, 8, 16, 2)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._legend = self.addLegend(offset=(-1, 1), verSpacing=-6)

    def show_summary(self, summary: Summary | None, colours: Colours) -> None:
        self._reset(summary if summary and len(summary.histogram) else None, None, colours)
        if self.summary:
            self._add_bars(self.summary.histogram, mix(colours.canvas, SERIES[0], 0.8))
            self._show_range(self.summary.min, self.summary.max, self.summary.histogram)

    def show_overlay(self, overlay: Overlay, colours: Colours) -> None:
        self._reset(None, overlay, colours)
        steps, pen = np.arange(len(overlay.a) + 1), pg.mkPen(SIDE_COLOURS["A"], width=2)
        outline = self.plot(steps, np.sqrt(overlay.a), stepMode="center", pen=pen, name="A", antialias=False)
        outline.setZValue(1)
        self._legend.addItem(self._add_bars(overlay.b, mix(colours.canvas, SIDE_COLOURS["B"], 0.7)), "B")
        self._show_range(overlay.edges[0], overlay.edges[-1], np.maximum(overlay.a, overlay.b))

    def _reset(self, summary: Summary | None, overlay: Overlay | None, colours: Colours) -> None:
        self.summary, self.overlay = summary, overlay
        self.clear()
        self._legend.clear()
        self._legend.setLabelTextColor(colours.text)
        self.set_colours(colours)
        self.showAxis("bottom", bool(summary or overlay))

    def _add_bars(self, counts: Ints, colour: str) -> pg.BarGraphItem:
        # In bins, since values may be too large or too close together to draw. Roots keep rare ones in sight.
        bars = pg.BarGraphItem(
            x0=np.arange(len(counts)) + 0.05,
            width=0.9,
            height=np.sqrt(counts),
            brush=colour,
            pen=pg.mkPen(None),
        )
        self.addItem(bars)
        return bars

    def _show_range(self, low: float, high: float, counts: Ints) -> None:
        bins = len(counts)
        self.axis("bottom").setStyle(hideOverlappingLabels=False)
        self.axis("bottom").setTicks([[(0.5, number_text(low)), (bins - 0.5, number_text(high))]])
        room = 1.5 if self.overlay else 1.08  # for the legend
        self.setRange(xRange=(-bins * 0.08, bins * room), yRange=(0, np.sqrt(counts.max()) * 1.05), padding=0)

    def _describe(self, x: float, _y: float) -> str:
        shown, at = self.overlay or self.summary, math.floor(x)
        if shown is None or not 0 <= at < len(shown.edges) - 1:
            return ""
        low, high = map(number_text, shown.edges[at : at + 2].tolist())
        if isinstance(shown, Overlay):
            return f"From {low} to {high}: {count_text(int(shown.a[at]), 'value')} in A, {shown.b[at]:,} in B"
        return f"{count_text(int(shown.histogram[at]), 'value')} from {low} to {high}"
