"""The row above the graph: search, colours, groups and the view menu."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QFocusEvent, QIcon, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QMenu, QToolButton, QWidget

from etstudio.analysis.graph.filters import HOT_SHARE
from etstudio.analysis.graph.search import FIELDS
from etstudio.gui.widgets.text import plain_caption, plain_label, plain_tooltip
from etstudio.util.locations import data_path
from etstudio.util.units import capitalised

_SEARCH_HELP = (
    "A regular expression, found in any field of a node. Enter goes to the next match.\n"
    f"To look in one field, start with {', '.join(f'{field}:' for field in FIELDS)}\n"
    "For example: op:conv dtype:i8"
)


class SearchField(QLineEdit):
    focused = Signal()
    stepped = Signal(int)
    left = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, placeholderText="Search nodes")
        self.setAccessibleName("Search the graph")
        self.setToolTip(plain_tooltip(_SEARCH_HELP))
        self.setMinimumWidth(70)
        for title, image, step in (("Next match", "down.svg", 1), ("Previous match", "up.svg", -1)):
            action = self.addAction(
                QIcon(str(data_path("ui", "images", image))), self.ActionPosition.TrailingPosition
            )
            action.setText(title)
            action.setVisible(False)
            action.triggered.connect(lambda _=False, step=step: self.stepped.emit(step))

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_back = event.key() == Qt.Key.Key_Up or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down, Qt.Key.Key_Up):
            self.stepped.emit(-1 if is_back else 1)
        elif event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.left.emit()
        else:
            super().keyPressEvent(event)


class MenuButton(QToolButton):
    def __init__(self, title: str, name: str, parent: QWidget) -> None:
        super().__init__(parent, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setText(title)
        self.setAccessibleName(name)
        self.setMenu(QMenu(self, toolTipsVisible=True))


class Choices(QActionGroup):
    """One of several words, as a menu's entries."""

    picked = Signal()

    def __init__(self, menu: QMenu) -> None:
        super().__init__(menu)
        self._menu = menu
        self.triggered.connect(self.picked)

    @property
    def current(self) -> str:
        return str(self.checkedAction().data()) if self.checkedAction() else ""

    def offer(self, titles: dict[str, str], current: str) -> None:
        self._menu.clear()
        for key, title in titles.items():
            action = self.addAction(self._menu.addAction(plain_caption(title)))
            action.setData(key)
            action.setCheckable(True)
            action.setChecked(key == current)


class ChoiceButton(MenuButton):
    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(title, f"{title} by", parent)
        self._title = title
        self.choices = Choices(self.menu())
        self.choices.picked.connect(self._show_current)

    def offer(self, words: Iterable[str], current: str) -> None:
        self.choices.offer({word: capitalised(word) for word in words}, current)
        self._show_current()

    def _show_current(self) -> None:
        self.setText(f"{self._title}: {self.choices.current}")


class GraphBar(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.search, self._matches = SearchField(self), plain_label("", self, role="muted")
        self._matches.setAccessibleName("Matches")
        self._matches.hide()
        self.colour, self.group = ChoiceButton("Colour", self), ChoiceButton("Group", self)
        view = MenuButton("View", "Graph view options", self)
        self._menu = view.menu()
        self.fit_selection, self.fit_all = self._action("Fit selection", "F"), self._action("Fit graph", "0")
        self.expand_all = self._action("Expand all", "E")
        self.collapse_all = self._action("Collapse all", "C")
        self._menu.addSeparator()
        self.trace = self._action(
            "Trace inputs and outputs", "T", "Dim all that is not connected to the selection"
        )
        self.hide_noise = self._action(
            "Hide layout and quantization", "N", "Leave out nodes that only move, convert or measure data"
        )
        self.hot_path = self._action(
            "Hot path only", "H", f"Show the fewest nodes that take {HOT_SHARE:.0%} of all nodes' time"
        )
        self.commands = [action for action in self._menu.actions() if not action.isSeparator()]
        self._menu.addSeparator()
        self.beside_menu = self._menu.addMenu("Show beside")
        self.beside = Choices(self.beside_menu)

        row = QHBoxLayout(self)
        row.setSpacing(3)
        row.setContentsMargins(4, 3, 4, 3)
        row.addWidget(self.search, 1)
        for widget in (self._matches, self.colour, self.group, view):
            row.addWidget(widget)

    def show_matches(self, position: int | None, count: int) -> None:
        self._matches.setVisible(bool(self.search.text().strip()))
        self._matches.setText(f"{count:,} found" if position is None else f"{position + 1:,}/{count:,}")
        for action in self.search.actions():
            action.setVisible(count > 0)

    def show_search_note(self, note: str) -> None:
        """In place of the count."""
        self._matches.setText(note)

    def _action(self, title: str, key: str, switch_tip: str = "") -> QAction:
        action = self._menu.addAction(title)
        action.setShortcut(QKeySequence(key))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setCheckable(bool(switch_tip))
        action.setToolTip(switch_tip)
        return action
