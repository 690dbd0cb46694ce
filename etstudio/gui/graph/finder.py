"""Search: marks the matches as the user types, and steps the selection through them."""

from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from etstudio.analysis.graph.search import NodeSearch, is_quick
from etstudio.analysis.selection import select_nodes
from etstudio.gui.graph.bar import GraphBar
from etstudio.gui.graph.explorer import GraphExplorer
from etstudio.gui.graph.keys import add_keys
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.model.columns import Flags, Ints, ints
from etstudio.model.profile import Method

PATIENCE_S = 5.0


class Finder(QObject):
    def __init__(self, state: ViewState, bar: GraphBar, explorer: GraphExplorer, pane: QWidget) -> None:
        super().__init__(pane)
        self.matches = ints()
        self._state, self._bar, self._explorer = state, bar, explorer
        self._jobs = JobRunner(self)  # for the queries that could hold the window up
        self._method: Method | None = None
        self._search: NodeSearch | None = None
        self._shown: Flags | None = None
        self._position: int | None = None
        self._soon = QTimer(self, singleShot=True, interval=20)
        self._soon.timeout.connect(self._index)  # before the first key, but after the focus is drawn
        bar.search.focused.connect(self._soon.start)
        bar.search.textChanged.connect(self._find)
        bar.search.stepped.connect(self.step)
        bar.search.left.connect(explorer.setFocus)
        add_keys(pane, {"F3": partial(self.step, 1), "Shift+F3": partial(self.step, -1)})

    @property
    def is_busy(self) -> bool:
        return self._jobs.is_busy

    def show_method(self, shown: Flags | None) -> None:
        """Only nodes that are shown are found."""
        self._shown = shown
        if self._method is not self._state.method:
            self._method, self._search = self._state.method, None
        self._find()

    def step(self, step: int) -> None:
        if (method := self._state.method) and len(self.matches):
            start = (-1 if step > 0 else 0) if self._position is None else self._position
            self._position = (start + step) % len(self.matches)
            self._bar.show_matches(self._position, len(self.matches))
            self._state.select(select_nodes(method, [self.matches[self._position]]), self)

    def _index(self) -> NodeSearch | None:
        if self._search is None and self._method:
            self._search = NodeSearch(self._method)
        return self._search

    def _find(self) -> None:
        query = self._bar.search.text()
        search = self._index() if query else None
        if search is None or is_quick(query):
            self._jobs.cancel()
            self._show(search.find(query) if search else ints())
            return
        self._show(ints())
        self._bar.show_search_note("searching…")
        self._jobs.run(search.find, query, on_result=self._show, on_error=self._give_up, timeout_s=PATIENCE_S)

    def _show(self, found: Ints) -> None:
        self.matches, self._position = found if self._shown is None else found[self._shown[found]], None
        self._explorer.show_found(self.matches)
        self._bar.show_matches(None, len(self.matches))

    def _give_up(self, _error: Exception) -> None:
        self._bar.show_search_note("too slow")
