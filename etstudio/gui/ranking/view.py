"""What the views of a ranking share."""

from collections.abc import Iterator

from PySide6.QtWidgets import QComboBox, QWidget

from etstudio.analysis.timing import RunChoice
from etstudio.comparison.ranking import Ranking, rank_entries
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.state.view_state import ViewState
from etstudio.loading.candidates import Lineup
from etstudio.model.sides import Side
from etstudio.util.cache import cached_while_held
from etstudio.util.errors import InputError


def ranking_of(state: ViewState) -> Ranking | None:
    """Of the shown method and runs. Raises InputError."""
    if not (state.lineup and state.method):
        return None
    names = (timing.method.name for timing in state.timings.values())
    return _ranking(state.lineup, state.choice, state.lineup.method_among(names))


@cached_while_held
def _ranking(lineup: Lineup, choice: RunChoice, method: str | None) -> Ranking:
    return rank_entries(lineup.candidates, choice, lineup.min_cosine, lineup.notices, method)


def named_choice(name: str, accessible_name: str) -> QComboBox:
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setObjectName(name)
    box.setAccessibleName(accessible_name)
    return box


class RankingView(ContentView):
    """Another B is the same ranking, so a view keeps its scrolling and sorting."""

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.ranking: Ranking | None = None
        self._look = state.colours, state.time_format  # as last drawn
        state.profiles_changed.connect(self._on_profiles)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        try:
            yield ranking_of(state)
        except InputError:  # The view meets it again, and shows it.
            return

    def show_ranking(self, ranking: Ranking) -> None:
        """It is new, or the colours are."""

    def forget_ranking(self) -> None:
        """Even while hidden, or the view would keep every closed profile alive."""
        self.ranking = None

    def show_method(self) -> None:
        before = self.ranking
        try:
            self.ranking, problem = ranking_of(self.state), "Open several profiles to rank them."
        except InputError as error:
            self.ranking, problem = None, str(error)
        if self.ranking is None:
            self.say(problem)
        elif self.ranking is not before or self._look != (self.state.colours, self.state.time_format):
            self._look = self.state.colours, self.state.time_format
            self.say("")
            self.show_ranking(self.ranking)

    def row_of(self, side: Side) -> int | None:
        """None if that side's profile is not in the ranking."""
        lineup, profile = self.state.lineup, self.state.profiles.get(side)
        return lineup.place_of(profile) if self.ranking and lineup and profile else None

    def _on_profiles(self) -> None:
        if self.state.lineup is None:
            self.forget_ranking()
