"""The docks and their tabs. A view's module is imported when its tab is first shown."""

import time
from itertools import filterfalse

import shiboken6
from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow, QTabWidget, QVBoxLayout, QWidget

from etstudio.gui.shell.tabs import TABS, Tab
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.state_view import StateView

_AREAS = ("left", "centre", "right", "bottom")  # in the order that the keyboard visits them
_LAYOUT_VERSION = 1
_TURN_S = 0.008  # Painting what a turn released takes several times as long.


def _forward_tabs(state: ViewState) -> set[str]:
    return {name for name, tab in TABS.items() if tab.is_offered(state) and tab.comes_forward(state)}


class _Page(QWidget):
    def __init__(self, tab: Tab, state: ViewState) -> None:
        super().__init__()
        self._tab, self._state = tab, state
        self.view: StateView | None = None
        self.is_held = False  # its view is hidden, and so does no work yet

    def build(self) -> StateView:
        if self.view is None:
            self.view = self._tab.view_class()(self._state)
            layout = QVBoxLayout(self)
            layout.setContentsMargins(0, 0, 0, 0)
            layout.addWidget(self.view)
            self.view.setHidden(self.is_held)
        return self.view

    def hold(self, is_held: bool) -> None:
        self.is_held = is_held
        if self.view:
            self.view.setHidden(is_held)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.build()


class Workspace(QMainWindow):
    def __init__(self, state: ViewState, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowFlags(Qt.WindowType.Widget)
        load_form(self, "workspace.ui")
        self._state = state
        self._areas = {area: child(self, QTabWidget, f"{area}_tabs") for area in _AREAS}
        self.docks = [child(self, QDockWidget, f"{area}_dock") for area in _AREAS if area != "centre"]
        self._pages = {name: _Page(tab, state) for name, tab in TABS.items()}
        for name, page in self._pages.items():
            self._areas[TABS[name].area].addTab(page, name)
        self.set_movable(False)
        self._first_layout = self.saveState(_LAYOUT_VERSION)
        self._needs_sizes = True
        self._forward: set[str] = set()
        self._emptied: list[QDockWidget] = []  # hidden for having no tab on offer, and not by the user
        self._sizes_beside_centre: list[QSize] = []  # of the docks, while they have the empty centre's room
        self._offer_tabs()
        self._focus_before_hold: QWidget | None = None
        self._next_release = QTimer(self, singleShot=True, interval=1)
        self._next_release.timeout.connect(self._release_views)
        state.profiles_changed.connect(self._hold_views)
        state.method_changed.connect(self._offer_tabs)

    def prepare(self) -> None:
        """Build the views that will show first, so that a profile appears without a pause."""
        for tabs in self._areas.values():
            self._current_page(tabs).build()

    def _release_views(self) -> None:
        """The views take in a new profile. With a large one they take turns, so the window stays alive."""
        self.setUpdatesEnabled(True)
        turn_ends_s = time.monotonic() + _TURN_S
        for page in self._pages.values():
            if page.is_held and page.isVisible() and time.monotonic() > turn_ends_s:
                self._next_release.start()
                return
            page.hold(False)
        focus, self._focus_before_hold = self._focus_before_hold, None
        if focus and shiboken6.isValid(focus) and focus.isVisible():
            focus.setFocus()
        elif self.isVisible():
            self._focus(self._focused_area(None))

    def raise_tab(self, name: str) -> StateView:
        tabs = self._areas[TABS[name].area]
        for dock in self.docks:
            if dock.isAncestorOf(tabs):
                dock.show()
        tabs.setCurrentWidget(self._pages[name])
        self._pages[name].hold(False)
        return self._pages[name].build()

    def focus_tab(self, name: str) -> None:
        self.raise_tab(name)
        self._focus(self._areas[TABS[name].area])

    def is_offered(self, name: str) -> bool:
        tabs = self._areas[TABS[name].area]
        return tabs.isTabVisible(tabs.indexOf(self._pages[name]))

    def offered_tabs(self) -> list[str]:
        return [name for name in TABS if self.is_offered(name)]

    def first_views(self, upcoming: ViewState) -> list[type[StateView]]:
        """Those that will be in front once the window shows `upcoming`."""
        hidden = [dock for dock in self.docks if dock.isHidden() and dock not in self._emptied]
        return [
            TABS[name].view_class()
            for area, name in self._front_tabs(upcoming).items()
            if not any(dock.isAncestorOf(self._areas[area]) for dock in hidden)
        ]

    def visible_views(self) -> dict[str, StateView]:
        return {name: page.build() for name, page in self._pages.items() if page.isVisible()}

    def step_tab(self, step: int) -> None:
        tabs = self._focused_area(QApplication.focusWidget())
        names = [name for name in self.offered_tabs() if self._areas[TABS[name].area] is tabs]
        if names:
            self.focus_tab(names[(names.index(tabs.tabText(tabs.currentIndex())) + step) % len(names)])

    def focus_next_area(self) -> None:
        if shown := [tabs for tabs in self._areas.values() if tabs.isVisible()]:
            self._focus(shown[(shown.index(self._focused_area(QApplication.focusWidget())) + 1) % len(shown)])

    def set_movable(self, is_movable: bool) -> None:
        """Title bars take room that the views need, so docks have them only while they are rearranged."""
        self.is_movable = is_movable
        for dock in self.docks:
            if old := dock.titleBarWidget():
                old.deleteLater()
            has_title = is_movable or dock.isFloating()
            dock.setTitleBarWidget(None if has_title else QWidget(dock))  # type: ignore[arg-type]

    def saved_layout(self) -> bytes:
        """Empty while the docks have not been laid out."""
        while self._emptied:
            self._emptied.pop().show()
        self._show_centre(True)
        layout = b"" if self._needs_sizes else bytes(self.saveState(_LAYOUT_VERSION).data())
        self._hide_empty_docks()
        return layout

    def restore_layout(self, layout: bytes) -> None:
        """The first layout if this one is empty or damaged."""
        self._show_centre(True)
        self._needs_sizes = not self.restoreState(QByteArray(layout), _LAYOUT_VERSION)
        if self._needs_sizes:
            self.restoreState(self._first_layout, _LAYOUT_VERSION)
            self._size_docks()
        self.set_movable(False)
        self._emptied.clear()
        self._hide_empty_docks()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._size_docks()
        self._hide_empty_docks()

    def _size_docks(self) -> None:
        if self._needs_sizes and self.isVisible():
            self._needs_sizes = False
            left, right, bottom = self.docks
            widths = [max(round(self.width() * 0.22), 340), round(self.width() * 0.32)]
            self.resizeDocks([left, right], widths, Qt.Orientation.Horizontal)
            self.resizeDocks([bottom], [max(round(self.height() * 0.27), 205)], Qt.Orientation.Vertical)

    def _hold_views(self) -> None:
        self.setUpdatesEnabled(False)  # Else a small profile would flash an empty window.
        self._focus_before_hold = self._focus_before_hold or self.window().focusWidget()
        for page in self._pages.values():
            page.hold(True)
        self._next_release.start()

    def _offer_tabs(self) -> None:
        front = self._front_tabs(self._state)
        self._forward = _forward_tabs(self._state)
        offers = {name: tab.is_offered(self._state) for name, tab in TABS.items()}
        # The front tab is chosen before any is withdrawn, or Qt would show and build a neighbour.
        for name in filter(offers.get, TABS):
            self._set_offered(name, True)
        for area, name in front.items():
            self._areas[area].setCurrentWidget(self._pages[name])
        for name in filterfalse(offers.get, TABS):
            self._set_offered(name, False)
        self._hide_empty_docks()

    def _hide_empty_docks(self) -> None:
        areas = [self._areas[TABS[name].area] for name in self.offered_tabs()]
        for dock in self.docks:
            is_empty = not any(map(dock.isAncestorOf, areas))
            dock.toggleViewAction().setEnabled(not is_empty)
            if is_empty and not dock.isHidden():
                self._emptied.append(dock)
                dock.hide()
            elif not is_empty and dock in self._emptied:
                self._emptied.remove(dock)
                dock.show()
        has_docks = any(dock.isVisible() for dock in self.docks)
        self._show_centre(self._areas["centre"] in areas or not has_docks)

    def _show_centre(self, is_shown: bool) -> None:
        if is_shown != bool(self._sizes_beside_centre):
            return
        layout, centre = self.layout(), self.centralWidget()
        assert layout and centre
        layout.activate()
        sizes = self._sizes_beside_centre
        self._sizes_beside_centre = [] if is_shown else [dock.size() for dock in self.docks]
        centre.setVisible(is_shown)
        if is_shown:
            self.resizeDocks(self.docks[:2], [size.width() for size in sizes[:2]], Qt.Orientation.Horizontal)
            self.resizeDocks(self.docks[2:], [sizes[2].height()], Qt.Orientation.Vertical)

    def _set_offered(self, name: str, is_offered: bool) -> None:
        if is_offered != self.is_offered(name):
            tabs = self._areas[TABS[name].area]
            tabs.setTabVisible(tabs.indexOf(self._pages[name]), is_offered)

    def _front_tabs(self, state: ViewState) -> dict[str, str]:
        """By area: a tab that comes forward, or else the one in front now, or else the first on offer."""
        front, forward = {}, _forward_tabs(state)
        for area, tabs in self._areas.items():
            offered = [name for name, tab in TABS.items() if tab.area == area and tab.is_offered(state)]
            arriving = [name for name in offered if name in forward - self._forward]
            staying = [name for name in offered if self._pages[name] is tabs.currentWidget()]
            if offered:
                front[area] = (arriving or staying or offered)[0]
        return front

    def _current_page(self, tabs: QTabWidget) -> _Page:
        return self._pages[tabs.tabText(tabs.currentIndex())]

    def _focused_area(self, focus: QWidget | None) -> QTabWidget:
        shown, centre = [tabs for tabs in self._areas.values() if tabs.isVisible()], self._areas["centre"]
        holders = (tabs for tabs in shown if focus and tabs.isAncestorOf(focus))
        return next(holders, shown[0] if shown and centre not in shown else centre)

    def _focus(self, tabs: QTabWidget) -> None:
        """The largest part of the view that takes keys: its canvas or table, not its search box."""
        view = self._current_page(tabs).build()
        parts = [view, *view.findChildren(QWidget)]
        takers = [part for part in parts if part.isVisible() and part.focusPolicy() & Qt.FocusPolicy.TabFocus]
        max(takers, key=lambda part: part.width() * part.height(), default=tabs.tabBar()).setFocus()
