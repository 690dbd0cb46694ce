"""Pointing at a widget is enough for some of its keys, as in Perfetto: a click would change the selection."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget


class HoverKeys(QObject):
    """The widget takes the focus with the first such key, unless that key is being typed into a field."""

    def __init__(self, widget: QWidget, keys: set[Qt.Key]) -> None:
        super().__init__(widget)
        self._widget, self._keys = widget, keys
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._widget:
            focused = QApplication.focusWidget() if event.type() == QEvent.Type.Enter else None
            if focused and not isinstance(focused, QLineEdit | QAbstractSpinBox):
                focused.installEventFilter(self)
        elif not self._widget.underMouse():
            watched.removeEventFilter(self)
        elif isinstance(event, QKeyEvent) and event.key() in self._keys and not event.modifiers():
            self._widget.setFocus()
            event.accept()  # Keeps it from the other widget's shortcuts.
            if event.type() == QEvent.Type.KeyPress:
                self._widget.keyPressEvent(event)
            return True
        return False
