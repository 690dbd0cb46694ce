"""Where along a run the accuracy goes."""

from collections.abc import Collection
from enum import StrEnum

import numpy as np

from etstudio.analysis.tensors.distance import CLEAN_DB, DIVERGED_DB
from etstudio.model.columns import Floats
from etstudio.model.graph import Graph

_CLEAR_FALL_DB = 6.0  # The error doubles.
_SUSPECT_DB = 30.0  # below what sound 8-bit quantizing gives one layer


class Outcome(StrEnum):
    CLEAN = "clean"  # nothing falls below CLEAN_DB
    CLOSE = "close"  # nothing falls below DIVERGED_DB
    DRIFTS = "drifts"  # it does, little by little
    DIVERGES = "diverges"  # it does, after a clear fall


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
    clear = np.flatnonzero(((falls >= _CLEAR_FALL_DB) & (worst < _SUSPECT_DB))[: first + 1])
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
