"""The lasting changes in a history, each with the layer behind it."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from etstudio.comparison.explaining import culprit_of, explain
from etstudio.comparison.history.points import Latency, Point, Work
from etstudio.comparison.history.shifts import Shift
from etstudio.comparison.matching import Matching
from etstudio.comparison.memory import HOLDING_TITLES, Holding, compare_memory
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.notices import uniform_factor
from etstudio.comparison.size import size_change
from etstudio.comparison.verdicts import SAME_WITHIN, Verdict
from etstudio.model.profile import Profile
from etstudio.util.units import count_text

_LEAST_GROWTH = 1.02  # Sizes have no noise, but a history would be all steps if every byte were one.
_LEAST_SHARE = 0.25  # of a step, for a layer to be named as its cause


class Quantity(StrEnum):
    LATENCY = "latency"
    SIZE = "size"
    MEMORY = "memory"


class Blame(NamedTuple):
    layer: str = ""  # "" where none stands out
    delta: float | None = None  # of the layer, or else of the cause
    cause: str = ""


class Step(NamedTuple):
    quantity: Quantity
    work: Work | None  # of a latency
    before: int  # the last point on the old level
    after: int  # the first on the new one; any point between the two may have caused it as well
    old: float
    new: float
    blame: Blame = Blame()
    setup_changes: tuple[str, ...] = ()  # between `before` and `after`
    is_of_calm_runs: bool = False  # `old` and `new` are, since the typical runs were disturbed


def latency_step(work: Work, shift: Shift, latencies: dict[int, Latency]) -> Step | None:
    """None if the typical runs can be trusted, and did not move as the calm ones did."""
    sides = [[latencies[at] for at in side] for side in shift]
    old_calm, new_calm = (median(own.calm for own in side) for side in sides)
    step = Step(Quantity.LATENCY, work, shift.old[-1], shift.new[0], old_calm, new_calm)
    if any(2 * sum(own.is_noisy for own in side) > len(side) for side in sides):
        return step._replace(is_of_calm_runs=True)
    old, new = (median(own.typical for own in side if not own.is_noisy) for side in sides)
    has_followed = new > SAME_WITHIN * old if new_calm > old_calm else old > SAME_WITHIN * new
    return step._replace(old=old, new=new) if has_followed else None


def clearest_pair(shift: Shift, latencies: dict[int, Latency], is_rough: bool) -> tuple[int, int]:
    """The nearest quiet point on each side, or else the fastest. In a rough series none is quiet."""

    def disturbance(at: int) -> float:
        return latencies[at].typical if is_rough or latencies[at].is_noisy else 0.0

    return min(reversed(shift.old), key=disturbance), min(shift.new, key=disturbance)


def latency_blame(step: Step, pair: MethodComparison) -> Blame:
    if not pair.matching.is_related:
        return Blame(cause="it looks like another model")
    if step.is_of_calm_runs:
        return _calm_blame(step, pair)
    if uniform_factor(pair):
        return Blame(cause="nearly every layer changed alike, so the machine may be the cause")
    culprit = culprit_of(pair)
    if not culprit or culprit.lead.verdict == Verdict.SAME:
        return Blame()
    share = culprit.delta / (step.new - step.old)
    if share <= 0 or (share < _LEAST_SHARE and not culprit.cause):
        return Blame()
    others = f" and {count_text(culprit.rows - 1, 'other')}" * (culprit.rows > 1)
    return Blame(culprit.module or culprit.lead.title + others, culprit.delta, culprit.cause)


def _calm_blame(step: Step, pair: MethodComparison) -> Blame:
    """By each layer's fastest time: in typical runs the stalls would hide the change."""
    a, b = (
        own.method.cost_centres.ticks[own.runs].min(axis=0) * len(own.runs) / len(own.latencies)
        for own in (pair.a, pair.b)
    )
    deltas = {
        row: float(b[row.members_b.centres].sum() if row.members_b else 0)
        - float(a[row.members_a.centres].sum() if row.members_a else 0)
        for row in pair.rows
        if row.verdict != Verdict.UNKNOWN
    }
    row = max(deltas, key=lambda own: deltas[own] / (step.new - step.old), default=None)
    if row is None or deltas[row] / (step.new - step.old) < _LEAST_SHARE:
        return Blame()
    return Blame(row.title, deltas[row], explain(pair, row).cause)


def size_steps(
    quantity: Quantity, points: Sequence[Point], of: Callable[[Point], int | None]
) -> Iterator[Step]:
    known = [(at, size) for at, size in enumerate(map(of, points)) if size is not None]
    for (before, old), (after, new) in pairwise(known):
        if max(old, new) > _LEAST_GROWTH * min(old, new):
            yield Step(quantity, None, before, after, old, new)


def size_blame(a: Profile, b: Profile) -> Blame:
    change = size_change(a, b)
    causes = [own for own in change.causes if own.delta * change.total.delta > 0] if change else []
    return Blame("", causes[0].delta, causes[0].text) if causes else Blame()


def memory_blame(step: Step, a: Profile, b: Profile, method: str | None) -> Blame:
    methods = (own.method(method or "") or own.default_method for own in (a, b))
    change = compare_memory(a, b, Matching(*methods))
    for (holding, module), growth in change.rows.items() if change else ():
        if holding != Holding.WEIGHTS and growth.delta * (step.new - step.old) > 0:
            return Blame(module, growth.delta, HOLDING_TITLES[holding])
    return Blame()
