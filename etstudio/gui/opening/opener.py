"""Turns requests and dropped files into the profiles that the window shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QWidget

from etstudio.analysis.selection import select_named
from etstudio.analysis.timing import RunChoice
from etstudio.gui.opening import additions, histories, lineups
from etstudio.gui.opening.additions import main_kinds
from etstudio.gui.opening.prefetch import FirstViews, Prefetcher
from etstudio.gui.opening.requests import LOADER, Loaded, OpenRequest, Source, load_source
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets import dialogs
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Profile
from etstudio.model.sides import Side
from etstudio.util.errors import ChoiceError, InputError, Option
from etstudio.util.units import Unit
from etstudio.util.workers import WorkerError


class Opener(QObject):
    """What was open stays open until its successor has loaded."""

    asked = Signal()  # the user wants something new, so old errors no longer apply
    progressed = Signal(str, float)
    settled = Signal()  # nothing is loading any more
    opened = Signal()
    failed = Signal(Exception)

    def __init__(self, state: ViewState, window: QWidget, first_views: FirstViews, asks: bool = True) -> None:
        super().__init__(window)
        self._state, self._window, self.asks = state, window, asks
        self._jobs = JobRunner.named(LOADER)
        self._prefetcher = Prefetcher(first_views, self)
        self._waiting: list[tuple[Sequence[Path], Side | None]] = []  # dropped during a load
        self.sides: dict[Side, Loaded] = {}
        self.ranked_parts: tuple[Option, ...] = ()  # what the lineup was opened from, if there is one
        self.is_busy = False
        state.profiles_changed.connect(self._keep_chosen_files)
        state.candidate_chosen.connect(self._show_candidate)
        state.points_chosen.connect(self._show_points)

    def open(self, request: OpenRequest) -> None:
        self._begin()
        self._advance(request)

    def open_ranking(self, folder: Path) -> None:
        """Even if only one of its variants was measured: the other rows say why they failed."""
        self._begin()
        self._load_lineup(OpenRequest(Source((folder,))), lineups.parts_of([folder]), pool=False)

    def open_history(self, folder: Path) -> None:
        self._begin()
        self._load_history(OpenRequest(Source((folder,))), Source((folder,)))

    def add(self, paths: Sequence[Path], side: Side | None = None) -> None:
        """The files complete the shown side, or else replace what is open. Side "b" compares with them."""
        if self.is_busy:
            earlier = self._waiting.pop()[0] if self._waiting and self._waiting[-1][1] == side else ()
            self._waiting.append(([*earlier, *paths], side))
        else:
            self._begin()
            self._start_adding(tuple(paths), side)

    def reload(self) -> None:
        current = {side: old.source for side, old in self.sides.items() if not old.is_outdated}
        if history := self._state.history:
            self._begin()
            self._load_history(self.amended({}), Source((history.folder,), self.sides["a"].source.pool))
        elif lineup := self._state.lineup:
            self._begin()
            self._load_lineup(self.amended({}), self.ranked_parts, lineup.pool)
        elif current:
            self.open(self.amended(current))

    def rearrange(self, a: Loaded, b: Loaded | None = None) -> None:
        """Show other sides that are already loaded."""
        select, lineup = (None, self._state.lineup) if b else (self._selected_name(), None)
        history = self._state.history if b else None
        self.open(replace(self.amended({}), a=a, b=b, select=select, lineup=lineup, history=history))

    def amended(self, changes: dict[Side, Source]) -> OpenRequest:
        """What is shown, with its method, unit and selection, but with these sides loaded anew."""
        state = self._state
        sides: dict[Side, Source | Loaded] = {**self.sides, **changes}
        return OpenRequest(
            sides["a"],
            sides.get("b"),
            unit=None if state.unit_assumed else state.time_format.unit,
            clock_hz=state.time_format.clock_hz,
            choice=state.choice.in_span(None),
            method=state.method.name if state.timing and len(state.timing.runs) and state.method else None,
            select=None if "b" in sides else self._selected_name(),
            lineup=state.lineup,
            history=state.history,
        )

    def cancel(self) -> None:
        self._waiting.clear()
        self._jobs.cancel()
        self._prefetcher.drop()
        self._settle()

    def close_profiles(self) -> None:
        self.cancel()
        self.asked.emit()
        self.sides = {}
        self._state.clear()
        self.opened.emit()

    def _keep_chosen_files(self) -> None:
        """A view can give a side a file itself, as the Tensors tab does a debug buffer."""
        for side, shown in self._state.profiles.items():
            if (loaded := self.sides.get(side)) and shown.paths != loaded.profile.paths:
                self.sides[side] = additions.shown_as(loaded, shown)

    def _show_candidate(self, place: int) -> None:
        """As B, unless it is already a side."""
        if (lineup := self._state.lineup) is None:
            return
        shown = [side for side, own in self._state.profiles.items() if lineup.place_of(own) == place]
        if shown and not self.is_busy:
            self._state.show_side(shown[0])
        elif shown != ["a"]:
            self.rearrange(self.sides["a"], lineups.as_side(lineup, place))

    def _show_points(self, a: int, b: int) -> None:
        if history := self._state.history:
            loaded = {own.source: own for own in self.sides.values()}
            first, second = (Source((history.points[at].path,), self.sides["a"].source.pool) for at in (a, b))
            self.open(replace(self.amended({}), a=loaded.get(first, first), b=loaded.get(second, second)))

    def _begin(self) -> None:
        self.is_busy = True
        self._prefetcher.drop()
        self.asked.emit()
        self.progressed.emit("Opening", 0.0)

    def _settle(self) -> None:
        self.is_busy = bool(self._waiting)
        if self._waiting:
            paths, side = self._waiting.pop(0)
            self._start_adding(tuple(paths), side)
        else:
            self.settled.emit()

    def _fail(self, error: Exception) -> None:
        self.failed.emit(error)
        self._settle()

    def _start_adding(self, paths: tuple[Path, ...], target: Side | None) -> None:
        def on_error(error: Exception) -> None:
            if isinstance(error, ChoiceError):
                self._open_whole(paths, target)
            else:
                self._fail(error)

        if (target or self._state.side) in self.sides:
            on_result = partial(self._on_identified, paths, target)
            self._jobs.run(additions.identify, paths, on_result=on_result, on_error=on_error)
        else:
            self._open_whole(paths, target)

    def _open_whole(self, paths: tuple[Path, ...], target: Side | None) -> None:
        if target and (lineup := self._state.lineup):
            parts = (*self.ranked_parts, *lineups.parts_of(paths))
            self._load_lineup(self.amended({"b": Source(paths)}), parts, lineup.pool)
        elif target and self.sides:
            self._advance(self.amended({"b": Source(paths)}))
        else:
            self._advance(OpenRequest(Source(paths)))

    def _on_identified(self, paths: tuple[Path, ...], target: Side | None, files: list[InputFile]) -> None:
        side = target or self._state.side
        old = self.sides[side]
        fresh = additions.fresh_files(old, files)
        dumps = [file for file in files if file.kind == FileKind.DUMP]
        if old.profile.bundle or any(file.kind == FileKind.BUNDLE for file in files):
            self._open_whole(paths, target)
        elif not main_kinds(fresh) & main_kinds(old.files):
            self._advance(self.amended({side: additions.with_more(old, paths)}))
        elif main_kinds(fresh) == {FileKind.DUMP} and set(dumps) <= set(fresh) and target is None:
            self._ask_about_dump(side, paths, dumps[0].path.name)
        elif old.profile.is_mismatched and not dumps:  # The user brings the record that the dump asks for.
            self._advance(self.amended({side: additions.with_other_model(old, main_kinds(files), paths)}))
        else:
            self._open_whole(paths, target)

    def _ask_about_dump(self, side: Side, paths: tuple[Path, ...], name: str) -> None:
        old = self.sides[side]
        requests = {
            "&Compare": replace(self.amended({"b": Source(paths)}), a=old),
            "&Replace": self.amended({side: additions.with_other_dumps(old, paths)}),
            "&Add Runs": self.amended({side: additions.with_more(old, paths, pool=True)}),
        }
        message = f"A dump is already open. What about {name}?\nAdd its runs only if it is of the same build."
        answers: dict[str, Callable[[], object]] = {
            title: partial(self._advance, request) for title, request in requests.items()
        }
        self._wait_for(dialogs.ask(self._window, message, answers))

    def _wait_for(self, question: QDialog) -> None:
        self.progressed.emit("Waiting for your choice", 0.0)
        question.rejected.connect(self._settle)

    def _advance(self, request: OpenRequest) -> None:
        if isinstance(request.a, Source):
            self._load(request, "a", request.a, request.b)
        elif isinstance(request.b, Source):
            self._load(request, "b", request.b, request.a)
        else:
            profiles = [in_unit(loaded.profile, request.unit) for loaded in (request.a, request.b) if loaded]
            then = partial(self._on_ready, request, request.a, request.b, profiles)
            self._prefetcher.start(
                profiles, request.choice or RunChoice(), request.method, then, request.lineup, request.history
            )

    def _on_ready(self, request: OpenRequest, a: Loaded, b: Loaded | None, profiles: list[Profile]) -> None:
        try:
            self._show(request, a, b, profiles)
        except InputError as error:
            self.failed.emit(error)
        finally:
            self._settle()

    def _load(self, request: OpenRequest, side: Side, source: Source, other: Source | Loaded | None) -> None:
        other_files = other.profile.files if isinstance(other, Loaded) and not other.is_outdated else ()
        self._jobs.run(
            load_source,
            source,
            request.unit,
            other_files,
            on_result=partial(self._on_loaded, request, side),
            on_error=partial(self._on_load_failed, request, side, source),
            on_progress=self.progressed.emit,
        )

    def _load_lineup(self, request: OpenRequest, parts: tuple[Option, ...], pool: bool) -> None:
        def on_result(loaded: lineups.LoadedLineup) -> None:
            self.ranked_parts = parts
            self._advance(lineups.request_for(loaded, request))

        self._jobs.run(
            lineups.load_lineup,
            parts,
            request.unit,
            pool,
            on_result=on_result,
            on_error=self._fail,
            on_progress=self.progressed.emit,
        )

    def _load_history(self, request: OpenRequest, source: Source) -> None:
        self._jobs.run(
            histories.load_history,
            source.paths[0],
            request.choice or RunChoice(),
            request.unit,
            source.pool,
            on_result=lambda history: self._advance(histories.request_for(history, request, source.pool)),
            on_error=self._fail,
            on_progress=self.progressed.emit,
        )

    def _on_loaded(self, request: OpenRequest, side: Side, loaded: Loaded) -> None:
        a = request.a
        if side == "b" and isinstance(a, Loaded) and _lacks_export_of(a, loaded):
            request = replace(request, a=a.source)
        self._advance(_with_side(request, side, loaded))

    def _on_load_failed(self, request: OpenRequest, side: Side, source: Source, error: Exception) -> None:
        if isinstance(error, WorkerError) and not error.details:
            names = ", ".join(map(str, source.paths))
            error = InputError(f"{names}: {error} If a file was still being written, open it again.")
        if isinstance(error, InputError) and request.b is None and histories.is_history(source):
            self._load_history(request, source)
            return
        if not (isinstance(error, ChoiceError) and error.options):
            self._fail(error)
            return
        baseline = (
            (Option("", request.a.source.paths),) if isinstance(request.a, Loaded) and side == "b" else ()
        )
        can_rank = bool(baseline) or request.b is None

        def rank(parts: tuple[Option, ...]) -> None:
            self._load_lineup(request, (*baseline, *parts), source.pool)

        if can_rank and not error.can_pool and lineups.names_several(source.paths):
            rank(lineups.parts_of(source.paths))
            return
        if not self.asks:
            self._fail(error)
            return

        def on_chosen(first: Option, second: Option | None) -> None:
            chosen = _with_side(request, side, Source(first.paths))
            self._advance(replace(chosen, b=Source(second.paths)) if second else chosen)

        on_pool = partial(self._advance, _with_side(request, side, replace(source, pool=True)))
        self._window.show()  # At a start it may still be held back, and would then cover the question.
        question = dialogs.ask_which(self._window, error, request.b is None, on_chosen, on_pool)
        if can_rank:
            dialogs.add_button(question, "&Rank All", partial(rank, lineups.parts_among(error.options)))
        self._wait_for(question)

    def _show(self, request: OpenRequest, a: Loaded, b: Loaded | None, profiles: list[Profile]) -> None:
        choice, method = request.choice or RunChoice(), request.method
        if request.is_exact:
            _check(profiles, choice, method)
        elif any(len(p.default_method.runs) and not len(choice.runs_of(p.default_method)) for p in profiles):
            choice = RunChoice()
        if request.select and not method:
            method = _method_holding(profiles[-1], request.select)
        state, before = self._state, self.sides
        self.sides = {"a": a, "b": b} if b else {"a": a}
        try:
            state.show_profiles(
                profiles[0], profiles[1] if b else None, choice, method, request.lineup, request.history
            )
        except Exception:
            self.sides = before
            raise
        if state.time_format.clock_hz != request.clock_hz:
            state.set_time_format(replace(state.time_format, clock_hz=request.clock_hz))
        self.opened.emit()
        if request.select and state.method:
            if selection := select_named(state.method, request.select):
                state.select(selection)
            elif request.is_exact:
                raise InputError(
                    f"--select: {state.method.name} has no node or module called {request.select}. "
                    "`etstudio report --table nodes` lists them."
                )

    def _selected_name(self) -> str | None:
        method, selection = self._state.method, self._state.selection
        if method and len(selection.nodes) == 1 and self._state.timing and len(self._state.timing.runs):
            return selection.module or method.graph.name[selection.nodes[0]]
        return selection.module


def in_unit(profile: Profile, unit: Unit | None) -> Profile:
    """With the unit that the user chose, if they did."""
    if unit is None or (unit == profile.unit and not profile.unit_assumed):
        return profile
    return replace(profile, unit=unit, unit_assumed=False)


def _with_side(request: OpenRequest, side: Side, value: Source | Loaded) -> OpenRequest:
    return replace(request, a=value) if side == "a" else replace(request, b=value)


def _lacks_export_of(side: Loaded, other: Loaded) -> bool:
    dumps_alone = {FileKind.DUMP}
    is_bare = main_kinds(side.profile.files) == dumps_alone and not side.is_outdated
    return is_bare and main_kinds(other.files) != dumps_alone


def _check(profiles: Sequence[Profile], choice: RunChoice, method: str | None) -> None:
    if method or choice != RunChoice():
        from etstudio.analysis.timing import check_choice  # It brings all the readers with it.

        for profile in profiles:
            check_choice(profile, choice, method)


def _method_holding(profile: Profile, name: str) -> str | None:
    methods = (profile.default_method, *profile.methods)
    return next((method.name for method in methods if select_named(method, name)), None)
