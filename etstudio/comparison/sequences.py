"""Pairing two sequences in order, as a text diff pairs lines."""

from collections.abc import Hashable, Sequence

import numpy as np

from etstudio.model.columns import NONE, Ints, numbered

Pair = tuple[int, int]  # An index into A and one into B; -1 on the side that has no partner.
Traits = tuple[Hashable | None, ...]  # None is like nothing, not even another None.

_WINDOW = 1500  # Longer sequences are paired a window at a time, which keeps the cost linear.


def align(a: Sequence[Traits], b: Sequence[Traits], weights: Sequence[int]) -> list[Pair]:
    """The pairs, in order, whose shared traits weigh most. Items that share none are never paired."""
    if a == b:
        return [(at, at) for at in range(len(a))]
    codes = np.stack([numbered(column)[1] for column in zip(*a, *b, strict=True)])
    codes_a, codes_b = codes[:, : len(a)], codes[:, len(a) :]
    pairs: list[Pair] = []
    at_a = at_b = 0
    while at_a < len(a) and at_b < len(b):
        found = _best_pairs(codes_a[:, at_a : at_a + _WINDOW], codes_b[:, at_b : at_b + _WINDOW], weights)
        is_last = max(len(a) - at_a, len(b) - at_b) <= _WINDOW
        # Near a window's end the best choice depends on what follows.
        kept = found if is_last else found[: (len(found) + 1) // 2]
        pairs += [(at_a + i, at_b + j) for i, j in kept]
        if is_last:
            break
        if kept:
            at_a, at_b = pairs[-1][0] + 1, pairs[-1][1] + 1
        elif len(a) - at_a > len(b) - at_b:
            at_a += _WINDOW
        else:
            at_b += _WINDOW
    return pairs


def interleave(pairs: Sequence[Pair], size_a: int, size_b: int) -> list[Pair]:
    """Every item of both sides once, in B's order; what only A has follows its predecessor in A."""
    a_of_b = partners_of(pairs, size_b, 1).tolist()
    is_paired = [*(partners_of(pairs, size_a, 0) >= 0).tolist(), True]
    merged: list[Pair] = []

    def add_lone_after(at: int) -> None:
        while not is_paired[at := at + 1]:
            merged.append((at, NONE))

    add_lone_after(-1)
    for j, i in enumerate(a_of_b):
        merged.append((i, j))
        if i != NONE and not is_paired[i + 1]:
            add_lone_after(i)
    return merged


def partners_of(pairs: Sequence[Pair], size: int, column: int) -> Ints:
    """For each item of one side, 0 for A or 1 for B, its partner or -1."""
    table = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    table = table[table[:, column] >= 0]
    partners = np.full(size, NONE, dtype=np.int64)
    partners[table[:, column]] = table[:, 1 - column]
    return partners


def _best_pairs(a: Ints, b: Ints, weights: Sequence[int]) -> list[Pair]:
    rows, columns = a.shape[1], b.shape[1]
    gain = np.zeros((rows, columns), np.int32)
    for weight, trait_a, trait_b in zip(weights, a, np.where(b == NONE, NONE - 1, b), strict=True):
        gain += (trait_a[:, None] == trait_b) * np.int32(weight)
    best = np.zeros((rows + 1, columns + 1), np.int64)  # of the items from here on
    for i in reversed(range(rows)):
        reached = np.maximum(best[i + 1, :-1], best[i + 1, 1:] + gain[i])
        best[i, :-1] = np.maximum.accumulate(reached[::-1])[::-1]
    pairs, i, j = [], 0, 0
    while i < rows and j < columns:
        if gain[i, j] and best[i, j] == best[i + 1, j + 1] + gain[i, j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif best[i, j] == best[i + 1, j]:
            i += 1
        else:
            j += 1
    return pairs
