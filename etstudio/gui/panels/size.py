"""Every byte of the program and its .ptd files, as a treemap and a table."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QSplitter, QTreeView, QWidget

from etstudio.analysis.size import size_of
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.panels.treemap import TreemapView
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.tables import Table
from etstudio.gui.widgets.text import plain_label, plain_tooltip
from etstudio.model.columns import NONE, ints
from etstudio.presentation.size import SizeGrouping, SizeTree, file_figures, first_grouping

SHORTCUTS = (
    ("Enter, double click", "Zoom the treemap to a group"),
    ("Backspace", "Zoom the treemap out"),
)

_OPENED_GROUPS = 3
_SUMMARY_LINES = 2


class SizePanel(ContentView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.tree: SizeTree | None = None
        self._chosen_grouping: SizeGrouping | None = None
        self.summary = plain_label(role="muted", wrap=True, clips=True)
        self.treemap, self.table = TreemapView(state), Table("Bytes of the program", tree=True)
        self.grouping = QComboBox()
        self.grouping.addItems([f"By {grouping}" for grouping in SizeGrouping])
        self.grouping.setAccessibleName("Group the bytes")
        self.grouping.activated.connect(self._on_grouping)
        self.treemap.row_chosen.connect(self._on_box)
        self.table.rows_chosen.connect(self._on_rows)
        self.table.row_activated.connect(self.treemap.zoom_to)
        zoom_out = QShortcut(QKeySequence("Backspace"), self.table.view, self.treemap.zoom_out)
        zoom_out.setContext(Qt.ShortcutContext.WidgetShortcut)
        self._lay_out()

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        if state.profile:
            yield size_of(state.profile)

    def show_method(self) -> None:
        size = size_of(self.state.profile) if self.state.profile else None
        self.say("" if size else "Add the program (.pte) to see where its bytes go.")
        tree = self.tree = SizeTree(size, self._chosen_grouping or first_grouping(size)) if size else None
        self.treemap.show_tree(tree)
        if tree is None:
            self.table.show_columns([], self.state.colours)
            return
        lines = [*tree.size.problems, *(f"{name}: {text}" for name, text in file_figures(tree.size))]
        self.summary.setText("\n".join(lines[:_SUMMARY_LINES]) + " …" * (len(lines) > _SUMMARY_LINES))
        self.summary.setToolTip(plain_tooltip("\n".join(lines)))
        self.grouping.setCurrentIndex(list(SizeGrouping).index(tree.grouping))
        self.table.copies = lambda row: {"name": tree.full_name(row)}
        self.table.show_columns(
            tree.columns(), self.state.colours, sort_by=1, tooltip=tree.tooltip, parents=tree.parents
        )
        if len(tree.children(NONE)) <= _OPENED_GROUPS and isinstance(self.table.view, QTreeView):
            self.table.view.expandToDepth(0)

    def show_runs(self) -> None:
        """A program is the same in every run."""

    def show_appearance(self) -> None:
        self.show_method()
        self.show_selection(self)

    def show_selection(self, origin: object) -> None:
        if self.tree and self.state.method and origin is not self.table:
            rows = self.tree.rows_of(self.state.method, self.state.selection)
            self.table.light_rows(rows, scroll=origin is not None and origin is not self)
            self.treemap.light_rows(rows)

    def _on_grouping(self, index: int) -> None:
        self._chosen_grouping = list(SizeGrouping)[index]
        self.show_appearance()

    def _on_rows(self, rows: list[int]) -> None:
        if self.tree and self.state.method and rows:
            self.treemap.light_rows(ints(rows))
            self.state.select(self.tree.select(self.state.method, rows), self.table)

    def _on_box(self, row: int) -> None:
        self.table.light_rows([row])
        self._on_rows([row])

    def _lay_out(self) -> None:
        self.table.tools.insertWidget(0, self.grouping)
        self.table.tools.setContentsMargins(6, 3, 6, 3)
        self.summary.setContentsMargins(6, 4, 6, 0)
        picture = QWidget()
        stack(picture, self.summary, self.treemap, main=self.treemap)
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(picture)
        splitter.addWidget(self.table)
        splitter.setSizes([5400, 4600])
        self.rows.addWidget(splitter)
        self.setFocusProxy(self.table)
