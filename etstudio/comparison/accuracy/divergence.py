"""Where along a run the accuracy goes."""

import math
from collections.abc import Collection, Sequence
from enum import StrEnum

import numpy as np

from etstudio.analysis.tensors.distance import CLEAN_DB, DIVERGED_DB
from etstudio.analysis.tensors.logged import LoggedTensor, Place
from etstudio.comparison.accuracy.likeness import SOUND_DB
from etstudio.model.columns import Floats
from etstudio.model.graph import Graph
from etstudio.model.operators import importance

_CLEAR_FALL_DB = 6.0  # The error doubles.


class Outcome(StrEnum):
    CLEAN = "clean"  # no result is below CLEAN_DB
    CLOSE = "close"  # none is below DIVERGED_DB
    DRIFTS = "drifts"  # one is, and the error grew little by little
    DIVERGES = "diverges"  # one is, after a clear fall or with nothing logged before it


def lasting_sqnr(graph: Graph, tensors: Sequence[LoggedTensor], sqnr_db: Floats) -> Floats:
    """How much of each tensor's error lasts: the best SQNR along its worst path to a result.

    NaN is a tensor that says nothing either way. Without a graph, each tensor feeds the next.
    """
    own = np.nan_to_num(sqnr_db, nan=-math.inf, posinf=math.inf, neginf=-math.inf)
    is_result = np.array([tensor.place == Place.RESULT for tensor in tensors], bool)
    if not is_result.any() or any(tensor.value < 0 for tensor in tensors if tensor.place == Place.RESULT):
        ending = own[is_result].min(initial=math.inf) if is_result.any() else -math.inf
        onward = np.maximum.accumulate(np.where(is_result, ending, own)[::-1])[::-1]
        return np.where(is_result, own, onward)
    of_value: dict[int, float] = {}  # In a loop, the worst of its turns.
    reach = [math.inf] * len(graph.values)  # the same measure, from a value's readers on
    for tensor, measured in zip(tensors, own.tolist(), strict=True):
        if tensor.place == Place.RESULT:
            reach[tensor.value] = min(reach[tensor.value], measured)
        elif tensor.value >= 0:
            of_value[tensor.value] = min(of_value.get(tensor.value, math.inf), measured)
    inputs, outputs, is_read = graph.inputs.tolist(), graph.outputs.tolist(), graph.consumers.counts > 0
    for node in reversed(range(len(graph))):
        for value in outputs[node]:
            if graph.parent[node] >= 0 and not is_read[value]:  # what a branch returns
                reach[value] = min((reach[outer] for outer in outputs[graph.parent[node]]), default=math.inf)
            lasting = max(reach[value], of_value.get(value, -math.inf))
            for earlier in inputs[node]:
                reach[earlier] = min(reach[earlier], lasting)
    onward = np.array([reach[tensor.value] if tensor.value >= 0 else math.inf for tensor in tensors])
    return np.where(is_result, own, np.maximum(own, onward))


def judge(sqnr_db: Floats) -> tuple[Outcome, int | None]:
    """The outcome, and the place to look at.

    Errors carry on to later layers, so a fall is measured from the worst that came before.
    """
    worst = np.fmin.accumulate(np.append(CLEAN_DB, np.maximum(sqnr_db, -CLEAN_DB)))
    falls, worst = -np.diff(worst), worst[1:]
    if not falls.any():
        return Outcome.CLEAN, None
    if worst[-1] >= DIVERGED_DB:
        return Outcome.CLOSE, int(falls.argmax())
    first = int((worst < DIVERGED_DB).argmax())
    clear = np.flatnonzero(((falls >= _CLEAR_FALL_DB) & (worst < SOUND_DB))[: first + 1])
    return (Outcome.DIVERGES, int(clear[-1])) if len(clear) else (Outcome.DRIFTS, first)


def unchecked_nodes(graph: Graph, value: int, compared: Collection[int]) -> list[int]:
    """The nodes between a value and the compared values before it. A partition logs none of its own."""
    nodes: set[int] = set()
    waiting = [value] if value >= 0 else []
    while waiting:
        node = int(graph.values.producer[waiting.pop()])
        if node >= 0 and node not in nodes:
            nodes.add(node)
            waiting += [earlier for earlier in graph.inputs[node] if earlier not in compared]
    return sorted(nodes)


def heavy_nodes(graph: Graph, nodes: Sequence[int]) -> list[int]:
    """The convolutions and matrix products among them."""
    return [node for node in nodes if importance(graph.op[node]) == 2]
