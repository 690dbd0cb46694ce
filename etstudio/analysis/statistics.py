"""The STATS of the JSON contract, for many series at once."""

from typing import NamedTuple

import numpy as np

from etstudio.model.columns import Flags, Ints, ints, offsets_of, sum_by


class Stats(NamedTuple):
    count: int  # type: ignore[assignment]  # the contract's name hides tuple.count
    total: int
    min: int
    median: float
    mean: float
    p90: int
    max: int
    typical: float  # ticks per typical run


def middle_half(ticks: Ints) -> Ints:
    """The positions of the typical runs among `ticks`, in order: all of them if under 4."""
    quarter = len(ticks) // 4
    return np.sort(np.argsort(ticks, kind="stable")[quarter : len(ticks) - quarter])


def nearest_rank(count: Ints | int, percent: int) -> Ints:
    """A percentile's place among `count` sorted samples. It is always one that was measured."""
    return ints((percent * count + 99) // 100 - 1)


def grouped_stats(
    group: Ints, ticks: Ints, is_typical: Flags, typical_runs: int, size: int
) -> list[Stats | None]:
    """Statistics of the samples `ticks` in each of `size` groups; None for a group with no sample."""
    counts = np.bincount(group, minlength=size)
    present = np.flatnonzero(counts)
    count, first = counts[present], offsets_of(counts)[present]
    ordered = _sorted_within(group, ticks)
    total = sum_by(group, ticks, size)[present]
    columns = (
        count,
        total,
        ordered[first],
        (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2,
        total / count,
        ordered[first + nearest_rank(count, 90)],
        ordered[first + count - 1],
        sum_by(group[is_typical], ticks[is_typical], size)[present] / max(typical_runs, 1),
    )
    stats: list[Stats | None] = [None] * size
    for index, row in zip(present.tolist(), zip(*(c.tolist() for c in columns), strict=True), strict=True):
        stats[index] = Stats._make(row)
    return stats


def _sorted_within(group: Ints, ticks: Ints) -> Ints:
    bits = int(ticks.max(initial=0)).bit_length()
    if bits + int(group.max(initial=0)).bit_length() > 62:
        return ticks[np.lexsort((ticks, group))]
    # Sorting one packed key is ten times faster than lexsort.
    packed: Ints = np.sort((group.astype(np.int64) << bits) | ticks) & ((1 << bits) - 1)
    return packed
