"""What the views of a history share."""

from PySide6.QtWidgets import QWidget

from etstudio.comparison.history import History
from etstudio.comparison.history.points import Work
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.state.view_state import ViewState
from etstudio.model.sides import Side


class HistoryView(ContentView):
    """It is of the shown method and group. Another pair is the same history, so a view keeps its place."""

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._drawn: tuple[object, ...] = ()

    def show_history(self, history: History, work: Work | None) -> None:
        """One of the two is new, or the colours are."""

    def show_method(self) -> None:
        state, history = self.state, self.state.history
        self.say("" if history else "Open a folder that has a bundle or a capture of each commit.")
        if history and state.method:
            shown = Work(state.method.name, state.group)
            work = shown if shown in history.works else next(iter(history.works), None)
            if self._drawn != (drawn := (history, work, state.colours, state.time_format)):
                self._drawn = drawn
                self.show_history(history, work)

    def places(self) -> dict[Side, int]:
        """Of the sides that are points of the history."""
        history, profiles = self.state.history, self.state.profiles.items()
        found = {side: history.place_of(profile) for side, profile in profiles} if history else {}
        return {side: at for side, at in found.items() if at is not None}

    def choose(self, *places: int) -> None:
        """Two points, with the older as A; or one, against the one before it."""
        first, last = min(places), max(places)
        self.state.points_chosen.emit(*((first, last) if first < last else (max(last, 1) - 1, max(last, 1))))
