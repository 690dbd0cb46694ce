"""The Help menu's sheets."""

import platform
from collections.abc import Iterator

import PySide6
from PySide6.QtWidgets import QLabel, QTreeWidget, QTreeWidgetItem, QWidget

from etstudio.gui.opening.welcome import show_logo
from etstudio.gui.shell.tabs import TABS
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets import dialogs
from etstudio.gui.widgets.forms import child
from etstudio.util.locations import data_path
from etstudio.version import __version__


def show_manual(window: QWidget, state: ViewState) -> None:
    from etstudio.gui.shell.manual import FIRST_PAGE, Manual  # Most starts do not need Markdown.

    manual = window.findChild(Manual) or Manual(state, window)
    manual.show()
    manual.raise_()
    manual.activateWindow()
    if manual.page.source().isEmpty():  # Only now is it known how wide a picture may be.
        manual.show_page(FIRST_PAGE)


def show_shortcuts(window: QWidget, of_menus: list[tuple[str, str]]) -> None:
    dialog = dialogs.new_dialog(window, "shortcuts.ui")
    tree = child(dialog, QTreeWidget, "keys")
    bold = tree.font()
    bold.setBold(True)
    for title, keys in [("Window", of_menus), *_shortcuts_of_tabs()]:
        heading = QTreeWidgetItem(tree, [title])
        heading.setFont(0, bold)
        heading.addChildren([QTreeWidgetItem(list(pair)) for pair in keys])
    tree.expandAll()
    tree.resizeColumnToContents(0)
    dialog.show()


def show_about(window: QWidget) -> None:
    dialog = dialogs.new_dialog(window, "about.ui")
    show_logo(dialog)
    child(dialog, QLabel, "name").setText(f"etstudio {__version__}")
    child(dialog, QLabel, "versions").setText(versions())
    dialogs.add_button(dialog, "&Licence Notices", lambda: show_notices(window))
    dialog.open()


def show_notices(window: QWidget) -> None:
    notices = data_path("resources", "NOTICES.txt").read_text(encoding="utf-8")
    dialogs.show_text(window, "Licence notices", "etstudio is built on the work of others.", notices)


def versions() -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"Python {platform.python_version()}, Qt for Python {PySide6.__version__}, {system}"


def _shortcuts_of_tabs() -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for name, tab in TABS.items():
        if keys := getattr(tab.module(), "SHORTCUTS", ()):
            yield name, list(keys)
