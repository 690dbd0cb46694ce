"""One method of A against its partner in B, on one group of their runs."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from etstudio.analysis.groupings import COMPARED_GROUPINGS, Grouping
from etstudio.analysis.noise import Level, level_of
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import Timing
from etstudio.comparison.causes import differences, kernel_work, node_work
from etstudio.comparison.changes import Change, node_changes, timed_changes
from etstudio.comparison.matching import Matching
from etstudio.comparison.partners import holder_of, partner_of, select_members
from etstudio.comparison.rows import ChangeKind, split_by
from etstudio.comparison.sequences import Pair, partners_of
from etstudio.comparison.verdicts import SpeedUp, Verdict, judge, outlasts_stalls, speed_up
from etstudio.model.columns import Floats, Ints
from etstudio.model.profile import Method
from etstudio.model.sides import Side
from etstudio.util.cache import cached_while_held
from etstudio.util.units import TimeFormat, Unit

_FROM_FIRST_NUMBER = re.compile(r"(?<![^.])[^.]+\.\d+(\..*)?$")
_matching_of = cached_while_held(Matching)  # The groups of a method share one.


class MethodComparison:
    """Everything is worked out when it is first asked for."""

    def __init__(self, a: Timing, b: Timing, unit: Unit = "ns", in_turns: bool = False) -> None:
        self.a, self.b = a, b
        self.in_turns = in_turns  # One capture traced both, in alternating rounds.
        self.main: MethodComparison | None = None  # of the method's main group, if this is of another
        self.matching = _matching_of(a.method, b.method)
        ns_per_tick = TimeFormat(unit).ns_per_tick
        self._microsecond = 1000 / ns_per_tick if ns_per_tick else 0.0
        self._changes: dict[Grouping, list[Change]] = {}

    @property
    def name(self) -> str:
        """B's, unless only A's files tell the real one."""
        return (self.b if is_named(self.b.method) or not is_named(self.a.method) else self.a).method.name

    @property
    def group_title(self) -> str:
        return self.b.group_title or self.a.group_title

    @property
    def title(self) -> str:
        """Such as "forward" or "forward, prefill"."""
        return self.name if self.group_title in ("", self.name) else f"{self.name}, {self.group_title}"

    def timing(self, side: Side) -> Timing:
        return self.a if side == "a" else self.b

    @property
    def runs(self) -> int:
        """Of the side with fewer."""
        return min(len(self.a.latencies), len(self.b.latencies))

    @property
    def delta(self) -> float:
        return self.b.typical - self.a.typical

    @cached_property
    def verdict(self) -> Verdict:
        verdict = judge(*self._levels)[0] if self.speed_up else Verdict.UNKNOWN
        slow_first = {Verdict.SLOWER: (self.b, self.a), Verdict.FASTER: (self.a, self.b)}.get(verdict)
        return Verdict.NOISY if slow_first and not outlasts_stalls(*slow_first) else verdict

    @cached_property
    def speed_up(self) -> SpeedUp | None:
        """None if a side has no times."""
        return speed_up(*self._levels) if self.runs else None

    @property
    def rows(self) -> list[Change]:
        """By layer, largest change first; none if a side has no runs."""
        return self.changes(Grouping.LAYER)

    @property
    def groupings(self) -> list[Grouping]:
        """Whole instructions only where rows are kernels: with records, layers say more."""
        has_kernels = len(self.a.method.kernels) + len(self.b.method.kernels) > 0
        return [
            by
            for by in COMPARED_GROUPINGS
            if by != Grouping.INSTRUCTION or (has_kernels and not self.matching.by_module)
        ]

    def changes(self, grouping: Grouping) -> list[Change]:
        if self.runs and grouping not in self._changes:
            splits, is_noisy = split_by(self.matching, grouping), self.verdict == Verdict.NOISY
            self._changes[grouping] = timed_changes(self.a, self.b, splits, self._microsecond, is_noisy)
        return self._changes.get(grouping, [])

    def shown_changes(self, grouping: Grouping) -> list[Change]:
        """Without the layers that take no time on either side, unless one was added or removed."""
        lone = (Verdict.ONLY_A, Verdict.ONLY_B)
        return [change for change in self.changes(grouping) if change.a or change.b or change.verdict in lone]

    @property
    def node_pairs(self) -> list[Pair]:
        return self.matching.node_pairs

    def node_deltas(self, side: Side) -> Floats:
        """B's ticks less A's for each node of `side` and its partner; NaN where that is not known."""
        if self.runs and self.matching.is_related:
            return self._node_deltas[side]
        return np.full(len(self.timing(side).method.graph), np.nan)

    def causes(self, node_a: int, node_b: int) -> list[str]:
        """What differs between two nodes, in a few words each."""
        return differences(node_work(self.a.method, node_a), node_work(self.b.method, node_b))

    def kernel_causes(self, kernel_a: int, kernel_b: int) -> list[str]:
        return differences(kernel_work(self.a.method, kernel_a), kernel_work(self.b.method, kernel_b))

    def selections(self, *changes: Change) -> tuple[Selection, Selection]:
        """What rows stand for, in A and in B."""
        a, b = [row.members_a for row in changes], [row.members_b for row in changes]
        return select_members(self.a.method, a), select_members(self.b.method, b)

    def touched(self, changes: Sequence[Change], a: Selection, b: Selection) -> list[int]:
        """The places in `changes` of the rows that hold anything selected."""
        holds_a, holds_b = holder_of(self.a.method, a), holder_of(self.b.method, b)
        return [at for at, row in enumerate(changes) if holds_a(row.members_a) or holds_b(row.members_b)]

    def short_title(self, change: Change) -> str:
        """For a narrow place: the end of a layer's path, if no other ends so."""
        return self._short_paths.get(change.title, change.title)

    def partner(self, selection: Selection, side: Side) -> Selection:
        """What matches a selection of `side` on the other side."""
        return partner_of(selection, side, self.matching, self.centre_partners)

    @cached_property
    def _node_deltas(self) -> dict[Side, Floats]:
        partners = self.matching.node_partners
        return {
            "a": node_changes(self.a, self.b, partners["a"]),
            "b": 0.0 - node_changes(self.b, self.a, partners["b"]),
        }

    @cached_property
    def _short_paths(self) -> dict[str, str]:
        paths = {row.module for row in self.rows if row.module}
        short = {path: _tail(path) for path in paths}
        counts = Counter(short.values())
        return {path: tail for path, tail in short.items() if counts[tail] == 1}

    @cached_property
    def _levels(self) -> tuple[Level, Level]:
        return level_of(self.a.latencies[:, None]), level_of(self.b.latencies[:, None])

    @cached_property
    def centre_partners(self) -> dict[Side, Ints]:
        """Of the cost centres that no node speaks for."""
        pairs = [] if self.matching.by_module else list(self.matching.work_pairs)
        for row in self.rows:
            if row.kind in (ChangeKind.INSERTED, ChangeKind.UNLINKED) and row.members_a and row.members_b:
                a, b = row.members_a.centres, row.members_b.centres
                pairs += [(a[i], b[j]) for i, j in self.matching.pair_centres(a, b)]
        return {
            "a": partners_of(pairs, len(self.a.method.cost_centres), 0),
            "b": partners_of(pairs, len(self.b.method.cost_centres), 1),
        }


def _tail(path: str) -> str:
    """From the name before the first number, or else the last three names."""
    if path.isdigit():  # of a model that is one Sequential
        return f"layer {path}"
    found = _FROM_FIRST_NUMBER.search(path)
    return found[0] if found else ".".join(path.split(".")[-3:])


def is_named(method: Method) -> bool:
    """A dump alone does not tell its methods' names."""
    return method.graph_source is not None or method.plan is not None
