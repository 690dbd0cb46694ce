"""One method of A against its partner in B."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from etstudio.analysis.comparison.causes import differences, kernel_work, node_work
from etstudio.analysis.comparison.changes import Change, timed_changes
from etstudio.analysis.comparison.matching import Matching, Side
from etstudio.analysis.comparison.rows import Grouping, Members, RowKind, split_by
from etstudio.analysis.comparison.sequences import Pair, partners_of
from etstudio.analysis.comparison.verdicts import SpeedUp, Verdict, judge, speed_up
from etstudio.analysis.noise import Level, level_of
from etstudio.analysis.selection import (
    Selection,
    select_events,
    select_homes,
    select_module,
    select_nodes,
    selected_homes,
)
from etstudio.analysis.timing import Timing
from etstudio.analysis.units import TimeFormat
from etstudio.model.columns import NONE, Floats, Ints, ints
from etstudio.model.profile import Method, NodeStatus, Unit


class MethodComparison:
    """Everything is worked out when it is first asked for."""

    def __init__(self, a: Timing, b: Timing, unit: Unit = "ns") -> None:
        self.a, self.b = a, b
        self.matching = Matching(a.method, b.method)
        ns_per_tick = TimeFormat(unit).ns_per_tick
        self._microsecond = 1000 / ns_per_tick if ns_per_tick else 0.0
        self._changes: dict[Grouping, list[Change]] = {}

    @property
    def name(self) -> str:
        """B's, unless only A's files tell the real one."""
        return (self.b if is_named(self.b.method) or not is_named(self.a.method) else self.a).method.name

    @property
    def runs(self) -> int:
        """Of the side with fewer."""
        return min(len(self.a.runs), len(self.b.runs))

    @property
    def delta(self) -> float:
        return self.b.typical - self.a.typical

    @cached_property
    def verdict(self) -> Verdict:
        return judge(*self._levels)[0] if self.speed_up else Verdict.UNKNOWN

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
        """With records, layers say more than instructions, which another lowering renumbers."""
        return [by for by in Grouping if by != Grouping.INSTRUCTION or not self.matching.by_module]

    def changes(self, grouping: Grouping) -> list[Change]:
        if self.runs and grouping not in self._changes:
            splits = split_by(self.matching, grouping)
            self._changes[grouping] = timed_changes(self.a, self.b, splits, self._microsecond)
        return self._changes.get(grouping, [])

    def shown_changes(self, grouping: Grouping) -> list[Change]:
        """Without the layers that take no time on either side, unless one was added or removed."""
        lone = (Verdict.ONLY_A, Verdict.ONLY_B)
        return [change for change in self.changes(grouping) if change.a or change.b or change.verdict in lone]

    @property
    def node_pairs(self) -> list[Pair]:
        return self.matching.node_pairs

    @property
    def kernel_pairs(self) -> list[Pair]:
        return self.matching.kernel_pairs

    @property
    def instruction_pairs(self) -> list[Pair]:
        return self.matching.instruction_pairs

    def node_deltas(self, side: Side) -> Floats:
        """B's ticks less A's for each node of `side` and its partner; NaN where that is not known."""
        own, other = (self.a, self.b) if side == "a" else (self.b, self.a)
        if not self.runs:
            return np.full(len(own.method.graph), np.nan)
        partners = self.matching.node_partners[side]
        here, there = own.typical_nodes, np.append(other.typical_nodes, np.nan)[partners]
        deltas = (np.nan_to_num(there) - np.nan_to_num(here)) * (1 if side == "a" else -1)
        hidden = [timing.method.links.status == NodeStatus.IN_PARTITION for timing in (own, other)]
        deltas[(np.isnan(here) & np.isnan(there)) | hidden[0] | np.append(hidden[1], False)[partners]] = (
            np.nan
        )
        return deltas

    def causes(self, node_a: int, node_b: int) -> list[str]:
        """What differs between two nodes, in a few words each."""
        return differences(node_work(self.a.method, node_a), node_work(self.b.method, node_b))

    def kernel_causes(self, kernel_a: int, kernel_b: int) -> list[str]:
        return differences(kernel_work(self.a.method, kernel_a), kernel_work(self.b.method, kernel_b))

    def selections(self, change: Change) -> tuple[Selection, Selection]:
        """What a row stands for, in A and in B."""
        return _select(self.a.method, change.members_a), _select(self.b.method, change.members_b)

    def largest_change(self) -> tuple[Selection, Selection]:
        """Of the first row that stands for anything selectable."""
        chosen = (self.selections(change) for change in self.rows if change.kind != RowKind.FRAMEWORK)
        return next(chosen, (Selection(), Selection()))

    def partner(self, selection: Selection, side: Side) -> Selection:
        """What matches a selection of `side` on the other side."""
        own, other = (self.a.method, self.b.method) if side == "a" else (self.b.method, self.a.method)
        if selection.module is not None and self.matching.by_module:
            paths = self.matching.paths if side == "a" else {b: a for a, b in self.matching.paths.items()}
            if selection.module in paths:
                return select_module(other, paths[selection.module])
        homes = self.home_partners[side][selected_homes(own, selection)]
        homes = homes[homes != NONE]
        nodes = ints()
        if self.matching.by_module or not len(homes):
            nodes = self.matching.node_partners[side][ints(selection.nodes)]
        whole = self._partner_partitions(selection, side, nodes, homes)
        kernels = other.homes.kernel[homes]
        events = select_events(other, [*whole, *other.homes.instruction[homes][kernels == NONE]], kernels)
        return _joined(select_nodes(other, nodes), events)

    @cached_property
    def _levels(self) -> tuple[Level, Level]:
        return level_of(self.a.latencies[:, None]), level_of(self.b.latencies[:, None])

    @cached_property
    def home_partners(self) -> dict[Side, Ints]:
        """Of the homes that no node speaks for."""
        pairs = [] if self.matching.by_module else list(self.matching.work_pairs)
        for row in self.rows:
            if row.kind in (RowKind.INSERTED, RowKind.UNLINKED) and row.members_a and row.members_b:
                a, b = row.members_a.homes, row.members_b.homes
                pairs += [(a[i], b[j]) for i, j in self.matching.pair_homes(a, b)]
        return {
            "a": partners_of(pairs, len(self.a.method.homes), 0),
            "b": partners_of(pairs, len(self.b.method.homes), 1),
        }

    def _partner_partitions(self, selection: Selection, side: Side, nodes: Ints, homes: Ints) -> list[int]:
        """Where whole partitions are selected, the other side's that hold nothing but their partners."""
        own, other = (self.a.method, self.b.method) if side == "a" else (self.b.method, self.a.method)
        if set(own.partitions).isdisjoint(selection.instructions):
            return []
        back: Side = "b" if side == "a" else "a"
        if self.matching.by_module:
            holder, chosen, paired = other.links.partition, nodes, self.matching.node_partners[back]
        else:
            holder, chosen, paired = other.homes.instruction, homes, self.home_partners[back]
        chosen = chosen[chosen != NONE]
        others = np.setdiff1d(np.flatnonzero(paired != NONE), chosen)
        return sorted((set(holder[chosen].tolist()) - set(holder[others].tolist())) & set(other.partitions))


def is_named(method: Method) -> bool:
    """A dump alone does not tell its methods' names."""
    return method.graph_source is not None or method.plan is not None


def _select(method: Method, members: Members | None) -> Selection:
    if members is None:
        return Selection()
    chosen = (
        select_homes(method, members.homes) if members.module is None else select_nodes(method, members.nodes)
    )
    return _joined(chosen, Selection())


def _joined(first: Selection, second: Selection) -> Selection:
    """Both at once; empty if neither holds anything."""
    nodes, instructions, kernels = (
        tuple(sorted({*getattr(first, name), *getattr(second, name)}))
        for name in ("nodes", "instructions", "kernels")
    )
    if not (nodes or instructions or kernels):
        return Selection()
    leading = (
        second if second.instructions or not (first.nodes or first.instructions or first.kernels) else first
    )
    return replace(leading, nodes=nodes, instructions=instructions, kernels=kernels)
