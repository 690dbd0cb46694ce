"""Whether each node is slow because it is big or because it runs badly."""

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QPushButton,
    QWidget,
)

from etstudio.analysis.metrics.rates import SAVEABLE, has_timed_nodes, rate_text
from etstudio.analysis.roofline import Roofline, roofline_of
from etstudio.analysis.roofline.ceilings import with_ceilings
from etstudio.analysis.selection import select_nodes
from etstudio.gui.panels.messages import why_no_times
from etstudio.gui.panels.roofline_plot import MARKS, RooflinePlot, limit_colour
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import empty_note, plain_label
from etstudio.model.ceilings import PRECISIONS, Ceilings
from etstudio.model.columns import NONE
from etstudio.presentation.roofline import ceilings_text, verdict_text
from etstudio.util.units import capitalised, percent_text

_NOTHING_JUDGED = (
    "No node can be judged: each is too short for the clock, or its work or its own time is not known."
)


class CeilingsDialog(QDialog):
    def __init__(self, shown: Ceilings, parent: QWidget) -> None:
        """`shown` is per second."""
        super().__init__(parent)
        self.setWindowTitle("Ceilings of this processor")
        form = QFormLayout(self)
        self.fields = {}
        for name, rate in (
            {own: shown.flops.get(own) for own in PRECISIONS} | {"memory": shown.bytes}
        ).items():
            field = QDoubleSpinBox(maximum=1e6)
            field.setSpecialValueText("as it is")
            field.setSuffix(" GB/s" if name == "memory" else " GFLOP/s")
            field.setValue((rate or 0) / 1e9)
            form.addRow(name, field)
            self.fields[name] = field
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)

    def ceilings(self) -> Ceilings:
        rates = {name: field.value() * 1e9 for name, field in self.fields.items() if field.value()}
        memory = rates.pop("memory", None)
        return Ceilings(rates, memory, is_given=True)


class RooflinePanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.roofline: Roofline | None = None
        self.dialog: CeilingsDialog | None = None
        self.plot, self.placeholder = RooflinePlot(), empty_note()
        self.plot.describe = self._describe
        self.plot.node_chosen.connect(self._on_node)
        self.legend = {limit: plain_label() for limit in MARKS}
        self.sources = plain_label(role="muted", wrap=True)
        self.sources.setContentsMargins(8, 0, 8, 0)
        self.rank = QPushButton("Rank by time to save", flat=True)
        self.rank.clicked.connect(self._on_rank)
        self.give = QPushButton("Set ceilings…", flat=True)
        self.give.clicked.connect(self._ask_for_ceilings)
        top, bottom = QHBoxLayout(), QHBoxLayout()
        top.setContentsMargins(8, 6, 8, 0)
        for label in self.legend.values():
            top.addWidget(label)
            top.addSpacing(8)
        top.addStretch()
        bottom.addWidget(plain_label("  A mark’s area is its time.", role="muted", clips=True), 1)
        bottom.addWidget(self.rank)
        bottom.addWidget(self.give)
        self._content = QWidget()
        stack(self._content, top, self.plot, self.sources, bottom, main=self.plot)
        stack(self, self._content, self.placeholder, main=self._content)

    def show_method(self) -> None:
        state, timing = self.state, self.state.timing
        found = roofline_of(timing) if timing and has_timed_nodes(timing) else None
        roofline = self.roofline = found if found and found.is_judged.any() else None
        self._content.setVisible(roofline is not None)
        self.placeholder.setVisible(roofline is None)
        self.placeholder.setText(_NOTHING_JUDGED if timing and timing.execute else why_no_times(state))
        if roofline is None or timing is None:
            return
        self.plot.show_roofline(roofline, state.time_format, state.colours)
        self.sources.setText(ceilings_text(roofline, state.time_format))
        self.give.setEnabled(state.time_format.ns_per_tick is not None)
        for limit, label in self.legend.items():
            share = percent_text(float(roofline.work.ticks[roofline.limit == limit].sum()), timing.typical)
            label.setText(f"{MARKS[limit][0]} {capitalised(limit.title.removeprefix('limited by '))} {share}")
            label.setToolTip(f"{share} of a run is in nodes that are {limit.title}.")
            label.setStyleSheet(f"color: {limit_colour(limit, state.colours)}")

    def show_selection(self, origin: object) -> None:
        if self.roofline:
            self.plot.light(self.state.selection.nodes)

    def _describe(self, x: float, y: float) -> str:
        node, method, time_format = self.plot.node_at(x, y), self.state.method, self.state.time_format
        if node == NONE or not self.roofline or not method:
            return ""
        work, graph = self.roofline.work, method.graph
        ticks = work.ticks[node]
        rates = (
            rate_text(work.flops[node] / ticks, "FLOP", time_format),
            rate_text(work.bytes[node] / ticks, "B", time_format),
        )
        return (
            f"{graph.module[node] or graph.name[node]}  {graph.op[node]}\n"
            f"{time_format.text(ticks)}, {', '.join(rates)}\n{capitalised(verdict_text(self.roofline, node))}"
        )

    def _on_node(self, node: int) -> None:
        if self.state.method:
            self.state.select(select_nodes(self.state.method, [node]), self)

    def _on_rank(self) -> None:
        self.state.rank_by(SAVEABLE)

    def _ask_for_ceilings(self) -> None:
        if self.roofline and (ns_per_tick := self.state.time_format.ns_per_tick):
            self.dialog = CeilingsDialog(self.roofline.known.scaled(1e9 / ns_per_tick), self)
            self.dialog.accepted.connect(self._take_ceilings)
            self.dialog.open()

    def _take_ceilings(self) -> None:
        state = self.state
        if self.dialog and state.profile and (given := self.dialog.ceilings()):
            state.replace_profile(with_ceilings(state.profile, given, state.time_format))
