"""The model's modules, as an icicle chart and a tree."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QTreeView, QWidget

from etstudio.analysis.hot_spots.modules import ModuleTree
from etstudio.analysis.metrics import TIME
from etstudio.gui.panels.icicle import IcicleView
from etstudio.gui.panels.messages import NO_PROFILE
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import node_copies
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.tables import Column, Table
from etstudio.model.columns import NONE, ints
from etstudio.model.inputs import FileKind
from etstudio.presentation.explanations import status_explanation
from etstudio.presentation.time_columns import cost_columns

SHORTCUTS = (
    ("Enter", "Zoom the icicle chart to a module"),
    ("Backspace", "Zoom the icicle chart out"),
    ("Ctrl+C", "Copy the selected rows of a table"),
)


class ModulesPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.tree: ModuleTree | None = None
        self.icicle = IcicleView(state)
        self.icicle.row_chosen.connect(self._on_box)
        self.table = Table("Modules", tree=True)
        self.table.rows_chosen.connect(self._on_rows)
        self.table.row_activated.connect(self.icicle.zoom_to)
        self.table.copies = self._copies
        zoom_out = QShortcut(QKeySequence("Backspace"), self.table.view, self.icicle.zoom_out)
        zoom_out.setContext(Qt.ShortcutContext.WidgetShortcut)
        stack(self, self.icicle, self.table, main=self.table)

    def show_method(self) -> None:
        state, timing = self.state, self.state.timing
        tree = self.tree = ModuleTree(timing, state.metric) if timing and len(timing.method.graph) else None
        self.icicle.show_tree(tree)
        self.table.show_columns(
            self._columns(tree) if tree else [],
            state.colours,
            sort_by=1 if tree and tree.costs.total else NONE,
            empty_text=self._why_empty(),
            tooltip=self._tooltip,
            parents=tree.parents if tree else None,
        )
        if self.table.model.rowCount() == 1 and isinstance(self.table.view, QTreeView):
            self.table.view.expandToDepth(0)

    def show_selection(self, origin: object) -> None:
        if self.tree and origin is not self.table:
            rows = self.tree.rows_of(self.state.selection)
            self.table.light_rows(rows)
            self.icicle.light_rows(rows)

    def _columns(self, tree: ModuleTree) -> list[Column]:
        full_names = [tree.full_name(row) for row in range(len(tree.rows))]
        names = Column("Module", [row.title for row in tree.rows], keywords=full_names)
        if not tree.costs.total:
            counts = [len(tree.method.graph.modules[path]) for path in full_names]
            return [names, Column("Nodes", counts, "{:,}".format, bar=True)]
        return [
            names,
            *cost_columns(tree.amounts, tree.costs, self.state.time_format, tree.backends.__getitem__),
        ]

    def _why_empty(self) -> str:
        if not self.state.profile:
            return NO_PROFILE
        if self.state.profile.files_of(FileKind.RECORD):
            return "The record names no modules for this method."
        return "Add the model's record (.etrecord) to see its modules."

    def _tooltip(self, row: int) -> str:
        assert self.tree
        name, method = self.tree.full_name(row), self.tree.method
        lines = [name, method.graph.module_types.get(name, "")]
        if self.state.metric is TIME and self.tree.costs.total and math.isnan(self.tree.amounts[row]):
            lines.append(status_explanation(method, method.graph.modules[name][0]))
        return "\n".join(filter(None, lines))

    def _copies(self, row: int) -> dict[str, str]:
        assert self.tree
        method, node = self.tree.method, self.tree.rows[row].node
        source = method.graph.source[node] if node >= 0 else None
        return {"name": self.tree.full_name(row)} | node_copies(method, node, source)

    def _on_rows(self, rows: list[int]) -> None:
        if self.tree:
            self.icicle.light_rows(ints(rows))
            self.state.select(self.tree.select(rows), self.table)

    def _on_box(self, row: int) -> None:
        self.table.light_rows([row])
        self._on_rows([row])
