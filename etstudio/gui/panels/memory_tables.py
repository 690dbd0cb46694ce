"""The tables under the memory plan. Each turns its rows into a selection, and a selection into rows."""

from dataclasses import replace

from etstudio.analysis.memory import MemoryPlan
from etstudio.analysis.selection import Selection, select_module
from etstudio.comparison.memory import MemoryChange
from etstudio.gui.panels.memory_plot import ROLE_COLOURS
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import node_copies
from etstudio.gui.widgets.tables import Table
from etstudio.model.columns import Ints, ints
from etstudio.presentation.memory import allocation_columns, allocation_text, change_columns


class AllocationTable(Table):
    def __init__(self, name: str, state: ViewState) -> None:
        super().__init__(name, has_filter=False, overflow="tooltip")
        self._state = state
        self._memory: MemoryPlan | None = None
        self.allocations = ints()
        self.rows_chosen.connect(self._on_rows)

    def show_allocations(self, memory: MemoryPlan, chosen: Ints, empty_text: str) -> None:
        self._memory, self.allocations = memory, chosen
        rows: list[int] = chosen.tolist()
        name, *others = allocation_columns(memory, chosen)
        self.copies = lambda row: (
            {"name": memory.owner(rows[row]).name}
            | node_copies(memory.method, memory.owner(rows[row]).node, memory.source(rows[row]))
        )
        self.show_columns(
            [replace(name, colour=lambda row: ROLE_COLOURS[memory.role(rows[row])]), *others],
            self._state.colours,
            sort_by=1,
            empty_text=empty_text,
            tooltip=lambda row: allocation_text(memory, rows[row]),
        )

    def _on_rows(self, rows: list[int]) -> None:
        if self._memory and rows:
            self._state.select(self._memory.selection(self.allocations[rows]), self)


class GrowthTable(Table):
    def __init__(self, state: ViewState) -> None:
        super().__init__("What grew from A to B", has_filter=False)
        self._state = state
        self._modules: list[str] = []
        self._paths_in_a: dict[str, str] = {}
        self.rows_chosen.connect(self._on_rows)
        self.copies = lambda row: {"module path": self._modules[row]}

    def show_change(self, change: MemoryChange) -> None:
        colours, growths = self._state.colours, list(change.rows.values())
        self._modules = [module for _, module in change.rows]
        self._paths_in_a = change.paths_in_a
        *others, delta = change_columns(change)
        coloured = replace(
            delta, colour=lambda row: colours.slower if growths[row].delta > 0 else colours.faster
        )
        self.show_columns([*others, coloured], colours, empty_text="Nothing grew or shrank.")

    def follow(self, selection: Selection, scroll: bool) -> None:
        if method := self._state.method:
            modules = {method.graph.module[node] for node in selection.nodes} - {""}
            paths = map(self._paths_in_a.get, self._modules) if self._state.side == "a" else self._modules
            self.light_rows([row for row, path in enumerate(paths) if path in modules], scroll)

    def _on_rows(self, rows: list[int]) -> None:
        if rows and (title := self._modules[rows[0]]):
            timings = self._state.timings
            a, b = (
                select_module(t.method, path) if path in t.method.graph.modules else Selection()
                for t, path in ((timings["a"], self._paths_in_a.get(title, "")), (timings["b"], title))
            )
            self._state.select_both(a, b, self)
