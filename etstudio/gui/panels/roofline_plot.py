"""Nodes by their arithmetic per byte and their rate, under the ceilings. Both axes are logarithmic."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor

from etstudio.analysis.roofline import Limit, Roofline
from etstudio.gui.widgets.plots import Plot
from etstudio.model.columns import NONE, Floats, Ints, ints
from etstudio.presentation.colours import SERIES, Colours
from etstudio.util.units import TimeFormat, quantity_text

# A sign for the legend, and pyqtgraph's name for it.
MARKS = {Limit.ARITHMETIC: ("●", "o"), Limit.MEMORY: ("■", "s"), Limit.BADLY_RUN: ("▼", "t")}
_MOST_POINTS = 1500  # the slowest; the others would only be specks
_SMALLEST_PX, _LARGEST_PX = 5, 26


def limit_colour(limit: Limit, colours: Colours) -> str:
    return {Limit.ARITHMETIC: SERIES[0], Limit.MEMORY: SERIES[2]}.get(limit, colours.warning)


class RooflinePlot(Plot):
    """A node that only moves data stands as if it did one operation for each element."""

    node_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Roofline of the nodes")
        self.nodes: Ints = ints()
        self.places: Floats = np.zeros((0, 2))
        self._sizes_px: Floats = np.zeros(0)
        self._rings = pg.ScatterPlotItem()
        self.axis("bottom").setLabel("Arithmetic for each byte moved (FLOP/B)")
        self.axis("left").setLabel("Rate")
        self.clicked.connect(self._on_click)

    def show_roofline(self, roofline: Roofline, time_format: TimeFormat, colours: Colours) -> None:
        work, judged = roofline.work, np.flatnonzero(roofline.is_judged)
        nodes = self.nodes = judged[np.argsort(-work.ticks[judged], kind="stable")[:_MOST_POINTS]]
        nbytes = np.maximum(work.bytes[nodes], 1)
        flops = np.where(work.flops[nodes] > 0, work.flops[nodes], nbytes / 8)
        per_second = 1e9 / time_format.ns_per_tick if time_format.ns_per_tick else 1.0
        self.places = np.log10(np.stack([flops / nbytes, flops / work.ticks[nodes] * per_second], axis=1))
        self._sizes_px = np.maximum(
            _LARGEST_PX * np.sqrt(work.ticks[nodes] / work.ticks[nodes[0]]), _SMALLEST_PX
        )
        self.clear()
        self.set_colours(colours)
        self._add_ceilings(roofline, per_second, time_format, colours)
        for limit, (_, symbol) in MARKS.items():
            own, fill = roofline.limit[nodes] == limit, QColor(limit_colour(limit, colours))
            fill.setAlpha(150)
            pen = pg.mkPen(colours.canvas, width=0.7)
            sizes = self._sizes_px[own].round()
            self.addItem(
                pg.ScatterPlotItem(pos=self.places[own], size=sizes, symbol=symbol, brush=fill, pen=pen)
            )
        self._rings = pg.ScatterPlotItem(brush=None, pen=pg.mkPen(colours.text, width=2))
        self.addItem(self._rings)

    def light(self, nodes: tuple[int, ...]) -> None:
        lit = np.isin(self.nodes, nodes)
        self._rings.setData(pos=self.places[lit], size=self._sizes_px[lit].round() + 6)

    def node_at(self, x: float, y: float) -> int:
        """The nearest whose mark is under the point."""
        distances = np.hypot(*((self.places - (x, y)) / self.getViewBox().viewPixelSize()).T)
        near = np.flatnonzero(distances <= self._sizes_px / 2 + 3)
        return int(self.nodes[near[distances[near].argmin()]]) if len(near) else NONE

    def _add_ceilings(
        self, roofline: Roofline, per_second: float, time_format: TimeFormat, colours: Colours
    ) -> None:
        ceilings = roofline.ceilings
        peaks = {name: math.log10(rate * per_second) for name, rate in ceilings.flops.items()}
        slope = math.log10((ceilings.bytes or 1) * per_second)
        knees = [peak - slope for peak in peaks.values()]
        left, right = min([*self.places[:, 0], *knees]) - 0.3, max([*self.places[:, 0], *knees]) + 0.5
        low, high = self.places[:, 1].min() - 0.3, max([*self.places[:, 1], *peaks.values()])
        pen = pg.mkPen(
            colours.muted, width=1.5, style=Qt.PenStyle.SolidLine if roofline.known else Qt.PenStyle.DashLine
        )
        end = max(knees, default=high - slope)
        self.addItem(pg.PlotCurveItem([left, end], [left + slope, end + slope], pen=pen))
        middle = (left + 2 * end) / 3
        self._add_label("memory", middle, middle + slope, colours)
        for peak in peaks.values():
            self.addItem(pg.PlotCurveItem([peak - slope, right], [peak, peak], pen=pen))
        # The lines can lie too close for a label each, so one names them from the top down.
        names = sorted(peaks, key=lambda name: -peaks[name])
        self._add_label(" > ".join(names), right, max(peaks.values(), default=high), colours)
        high += 0.12 * (high - low)
        self.setRange(xRange=(left, right), yRange=(low, high), padding=0)
        unit = "FLOP/s" if time_format.ns_per_tick else "FLOP/cycle"
        self.axis("bottom").show_marks({at: f"{value:g}" for at, value in _round_values(left, right)})
        self.axis("left").show_marks(
            {
                at: quantity_text(value, unit) if value >= 1 else f"{value:g} {unit}"
                for at, value in _round_values(low, high)
            }
        )

    def _add_label(self, text: str, x: float, y: float, colours: Colours) -> None:
        label = pg.TextItem(text, colours.text, anchor=(1, 1))
        label.setPos(x, y)
        label.setZValue(10)
        self.addItem(label)

    def _on_click(self, x: float, y: float) -> None:
        if (node := self.node_at(x, y)) != NONE:
            self.node_chosen.emit(node)


def _round_values(low: float, high: float) -> list[tuple[float, float]]:
    """Each with its place. Powers of ten; over a short range, twice and five times those too."""
    factors = (1, 2, 5) if high - low < 2 else (1,)
    values = (factor * 10.0**power for power in range(math.floor(low), math.ceil(high)) for factor in factors)
    return [(math.log10(value), value) for value in values if low <= math.log10(value) <= high]
