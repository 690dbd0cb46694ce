"""Finds the equal strings among millions in a buffer, without making an object of any."""

import mmap

import numpy as np
from numpy.typing import NDArray

from etstudio.model.columns import Ints

Buffer = bytes | memoryview | mmap.mmap

_HASHED_BYTES = 128
_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# By word and length: the bits of that word that lie inside a string of that length.
_MASKS = (np.tri(_HASHED_BYTES + 1, _HASHED_BYTES, -1, np.uint8) * np.uint8(255)).view("<u8").T.copy()


def examples_of(data: Buffer, starts: Ints, lengths: Ints) -> Ints:
    """For each string, the place of one that stands for all its equals.

    The strings lie inside `data`. Very long ones, and those at its very end, count as equal only where they
    are stored once.
    """
    words = (min(int(lengths.max(initial=0)), _HASHED_BYTES, len(data) // 8 * 8) + 7) // 8
    is_hashed = (lengths <= 8 * words) & (starts <= len(data) - 8 * words)
    if is_hashed.all():
        return _examples(_hashes(data, starts, lengths, words))
    keys = starts.view(np.uint64) * _FACTOR
    keys[is_hashed] = _hashes(data, starts[is_hashed], lengths[is_hashed], words)
    return _examples(keys)


def numbered_integers(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values, in no order, and each value's place among them. Quick where they are few."""
    if (values == values[:1]).all():
        return values[:1], np.zeros(len(values), np.int64)
    examples = _examples(values.view(np.uint64) * _FACTOR)
    chosen = np.flatnonzero(examples == np.arange(len(values)))
    places = np.empty(len(values), np.int64)
    places[chosen] = np.arange(len(chosen))
    return values[chosen], places.take(examples)


def _hashes(data: Buffer, starts: Ints, lengths: Ints, words: int) -> NDArray[np.uint64]:
    hashes = lengths.view(np.uint64) * _FACTOR
    if words:
        windows = np.ndarray((len(data) - 8 * words + 1,), f"V{8 * words}", data, strides=(1,))
        for column, masks in zip(windows[starts].view("<u8").reshape(-1, words).T, _MASKS, strict=False):
            hashes ^= column & masks.take(lengths)
            hashes *= _FACTOR
            hashes ^= hashes >> np.uint64(29)
    return hashes


def _examples(keys: NDArray[np.uint64]) -> Ints:
    """A hash table by the keys' top bits. Only the keys that lose their slot to another are sorted."""
    bits = len(keys).bit_length() + 1
    slots, table = (keys >> np.uint64(64 - bits)).view(np.int64), np.empty(1 << bits, np.int64)
    table[slots] = np.arange(len(keys))
    examples: Ints = table.take(slots)
    if len(lost := np.flatnonzero(keys.take(examples) != keys)):
        _, firsts, inverse = np.unique(keys[lost], return_index=True, return_inverse=True)
        examples[lost] = lost[firsts][inverse]
    return examples
