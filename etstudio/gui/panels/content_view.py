"""A panel that shows either its content or a message on why there is none."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QVBoxLayout, QWidget

from etstudio.gui.state import ViewState
from etstudio.gui.state_view import StateView
from etstudio.gui.text import plain_label


class ContentView(StateView):
    """Subclasses add their widgets to `rows`."""

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.message = plain_label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setMargin(24)
        self.message.setMinimumWidth(1)
        self._content = QWidget()
        self.rows = QVBoxLayout(self._content)
        layout = QVBoxLayout(self)
        layout.addWidget(self._content)
        layout.addWidget(self.message)
        for own in (layout, self.rows):
            own.setContentsMargins(0, 0, 0, 0)
            own.setSpacing(0)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)

    def say(self, message: str) -> None:
        """An empty message shows the content."""
        self.message.setText(message)
        self.message.setVisible(bool(message))
        self._content.setVisible(not message)
