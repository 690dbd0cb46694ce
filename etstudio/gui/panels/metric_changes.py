"""The rows that the Changes and Diff tabs show while the window ranks by a metric other than time."""

from etstudio.analysis.groupings import Grouping
from etstudio.analysis.selection import Selection, select_nodes
from etstudio.comparison.metric_changes import compared_metrics, metric_changes
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.tables import Table
from etstudio.presentation.metric_changes import metric_change_columns, total_change_text


class MetricRows:
    def __init__(self, state: ViewState, table: Table, grouping: Grouping = Grouping.LAYER) -> None:
        """Fills the table."""
        pair = state.method_comparison
        assert pair
        self._state, self._table, self._pair = state, table, pair
        self.changes = metric_changes(pair, state.metric, grouping)
        self.outcome = total_change_text(pair, state.metric)
        table.filter.show()
        table.show_columns(metric_change_columns(state.metric, "Name", self.changes), state.colours)

    @staticmethod
    def apply_to(state: ViewState) -> bool:
        return state.method_comparison is not None and state.metric in compared_metrics(
            state.method_comparison
        )

    def light(self) -> None:
        a, b = (set(self._state.selections.get(side, Selection()).nodes) for side in ("a", "b"))
        changes = enumerate(self.changes)
        self._table.light_rows(
            row for row, own in changes if a.intersection(own.nodes_a) or b.intersection(own.nodes_b)
        )

    def choose(self, rows: list[int]) -> None:
        a = [node for row in rows for node in self.changes[row].nodes_a]
        b = [node for row in rows for node in self.changes[row].nodes_b]
        self._state.select_both(
            select_nodes(self._pair.a.method, a) if a else Selection(),
            select_nodes(self._pair.b.method, b) if b else Selection(),
            self._table,
        )
