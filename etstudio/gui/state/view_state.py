"""What the window shows. Views never call one another: each reads, writes and follows this."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from etstudio.analysis.costs import Costs
from etstudio.analysis.metrics import TIME, Metric, leading_metric
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import RunChoice, Timing, timing_of
from etstudio.model.profile import Method, Profile
from etstudio.model.sides import Side, opposite
from etstudio.presentation.colours import LIGHT, Colours
from etstudio.util.units import TimeFormat

if TYPE_CHECKING:
    from etstudio.comparison import Comparison, MethodComparison
    from etstudio.comparison.history import History
    from etstudio.loading.candidates import Lineup


class ViewState(QObject):
    """`profile`, `method`, `timing`, `shown_run` and `selection` are those of the shown side.

    All fields are up to date before a signal is emitted, and each signal implies those below it, which
    are not emitted as well: redraw everything on `method_changed`, and the selection too on `runs_changed`.
    """

    method_changed = Signal()  # also for a new profile, comparison or side
    runs_changed = Signal()  # `timing`, `metric` or `lineup` is new
    selection_changed = Signal(object)  # with the view that chose, which should not scroll or zoom

    # These imply nothing else.
    profiles_changed = Signal()  # followed by `method_changed`
    shown_run_changed = Signal(object)  # with the view that chose
    appearance_changed = Signal()  # `colours` or `time_format`
    candidate_chosen = Signal(int)  # a view asks for this one of the lineup to be shown
    points_chosen = Signal(int, int)  # a view asks for these two of the history as A and B

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.profiles: dict[Side, Profile] = {}
        self.lineup: Lineup | None = None  # all the open profiles, if several are ranked
        self.history: History | None = None  # that A and B were chosen from
        self.comparison: Comparison | None = None
        self.method_comparison: MethodComparison | None = None  # None if the other side lacks the method
        self.side: Side = "a"
        self.choice = RunChoice()
        self.metric: Metric = TIME  # what tables rank by
        self.timings: dict[Side, Timing] = {}
        self.shown_runs: dict[Side, int | None] = {}
        self.selections: dict[Side, Selection] = {}  # the other side holds the partners
        self.is_first_selection = True  # nothing has been chosen since the method was shown
        self.time_format = TimeFormat()
        self.unit_assumed = True
        self.colours: Colours = LIGHT

    @property
    def profile(self) -> Profile | None:
        return self.profiles.get(self.side)

    @property
    def timing(self) -> Timing | None:
        return self.timings.get(self.side)

    @property
    def method(self) -> Method | None:
        return self.timing.method if self.timing else None

    @property
    def group(self) -> str:
        """The title of the group of runs that every view shows; "" where the runs are alike."""
        shown = self.method_comparison or self.timing
        return shown.group_title if shown else ""

    @property
    def costs(self) -> Costs | None:
        return Costs(self.timing, self.metric) if self.timing else None

    @property
    def shown_run(self) -> int | None:
        return self.shown_runs.get(self.side)

    @property
    def selection(self) -> Selection:
        return self.selections.get(self.side, Selection())

    def show_profiles(
        self,
        a: Profile,
        b: Profile | None = None,
        choice: RunChoice | None = None,
        method: str | None = None,
        lineup: "Lineup | None" = None,
        history: "History | None" = None,
    ) -> None:
        """Raises InputError, and changes nothing, if the two cannot be compared."""
        choice = choice or RunChoice()
        self.comparison = None if b is None else _compare(a, b, choice)
        self.profiles = {"a": a} if b is None else {"a": a, "b": b}
        self.lineup, self.history = lineup, history
        self.side, self.choice = "a" if b is None else "b", choice
        timed = self.comparison or a
        self.time_format, self.unit_assumed = replace(self.time_format, unit=timed.unit), timed.unit_assumed
        shown = self.profiles[self.side]
        self._take_method((shown.method(method or "") or shown.default_method).name)
        self._select_first()
        self.profiles_changed.emit()
        self.method_changed.emit()

    def replace_profile(self, profile: Profile) -> None:
        """The shown side's, with one that has the same methods and nodes."""
        self.profiles = self.profiles | {self.side: profile}
        if self.comparison:
            self.comparison = _compare(self.profiles["a"], self.profiles["b"], self.choice)
        if self.method:
            self._take_method(self.method.name)
        self.method_changed.emit()

    def clear(self) -> None:
        self.profiles, self.timings, self.shown_runs, self.selections = {}, {}, {}, {}
        self.comparison, self.method_comparison, self.side = None, None, "a"
        self.lineup = self.history = None
        self.profiles_changed.emit()
        self.method_changed.emit()

    def show_method(self, name: str) -> None:
        """Goes back to all runs: a range of runs means nothing in another method."""
        if self.profile and self.profile.method(name) and self.method and name != self.method.name:
            self._take_choice(self.choice.in_span(None))
            self._take_method(name)
            self._select_first()
            self.method_changed.emit()

    def show_group(self, title: str, method: str) -> None:
        """A language model's prefill and its decoding may be separate methods."""
        if self.method and method == self.method.name:
            self.choose_runs(replace(self.choice, group=title))
        else:
            self.show_method(method)

    def show_group_of(self, run: int, side: Side) -> None:
        """Nothing changes for a run that is of the shown group, or of none that can be shown."""
        if self.comparison and (pair := self.method_comparison):
            groups = {own.group_title: own.timing(side).runs for own in self.comparison.groups_of(pair)}
        else:
            groups = {own.title: own.runs for timing in self.timings.values() for own in timing.groups}
        for title, runs in groups.items():
            if title != self.group and run in runs:
                self.choose_runs(replace(self.choice, group=title))

    def show_side(self, side: Side) -> None:
        if side != self.side and side in self.timings:
            self.side = side
            if not self.metric.is_offered(self.timings[side]):
                self.metric = leading_metric(self.timings[side])
            self.method_changed.emit()

    def choose_runs(self, choice: RunChoice) -> None:
        if self.method and choice != self.choice:
            self._take_choice(choice)
            self._take_method(self.method.name)
            self.runs_changed.emit()

    def rank_by(self, metric: Metric) -> None:
        if metric is not self.metric:
            self.metric = metric
            self.runs_changed.emit()

    def set_min_cosine(self, min_cosine: float) -> None:
        if self.lineup:
            self.lineup = replace(self.lineup, min_cosine=min_cosine)
            self.runs_changed.emit()

    def show_run(self, run: int, origin: object = None, side: Side | None = None) -> None:
        self.shown_runs[side or self.side] = run
        self.shown_run_changed.emit(origin)

    def select(self, selection: Selection, origin: object = None, side: Side | None = None) -> None:
        """`selection` is of `side`, the shown one by default. The other side gets its partners."""
        self._take_selection(selection, side or self.side)
        self.is_first_selection = False
        self.selection_changed.emit(origin)

    def select_both(self, a: Selection, b: Selection, origin: object = None) -> None:
        """For a row of a comparison, which knows both sides."""
        self.selections, self.is_first_selection = {"a": a, "b": b}, False
        self.selection_changed.emit(origin)

    def set_time_format(self, time_format: TimeFormat) -> None:
        self.unit_assumed = self.unit_assumed and time_format.unit == self.time_format.unit
        self.time_format = time_format
        self.appearance_changed.emit()

    def set_colours(self, colours: Colours) -> None:
        self.colours = colours
        self.appearance_changed.emit()

    def _take_choice(self, choice: RunChoice) -> None:
        if self.comparison and choice != self.choice:
            self.comparison = _compare(self.profiles["a"], self.profiles["b"], choice)
        self.choice = choice

    def _take_method(self, name: str) -> None:
        pair = self.comparison.method(name, self.side) if self.comparison else None
        pair = self.method_comparison = (
            self.comparison.leading_group(pair) if self.comparison and pair else None
        )
        if pair:
            self.timings = {"a": pair.a, "b": pair.b}
        elif method := self.profiles[self.side].method(name):
            self.timings = {self.side: timing_of(method, self.choice).in_one_group()}
        self.shown_runs = {side: timing.median_run for side, timing in self.timings.items()}

    def _select_first(self) -> None:
        timing = self.timings[self.side]
        is_timed_pair = self.method_comparison and all(len(own.runs) for own in self.timings.values())
        self.metric = TIME if is_timed_pair else leading_metric(timing)
        self.is_first_selection = True
        if self.method_comparison and not is_timed_pair:
            from etstudio.comparison.structure import layer_edits, select_edits

            a, b = select_edits(self.method_comparison, layer_edits(self.method_comparison)[:1])
            self.selections = {"a": a, "b": b}
        elif self.method_comparison:
            from etstudio.comparison.explaining import largest_change  # Most starts compare nothing.

            a, b = largest_change(self.method_comparison)
            self.selections = {"a": a, "b": b}
        else:
            self._take_selection(Costs(timing, self.metric).costliest(), self.side)

    def _take_selection(self, selection: Selection, side: Side) -> None:
        self.selections = {side: selection}
        if self.method_comparison:
            self.selections[opposite(side)] = self.method_comparison.partner(selection, side)


def _compare(a: Profile, b: Profile, choice: RunChoice) -> "Comparison":
    from etstudio.comparison import compare_profiles  # Most starts compare nothing.

    return compare_profiles(a, b, choice)
