"""Rows of events, and how millions of them become one bar a pixel without being read."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import NONE, Flags, Ints
from etstudio.util.frozen import frozen

_MOST_READ = 20_000  # Events of one row that a frame can afford to read.
_MARGIN = 64  # Events beyond each end of a range, which tell whose module covers the gaps there.


class Track(Enum):
    METHOD = "Method"  # events and items are blocks
    OUTER = "Runtime"  # events and items are outer events
    MODULES = "Modules"  # events are starts; items are places in `ModuleLevels.paths`
    INSTRUCTIONS = "Instructions"  # events are calls; items are instructions
    KERNELS = "Kernels"  # events are kernel calls; items are kernels


class Span(NamedTuple):
    track: Track
    method: int
    row: int
    start: int
    ticks: int
    event: int
    item: int

    @property
    def end(self) -> int:
        return self.start + self.ticks


@frozen
class Spans:
    """Events in rising order that do not overlap."""

    track: Track
    start: Ints
    ticks: Ints
    event: Ints
    item: Ints
    method: int = NONE
    row: int = 0

    def __len__(self) -> int:
        return len(self.start)

    def at(self, place: int) -> Span:
        values = self.start.item(place), self.ticks.item(place), self.event.item(place), self.item.item(place)
        return Span(self.track, self.method, self.row, *values)

    def take(self, places: Ints | Flags | slice) -> "Spans":
        columns = self.start[places], self.ticks[places], self.event[places], self.item[places]
        return Spans(self.track, *columns, self.method, self.row)

    def starting_in(self, start: int, end: int, margin: int = 0) -> "Spans":
        """With `margin` more events at each end."""
        first, last = self.start.searchsorted((start, end + 1)).tolist()
        return self.take(slice(max(first - margin, 0), last + margin))

    def around(self, start: int, end: int) -> "Spans":
        return self.starting_in(start, end, _MARGIN)

    def near(self, edges: Ints) -> "Spans":
        """The events around some buckets or, if those are too many, one for each bucket."""
        spans = self.around(int(edges[0]), int(edges[-1]))
        return spans if len(spans) <= _MOST_READ else spans.bars(edges).spans

    def bars(self, edges: Ints) -> "Bars":
        """A bucket shows the last event that touches it, so no event as wide as a bucket is lost."""
        owner = self.start.searchsorted(edges[1:]) - 1
        if len(self):
            owner[self.start[owner] + self.ticks[owner] < edges[:-1]] = NONE
        left, right = stretches(owner)
        filled = owner[left] != NONE
        return Bars(self.take(owner[left[filled]]), left[filled], right[filled])


class Bars(NamedTuple):
    """Spans, each with the half-open range of buckets that it fills."""

    spans: Spans
    left: Ints
    right: Ints


def stretches(values: Ints) -> tuple[Ints, Ints]:
    """Where each stretch of equal values begins and ends."""
    is_bound = np.ones(len(values) + 1, bool)
    is_bound[1:-1] = values[1:] != values[:-1]
    bounds = is_bound.nonzero()[0]
    return bounds[:-1], bounds[1:]


def bucket_edges(origin: int, left: float, right: float, count: int) -> Ints:
    """`count` buckets over a range that counts from `origin`. They keep their places as the range pans."""
    step = (right - left) / count
    edges: Ints = origin + np.ceil((round(left / step) + np.arange(count + 1)) * step).astype(np.int64)
    return edges
