"""A button for each group of runs, such as prefill and decode. One click turns every view to that group."""

from functools import partial

from PySide6.QtWidgets import QHBoxLayout, QPushButton

from etstudio.analysis.generation import generation_of
from etstudio.analysis.timing import Timing
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import plain_caption, plain_tooltip
from etstudio.util.units import capitalised, count_text


class GroupSwitch(StateView):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.buttons: dict[str, QPushButton] = {}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(2)
        self.setAccessibleName("Group of runs")

    def show_method(self) -> None:
        groups = _offered(self.state)
        if list(groups) != list(self.buttons):  # Otherwise the one that was pressed keeps the focus.
            for button in self.buttons.values():
                button.hide()
                button.deleteLater()
            self.buttons = {title: self._add_button(title) for title in groups}
        for title, timing in groups.items():
            about = f"{count_text(len(timing.latencies), timing.noun)} of {timing.method.name}"
            self.buttons[title].setToolTip(plain_tooltip(f"Show {title} in every view: {about}"))
            self.buttons[title].setChecked(title == self.state.group)

    def _add_button(self, title: str) -> QPushButton:
        button = QPushButton(plain_caption(capitalised(title.partition(" (")[0])))
        button.setCheckable(True)
        button.clicked.connect(partial(self._on_clicked, title))
        self._row.addWidget(button)
        return button

    def _on_clicked(self, title: str, _checked: bool = False) -> None:
        self.state.show_group(title, _offered(self.state)[title].method.name)
        self.show_method()


def _offered(state: ViewState) -> dict[str, Timing]:
    """Of the shown side, by title. In a comparison, only those that both sides have."""
    profile, timing, pair = state.profile, state.timing, state.method_comparison
    if profile is None or timing is None:
        return {}
    generation = generation_of(profile, timing.method, state.choice)
    if generation and generation.prefill and generation.decode:
        phases = {own.group_title: own for own in (generation.prefill, generation.decode)}
        if not pair or generation.prefill.method is not generation.decode.method:
            return phases
    if state.comparison and pair:
        groups = {own.group_title: own.timing(state.side) for own in state.comparison.groups_of(pair)}
    else:
        groups = {own.group_title: own for own in timing.by_group()}
    return dict(sorted(groups.items(), key=lambda item: _order(item[1]))) if len(groups) > 1 else {}


def _order(timing: Timing) -> int:
    return int(timing.runs[0]) if len(timing.runs) else 0
