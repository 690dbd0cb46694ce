"""What grew from A's memory to B's."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from etstudio.analysis.memory.lifetimes import Role
from etstudio.analysis.memory.plan import MemoryPlan
from etstudio.analysis.memory.weights import Weights
from etstudio.model.profile import Method, Profile


class Holding(StrEnum):
    """All but the weights add up to the planned bytes."""

    PEAK = "peak"  # tensors alive at the peak
    STATE = "state"
    GAP = "gap"
    WEIGHTS = "weights"


HOLDING_TITLES = {
    Holding.PEAK: "tensors at the peak",
    Holding.STATE: "mutable state",
    Holding.GAP: "unused at the peak",
    Holding.WEIGHTS: "weights",
}


class Growth(NamedTuple):
    a: int
    b: int

    @property
    def delta(self) -> int:
        return self.b - self.a


class MemoryChange(NamedTuple):
    planned: Growth
    peak: Growth
    gap: Growth
    state: Growth
    weights: Growth
    rows: dict[tuple[Holding, str], Growth]  # by module; only what differs, the largest change first


def memory_change(a: MemoryPlan, a_weights: Weights, b: MemoryPlan, b_weights: Weights) -> MemoryChange:
    before, after = _holdings(a, a_weights), _holdings(b, b_weights)
    rows = {key: Growth(before[key], after[key]) for key in (*before, *after) if before[key] != after[key]}
    return MemoryChange(
        Growth(a.planned_bytes, b.planned_bytes),
        Growth(a.peak_bytes, b.peak_bytes),
        Growth(a.gap_bytes, b.gap_bytes),
        Growth(a.state_bytes, b.state_bytes),
        Growth(a_weights.nbytes, b_weights.nbytes),
        dict(sorted(rows.items(), key=lambda row: -abs(row[1].delta))),
    )


def _holdings(memory: MemoryPlan, weights: Weights) -> Counter[tuple[Holding, str]]:
    holdings: Counter[tuple[Holding, str]] = Counter()
    for arena in memory.arenas:
        for allocation, nbytes in memory.shares_of_peak(arena):
            kind = Holding.STATE if memory.role(allocation) == Role.STATE else Holding.PEAK
            holdings[kind, memory.owner(allocation).module] += nbytes
    holdings[Holding.GAP, ""] = memory.gap_bytes
    holdings.update({(Holding.WEIGHTS, module): size for module, size in weights.by_module().items()})
    return holdings


def compare_memory(a: Profile, a_method: Method, b: Profile, b_method: Method) -> MemoryChange | None:
    """None unless both sides have a program."""
    if a_method.plan is None or b_method.plan is None:
        return None
    return memory_change(
        MemoryPlan(a_method), Weights(a, a_method), MemoryPlan(b_method), Weights(b, b_method)
    )
