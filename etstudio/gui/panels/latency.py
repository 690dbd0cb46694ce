"""Latency from run to run, of the method and of the selection, with a histogram and the figures."""

from collections.abc import Mapping

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from etstudio.analysis.latency import (
    Histogram,
    Spread,
    histogram_of,
    latency_summary,
    plotted_top,
    selection_latencies,
    spread_of,
)
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.plots import Plot
from etstudio.model.columns import Ints, ints
from etstudio.model.sides import Side, opposite
from etstudio.presentation.colours import mix
from etstudio.presentation.diff_colours import SIDE_COLOURS
from etstudio.presentation.latency import phase_figures, spread_figures
from etstudio.util.units import UNKNOWN, count_text

Series = tuple[Ints, Ints]  # runs, and the ticks of each
Figures = list[tuple[str, str]]

_MOST_DOTS = 300
_FIGURE_ROWS = 8
_SUBJECTS = ("Figures of the method", "Figures of the selection")
_DEFINITIONS = (
    "Of the chosen runs. Percentiles are nearest-rank, and the deviation is the sample’s.\n"
    "Outliers lie over 1.5 interquartile ranges outside the quartiles.\n"
    "The steady state is the median without first and warm-up runs."
)


class RunPlot(Plot):
    """One value a run. A click shows that run. In a comparison, the other side's runs are a dotted line."""

    def __init__(self, title: str, state: ViewState) -> None:
        super().__init__(f"{title} in each run")
        self._state, self._title = state, title
        self.runs, self.ticks = ints(), ints()
        self.spread: Spread | None = None
        self.spreads: dict[Side, Spread] = {}
        self._median, self._marker = pg.InfiniteLine(angle=0), pg.InfiniteLine()
        self._line = pg.PlotDataItem(autoDownsample=True)
        self.other_line = pg.PlotDataItem(autoDownsample=True)
        self._dots = pg.ScatterPlotItem(symbol="o", size=5, pen=None)
        self._outliers = pg.ScatterPlotItem(symbol="d", size=8, pen=None)
        self._off_scale = pg.ScatterPlotItem(symbol="t1", size=8, pen=None)
        lines = self._median, self._marker, self.other_line, self._line
        for item in (*lines, self._dots, self._outliers, self._off_scale):
            self.addItem(item)
        self.describe = self._describe
        self.clicked.connect(self._show_run)
        self.setMinimumHeight(50)
        state.shown_run_changed.connect(self._mark_shown_run)

    def prepare(self, colour: str) -> None:
        colours, other_colour = self._state.colours, SIDE_COLOURS[opposite(self._state.side).upper()]
        chosen_runs = np.concatenate([timing.runs for timing in self._state.timings.values()])
        self.set_colours(colours)
        self.axis("left").setLabel(self._title, color=colours.muted)
        self.axis("left").show_time(self._state.time_format)
        self.axis("bottom").show_counts(prefix="run ")
        self.setXRange(chosen_runs.min() - 0.5, chosen_runs.max() + 0.5, padding=0)
        self._median.setPen(colours.muted, style=Qt.PenStyle.DashLine)
        self._marker.setPen(mix(colours.canvas, colours.accent, 0.6))
        self._line.setPen(mix(colours.canvas, colour, 0.5))
        self.other_line.setPen(other_colour, style=Qt.PenStyle.DotLine)
        self.other_line.setSymbolPen(other_colour)
        self.other_line.setSymbolBrush(colours.canvas)
        self.other_line.setSymbolSize(5)
        self._dots.setBrush(colour)
        self._outliers.setBrush(colours.slower)
        self._off_scale.setBrush(colours.slower)
        self._mark_shown_run()

    def show_series(self, series: Mapping[Side, Series]) -> None:
        runs, ticks = self.runs, self.ticks = series[self._state.side]
        self.spreads = {side: spread for side, own in series.items() if (spread := spread_of(*own))}
        self.spread = self.spreads.get(self._state.side)
        self.setVisible(self.spread is not None)
        if not self.spread:
            return
        top, is_sparse = (
            max(*(plotted_top(series[side][1]) for side in self.spreads), 1),
            len(runs) <= _MOST_DOTS,
        )
        other_runs, other_ticks = series.get(opposite(self._state.side), (ints(), ints()))
        symbol = "s" if len(other_runs) <= _MOST_DOTS else None
        self.other_line.setData(
            other_runs, np.minimum(other_ticks, top * 1.1), symbol=symbol, antialias=bool(symbol)
        )
        heights, is_outlier = np.minimum(ticks, top * 1.1), np.isin(runs, self.spread.outliers)
        self._line.setData(runs, heights, antialias=is_sparse)
        for item, shown in (
            (self._dots, ~is_outlier),
            (self._outliers, is_outlier & (ticks <= top)),
            (self._off_scale, ticks > top),
        ):
            dots = shown & (shown.sum() <= _MOST_DOTS)  # More would hide the line.
            item.setData(runs[dots], heights[dots])
        self._median.setValue(self.spread.median)
        self.setYRange(-top * 0.1, top * 1.2, padding=0)

    def _mark_shown_run(self, _origin: object = None) -> None:
        self._marker.setValue(self._state.shown_run or 0)

    def _nearest(self, x: float) -> int:
        return int(np.abs(self.runs - x).argmin())

    def _describe(self, x: float, _y: float) -> str:
        place = self._nearest(x)
        remark = ", an outlier" if self.spread and self.runs[place] in self.spread.outliers else ""
        return f"Run {self.runs[place]}: {self._state.time_format.text(int(self.ticks[place]))}{remark}"

    def _show_run(self, x: float, _y: float) -> None:
        self._state.show_run(int(self.runs[self._nearest(x)]), self)


class HistogramPlot(Plot):
    def __init__(self, state: ViewState) -> None:
        super().__init__("Histogram of latency")
        self._state = state
        self.histogram: Histogram | None = None
        self.describe = self._describe

    def show_ticks(self, ticks: Ints, colour: str) -> None:
        edges, counts, beyond = self.histogram = histogram_of(ticks)
        colours, width = self._state.colours, edges[1] - edges[0]
        self.clear()
        self.set_colours(colours)
        self.axis("left").show_counts(
            f"Runs of {self._state.side.upper()}" if self._state.comparison else "Runs"
        )
        self.axis("bottom").setLabel("Latency")
        self.axis("bottom").show_time(self._state.time_format)
        self.addItem(pg.BarGraphItem(x0=edges[:-1], width=width * 0.9, height=counts, brush=colour, pen=None))
        if beyond:
            at = edges[-1] + width * 1.5
            self.addItem(
                pg.ScatterPlotItem([at], [beyond], symbol="t2", brush=colours.slower, pen=None, size=9)
            )
        self.setRange(
            xRange=(edges[0] - width, edges[-1] + width * 2), yRange=(0, counts.max() * 1.1), padding=0
        )

    def _describe(self, x: float, _y: float) -> str:
        if not self.histogram:
            return ""
        (edges, counts, beyond), time = self.histogram, self._state.time_format.text
        if x >= edges[-1]:
            return f"{count_text(beyond, 'run')} off the scale, over {time(edges[-1])}" if beyond else ""
        at = max(int(np.searchsorted(edges, x)) - 1, 0)
        return f"{count_text(int(counts[at]), 'run')} from {time(edges[at])} to {time(edges[at + 1])}"


class LatencyPanel(ContentView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.method_plot, self.selection_plot = RunPlot("Method", state), RunPlot("Selection", state)
        self.histogram_plot = HistogramPlot(state)
        self.subject = QComboBox()
        self.subject.setAccessibleName("What the histogram and the figures are of")
        self.subject.addItems(_SUBJECTS)
        self.subject.currentIndexChanged.connect(self._show_figures)
        self.figures = QLabel(textFormat=Qt.TextFormat.RichText)
        self.figures.setToolTip(_DEFINITIONS)
        self.figures.setAccessibleName("Latency figures")
        self.figures.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.figures.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText)
        self._phases: dict[Side, Figures] = {}
        self._lay_out()

    def show_method(self) -> None:
        state, profile = self.state, self.state.profile
        self._phases = {
            side: phase_figures(summary, state.time_format)
            for side, timing in state.timings.items()
            if (summary := latency_summary(state.profiles[side], timing))
        }
        if state.side in self._phases:
            self.say("")
            self._show_legend()
            self.method_plot.prepare(self._colour(state.colours.muted))
            self.selection_plot.prepare(self._colour(state.colours.accent))
            self.method_plot.show_series(
                {side: (own.counted_runs, own.latencies) for side, own in state.timings.items()}
            )
            if self.subject.currentIndex() == 0:
                self._show_figures()
        elif profile and profile.dumps:
            self.say("No complete run of this method is among the chosen runs.")
        else:
            self.say("Add a dump (.etdp) of several runs to see how latency varies between them.")

    def show_selection(self, origin: object) -> None:
        if self.state.side in self._phases:
            timings, selections = self.state.timings, self.state.selections
            self.selection_plot.show_series(
                {side: selection_latencies(timings[side], selections[side]) for side in self._phases}
            )
            runs = self.selection_plot.runs
            self.method_plot.showAxis("bottom", not len(runs))
            self.subject.setEnabled(bool(len(runs)))
            if not len(runs):
                self.subject.setCurrentIndex(0)
            self._align_plots()
            if self.subject.currentIndex() == 1:
                self._show_figures()

    def _colour(self, alone: str) -> str:
        return SIDE_COLOURS[self.state.side.upper()] if self.state.comparison else alone

    def _show_legend(self) -> None:
        marks = {side.upper(): "●" if side == self.state.side else "□" for side in self._phases}
        entries = (
            f'<span style="color: {SIDE_COLOURS[name]}">{mark}</span> {name}' for name, mark in marks.items()
        )
        self.legend.setText(" &nbsp; ".join(entries))
        self.legend.setVisible(self.state.comparison is not None)

    def _align_plots(self) -> None:
        axes = [plot.axis("left") for plot in (self.method_plot, self.selection_plot)]
        width_px = max(axis.maximumWidth() for axis in axes)
        for axis in axes:
            axis.least_width_px = width_px
            axis.setWidth(width_px)

    def _show_figures(self) -> None:
        colours, is_of_method = self.state.colours, self.subject.currentIndex() == 0
        plot = self.method_plot if is_of_method else self.selection_plot
        if plot.spread:
            colour = mix(colours.canvas, self._colour(colours.muted if is_of_method else colours.accent), 0.6)
            self.histogram_plot.show_ticks(plot.ticks, colour)
            phases = _with_same_rows([self._phases[side] * is_of_method for side in plot.spreads])
            sides = [
                own + spread_figures(spread, self.state.time_format)
                for own, spread in zip(phases, plot.spreads.values(), strict=True)
            ]
            names = " → ".join(map(str.upper, plot.spreads))
            for at, subject in enumerate(_SUBJECTS):
                self.subject.setItemText(at, f"{subject}, {names}" if self.state.comparison else subject)
            figures = [(own[0][0], " → ".join(value for _, value in own)) for own in zip(*sides, strict=True)]
            self.figures.setText(_table(figures, colours.muted))

    def _lay_out(self) -> None:
        plots, side, content = QVBoxLayout(), QVBoxLayout(), QHBoxLayout()
        plots.setSpacing(0)
        plots.addWidget(self.method_plot, 5)
        plots.addWidget(self.selection_plot, 6)
        side.setContentsMargins(0, 6, 8, 0)
        heading = QHBoxLayout()
        heading.addWidget(self.legend)
        heading.addWidget(self.subject, 1)
        side.addLayout(heading)
        side.addWidget(self.figures, 1)
        content.setSpacing(6)
        content.addLayout(plots, 5)
        content.addWidget(self.histogram_plot, 3)
        content.addLayout(side)
        self.rows.addLayout(content)


def _with_same_rows(sides: list[list[tuple[str, str]]]) -> list[list[tuple[str, str]]]:
    """Only one side may have been timed with no tracer."""
    longest = max(sides, key=len)
    return [own + [(title, UNKNOWN) for title, _ in longest[len(own) :]] for own in sides]


def _table(figures: Figures, title_colour: str) -> str:
    """Rich text that holds nothing from a file."""
    cells = [
        f'<td style="color: {title_colour}; padding: 0 8px 0 14px">{title}</td><td align="right">{value}</td>'
        for title, value in figures
    ]
    rows = ("<tr>" + "".join(cells[row::_FIGURE_ROWS]) + "</tr>" for row in range(_FIGURE_ROWS))
    return f'<table style="white-space: pre">{"".join(rows)}</table>'
