"""What grew from A's memory to B's."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from etstudio.analysis.memory.lifetimes import Role
from etstudio.analysis.memory.plan import MemoryPlan
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.size.pieces import Store
from etstudio.comparison.matching import Matching
from etstudio.model.graph import module_prefixes
from etstudio.model.profile import Profile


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
    paths_in_a: dict[str, str]  # of the rows' modules, which bear B's names


def memory_change(
    a: MemoryPlan, a_weights: Weights, b: MemoryPlan, b_weights: Weights, matching: Matching
) -> MemoryChange:
    before, after, paths_in_a = Counter[tuple[Holding, str]](), _holdings(b, b_weights), {}
    for (kind, path), nbytes in _holdings(a, a_weights).items():
        title = _title_of_a(matching, path)
        before[kind, title] += nbytes
        paths_in_a[title] = path
    rows = {key: Growth(before[key], after[key]) for key in (*before, *after) if before[key] != after[key]}
    return MemoryChange(
        Growth(a.planned_bytes, b.planned_bytes),
        Growth(a.peak_bytes, b.peak_bytes),
        Growth(a.gap_bytes, b.gap_bytes),
        Growth(a.state_bytes, b.state_bytes),
        Growth(a_weights.nbytes, b_weights.nbytes),
        dict(sorted(rows.items(), key=lambda row: -abs(row[1].delta))),
        paths_in_a,
    )


def _title_of_a(matching: Matching, path: str) -> str:
    """A module that only holds weights is in no graph, and goes with the one around it."""
    if not (path and matching.by_module and matching.is_related):
        return path
    known = next((prefix for prefix in reversed(module_prefixes(path)) if prefix in matching.layers[0]), "")
    if known == path or known not in matching.paths:
        return matching.title_of_a(path)
    return ".".join(filter(None, (matching.paths[known], path[len(known) :].removeprefix("."))))


def _holdings(memory: MemoryPlan, weights: Weights) -> Counter[tuple[Holding, str]]:
    holdings: Counter[tuple[Holding, str]] = Counter()
    for arena in memory.arenas:
        for allocation, nbytes in memory.shares_of_peak(arena):
            kind = Holding.STATE if memory.role(allocation) == Role.STATE else Holding.PEAK
            holdings[kind, memory.owner(allocation).module] += nbytes
    holdings[Holding.GAP, ""] = memory.gap_bytes
    for weight in weights.items:
        # The rest of a blob is in whatever module spans its partition, which any edit can change.
        is_of_partition = weight.store == Store.DELEGATE and weight.form is None
        holdings[Holding.WEIGHTS, "" if is_of_partition else weight.module] += weight.nbytes
    return holdings


def compare_memory(a: Profile, b: Profile, matching: Matching) -> MemoryChange | None:
    """None unless both sides have a program."""
    a_method, b_method = matching.a, matching.b
    if a_method.plan is None or b_method.plan is None:
        return None
    return memory_change(
        MemoryPlan(a_method), Weights(a, a_method), MemoryPlan(b_method), Weights(b, b_method), matching
    )
