"""FlatBuffers by slot number, a column at a time. Every offset and count is checked before use."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from etstudio.model.columns import NONE, Flags, Ints, Ragged, ints, offsets_of, spans
from etstudio.readers import limits
from etstudio.readers.repeats import Buffer as Buffer
from etstudio.readers.repeats import examples_of, numbered_integers
from etstudio.util.errors import FormatError


def damaged() -> FormatError:
    return FormatError("it is truncated or damaged: an offset points outside it. Copy or make it again.")


class Tables:
    """Any number of tables of one type. Position 0 is an absent table, whose fields have their defaults."""

    def __init__(self, data: Buffer, positions: Ints) -> None:
        self.data = data
        self.positions = positions

    @classmethod
    def roots(cls, data: Buffer, starts: ArrayLike = (0,)) -> Self:
        """The root of each buffer that starts at one of `starts`."""
        return cls(data, ints(starts) + read_at(data, ints(starts), "<u4"))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: slice | Ints | Flags) -> Self:
        return type(self)(self.data, self.positions[chosen])

    @property
    def present(self) -> Flags:
        return self.positions > 0

    def where(self, keep: Flags) -> Self:
        """The same rows, absent where `keep` is false: one member of a union."""
        return type(self)(self.data, self.positions * keep)

    def scalar(self, slot: int, dtype: str, default: int = 0) -> NDArray[Any]:
        offsets = self._offsets(slot)
        if not offsets.any():
            return np.full(len(self), default, dtype)
        values = read_at(self.data, self._fields(offsets), dtype)
        return values if offsets.all() else np.where(offsets > 0, values, default)

    def table(self, slot: int) -> Self:
        return type(self)(self.data, self._targets(slot))

    def vector(self, slot: int, item_bytes: int = 1) -> tuple[Ints, Ints]:
        """Where each row's items start, and how many there are. An absent vector starts at 0."""
        targets = self._targets(slot)
        present = targets > 0
        if not present.any():
            return targets, np.zeros_like(targets)
        starts, counts = targets + 4 * present, ints(read_at(self.data, targets, "<u4") * present)
        if (starts + counts * item_bytes).max(initial=0) > len(self.data):
            raise damaged()
        return starts, counts

    def numbers(self, slot: int, dtype: str) -> Ragged:
        positions, offsets = self._items(slot, np.dtype(dtype).itemsize)
        return Ragged(offsets, ints(read_at(self.data, positions, dtype)))

    def lists(self, slot: int, dtype: str) -> list[list[Any]]:
        """As `numbers`, for items that need not be integers."""
        positions, offsets = self._items(slot, np.dtype(dtype).itemsize)
        items = read_at(self.data, positions, dtype).tolist()
        return [items[start:end] for start, end in pairwise(offsets.tolist())]

    def tables(self, slot: int) -> tuple[Self, Ints]:
        """The tables in every row's vector, end to end, and the offsets of the rows among them."""
        positions, offsets = self._items(slot, 4)
        positions += read_at(self.data, positions, "<u4")
        return type(self)(self.data, positions), offsets

    def children(self, slot: int) -> Self:
        return self.tables(slot)[0]

    def blobs(self, slot: int) -> list[bytes]:
        pool: dict[bytes, int] = {}
        codes = self.interned(slot, pool)
        pooled = [*pool, b""]
        return [pooled[code] for code in codes.tolist()]

    def strings(self, slot: int) -> list[str]:
        pool: dict[bytes, int] = {}
        codes = self.interned(slot, pool)
        pooled = [*decoded_names(pool), ""]
        return [pooled[code] for code in codes.tolist()]

    def interned(self, slot: int, pool: dict[bytes, int]) -> Ints:
        """Each row's string as its number in `pool`, which grows; -1 where it is absent or empty."""
        codes = np.full(len(self), NONE, np.int32)
        if not self._offsets(slot).any():
            return codes
        starts, lengths = self.vector(slot)
        rows = np.flatnonzero(lengths)
        starts, lengths = starts[rows], lengths[rows]
        # A dump repeats a few names millions of times: only one of each is turned into an object.
        examples = examples_of(self.data, starts, lengths)
        chosen = np.flatnonzero(examples == np.arange(len(rows)))
        if lengths[chosen].sum() > len(self.data):
            raise damaged()
        pairs = zip(starts[chosen].tolist(), lengths[chosen].tolist(), strict=True)
        numbers = np.empty(len(rows), np.int32)
        numbers[chosen] = [pool.setdefault(bytes(self.data[at : at + size]), len(pool)) for at, size in pairs]
        codes[rows] = numbers.take(examples)
        return codes

    def _items(self, slot: int, item_bytes: int) -> tuple[Ints, Ints]:
        starts, counts = self.vector(slot, item_bytes)
        if counts.sum() * item_bytes > len(self.data):  # Rows that share a vector could multiply without end.
            raise damaged()
        return spans(starts, counts, item_bytes), offsets_of(counts)

    def _targets(self, slot: int) -> Ints:
        offsets = self._offsets(slot)
        if not offsets.any():
            return np.zeros(len(self), np.int64)
        fields = self._fields(offsets)
        jumps = read_at(self.data, fields, "<u4")
        return ints(fields + (jumps if offsets.all() else jumps * (offsets > 0)))

    def _fields(self, offsets: Ints) -> Ints:
        """Where each row keeps a field, or 0."""
        fields = self.positions + offsets
        return ints(fields if offsets.all() else fields * (offsets > 0))

    def _offsets(self, slot: int) -> Ints:
        """How far into each row a field lies, or 0. One number stands for all rows if they agree."""
        entry = 4 + 2 * slot
        vtables, sizes, vtable_of_row = self._vtables
        listed = sizes > entry
        offsets = ints(read_at(self.data, (vtables + entry) * listed, "<u2") * listed)
        return offsets[:1] if (offsets == offsets[:1]).all() else offsets.take(vtable_of_row)

    @cached_property
    def _vtables(self) -> tuple[Ints, Ints, Ints]:
        """The distinct ones, which are few, with their sizes; and each row's place among them."""
        of_row = self.positions - read_at(self.data, self.positions, "<i4")
        if not (present := self.present).all():
            of_row *= present
        vtables, places = numbered_integers(of_row)
        return vtables, read_at(self.data, vtables, "<u2") * (vtables > 0), places


def decoded_names(texts: Iterable[bytes]) -> list[str]:
    names = [text.decode(errors="replace") for text in texts]
    limits.enforce_names(names)
    return names


def read_at(data: Buffer, positions: Ints, dtype: str) -> NDArray[Any]:
    """The number at each byte position, aligned or not."""
    size, all_bits = np.dtype(dtype).itemsize, np.bitwise_or.reduce(positions, axis=None)
    if len(data) < size or all_bits < 0:
        raise damaged()
    try:
        if all_bits % size:
            return np.ndarray((len(data) - size + 1,), dtype, data, strides=(1,))[positions]
        # Writers align their numbers, and those are four times as fast to gather.
        return np.frombuffer(data, dtype, len(data) // size).take(positions >> (size.bit_length() - 1))
    except IndexError:
        raise damaged() from None


def number_at(data: Buffer, position: int, size: int = 4) -> int:
    """An unsigned number in a header."""
    if position + size > len(data):
        raise damaged()
    return int.from_bytes(data[position : position + size], "little")
