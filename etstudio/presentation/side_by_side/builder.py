"""Appends rows under headings, with source lines above them and noise folded."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from etstudio.model.operators import is_quantization
from etstudio.model.profile import ABSORBED, Method, NodeStatus
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.presentation.side_by_side.rows import LEFT, AlignedRow, AlignedRowKind, AlignedRows, Ribbon

_SHORTEST_FOLD = 2


class RowBuilder:
    def __init__(self) -> None:
        self.rows: list[AlignedRow] = []
        self.ribbons: list[Ribbon] = []
        self._caption: Hashable = None

    @contextmanager
    def heading(self, partition: int, column: int) -> Iterator[None]:
        first, self._caption = len(self.rows), None
        self.rows.append(AlignedRow(AlignedRowKind.HEADING))
        yield
        stretch = Item(ItemKind.STRETCH, partition)
        left, right = (stretch, None) if column == LEFT else (None, stretch)
        self.rows[first] = AlignedRow(AlignedRowKind.HEADING, left, right, len(self.rows) - first - 1)

    def caption(self, key: Hashable, left: Item | None, right: Item | None = None) -> None:
        """Nothing if the last caption under this heading had the same key."""
        if key != self._caption:
            self._caption = key
            self.rows.append(AlignedRow(AlignedRowKind.CAPTION, left, right))

    def add_joined(self, left: Item | None, right: Item | None) -> None:
        here = range(len(self.rows), len(self.rows) + 1)
        self.rows.append(AlignedRow(AlignedRowKind.CELLS, left, right))
        self.ribbons.append(Ribbon(here, here))

    def fold(self, rows: Sequence[AlignedRow]) -> None:
        if len(rows) >= _SHORTEST_FOLD:
            self.rows.append(AlignedRow(AlignedRowKind.FOLD, span=len(rows)))
        self.rows += rows

    def built(self) -> AlignedRows:
        return AlignedRows(self.rows, self.ribbons)


def idle_nodes(method: Method) -> list[bool]:
    """Nodes that do no work of their own, as far as is known."""
    links = method.links
    absorbed = (
        np.array(quantizing_nodes(method), bool) & (links.partition >= 0) & (links.status != NodeStatus.TIMED)
    )
    idle: list[bool] = (np.isin(links.status, ABSORBED) | absorbed).tolist()
    return idle


def quantizing_nodes(method: Method) -> list[bool]:
    quantizing = {op for op in set(method.graph.op) if is_quantization(op)}
    return [op in quantizing for op in method.graph.op]
