"""What a table shows, in the window or a report. A row is an index into each column, however it is sorted."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.model.columns import Floats, Ints, ints
from etstudio.util.frozen import frozen
from etstudio.util.sorting import natural_key

_MEASURED_ROWS = 40


class LazyTexts(Sequence[str]):
    """Each is made when it is read: a window shows few of a table's rows."""

    def __init__(self, size: int, make: Callable[[int], str]) -> None:
        self._rows, self._make = range(size), cache(make)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> Any:
        chosen = self._rows[rows]
        return list(map(self._make, chosen)) if isinstance(chosen, range) else self._make(chosen)


@frozen
class Column:
    title: str
    values: Sequence[Any] | NDArray[Any]  # texts; or numbers, where None and NaN are unknown
    number_text: Callable[[Any], str] | None = None  # makes it a column of numbers
    details: Sequence[str] | None = None  # a second, muted line
    bar: bool = False  # in proportion to the largest value
    colour: Callable[[int], str | None] | None = None  # of a row's bar, its number or a mark before its text
    explanation: str = ""  # the heading's tooltip
    keywords: Sequence[str] | None = None  # further text that a filter finds

    def text(self, row: int) -> str:
        value = self.values[row]
        return self.number_text(value) if self.number_text else str(value)

    def detail(self, row: int) -> str:
        return self.details[row] if self.details is not None else ""

    def full_text(self, row: int) -> str:
        return " · ".join(filter(None, (self.text(row), self.detail(row))))

    def fraction(self, row: int) -> float:
        """The length of the row's bar, from 0 to 1."""
        return float(self._fractions[row])

    def order(self, descending: bool) -> Ints:
        """The rows, sorted; unknown numbers come last either way."""
        if self.number_text:
            return np.argsort(-self._numbers if descending else self._numbers, kind="stable")
        ranks = {text: rank for rank, text in enumerate(sorted(set(self.values), key=natural_key))}
        keys = ints([ranks[text] for text in self.values])
        return np.argsort(-keys if descending else keys, kind="stable")

    def wide_texts(self) -> list[str]:
        """A few texts among which the widest is likely to be."""
        details = self.details or ()
        if self.number_text:
            order = self.order(descending=True)
            rows = [*order[:: len(order) // _MEASURED_ROWS + 1], *order[-1:]]
            texts = [self.text(row) for row in rows]
            details = [details[row] for row in rows] if isinstance(details, LazyTexts) else details
        else:
            texts = sorted(set(self.values), key=len)[-_MEASURED_ROWS:]
        return texts + ([] if self.details is None else [max(details, key=len, default="")])

    @cached_property
    def _numbers(self) -> Floats:
        return np.asarray(self.values, dtype=np.float64)

    @cached_property
    def _fractions(self) -> Floats:
        sizes = np.abs(np.nan_to_num(self._numbers))
        fractions: Floats = sizes / (sizes.max(initial=0) or 1)
        return fractions
