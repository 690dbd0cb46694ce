"""A panel that shows either its content or a message on why there is none."""

from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QVBoxLayout, QWidget

from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import gapless
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import empty_note


class ContentView(StateView):
    """Subclasses add their widgets to `rows`."""

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.message = empty_note()
        self.message.setMargin(24)
        self._content = QWidget()
        self.rows = gapless(QVBoxLayout(self._content))
        layout = gapless(QVBoxLayout(self))
        layout.addWidget(self._content)
        layout.addWidget(self.message)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)

    def say(self, message: str) -> None:
        """An empty message shows the content."""
        self.message.setText(message)
        self.message.setVisible(bool(message))
        self._content.setVisible(not message)
