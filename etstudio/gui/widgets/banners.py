"""Messages across the top of the window."""

from collections.abc import Callable, Mapping
from typing import Literal

from PySide6.QtWidgets import QBoxLayout, QFrame, QHBoxLayout, QLabel, QPushButton, QToolButton, QWidget

from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.text import plain_caption

Topic = Literal["error", "mismatch", "notices", "missing", "reloaded"]
Offers = Mapping[str, Callable[[], object]]

_TONES: dict[Topic, str] = {"error": "alarm", "mismatch": "alarm", "notices": "notice"}
_LONGEST_MESSAGE = 600


class Banner(QWidget):
    def __init__(self, topic: Topic, message: str, offers: Offers) -> None:
        super().__init__()
        load_form(self, "banner.ui")
        self.message = message
        self.setAccessibleName(message)
        child(self, QFrame, "banner").setProperty("tone", _TONES.get(topic, "offer"))
        shown = message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}…"
        child(self, QLabel, "message").setText(shown)
        dismiss = child(self, QToolButton, "dismiss")
        dismiss.setVisible(topic != "mismatch")
        dismiss.clicked.connect(self.hide)
        for title, accept in offers.items():
            button = QPushButton(plain_caption(title), self, flat=True)
            button.clicked.connect(lambda _checked=False, accept=accept: accept())
            child(self, QHBoxLayout, "offers").addWidget(button)


class Banners:
    """At most one banner a topic."""

    def __init__(self, layout: QBoxLayout) -> None:
        self._layout = layout
        self.shown: dict[Topic, Banner] = {}

    def show(self, topic: Topic, message: str, offers: Offers | None = None) -> None:
        self.remove(topic)
        banner = self.shown[topic] = Banner(topic, message, offers or {})
        self._layout.insertWidget(0 if _TONES.get(topic) == "alarm" else -1, banner)
        banner.show()

    def remove(self, *topics: Topic) -> None:
        for topic in topics:
            if banner := self.shown.pop(topic, None):
                banner.hide()
                banner.deleteLater()
