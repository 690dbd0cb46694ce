"""The rows of a comparison with their times and verdicts."""

import numpy as np

from etstudio.analysis.noise import level_of
from etstudio.analysis.timing import Timing
from etstudio.comparison.rows import ChangeKind, Members, UntimedRow
from etstudio.comparison.verdicts import Verdict, judge
from etstudio.model.columns import Floats, Ints, Ragged
from etstudio.model.profile import NodeStatus
from etstudio.util.frozen import frozen

_UNTIMED = (NodeStatus.IN_PARTITION, NodeStatus.UNLINKED)
# Small rows jitter most. A change is none below the first share of the run, or below both others.
_LEAST_OF_RUN, _SMALL_OF_RUN, _SMALL_OF_ROW = 1e-4, 0.005, 0.2
_NEVER_SAME_FACTOR, _NEVER_SAME_OF_RUN = 1.25, 0.01


@frozen
class Change:
    """`a` and `b` are ticks per typical run, or None on the side that lacks the row."""

    kind: ChangeKind
    title: str
    members_a: Members | None
    members_b: Members | None
    a: float | None
    b: float | None
    verdict: Verdict

    @property
    def delta(self) -> float:
        return (self.b or 0.0) - (self.a or 0.0)

    @property
    def measured(self) -> tuple[float | None, float | None]:
        """`a` and `b` to show: None also where a 0 only means that the time is not known."""
        return (self.a or None, self.b or None) if self.verdict == Verdict.UNKNOWN else (self.a, self.b)

    @property
    def module(self) -> str | None:
        """As B names it, if B has it."""
        members = self.members_b or self.members_a
        return members.module if members else None


def timed_changes(
    a: Timing, b: Timing, splits: list[UntimedRow], microsecond: float, is_noisy: bool
) -> list[Change]:
    """Largest change first. Both sides have runs."""
    times_a, runs_a, step_a = _times(a, [split.a for split in splits], microsecond)
    times_b, runs_b, step_b = _times(b, [split.b for split in splits], microsecond)
    level_a, level_b = level_of(runs_a), level_of(runs_b)
    run, row = min(a.typical, b.typical), np.minimum(level_a.typical, level_b.typical)
    jitter = np.clip(_SMALL_OF_ROW * row, _LEAST_OF_RUN * run, _SMALL_OF_RUN * run)
    resolution = np.maximum.reduce([step_a, step_b, jitter])
    changes = []
    for split, time_a, time_b, verdict in zip(
        splits, times_a, times_b, judge(level_a, level_b, resolution, is_noisy), strict=True
    ):
        if split.a is None or split.b is None:
            verdict = Verdict.ONLY_B if split.a is None else Verdict.ONLY_A
        elif _is_untimed(a, split.a) or _is_untimed(b, split.b):
            verdict = Verdict.UNKNOWN
        elif verdict == (Verdict.FASTER if time_b > time_a else Verdict.SLOWER):
            verdict = Verdict.NOISY  # The row's own middle runs and the method's point different ways.
        elif verdict == Verdict.SAME and _are_far_apart(
            time_a, time_b, max(run * _NEVER_SAME_OF_RUN, microsecond)
        ):
            verdict = Verdict.NOISY  # Its own middle runs agree, but stalls fell into the method's.
        shown = (time_a if split.a else None, time_b if split.b else None)
        changes.append(Change(split.kind, split.title, split.a, split.b, *shown, verdict))
    return sorted(changes, key=lambda change: -abs(change.delta))


def _are_far_apart(a: float, b: float, least: float) -> bool:
    return abs(b - a) > least and max(a, b) > _NEVER_SAME_FACTOR * min(a, b)


def _is_untimed(timing: Timing, members: Members) -> bool:
    """Whether a layer did work that the dump does not tell apart, so that its 0 is no measurement."""
    status = timing.method.links.status
    return not members.centres and any(int(status[node]) in _UNTIMED for node in members.nodes)


def _times(
    timing: Timing, sides: list[Members | None], microsecond: float
) -> tuple[list[float], Ints, Floats]:
    """Each row's ticks in a typical run, in every run, and the step that they are logged in."""
    centres = Ragged.of([members.centres if members else [] for members in sides])
    row = centres.row_of_item
    typical = np.bincount(row, timing.typical_centres[centres.items], len(sides)).astype(np.float64)
    has_kernel = np.bincount(row, timing.method.cost_centres.kernel[centres.items] >= 0, len(sides)) > 0
    return typical.tolist(), timing.per_run(centres)[0], np.where(has_kernel, microsecond, 0.0)


def node_changes(own: Timing, other: Timing, partners: Ints) -> Floats:
    """From each node's time to its partner's."""
    here, there = own.typical_nodes, np.append(other.typical_nodes, np.nan)[partners]
    hidden_here, hidden_there = (t.method.links.status == NodeStatus.IN_PARTITION for t in (own, other))
    is_unknown = (np.isnan(here) & np.isnan(there)) | hidden_here | np.append(hidden_there, False)[partners]
    return np.where(is_unknown, np.nan, np.nan_to_num(there) - np.nan_to_num(here))
