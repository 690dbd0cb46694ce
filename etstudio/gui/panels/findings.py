"""What to do about the profile, most time at stake first. A click selects the culprits."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QVBoxLayout, QWidget

from etstudio.analysis.findings import Finding, find
from etstudio.gui.panels.messages import why_no_times
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import add_copy_key
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import breakable, empty_note, plain_label
from etstudio.util.units import TimeFormat

_NOTHING_FOUND = (
    "Nothing stands out: no fallback to the CPU, no costly partition borders, and steady runs. "
    "Hot spots shows where the time went."
)
_BEFORE_UNIT = re.compile(r"(?<=\d) ")
_CHOOSING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)


class Card(QFrame):
    chosen = Signal(object)  # with itself

    def __init__(self, finding: Finding, time_format: TimeFormat) -> None:
        super().__init__()
        self.finding = finding
        self.setObjectName("finding")
        self.setAccessibleName(finding.title)
        self.setAccessibleDescription(finding.message)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        add_copy_key(self, "Copy finding", lambda: finding.message)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        layout = QGridLayout(self)
        layout.setContentsMargins(9, 7, 9, 8)
        layout.setVerticalSpacing(3)
        layout.setColumnStretch(0, 1)
        stake = plain_label(time_format.text(finding.ticks) if finding.ticks else "", role="warning")
        layout.addWidget(stake, 0, 1, Qt.AlignmentFlag.AlignTop)
        texts = ((finding.title, "heading"), (finding.evidence, ""), (finding.next_step, "muted"))
        for row, (text, role) in enumerate(texts):
            label = plain_label(
                breakable(_BEFORE_UNIT.sub("\N{NO-BREAK SPACE}", text)), role=role, wrap=True, clips=True
            )
            layout.addWidget(label, row, 0, 1, 2 if row else 1)

    def set_lit(self, is_lit: bool) -> None:
        if bool(self.property("lit")) != is_lit:
            self.setProperty("lit", is_lit)
            self.style().polish(self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _CHOOSING_KEYS:
            self.chosen.emit(self)
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.focusNextPrevChild(event.key() == Qt.Key.Key_Down)
        else:
            super().keyPressEvent(event)


class FindingsPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.cards: list[Card] = []
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setAccessibleName("Findings")
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        stack(self, self._scroller, main=self._scroller)

    def show_method(self) -> None:
        state, page = self.state, QWidget()
        findings = (
            find(state.profile, state.timing, state.time_format) if state.profile and state.timing else []
        )
        layout = QVBoxLayout(page)
        layout.setContentsMargins(6, 6, 6, 6)
        self.cards = [Card(finding, state.time_format) for finding in findings]
        for card in self.cards:
            card.chosen.connect(self._on_card)
            layout.addWidget(card)
        if self.cards:
            layout.addStretch()
        else:
            has_runs = state.timing and state.timing.execute
            layout.addWidget(
                empty_note(
                    _NOTHING_FOUND
                    if has_runs
                    else "Nothing stands out so far. " * bool(state.profile) + why_no_times(state)
                )
            )
        self._scroller.setWidget(page)
        self.setFocusProxy(self.cards[0] if self.cards else self._scroller)

    def show_selection(self, origin: object) -> None:
        for card in self.cards:
            card.set_lit(bool(card.finding.culprits) and card.finding.culprits == self.state.selection)

    def _on_card(self, card: Card) -> None:
        if card.finding.run is not None:
            self.state.show_run(card.finding.run, self)
        if card.finding.culprits:
            self.state.select(card.finding.culprits, self)
        for each in self.cards:
            each.set_lit(each is card)
