"""Each partition's time, borders, and the operator that ended it."""

from PySide6.QtWidgets import QWidget

from etstudio.analysis.labels import source_text
from etstudio.analysis.partitions import PartitionSummary, partition_table
from etstudio.analysis.selection import select_events, select_nodes, touched_partitions
from etstudio.gui.panels.messages import NO_PROFILE
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.tables import Table
from etstudio.gui.widgets.text import breakable, plain_label
from etstudio.presentation.time_columns import partition_columns, two_lines
from etstudio.util.units import capitalised, count_text


class PartitionsPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.partitions: list[PartitionSummary] = []
        self.table = Table("Partitions")
        self.table.rows_chosen.connect(self._on_rows)
        self.table.row_activated.connect(self._select_ender)
        self.table.copies = lambda row: {"name": self.partitions[row].title}
        self.summary = plain_label(role="muted", wrap=True, clips=True)
        self.summary.setContentsMargins(6, 4, 6, 4)
        stack(self, self.table, self.summary, main=self.table)

    def show_method(self) -> None:
        state, timing = self.state, self.state.timing
        self.partitions = partition_table(timing) if timing else []
        self.table.show_columns(
            two_lines(partition_columns(self.partitions, state.costs, state.time_format))
            if state.costs
            else [],
            state.colours,
            sort_by=1,
            empty_text="No backend runs any part of this method." if timing else NO_PROFILE,
            tooltip=self._tooltip,
        )

    def show_selection(self, origin: object) -> None:
        method = self.state.method
        touched = set(touched_partitions(method, self.state.selection)) if method else set()
        rows = [row for row, each in enumerate(self.partitions) if each.instruction in touched]
        if rows or origin is not self:
            self.table.light_rows(rows, scroll=origin is not self)
            self.summary.setText(
                breakable(self._description(self.partitions[rows[0]]))
                if len(rows) == 1
                else count_text(len(self.partitions), "partition")
            )
        self.summary.setVisible(bool(self.partitions))

    def _tooltip(self, row: int) -> str:
        partition = self.partitions[row]
        hint = "\nDouble-click to select the operator that follows." * (partition.ender >= 0)
        return f"{partition.title}\n{self._description(partition)}{hint}"

    def _description(self, partition: PartitionSummary) -> str:
        """What ended it, in full, and the line to change."""
        if partition.node_count is None or not self.state.method:
            return "Add the record or the program to see its nodes and borders."
        source = self.state.method.graph.source[partition.ender] if partition.ender >= 0 else None
        where = f" at {source_text(source)}" if source else ""
        why = f" {partition.fallback.text}" if partition.fallback else ""
        return f"{capitalised(partition.ending)}{where}.{why}"

    def _on_rows(self, rows: list[int]) -> None:
        if method := self.state.method:
            self.state.select(select_events(method, [self.partitions[row].instruction for row in rows]), self)

    def _select_ender(self, row: int) -> None:
        if self.state.method and self.partitions[row].ender >= 0:
            self.state.select(select_nodes(self.state.method, [self.partitions[row].ender]), self)
