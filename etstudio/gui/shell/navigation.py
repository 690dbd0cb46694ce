"""The View and Go menus."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from etstudio.analysis.selection import select_hottest
from etstudio.gui.shell.bookmarks import Bookmarks
from etstudio.gui.shell.selection_history import History
from etstudio.gui.shell.workspace import TABS, Workspace
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.forms import child, connect_actions
from etstudio.gui.widgets.text import plain_caption
from etstudio.model.sides import opposite

_TABS_WITH_KEYS = ("Graph", "Hot spots", "Side by side", "Timeline")


class Navigation(QObject):
    def __init__(self, state: ViewState, workspace: Workspace, window: QMainWindow) -> None:
        super().__init__(window)
        self._state, self._workspace, self._window = state, workspace, window
        self._history, self._bookmarks = History(state, self), Bookmarks(state)
        connect_actions(
            window,
            next_tab=lambda: workspace.step_tab(1),
            previous_tab=lambda: workspace.step_tab(-1),
            next_area=workspace.focus_next_area,
            switch_side=lambda: state.show_side(opposite(state.side)),
            find=self._find,
            back=lambda: self._history.go(-1),
            forward=lambda: self._history.go(1),
            hottest=self._select_hottest,
            bookmark=self._toggle_bookmark,
        )
        child(window, QAction, "rearrange").toggled.connect(workspace.set_movable)
        child(window, QMenu, "docks_menu").addActions([dock.toggleViewAction() for dock in workspace.docks])
        self._tab_actions = {name: self._tab_action(name) for name in TABS}
        child(window, QMenu, "go_menu").aboutToShow.connect(self._show_bookmarks)
        self._history.changed.connect(self._enable_steps)
        workspace.tabs_changed.connect(self._offer_tabs)
        self._enable_steps()
        self._offer_tabs()

    def _tab_action(self, name: str) -> QAction:
        action = QAction(name, self._window)
        if name in _TABS_WITH_KEYS:
            action.setShortcut(QKeySequence(f"Ctrl+{_TABS_WITH_KEYS.index(name) + 1}"))
        action.triggered.connect(lambda: self._workspace.focus_tab(name))
        child(self._window, QMenu, "tabs_menu").addAction(action)
        return action

    def _offer_tabs(self) -> None:
        offered = self._workspace.offered_tabs()
        for name, action in self._tab_actions.items():
            action.setVisible(name in offered)
            action.setEnabled(bool(self._state.profiles))

    def _enable_steps(self) -> None:
        child(self._window, QAction, "back").setEnabled(self._history.can_go(-1))
        child(self._window, QAction, "forward").setEnabled(self._history.can_go(1))

    def _find(self) -> None:
        from etstudio.gui.graph.pane import GraphPane

        if isinstance(pane := self._workspace.raise_tab("Graph"), GraphPane):
            pane.focus_search()

    def _select_hottest(self) -> None:
        if self._state.timing:
            self._state.select(select_hottest(self._state.timing))

    def _toggle_bookmark(self) -> None:
        if (mark := self._bookmarks.of_selection()) is None:
            message = "Select something to bookmark."
        else:
            message = (
                f"Bookmarked {mark.title}"
                if self._bookmarks.toggle()
                else f"Removed the bookmark of {mark.title}"
            )
        self._window.statusBar().showMessage(message, 4000)

    def _show_bookmarks(self) -> None:
        marks, menu = self._bookmarks.all(), child(self._window, QMenu, "bookmarks_menu")
        child(self._window, QAction, "bookmark").setChecked(self._bookmarks.of_selection() in marks)
        menu.clear()
        menu.setEnabled(bool(marks))
        for mark in marks:
            menu.addAction(plain_caption(mark.title), partial(self._bookmarks.go_to, mark))
