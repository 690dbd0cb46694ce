"""Every command of the menu bar: its title, what it does, its key, and when it is enabled."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow

from etstudio.gui.opening.opener import Opener
from etstudio.gui.shell import help
from etstudio.gui.shell.commands import SEPARATOR, Command, Listing, Menu, MenuBar
from etstudio.gui.shell.export_actions import ExportActions
from etstudio.gui.shell.navigation import Navigation
from etstudio.gui.shell.open_actions import OpenActions
from etstudio.gui.shell.tabs import TABS
from etstudio.gui.shell.view_actions import ViewActions
from etstudio.gui.shell.workspace import Workspace
from etstudio.gui.state.view_state import ViewState
from etstudio.model.sides import opposite

_Key, _Role = QKeySequence.StandardKey, QAction.MenuRole


@dataclass
class Menus:
    """The fields are the parts of the window that the commands call."""

    window: QMainWindow
    state: ViewState
    opener: Opener
    workspace: Workspace
    opening: OpenActions
    exporting: ExportActions
    viewing: ViewActions
    navigation: Navigation

    def __post_init__(self) -> None:
        menus = [self._file(), self._compare(), self._view(), self._go(), self._help()]
        self.bar = MenuBar(menus, self.window)
        for changed in (self.state.method_changed, self.navigation.history.changed):
            changed.connect(self.bar.update)

    def _has_profile(self) -> bool:
        return bool(self.state.profiles)

    def _has_two_profiles(self) -> bool:
        return len(self.state.profiles) == 2

    def _has_graph(self) -> bool:
        return self._has_profile() and self.workspace.is_offered("Graph")

    def _file(self) -> Menu:
        opening, exporting, is_open = self.opening, self.exporting, self._has_profile
        entries = (
            Command("open", "&Open…", opening.choose_files, "Ctrl+O"),
            Command("open_folder", "Open &Folder…", opening.choose_folder),
            Command("open_history", "Open &History…", opening.choose_history),
            Listing("recent_menu", "Open &Recent", opening.list_recent),
            Command("open_demo", "Open the &Demo", opening.open_demo),
            Command("add_files", "&Add Files…", opening.choose_files, is_enabled=is_open),
            SEPARATOR,
            Command("capture", "Ca&pture…", opening.capture, "Ctrl+K"),
            Command("capture_again", "Capture A&gain and Compare", opening.capture_again, "Ctrl+Shift+K"),
            Command("tune", "&Tune…", opening.tune),
            SEPARATOR,
            Command("reload", "Re&load", self.opener.reload, _Key.Refresh, is_enabled=is_open),
            Command(
                "watch", "&Watch for Changes", opening.toggle_watching, is_checked=lambda: opening.is_watching
            ),
            SEPARATOR,
            Command("save_as", "Sa&ve As…", exporting.save_as, "Ctrl+S", is_enabled=is_open),
            Listing("report_menu", "&Save Report", exporting.list_reports, is_open),
            Listing("export_menu", "&Export", exporting.list_exports, is_open),
            Listing("picture_menu", "Save P&icture", exporting.list_pictures, is_open),
            SEPARATOR,
            Command("close_profile", "&Close", self.opener.close_profiles, "Ctrl+W", is_enabled=is_open),
            Command("quit", "&Quit", self.window.close, "Ctrl+Q", role=_Role.QuitRole),
        )
        return Menu("file_menu", "&File", entries)

    def _compare(self) -> Menu:
        state, opening = self.state, self.opening
        with_one = partial(Command, is_enabled=self._has_profile)
        with_two = partial(Command, is_enabled=self._has_two_profiles)
        entries = (
            with_one(
                "compare",
                "Compare with &Files…",
                lambda: opening.choose_files("b"),
                "Ctrl+Shift+O",
                button_title="Compare…",
                tooltip="Open a second profile beside this one",
            ),
            with_one("compare_folder", "Compare with F&older…", lambda: opening.choose_folder("b")),
            SEPARATOR,
            with_two(
                "switch_side", "Show the O&ther Side", lambda: state.show_side(opposite(state.side)), "Ctrl+T"
            ),
            with_two("swap", "&Swap A and B", opening.swap_sides, "Ctrl+Shift+T", button_title="Swap"),
            SEPARATOR,
            with_two("keep_a", "Keep Only &A", lambda: opening.keep_only("a")),
            with_two("keep_b", "Keep Only &B", lambda: opening.keep_only("b")),
        )
        return Menu("compare_menu", "&Compare", entries)

    def _view(self) -> Menu:
        workspace, is_open = self.workspace, self._has_profile
        with_one = partial(Command, is_enabled=is_open)
        themes = [self._theme(name) for name in ("system", "light", "dark")]
        entries = (
            Menu("tabs_menu", "&Show", [self._tab(name) for name in TABS], is_open),
            with_one("next_tab", "&Next Tab", lambda: workspace.step_tab(1), "Ctrl+PgDown"),
            with_one("previous_tab", "&Previous Tab", lambda: workspace.step_tab(-1), "Ctrl+PgUp"),
            with_one("next_area", "Next &Area", workspace.focus_next_area, "F6"),
            SEPARATOR,
            Listing("docks_menu", "Pane&ls", self.viewing.list_docks, is_open),
            with_one(
                "rearrange",
                "&Rearrange Panels",
                lambda: workspace.set_movable(not workspace.is_movable),
                is_checked=lambda: workspace.is_movable,
            ),
            Menu("theme_menu", "&Theme", themes, is_one_choice=True),
            SEPARATOR,
            Command("reset_window", "Reset &Window", self.viewing.reset_window),
        )
        return Menu("view_menu", "&View", entries)

    def _tab(self, name: str) -> Command:
        return Command(
            f"show {name}",
            name,
            lambda: self.workspace.focus_tab(name),
            TABS[name].key,
            is_enabled=self._has_profile,
            is_listed=lambda: self.workspace.is_offered(name),
        )

    def _theme(self, name: str) -> Command:
        return Command(
            f"theme_{name}",
            f"&{name.title()}",
            lambda: self.viewing.theme.choose(name),
            is_checked=lambda: self.viewing.theme.name == name,
        )

    def _go(self) -> Menu:
        navigation = self.navigation
        with_one = partial(Command, is_enabled=self._has_profile)
        entries = (
            Command("find", "&Find a Node…", navigation.find_node, "Ctrl+F", is_enabled=self._has_graph),
            SEPARATOR,
            self._step("back", "&Back", _Key.Back, "←", -1),
            self._step("forward", "F&orward", _Key.Forward, "→", 1),
            with_one("hottest", "&Hottest Node", navigation.select_hottest, "Ctrl+Shift+H"),
            SEPARATOR,
            with_one(
                "bookmark",
                "Book&mark the Selection",
                navigation.toggle_bookmark,
                "Ctrl+D",
                is_checked=navigation.is_bookmarked,
            ),
            Listing("bookmarks_menu", "Boo&kmarks", navigation.list_bookmarks, navigation.has_bookmarks),
        )
        return Menu("go_menu", "&Go", entries)

    def _step(self, name: str, title: str, key: QKeySequence.StandardKey, arrow: str, step: int) -> Command:
        go, can_go = self.navigation.history.go, self.navigation.history.can_go
        return Command(
            name, title, lambda: go(step), key, is_enabled=lambda: can_go(step), button_title=arrow
        )

    def _help(self) -> Menu:
        window = self.window
        entries = (
            Command("manual", "&Manual", lambda: help.show_manual(window, self.state)),
            Command("shortcuts", "&Keyboard Shortcuts", self._show_shortcuts, "F1"),
            Command("notices", "&Licence Notices", lambda: help.show_notices(window)),
            Command("about", "&About etstudio", lambda: help.show_about(window), role=_Role.AboutRole),
        )
        return Menu("help_menu", "&Help", entries)

    def _show_shortcuts(self) -> None:
        help.show_shortcuts(self.window, self.bar.shortcuts())
