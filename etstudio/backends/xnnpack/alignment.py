"""Aligns the kernels that ran with the operators that were expected, keeping the order of both."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from etstudio.backends.xnnpack.kinds import HEAVY, may_be_inserted, runs
from etstudio.model.columns import NONE, offsets_of

ANY = "*"  # an operator that the record split up and the program kept whole

# What it costs to find no kernel for an operator. Only the order of these matters.
ABSENT, UNLIKELY, LIKELY, CERTAIN, REQUIRED = 0, 1, 4, 10, 100
_INSERTED, _UNEXPLAINED, _LOOSE_MATCH, _NEVER = 6, 20, 3, 10**6
_LARGEST_TABLE = 50_000_000


class Expected(NamedTuple):
    op: str
    skip_cost: int


def align(kernel_ops: Sequence[str], expected: Sequence[Expected]) -> tuple[list[int], int]:
    """For each kernel its place in `expected` or -1, and the cost of the whole."""
    ran = [at for at, op in enumerate(kernel_ops) if op in HEAVY]
    planned = [at for at, own in enumerate(expected) if own.op in HEAVY]
    agree = len(ran) == len(planned) and all(
        runs(kernel_ops[k], expected[e].op) for k, e in zip(ran, planned, strict=True)
    )
    # Convolution and matrix kernels never vanish, so they cut the problem into small, repeated ones.
    anchors = list(zip(ran, planned, strict=True)) if agree else []
    places, cost = [], 0
    for (k, e), (k_end, e_end) in pairwise([(-1, -1), *anchors, (len(kernel_ops), len(expected))]):
        found, own_cost = _align_stretch(tuple(kernel_ops[k + 1 : k_end]), tuple(expected[e + 1 : e_end]))
        places += [NONE if at == NONE else at + e + 1 for at in found] + [e_end]
        cost += own_cost
    return _pair_leftovers(places[:-1], kernel_ops, expected), cost


@lru_cache(maxsize=4096)
def _align_stretch(
    kernel_ops: tuple[str, ...], expected: tuple[Expected, ...]
) -> tuple[tuple[int, ...], int]:
    places = [NONE] * len(kernel_ops)
    if len(kernel_ops) * len(expected) > _LARGEST_TABLE:
        return tuple(places), _NEVER
    skipped = offsets_of([own.skip_cost for own in expected])
    matches = {op: np.array([_match_cost(op, own) for own in expected], np.int64) for op in set(kernel_ops)}
    best, rows = skipped, []
    for op in kernel_ops:
        alone = best + (_INSERTED if may_be_inserted(op) else _UNEXPLAINED)
        matched = np.concatenate([[alone[0] + 1], best[:-1] + matches[op]])
        arrived = np.minimum(alone, matched)
        best = np.minimum.accumulate(arrived - skipped) + skipped
        # On a tie, skipping late and inserting late give each kernel the earliest operator that fits.
        can_skip = np.concatenate([[False], best[1:] == best[:-1] + np.diff(skipped)])
        rows.append((can_skip, matched < alone))
    column = len(expected)
    for row, (can_skip, is_match) in reversed(list(enumerate(rows))):
        while can_skip[column]:
            column -= 1
        if is_match[column]:
            column -= 1
            places[row] = column
    return tuple(places), int(best[-1])


def _match_cost(kernel_op: str, expected: Expected) -> int:
    if expected.op == ANY:
        return _NEVER if may_be_inserted(kernel_op) or kernel_op in HEAVY else _LOOSE_MATCH
    return 0 if runs(kernel_op, expected.op) else _NEVER


def _pair_leftovers(places: list[int], kernel_ops: Sequence[str], expected: Sequence[Expected]) -> list[int]:
    """A pass may have moved an operator: pair what is left of a kind, if just as many are left of each."""
    taken = set(places)
    for op in dict.fromkeys(op for op, place in zip(kernel_ops, places, strict=True) if place == NONE):
        kernels = [at for at, own in enumerate(kernel_ops) if own == op and places[at] == NONE]
        left = [
            at
            for at, own in enumerate(expected)
            if at not in taken and own.skip_cost >= LIKELY and runs(op, own.op)
        ]
        if len(kernels) == len(left):
            taken.update(left)
            for kernel, place in zip(kernels, left, strict=True):
                places[kernel] = place
    return places
