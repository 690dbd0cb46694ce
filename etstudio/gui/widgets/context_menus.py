"""Context menus, and what they offer to copy."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from etstudio.analysis.labels import source_location
from etstudio.model.graph import Frame
from etstudio.model.profile import Method


def copy_text(text: str) -> None:
    QGuiApplication.clipboard().setText(text)


def context_menu(parent: QWidget) -> QMenu:
    """For one `popup`: it is deleted when it closes."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def add_copies(menu: QMenu, texts: Mapping[str, str]) -> None:
    """Such as "Copy name" for `texts["name"]`, unless that is empty."""
    for what, text in texts.items():
        if text:
            menu.addAction(f"Copy {what}", partial(copy_text, text))


def add_copy_key(widget: QWidget, title: str, text: Callable[[], str]) -> QAction:
    """Ctrl+C, while the focus is in `widget`."""
    action = QAction(title, widget, shortcut=QKeySequence(QKeySequence.StandardKey.Copy))
    action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    action.triggered.connect(lambda: copy_text(text()))
    widget.addAction(action)
    return action


def node_copies(method: Method, node: int, source: Frame | None) -> dict[str, str]:
    """What a context menu offers to copy."""
    copies = {"name": method.graph.name[node], "module path": method.graph.module[node]} if node >= 0 else {}
    return copies | {"source location": source_location(source)}
