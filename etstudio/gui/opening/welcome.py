"""The empty window: a drop target with recent files, the demo and how to get such files."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from etstudio.gui.opening.recent import Recent
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.text import plain_caption, plain_tooltip
from etstudio.util.locations import data_path

_RECENT_SHOWN = 5
_RECENT_WIDTH_PX = 600
_LOGO_PX = 56


def application_icon() -> QIcon:
    return QIcon(str(data_path("resources", "icons", "etstudio.svg")))


def show_logo(form: QWidget) -> None:
    child(form, QLabel, "logo").setPixmap(application_icon().pixmap(_LOGO_PX))


class WelcomePage(QWidget):
    recent_chosen = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        load_form(self, "welcome.ui")
        show_logo(self)
        self.show_step()

    def show_step(self, text: str = "", _fraction: float = 0.0) -> None:
        """While files load, this is all that the page says."""
        child(self, QLabel, "loading").setText(f"{text}…")
        child(self, QLabel, "loading").setVisible(bool(text))
        child(self, QWidget, "column").setHidden(bool(text))

    def show_recent(self, recent: Sequence[Recent]) -> None:
        holder = child(self, QWidget, "recent_list")
        for old in holder.findChildren(QPushButton):
            old.hide()
            old.deleteLater()
        for entry in recent[:_RECENT_SHOWN]:
            title = self.fontMetrics().elidedText(entry.title, Qt.TextElideMode.ElideLeft, _RECENT_WIDTH_PX)
            button = QPushButton(plain_caption(title), holder, flat=True)
            button.setToolTip(plain_tooltip("\n".join(entry.paths)))
            button.clicked.connect(partial(self._choose, entry))
            child(self, QVBoxLayout, "recent_layout").addWidget(button)
        for widget in (holder, child(self, QLabel, "recent_heading")):
            widget.setVisible(bool(recent))

    def _choose(self, entry: Recent, _checked: bool = False) -> None:
        self.recent_chosen.emit(entry.source)
