"""What a menu can hold, and the menu bar that is built from such declarations."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

Condition = Callable[[], bool]
SEPARATOR = None


def _always() -> bool:
    return True


@dataclass(frozen=True)
class Command:
    """`is_enabled` and `is_listed` are asked after every selection, so they must be cheap."""

    name: str
    title: str
    run: Callable[[], object]
    key: str | QKeySequence.StandardKey = ""
    _: KW_ONLY
    is_enabled: Condition = _always
    is_listed: Condition = _always
    is_checked: Condition | None = None  # of a switch, which `run` turns over
    button_title: str = ""
    tooltip: str = ""
    role: QAction.MenuRole = QAction.MenuRole.TextHeuristicRole  # where macOS puts it


@dataclass(frozen=True)
class Listing:
    """A submenu that is filled each time it opens."""

    name: str
    title: str
    fill: Callable[[QMenu], object]
    is_enabled: Condition = _always


@dataclass(frozen=True)
class Menu:
    name: str
    title: str
    entries: "Sequence[Command | Listing | Menu | None]"
    is_enabled: Condition = _always
    is_one_choice: bool = False


class MenuBar(QObject):
    def __init__(self, menus: Sequence[Menu], window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._commands: list[Command] = []
        self._menus: list[tuple[QMenu, Menu]] = []
        for menu in menus:
            window.menuBar().addMenu(self._built(menu, window))
        self.update()

    def update(self) -> None:
        """Keys and buttons work while the menus are closed, so this cannot wait for one to open."""
        for command in self._commands:
            self.actions[command.name].setVisible(command.is_listed())
            self.actions[command.name].setEnabled(command.is_enabled())
        for built, menu in self._menus:
            built.menuAction().setEnabled(menu.is_enabled())

    def shortcuts(self) -> list[tuple[str, str]]:
        """Each key, as this system writes it, and what it does."""
        native = QKeySequence.SequenceFormat.NativeText
        return [
            (keys, command.title.replace("&", "").rstrip("…"))
            for command in self._commands
            if (keys := self.actions[command.name].shortcut().toString(native))
        ]

    def _built(self, menu: Menu, parent: QMenu | QMainWindow) -> QMenu:
        built = _named_menu(menu, parent)
        self._menus.append((built, menu))
        for entry in menu.entries:
            if isinstance(entry, Command):
                self._add_command(entry, built)
            elif isinstance(entry, Listing):
                _add_listing(entry, built)
            elif isinstance(entry, Menu):
                built.addMenu(self._built(entry, built))
            else:
                built.addSeparator()
        if menu.is_one_choice:
            group = QActionGroup(built)
            for action in built.actions():
                group.addAction(action)
        return built

    def _add_command(self, command: Command, menu: QMenu) -> None:
        action = QAction(command.title, self._window, menuRole=command.role)
        action.setObjectName(command.name)
        if isinstance(command.key, str):
            action.setShortcut(QKeySequence(command.key))
        else:
            action.setShortcuts(command.key)
        action.setIconText(command.button_title)
        action.setToolTip(command.tooltip)
        action.triggered.connect(lambda: command.run())
        if is_checked := command.is_checked:
            action.setCheckable(True)
            menu.aboutToShow.connect(lambda: action.setChecked(is_checked()))
        menu.addAction(action)
        self.actions[command.name] = action
        self._commands.append(command)


def _add_listing(listing: Listing, menu: QMenu) -> None:
    submenu = _named_menu(listing, menu)
    submenu.aboutToShow.connect(submenu.clear)
    submenu.aboutToShow.connect(partial(listing.fill, submenu))
    menu.aboutToShow.connect(lambda: submenu.menuAction().setEnabled(listing.is_enabled()))
    menu.addMenu(submenu)


def _named_menu(declared: Menu | Listing, parent: QMenu | QMainWindow) -> QMenu:
    menu = QMenu(declared.title, parent)
    menu.setObjectName(declared.name)
    return menu
