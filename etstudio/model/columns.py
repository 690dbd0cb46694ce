"""The column types that the model is made of. In a column of indices, -1 means none."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from etstudio.util.frozen import frozen

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

Key = TypeVar("Key", bound=Hashable)

NONE = -1


def ints(values: ArrayLike = ()) -> Ints:
    return np.asarray(values, dtype=np.int64)


def offsets_of(counts: ArrayLike) -> Ints:
    offsets = np.zeros(np.size(counts) + 1, np.int64)
    np.cumsum(counts, dtype=np.int64, out=offsets[1:])
    return offsets


def spans(starts: Ints, counts: Ints, step: int = 1) -> Ints:
    """`counts[i]` numbers from each `starts[i]`, end to end."""
    offsets = offsets_of(counts)
    numbers = np.arange(0, offsets[-1] * step, step)
    numbers += np.repeat(starts - offsets[:-1] * step, counts)
    return numbers


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As np.unique, which takes three times as long and imports numpy.ma."""
    ordered = np.sort(values)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def among(values: Ints, wanted: Collection[int]) -> Flags:
    """As np.isin, which takes long to start when few are wanted, as after most clicks."""
    if len(wanted) > 4:
        return np.isin(values, list(wanted))
    found = np.zeros(len(values), bool)
    for each in wanted:
        found |= values == int(each)
    return found


def sum_by(groups: Ints, values: Ints, size: int) -> Ints:
    """Exact integer sums by group; `bincount` would round them to floats."""
    sums = np.zeros(size, dtype=np.int64)
    np.add.at(sums, groups, values.astype(np.int64, copy=False))
    return sums


@frozen
class Ragged:
    """A list of integer lists, in two arrays."""

    offsets: Ints
    items: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        offsets = offsets_of([len(row) for row in rows])
        return cls(offsets, np.fromiter(chain.from_iterable(rows), np.int64, int(offsets[-1])))

    @classmethod
    def grouped(cls, rows: Ints, items: Ints, size: int) -> Self:
        """`items`, each in its row of `rows` and in their own order. Row -1 is dropped."""
        rows, items = rows[rows >= 0], items[rows >= 0]
        return cls(offsets_of(np.bincount(rows, minlength=size)), items[np.argsort(rows, kind="stable")])

    @classmethod
    def places(cls, rows: Ints, size: int) -> Self:
        """For each row, the places in `rows` that name it."""
        return cls.grouped(rows, np.arange(len(rows)), size)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> list[int]:
        items: list[int] = self.items[self.offsets.item(row) : self.offsets.item(row + 1)].tolist()
        return items

    def first(self, row: int) -> int:
        """NONE for an empty row."""
        start = self.offsets.item(row)
        return int(self.items.item(start)) if start < self.offsets.item(row + 1) else NONE

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def row_of_item(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.counts)

    def gather(self, rows: ArrayLike) -> Ints:
        """The items of several rows, end to end."""
        chosen = ints(rows)
        return self.items[spans(self.offsets[chosen], self.offsets[chosen + 1] - self.offsets[chosen])]

    def tolist(self) -> list[list[int]]:
        items, offsets = self.items.tolist(), self.offsets.tolist()
        return [items[offsets[row] : offsets[row + 1]] for row in range(len(self))]


def numbered(keys: Iterable[Key | None]) -> tuple[Sequence[Key], Ints]:
    """The distinct keys, and each key's place among them (-1 for None)."""
    places: dict[Key, int] = {}
    codes = [NONE if key is None else places.setdefault(key, len(places)) for key in keys]
    return list(places), ints(codes)
