"""The timeline's rows and what lies on them. Only the events that are asked for are read."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import NONE, Ints
from etstudio.model.inputs import FileKind
from etstudio.model.profile import BlockKind, Method, Profile
from etstudio.presentation.timeline.blocks import block_title
from etstudio.presentation.timeline.module_levels import ModuleLevels
from etstudio.presentation.timeline.spans import Span, Spans, Track
from etstudio.util.cache import cached_while_held
from etstudio.util.units import TimeFormat

Cut = Callable[[Spans], Spans]  # Takes the wanted part of a whole row.

_MOST_NESTED = 6  # Rows for events inside one another; deeper ones are left out.


class TrackRow(NamedTuple):
    track: Track
    depth: int = 0
    note: str = ""  # why it is empty


def raw_text(method: Method, kernel_call: Span, time_format: TimeFormat) -> str:
    """A backend's event as it was logged, in its own unit."""
    raw, unit = int(method.kernel_calls.raw[kernel_call.event]), method.kernels.unit[kernel_call.item]
    if unit == "ticks":
        return time_format.text(raw)
    return f"{raw:,} " + {"us": "µs", "count": "counts", "unknown": "in an unknown unit"}.get(unit, unit)


class Tracks:
    """A profile's events in rows. `fit` chooses the rows."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        blocks, outer = profile.blocks, profile.outer_events
        self.start = int(blocks.start[0]) if len(blocks) else 0
        self.end = int((blocks.start + blocks.ticks).max(initial=self.start))
        traced = {place: method for place, method in enumerate(profile.methods) if len(method.calls.start)}
        self.modules = {place: ModuleLevels(method) for place, method in traced.items()}
        self._events = {place: _events(method, place) for place, method in traced.items()}
        self._blocks = _numbered_spans(Track.METHOD, blocks.start, blocks.ticks)
        self._outer = _by_depth(_numbered_spans(Track.OUTER, outer.start, outer.ticks), outer.depth)
        # A load's events need no rows of their own: nothing else runs below them.
        beside_calls = outer.depth[blocks.kind[outer.block] != BlockKind.LOAD] if traced else outer.depth
        self._outer_rows = min(int(beside_calls.max(initial=NONE)) + 1, _MOST_NESTED)
        self._module_depth = max((levels.depth for levels in self.modules.values()), default=0)
        self._note = _why_little(profile, bool(traced))
        self.rows: list[TrackRow] = []
        self.fit(None)

    def fit(self, most_rows: int | None) -> None:
        """Modules give way first, down to one row, and then nested kernels. None keeps every level."""
        rows = [TrackRow(Track.METHOD), *(TrackRow(Track.OUTER, depth) for depth in range(self._outer_rows))]
        if self._events:
            kernels = self._kernel_rows()
            room = len(kernels) + self._module_depth + 1 if most_rows is None else most_rows - len(rows) - 1
            modules = self._module_rows(room - len(kernels), most_rows is None)
            rows += [*modules, TrackRow(Track.INSTRUCTIONS), *kernels[: max(room - len(modules), 1)]]
        blank = TrackRow(rows[-1].track, NONE)
        rows += [blank._replace(note=self._note)] if self._note else []
        self.rows = rows + [blank] * (1 + len(self._outer) - len(rows))

    def spans(self, cut: Cut) -> Iterator[Spans]:
        """Several `Spans` can share a row: one for each method, and a load's events."""
        yield cut(self._blocks)
        yield from (replace(cut(spans), row=1 + depth) for depth, spans in enumerate(self._outer))
        depths = [row.depth for row in self.rows if row.track == Track.MODULES] or [0]
        levels = range(depths[0], depths[-1] + 1)
        for method, module_levels in self.modules.items():
            events = self.events(method, cut)
            for depth, spans in enumerate(
                module_levels.spans(events, levels, self._blocks.start), levels.start
            ):
                yield replace(spans, method=method, row=self._place(Track.MODULES, depth))
            yield from (spans for spans in events if spans.row != NONE)

    def name(self, span: Span) -> str:
        if span.track == Track.METHOD:
            return block_title(self.profile, span.item)
        if span.track == Track.OUTER:
            return self.profile.outer_events.name[span.item]
        if span.track == Track.MODULES:
            return self.modules[span.method].paths[span.item]
        method = self.profile.methods[span.method]
        return (method.kernels.label if span.track == Track.KERNELS else method.instructions.title)[span.item]

    def nodes(self, span: Span) -> list[int]:
        """Of an instruction or a kernel, with the primary one first."""
        if span.track not in (Track.INSTRUCTIONS, Track.KERNELS):
            return []
        method = self.profile.methods[span.method]
        columns = method.kernels if span.track == Track.KERNELS else method.instructions
        primary = int(columns.primary[span.item])
        return sorted(columns.nodes[span.item], key=lambda node: node != primary)

    def block(self, block: int) -> Span:
        return self._blocks.at(block)

    def block_at(self, tick: int) -> Span:
        """The last block that starts by then, or else the first."""
        return self.block(max(int(np.searchsorted(self._blocks.start, tick, side="right")) - 1, 0))

    def events(self, method: int, cut: Cut) -> list[Spans]:
        """A method's instructions, then its kernels by depth. Those that have no room are in row -1."""
        return [
            replace(cut(spans), row=self._place(spans.track, max(at - 1, 0)))
            for at, spans in enumerate(self._events.get(method, ()))
        ]

    def beside(self, span: Span, forward: bool) -> Span | None:
        """The next or the previous event of a span's row and method."""
        for spans in self._around(span):
            if (spans.track, spans.method, spans.row) == (span.track, span.method, span.row):
                place = int(np.searchsorted(spans.event, span.event + forward)) - (not forward)
                return spans.at(place) if 0 <= place < len(spans) else None
        return None

    def across(self, span: Span, downward: bool) -> Span | None:
        """The first event that overlaps a span, in the nearest row below or above it that has one."""
        for spans in sorted(self._around(span), key=lambda spans: abs(spans.row - span.row)):
            if spans.row != span.row and (spans.row > span.row) == downward:
                ends = spans.start + spans.ticks
                overlap = np.flatnonzero((ends > span.start) & (spans.start < max(span.end, span.start + 1)))
                if len(overlap):
                    return spans.at(int(overlap[0]))
        return None

    def _place(self, track: Track, depth: int) -> int:
        return next((place for place, row in enumerate(self.rows) if row[:2] == (track, depth)), NONE)

    def _around(self, span: Span) -> Iterator[Spans]:
        block = self.block_at(span.start)
        return self.spans(lambda spans: spans.around(block.start, block.end))

    def _module_rows(self, room: int, with_wrappers: bool) -> list[TrackRow]:
        if not self._module_depth:
            has_record = self.profile.files_of(FileKind.RECORD)
            hint = TrackRow(
                Track.MODULES, note="Add the model’s record (.etrecord) to see which module ran when."
            )
            return [] if has_record or room < 1 else [hint]
        wrappers = min(min(each.wrappers, each.depth - 1) for each in self.modules.values() if each.depth)
        depths = range(0 if with_wrappers else wrappers, self._module_depth)
        return [TrackRow(Track.MODULES, depth) for depth in depths[: max(room, 1)]]

    def _kernel_rows(self) -> list[TrackRow]:
        depth = max(map(len, self._events.values())) - 1
        if not depth and any(self.profile.methods[place].partitions for place in self._events):
            return [TrackRow(Track.KERNELS, note="The backend logged no events inside its calls.")]
        return [TrackRow(Track.KERNELS, level) for level in range(depth)]


tracks_of = cached_while_held(Tracks)


def _why_little(profile: Profile, has_instructions: bool) -> str:
    kinds = profile.blocks.kind
    if (kinds == BlockKind.LOAD).all():
        return "The dump holds no run: it was written before the method was executed."
    if not profile.blocks.ticks.any():
        return "The device’s clock never moved, so no event has a length."
    if not has_instructions:
        return "The dump holds method-level events only. Trace with kProfileAllEvents to see more."
    if (kinds == BlockKind.STEPS).any() and not (kinds == BlockKind.RUN).any():
        return "The instructions were stepped one by one, so there are no runs and no statistics."
    return ""


def _events(method: Method, place: int) -> list[Spans]:
    """Its instructions, then its kernels by depth."""
    calls, inner = method.calls, method.kernel_calls
    instructions = _numbered_spans(Track.INSTRUCTIONS, calls.start, calls.ticks)
    kernels = _numbered_spans(Track.KERNELS, inner.start, inner.ticks)
    return [
        replace(instructions, item=calls.instruction, method=place),
        *_by_depth(replace(kernels, item=inner.kernel, method=place), inner.depth),
    ]


def _numbered_spans(track: Track, start: Ints, ticks: Ints) -> Spans:
    places = np.arange(len(start), dtype=np.int32)
    return Spans(track, start, ticks, places, places)


def _by_depth(spans: Spans, depth: Ints) -> list[Spans]:
    count = min(int(depth.max(initial=0)) + 1, _MOST_NESTED) if len(spans) else 0
    return [spans] if count == 1 else [spans.take(depth == level) for level in range(count)]
