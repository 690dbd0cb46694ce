"""What a decode step costs at each position, and what each further token of context adds to that."""

import re
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from etstudio.analysis.cost_centres import CentreKind, CostCentre, described_centres
from etstudio.analysis.run_groups import phases_of
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Floats, Ints, ints
from etstudio.model.operators import Category, category_of, importance, kind_of
from etstudio.model.phases import CACHE_WRITERS, INDEXED_WRITERS
from etstudio.model.profile import Method
from etstudio.util.cache import cached_with_argument
from etstudio.util.frozen import frozen

_ATTENTION_MODULE = re.compile(r"(^|\.)\w*(attn|attention|sdpa)(\.|$)", re.IGNORECASE)
_CACHE_OPERATORS = CACHE_WRITERS | INDEXED_WRITERS | {"copy_"}  # The last writes a cache back.
_LEAST_POSITIONS, _MOST_FITTED = 12, 32
_LEAST_ERRORS = 3  # standard errors from no slope
_LEAST_OF_STEP = 0.01  # that the line rises over the measured positions


class StepPart(StrEnum):
    ATTENTION = "Attention"  # with its cache, but without its projections
    MATRIX = "Matrix products"
    UNSPLIT = "Whole partitions"  # that hold both, and have no times inside
    REST = "The rest"


class Growth(NamedTuple):
    """A step takes `at_zero + per_token * position` ticks. `per_token` is 0 where no rise is clear."""

    at_zero: float
    per_token: float

    def at(self, position: float) -> float:
        return self.at_zero + self.per_token * position


@frozen
class Steps:
    """The chosen decode steps, by run."""

    runs: Ints
    generation: Ints
    position: Ints  # the tokens before it; where the prompt's length is unknown, the steps before it
    counts_prompt: bool
    centres: dict[StepPart, Ints]  # the parts that ran
    ticks: dict[StepPart, Ints]
    total: Ints

    def medians(self, ticks: Ints | Floats, most: int) -> tuple[Floats, Floats]:
        """Positions and the median of `ticks` at each. Neighbours are pooled to leave at most `most`."""
        order = np.argsort(self.position, kind="stable")
        starts = np.flatnonzero(np.diff(self.position[order], prepend=-1))
        pools = np.split(order, starts[:: -(-len(starts) // most)][1:])
        positions = np.array([self.position[pool].mean() for pool in pools])
        return positions, np.array([np.median(ticks[pool]) for pool in pools])


@cached_with_argument
def steps_of(decode: Timing) -> Steps:
    method, runs = decode.method, decode.runs
    phases = phases_of(method, decode.choice.prompt_tokens)
    assert phases
    every = np.flatnonzero(~phases.is_prefill)
    generation = phases.generation[runs]
    before = np.searchsorted(every, runs) - np.searchsorted(phases.generation[every], generation)
    of_centre = np.array([_part(method, centre) for centre in described_centres(method)], object)
    centres = {part: ints(np.flatnonzero((of_centre == part) & decode.centres_ran)) for part in StepPart}
    centres = {part: own for part, own in centres.items() if len(own)}
    ticks = {part: method.cost_centres.ticks[:, own].sum(axis=1)[runs] for part, own in centres.items()}
    position = before + (phases.prompt_tokens or 0)
    return Steps(runs, generation, position, bool(phases.prompt_tokens), centres, ticks, decode.latencies)


def growth_of(steps: Steps) -> Growth | None:
    """A line through the medians of what can depend on the context. None with too few positions."""
    varying = [steps.ticks[part] for part in (StepPart.ATTENTION, StepPart.UNSPLIT) if part in steps.ticks]
    if not varying or len(np.unique(steps.position)) < _LEAST_POSITIONS:
        return None
    ticks = np.sum(varying, axis=0)
    rest = steps.total - ticks
    x, y = steps.medians(ticks, _MOST_FITTED)
    if StepPart.UNSPLIT not in steps.ticks:  # The rest does not depend on it, so it shows the clock's drift.
        y = y * np.median(rest) / np.maximum(steps.medians(rest, _MOST_FITTED)[1], 1)
    # Theil and Sen's line and Kendall's test, which a stall cannot sway.
    first, second = np.triu_indices(count := len(x), 1)
    slopes = (y[second] - y[first]) / (x[second] - x[first])
    slope, step = float(np.median(slopes)), float(np.median(steps.total))
    errors = np.sign(slopes).sum() / np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    if errors < _LEAST_ERRORS or slope * np.ptp(x) < _LEAST_OF_STEP * step:
        return Growth(step, 0.0)
    return Growth(float(np.median(y - slope * x) + np.median(rest)), slope)


def _part(method: Method, centre: CostCentre) -> StepPart:
    graph = method.graph
    if centre.kind != CentreKind.PARTITION:
        return _part_of(centre.op, graph.module[centre.node] if centre.node >= 0 else "")
    nodes = method.instructions.nodes[centre.instruction]
    heavy = [node for node in nodes if importance(graph.op[node]) == 2]
    parts = {_part_of(graph.op[node], graph.module[node]) for node in heavy or nodes}
    is_known = bool(nodes) and "delegate" not in (graph.op[node] for node in nodes)
    return (
        parts.pop()
        if len(parts) == 1 and is_known
        else StepPart.REST
        if is_known and not heavy
        else StepPart.UNSPLIT
    )


def _part_of(op: str, module: str) -> StepPart:
    category = category_of(op)
    if category == Category.MATRIX and kind_of(op) not in ("bmm", "batch_matmul"):
        return StepPart.MATRIX
    if module:
        attends = category == Category.ATTENTION or _ATTENTION_MODULE.search(module) is not None
    else:
        attends = category in (Category.ATTENTION, Category.MATRIX) or "softmax" in op
    return StepPart.ATTENTION if attends or op in _CACHE_OPERATORS else StepPart.REST
