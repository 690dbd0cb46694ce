"""What the Go menu does."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMainWindow, QMenu

from etstudio.gui.shell.bookmarks import Bookmarks
from etstudio.gui.shell.selection_history import History
from etstudio.gui.shell.workspace import Workspace
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.text import plain_caption


class Navigation(QObject):
    def __init__(self, state: ViewState, workspace: Workspace, window: QMainWindow) -> None:
        super().__init__(window)
        self._state, self._workspace, self._window = state, workspace, window
        self.history, self._bookmarks = History(state, self), Bookmarks(state)

    def find_node(self) -> None:
        from etstudio.gui.graph.pane import GraphPane

        if isinstance(pane := self._workspace.raise_tab("Graph"), GraphPane):
            pane.focus_search()

    def select_hottest(self) -> None:
        if costs := self._state.costs:
            self._state.select(costs.costliest())

    def toggle_bookmark(self) -> None:
        if (mark := self._bookmarks.of_selection()) is None:
            message = "Select something to bookmark."
        elif self._bookmarks.toggle():
            message = f"Bookmarked {mark.title}"
        else:
            message = f"Removed the bookmark of {mark.title}"
        self._window.statusBar().showMessage(message, 4000)

    def is_bookmarked(self) -> bool:
        return self._bookmarks.of_selection() in self._bookmarks.all()

    def has_bookmarks(self) -> bool:
        return bool(self._bookmarks.all())

    def list_bookmarks(self, menu: QMenu) -> None:
        for mark in self._bookmarks.all():
            menu.addAction(plain_caption(mark.title), partial(self._bookmarks.go_to, mark))
