"""Qt Designer forms, loaded at run time from ui/."""

from typing import TypeVar

from PySide6.QtCore import QCoreApplication, QObject
from PySide6.QtUiTools import QUiLoader
from PySide6.QtWidgets import QWidget

from etstudio.util.locations import data_path

Child = TypeVar("Child", bound=QObject)


class _Loader(QUiLoader):
    """Builds the form inside an existing widget, which can then override events."""

    def __init__(self, root: QWidget) -> None:
        # Else it loads Designer's plugins, and Qt Quick with them, which no form uses.
        paths = QCoreApplication.libraryPaths()
        QCoreApplication.setLibraryPaths([])
        super().__init__()
        QCoreApplication.setLibraryPaths(paths)
        self._root = root

    def createWidget(self, class_name: str, /, parent: QWidget | None = None, name: str = "") -> QWidget:
        return self._root if parent is None else super().createWidget(class_name, parent, name)


def load_form(widget: QWidget, name: str, *promoted: type[QWidget]) -> None:
    loader = _Loader(widget)
    for kind in promoted:
        loader.registerCustomWidget(kind)
    loader.load(data_path("ui", name))


def child(widget: QObject, kind: type[Child], name: str) -> Child:
    found = widget.findChild(kind, name)
    if found is None:
        raise LookupError(f"The form has no {kind.__name__} called {name}.")
    return found
