"""How B's layers, size, work and memory differ from A's, where there are no times to compare."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from etstudio.analysis.metrics.work import FLOPS
from etstudio.analysis.selection import Selection
from etstudio.comparison.structure import LayerEdit, layer_edits, select_edits
from etstudio.gui.panels.change_views import absence_text
from etstudio.gui.panels.metric_changes import MetricRows
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.tables import Column, Table
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.structure import (
    edit_remark,
    edit_title,
    edits_text,
    method_change_figures,
    size_figures,
    work_column,
)


class DifferencesPanel(StateView):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.edits: list[LayerEdit] = []
        self.by_metric: MetricRows | None = None
        self.outcome, self.figures = plain_label(role="heading", wrap=True), plain_label(wrap=True)
        self.table = Table("Differences")
        self.table.rows_chosen.connect(self._choose)
        self.table.copies = lambda row: {
            "name": self.by_metric.changes[row].title if self.by_metric else edit_title(self.edits[row])
        }
        for label, top_px in ((self.outcome, 8), (self.figures, 2)):
            label.setContentsMargins(8, top_px, 8, 2)
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        stack(self, self.outcome, self.figures, self.table, main=self.table)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        if state.method_comparison:
            yield layer_edits(state.method_comparison)

    def show_method(self) -> None:
        pair, comparison = self.state.method_comparison, self.state.comparison
        figures = size_figures(comparison.a, comparison.b) if comparison else []
        figures += method_change_figures(comparison.a, comparison.b, pair) if comparison and pair else ()
        edits = self.edits = layer_edits(pair) if pair else []
        self.outcome.setText(edits_text(pair) if pair else absence_text(self.state))
        self.figures.setText("\n".join(f"{title}: {text}" for title, text in figures))
        self.by_metric = None
        if self.state.metric is not FLOPS and MetricRows.apply_to(self.state):  # Edits show their own work.
            self.by_metric = MetricRows(self.state, self.table)
            self.outcome.setText(self.by_metric.outcome)
            return
        self.table.filter.setVisible(bool(edits))
        self.table.show_columns(
            [
                Column("Layer", list(map(edit_title, edits)), details=list(map(edit_remark, edits))),
                work_column(edits),
            ],
            self.state.colours,
        )

    def show_selection(self, origin: object) -> None:
        if self.by_metric and origin is not self.table:
            self.by_metric.light()
        elif origin is not self.table:
            a, b = (set(self.state.selections.get(side, Selection()).nodes) for side in ("a", "b"))
            self.table.light_rows(
                row
                for row, edit in enumerate(self.edits)
                if a.intersection(edit.nodes_a) or b.intersection(edit.nodes_b)
            )

    def _choose(self, rows: list[int]) -> None:
        if self.by_metric:
            self.by_metric.choose(rows)
        elif pair := self.state.method_comparison:
            self.state.select_both(*select_edits(pair, [self.edits[row] for row in rows]), self.table)
