"""The History tab: latency, size and memory over commits. A click compares a point with the one before."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QWidget

from etstudio.comparison.history import History
from etstudio.comparison.history.points import Work
from etstudio.comparison.history.steps import Quantity
from etstudio.gui.history.view import HistoryView
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.plots import Plot
from etstudio.gui.widgets.text import plain_label, plain_tooltip
from etstudio.presentation.colours import SERIES
from etstudio.presentation.diff_colours import SIDE_COLOURS
from etstudio.presentation.history import history_headline, point_names, point_texts, unconfirmed_sentences

_TITLES = {Quantity.LATENCY: "Latency", Quantity.SIZE: "Size", Quantity.MEMORY: "Memory"}
_AXIS_PX = 80
_LONGEST_NAME = 12


class HistoryPanel(HistoryView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._names: list[str] = []
        self._texts: Sequence[str] = []
        self._side_marks: list[tuple[Plot, pg.InfiniteLine]] = []
        self.headline = plain_label(role="heading", wrap=True, clips=True)
        self.warning = plain_label(role="warning", wrap=True, clips=True)
        self.legend = plain_label(role="muted", wrap=True, clips=True)
        self.plots = {quantity: Plot(f"{title} of each profile") for quantity, title in _TITLES.items()}
        for label in (self.headline, self.warning, self.legend):
            label.setContentsMargins(10, 4, 10, 2)
        self.rows.addWidget(self.headline)
        self.rows.addWidget(self.warning)
        for quantity, plot in self.plots.items():
            self.rows.addWidget(plot, 5 if quantity == Quantity.LATENCY else 3)
            plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The table reaches every point.
            plot.axis("left").least_width_px = _AXIS_PX
            plot.describe = lambda x, _y: self._texts[self._point_at(x)]
            plot.clicked.connect(self._on_click)
        self.rows.addWidget(self.legend)

    def show_history(self, history: History, work: Work | None) -> None:
        time_format, points = self.state.time_format, history.points
        self._names, self._texts = point_names(history), point_texts(history, work, time_format)
        self.headline.setText(history_headline(history, time_format))
        warnings = " ".join([*unconfirmed_sentences(history), *(own.message for own in history.notices)])
        self.warning.setText(warnings[:300] + "…" * (len(warnings) > 300))
        self.warning.setToolTip(plain_tooltip(warnings))
        self.warning.setVisible(bool(warnings))
        latencies = [point.latencies.get(work) if work else None for point in points]
        draw = partial(self._draw, history, work)
        draw(Quantity.LATENCY, [own and own.typical for own in latencies])
        draw(Quantity.SIZE, [point.program_bytes for point in points])
        draw(Quantity.MEMORY, [point.planned_bytes for point in points])
        ends = np.array([(at, end) for at, own in enumerate(latencies) if own for end in (own.low, own.high)])
        if len(ends):
            self.plots[Quantity.LATENCY].plot(*ends.T, connect="pairs", pen=pg.mkPen(SERIES[0])).setZValue(-1)
        is_rough = any(own and own.is_noisy for own in latencies)
        if is_rough:
            calm = {at: own.calm for at, own in enumerate(latencies) if own}
            pen = pg.mkPen(SERIES[2], width=2, style=Qt.PenStyle.DotLine)
            self.plots[Quantity.LATENCY].plot(list(calm), list(calm.values()), pen=pen)
        marks = {
            "▲▼ step": history.steps,
            "│ middle half": work,
            "○ noisy or apart": is_rough or (work and history.strays[work] + history.unconfirmed[work]),
            "··· without stalls": is_rough,
            "┊ new set-up": history.setup_changes,
            "Shift-click compares with B": True,
        }
        shown = (text.replace(" ", "\N{NO-BREAK SPACE}") for text, is_drawn in marks.items() if is_drawn)
        self.legend.setText("   ".join(shown))
        self._name_points()

    def show_selection(self, origin: object) -> None:
        for plot, line in self._side_marks:
            plot.removeItem(line)
        self._side_marks = []
        for side, at in self.places().items():
            for plot in self._shown_plots():
                line = pg.InfiniteLine(at, pen=pg.mkPen(self.state.colours.accent))
                if plot is self._shown_plots()[0]:
                    anchor = (1, 0) if at == min(self.places().values()) else (0, 0)
                    colour = SIDE_COLOURS[side.upper()]
                    pg.InfLineLabel(line, side.upper(), position=1, anchors=[anchor, anchor], color=colour)
                line.setZValue(-2)
                plot.addItem(line, ignoreBounds=True)
                self._side_marks.append((plot, line))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._name_points()

    def pixel_of(self, point: int) -> QPointF:
        """In the first plot that is shown."""
        box = (plot := self._shown_plots()[0]).getViewBox()
        return QPointF(plot.mapFromScene(box.mapViewToScene(QPointF(point, np.mean(box.viewRange()[1])))))

    def _draw(
        self, history: History, work: Work | None, quantity: Quantity, values: Sequence[float | None]
    ) -> None:
        plot, colours = self.plots[quantity], self.state.colours
        known = {at: value for at, value in enumerate(values) if value is not None}
        plot.clear()
        plot.setVisible(bool(known))
        plot.set_colours(colours)
        plot.axis("left").setLabel(_TITLES[quantity])
        doubtful: set[int] = set()
        if quantity == Quantity.LATENCY and work:
            plot.axis("left").show_time(self.state.time_format)
            doubtful = {at for at in known if history.points[at].latencies[work].is_noisy}
            doubtful |= {*history.strays[work], *history.unconfirmed[work]}
        else:
            plot.axis("left").show_bytes()
        rises = {
            step.after: step.new > step.old
            for step in history.steps
            if step.quantity == quantity and step.work in (None, work)
        }
        spots = []
        for at, value in sorted(known.items(), key=lambda point: point[0] in rises):  # Steps lie on top.
            colour = SERIES[0] if at not in rises else colours.slower if rises[at] else colours.faster
            spots.append(
                {
                    "pos": (at, value),
                    "symbol": "o" if at not in rises else "t1" if rises[at] else "t",
                    "size": 13 if at in rises else 7 if len(values) < 60 or at in doubtful else 3,
                    "pen": pg.mkPen(colour),
                    "brush": pg.mkBrush(colours.canvas if at in doubtful and at not in rises else colour),
                }
            )
        plot.plot(list(known), list(known.values()), pen=pg.mkPen(colours.border)).setZValue(-1)
        plot.addItem(pg.ScatterPlotItem(spots))
        for at in history.setup_changes:
            plot.addItem(pg.InfiniteLine(at - 0.5, pen=pg.mkPen(colours.warning, style=Qt.PenStyle.DashLine)))
        margin = max(0.5, len(values) / 40)
        plot.setXRange(-margin, len(values) - 1 + margin, padding=0)
        plot.setYRange(0, 1.25 * max(known.values(), default=1) or 1, padding=0)

    def _name_points(self) -> None:
        """Under the last plot, as many as fit."""
        names = [name[:_LONGEST_NAME] for name in self._names]
        widest_px = max(map(self.fontMetrics().horizontalAdvance, names), default=0) + 20
        stride = math.ceil(len(names) * widest_px / max(self.width() - _AXIS_PX, 1)) or 1
        for plot in self._shown_plots():
            plot.axis("bottom").setStyle(showValues=plot is self._shown_plots()[-1])
            plot.axis("bottom").show_marks({at: names[at] for at in range(stride // 2, len(names), stride)})

    def _shown_plots(self) -> list[Plot]:
        return [plot for plot in self.plots.values() if not plot.isHidden()]

    def _point_at(self, x: float) -> int:
        return min(max(round(x), 0), len(self._names) - 1)

    def _on_click(self, x: float, _y: float) -> None:
        keys = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
        kept = list(self.places().values())[-1:] if QGuiApplication.keyboardModifiers() & keys else []
        self.choose(self._point_at(x), *kept)
