"""Keys that work only while the graph has the focus."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

Command = Callable[[], object]


def add_keys(widget: QWidget, commands: dict[str, Command]) -> None:
    """Several keys of one command are joined by "; "."""
    for names, command in commands.items():
        shortcut = QShortcut(widget)
        shortcut.setKeys(QKeySequence.listFromString(names))
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.activated.connect(command)
