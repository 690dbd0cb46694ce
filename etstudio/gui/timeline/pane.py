"""The timeline: a strip of all runs over the tracks, tied to the view state."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtGui import QCursor, QPalette
from PySide6.QtWidgets import QToolTip, QVBoxLayout, QWidget

from etstudio.analysis.selection import (
    Selection,
    select_events,
    select_module,
    select_range,
    selected_centres,
)
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.timeline.header import Header
from etstudio.gui.timeline.lane import Lane
from etstudio.gui.timeline.view import TrackView
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import empty_note
from etstudio.model.columns import NONE
from etstudio.model.profile import BlockKind
from etstudio.model.sides import Side
from etstudio.presentation.timeline.blocks import block_standings
from etstudio.presentation.timeline.spans import Span, Track
from etstudio.presentation.timeline.tracks import Tracks, tracks_of

SHORTCUTS: tuple[tuple[str, str], ...] = (
    ("W / S, wheel", "Zoom in and out"),
    ("A / D, Shift+drag", "Pan"),
    ("F", "Fit the selection; again, the run"),
    ("0", "Fit the run"),
    ("Shift+F", "Fit the whole dump"),
    (", / .", "Previous and next event"),
    ("Up / Down", "The event above and below"),
    ("[ / ]", "Previous and next run"),
    ("Drag", "Select a range of time; on the strip, choose runs"),
    ("Double-click", "Zoom to an event"),
    ("Esc", "Clear the selection"),
)


class TimelinePane(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.view = TrackView(self)
        self.header = Header(self)
        self.message = empty_note(parent=self)
        self._tracks: dict[Side, Tracks] = {}
        self._is_fresh = True  # The whole run is the first picture, however thin its selection.
        self.setAccessibleName("Timeline")
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.setFocusProxy(self.view)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.header)
        layout.addWidget(self.view, 1)
        layout.addWidget(self.message, 1)

        state.shown_run_changed.connect(self._on_shown_run)
        state.profiles_changed.connect(self._forget)
        self.view.span_chosen.connect(self._choose_span)
        self.view.range_chosen.connect(self._choose_range)
        self.view.nothing_chosen.connect(self._choose_nothing)
        self.view.run_stepped.connect(self._step_run)
        self.header.all_runs.clicked.connect(self._choose_all_runs)
        self.header.fit_run.clicked.connect(self.view.fit_run)
        self.header.fit_all.clicked.connect(self.view.fit_all)
        for strip in self.header.strips:
            self.view.range_changed.connect(strip.update)
            strip.block_chosen.connect(self._choose_block)
            strip.blocks_dragged.connect(self._choose_runs)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        for side, timing in state.timings.items():
            if len((profile := state.profiles[side]).blocks):
                yield tracks_of(profile)
                yield block_standings(profile, timing)

    def show_method(self) -> None:
        if self._has_current_lanes():  # Only the side changed, and both sides are shown here.
            self.show_appearance()
        else:
            self._make_lanes()
            self.view.fit_run()
        self._is_fresh = True

    def show_appearance(self) -> None:
        shown = self.view.shown_range
        self._make_lanes()
        self.view.show_range(*shown)
        self.show_selection(self)

    def show_selection(self, origin: object) -> None:
        for lane in self.view.lanes:
            lane.show_selection(self.state.selections.get(lane.side, Selection()))
        if origin is not self:
            self.view.current = None
            if not self._is_fresh:
                self._show_runs_with_selection()
                self.view.reveal_selection()
        self._is_fresh = False

    def _forget(self) -> None:
        """Even while hidden, so that a closed profile is freed."""
        self._tracks = {}
        self._show_lanes([])

    def _make_lanes(self) -> None:
        state, lanes = self.state, []
        for side, timing in sorted(state.timings.items()):
            if len(state.profiles[side].blocks):
                if side not in self._tracks:
                    self._tracks[side] = tracks_of(state.profiles[side])
                lanes.append(Lane(side, self._tracks[side], timing, state.colours, state.time_format))
                lanes[-1].show_run(state.shown_runs.get(side))
                lanes[-1].title = f"Profile {side.upper()}" if state.comparison else ""
        self._show_lanes(lanes)

    def _show_lanes(self, lanes: list[Lane]) -> None:
        self.view.show_lanes(lanes, self.state.colours, self.state.time_format)
        self.header.show_lanes(lanes, self.state.choice, self.view.gutter_px)
        self.message.setText(self._why_empty())
        self.message.setVisible(not lanes)
        self.header.setVisible(bool(lanes))
        self.view.setVisible(bool(lanes))

    def _why_empty(self) -> str:
        if self.state.profile and self.state.profile.dumps:
            return "The dump holds no timed events. Build the runtime with the event tracer, and run again."
        return "Add a dump (.etdp) to see when each module, instruction and kernel ran."

    def _has_current_lanes(self) -> bool:
        lanes = self.view.lanes
        return bool(lanes) and all(lane.timing is self.state.timings.get(lane.side) for lane in lanes)

    def _lane(self, side: Side) -> Lane | None:
        return next((lane for lane in self.view.lanes if lane.side == side), None)

    def _on_shown_run(self, origin: object) -> None:
        if self._has_current_lanes():
            for lane in self.view.lanes:
                lane.show_run(self.state.shown_runs.get(lane.side))
            if origin is not self:
                self.view.current = None
                self.view.fit_run()

    def _show_runs_with_selection(self) -> None:
        """Leaves a run that did not take the selected branch for the first one that did."""
        for lane in self.view.lanes:
            if lane.lights.selection and not lane.selected():
                method = lane.timing.method
                runs = self.state.choice.in_span(self.state.choice.span).runs_of(method)  # of every group
                centres = np.flatnonzero(selected_centres(method, lane.lights.selection))
                if len(taken := runs[method.cost_centres.ran[np.ix_(runs, centres)].any(axis=1)]):
                    self.state.show_run(int(taken[0]), side=lane.side)

    def _enter(self, lane: Lane, block: int) -> Lane | None:
        """Shows a block's method and run while the picture stands still. None if that cannot be shown."""
        profile, (left, right), origin = lane.tracks.profile, self.view.shown_range, lane.origin
        place, run = int(profile.blocks.method[block]), int(profile.blocks.run[block])
        if place == NONE or profile.blocks.kind[block] == BlockKind.CONSTANT:
            return None
        if profile.methods[place] is not lane.timing.method:
            self.state.show_side(lane.side)
            self.state.show_method(profile.methods[place].name)
        self.state.show_group_of(run, lane.side)
        entered = self._lane(lane.side)
        if entered:
            if run not in (NONE, self.state.shown_runs[lane.side]):
                self.state.show_run(run, self, lane.side)
            self.view.show_range(left + (origin - entered.origin), right + (origin - entered.origin))
        return entered

    def _choose_span(self, lane: Lane, span: Span) -> None:
        block = span if span.track == Track.METHOD else lane.tracks.block_at(span.start)
        if not (entered := self._enter(lane, block.item)) or span.method != entered.lights.method:
            return
        method = entered.timing.method
        if span.track == Track.MODULES:
            selection = select_module(method, lane.tracks.name(span))
        elif span.track == Track.KERNELS:
            selection = select_events(method, kernels=[span.item])
        else:
            selection = select_events(method, instructions=[span.item])
        self.state.select(selection, self, lane.side)

    def _choose_range(self, lane: Lane, start: int, end: int) -> None:
        """It is of the shown method, unless it covers only another."""
        blocks = lane.tracks.profile.blocks
        covered = np.flatnonzero((blocks.start < end) & (blocks.start + blocks.ticks > start))
        covered = covered[blocks.method[covered] != NONE]
        own = covered[blocks.method[covered] == lane.lights.method]
        if len(covered) and not (lane.run and lane.run.item in covered):
            lane = self._enter(lane, int((own if len(own) else covered)[0])) or lane
        self.state.select(select_range(lane.timing.method, start, end), self, lane.side)

    def _choose_nothing(self) -> None:
        self.state.select(Selection(), self)

    def _choose_block(self, lane: Lane, block: int) -> None:
        lane = self._enter(lane, block) or lane
        self.view.current = None
        if lane.run and lane.run.item == block:
            self.view.fit_run()
        else:
            self.view.fit_span(lane, lane.tracks.block(block))

    def _step_run(self, step: int) -> None:
        """Keeps the zoom, so that one stretch can be followed from run to run."""
        shown, self.view.current = self.view.shown_range, None
        shows_whole_run = all(
            shown[0] <= 0 and lane.run.ticks <= shown[1] for lane in self.view.lanes if lane.run
        )
        for lane in self.view.lanes:
            run = self.state.shown_runs[lane.side]
            if run is not None and 0 <= run + step < len(lane.run_blocks):
                self.state.show_run(run + step, self, lane.side)
        if shows_whole_run:
            self.view.fit_run()
        else:
            self.view.show_range(*shown)

    def _choose_runs(self, lane: Lane, first_block: int, last_block: int) -> None:
        first, end = np.searchsorted(lane.run_blocks, (first_block, last_block + 1)).tolist()
        choice = self.state.choice.in_span((first, end))
        if all(len(choice.runs_of(timing.method)) for timing in self.state.timings.values()):
            self.state.choose_runs(choice)
        else:
            QToolTip.showText(QCursor.pos(), "That would leave this method with no run to count.", self)

    def _choose_all_runs(self) -> None:
        self.state.choose_runs(self.state.choice.in_span(None))
