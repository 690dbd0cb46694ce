"""Aligned rows: their times, which of them a selection lights, and what a click on them selects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import takewhile

import numpy as np

from etstudio.analysis.selection import Selection, select_events, select_nodes
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Flags, Floats, Ints, among, ints
from etstudio.model.profile import Method, Part
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.util.untracked import Untracked

LEFT, RIGHT = 0, 1


class AlignedRowKind(IntEnum):
    HEADING = 0  # its item is a stretch
    CAPTION = 1  # the source line of the rows below; its item is a node of that line
    CELLS = 2
    BRIEF = 3  # cells with no time, which need one line only
    FOLD = 4  # stands for the rows below it until it is opened
    CHANGE = 5  # what differs between A and B in the row above


class AlignedRow(Untracked, frozen=True):
    kind: AlignedRowKind
    left: Item | None = None
    right: Item | None = None
    span: int = 0  # the rows after a heading or a fold that belong to it


class Ribbon(Untracked, frozen=True):
    """Joins two ranges of rows."""

    left: range
    right: range


class AlignedRows:
    """Rows as a list, and as columns for the questions that concern them all."""

    def __init__(self, rows: list[AlignedRow], ribbons: Sequence[Ribbon] = ()) -> None:
        self.rows, self.ribbons = rows, ribbons
        self.kind = ints([row.kind for row in rows])
        self.headings = np.flatnonzero(self.kind == AlignedRowKind.HEADING)
        self.is_cells: Flags = np.isin(self.kind, (AlignedRowKind.CELLS, AlignedRowKind.BRIEF))
        self.fold: Ints = np.full(len(rows), NONE)  # the fold that hides each row
        for fold in np.flatnonzero(self.kind == AlignedRowKind.FOLD).tolist():
            self.fold[fold + 1 : fold + 1 + rows[fold].span] = fold
        self.ribbon_starts = ints([ribbon.left.start for ribbon in ribbons])
        items = [item for row in rows for item in (row.left, row.right)]
        self._item_kind = _pairs([item.kind if item else NONE for item in items])
        self._number = _pairs([item.number if item else NONE for item in items])
        self._item_kind[~self.is_cells] = NONE

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> AlignedRow:
        return self.rows[row]

    def item(self, row: int, column: int) -> Item | None:
        return self.rows[row].right if column == RIGHT else self.rows[row].left

    def members(self, row: int) -> range:
        """The rows that a heading or a fold stands for; any other row stands for itself."""
        span = self.rows[row].span
        return range(row + 1, row + 1 + span) if span else range(row, row + 1)

    def under_caption(self, caption: int) -> list[int]:
        """The rows with a node, down to the next source line or heading."""
        below = range(caption + 1, len(self))
        rows = takewhile(
            lambda row: self.kind[row] not in (AlignedRowKind.CAPTION, AlignedRowKind.HEADING), below
        )
        has_node = self.has(LEFT, ItemKind.NODE) | self.has(RIGHT, ItemKind.NODE)
        return [row for row in rows if has_node[row]]

    def with_context(self, rows: range) -> range:
        """With the source line just above, and the change just below."""
        above = rows.start > 0 and self.rows[rows.start - 1].kind == AlignedRowKind.CAPTION
        below = rows.stop < len(self) and self.rows[rows.stop].kind == AlignedRowKind.CHANGE
        return range(rows.start - above, rows.stop + below)

    def items(self, rows: Iterable[int], column: int) -> list[Item]:
        return [item for row in rows if self.is_cells[row] and (item := self.item(row, column))]

    def has_items(self, rows: range, column: int) -> bool:
        return bool((self._item_kind[rows.start : rows.stop, column] != NONE).any())

    def heading_of(self, row: int) -> int:
        return int(self.headings[np.searchsorted(self.headings, row, side="right") - 1])

    def headings_of(self, column: int, partitions: Sequence[int]) -> Ints:
        return self.headings[among(self._number[self.headings, column], partitions)]

    def has(self, column: int, kind: ItemKind) -> Flags:
        has: Flags = self._item_kind[:, column] == kind
        return has

    def values(self, column: int, by_kind: Mapping[ItemKind, Floats]) -> Floats:
        """Each row's value from the table of its item's kind, or NaN."""
        values = np.full(len(self), np.nan)
        for kind, table in by_kind.items():
            chosen = self.has(column, kind)
            values[chosen] = table[self._number[chosen, column]]
        return values

    def with_totals(self, values: Floats) -> Floats:
        """Gives each heading the sum of its rows, unless none of them has a value."""
        totals = values.copy()
        if len(self):
            any_known = np.logical_or.reduceat(~np.isnan(values), self.headings)
            sums = np.add.reduceat(np.nan_to_num(values), self.headings)
            totals[self.headings] = np.where(any_known, sums, np.nan)
        return totals

    def lit(self, column: int, selection: Selection) -> Flags:
        """The rows whose item is selected, and the folds that hide one."""
        kinds, numbers = self._item_kind[:, column], self._number[:, column]
        lit: Flags = (
            (among(kinds, [ItemKind.NODE]) & among(numbers, selection.nodes))
            | (among(kinds, [ItemKind.KERNEL]) & among(numbers, selection.kernels))
            | (among(kinds, [ItemKind.INSTRUCTION, ItemKind.REST]) & among(numbers, selection.instructions))
        )
        lit[self.fold[lit & (self.fold != NONE)]] = True
        return lit


def _pairs(numbers: list[int]) -> Ints:
    """Rows by columns, laid out to be read a column at a time."""
    return np.asfortranarray(np.array(numbers, np.int32).reshape(-1, 2))


def work_ticks(timing: Timing) -> dict[ItemKind, Floats]:
    """Ticks per typical run of each kind of item but nodes."""
    centres, calls = timing.method.cost_centres, len(timing.method.instructions)
    return {
        ItemKind.INSTRUCTION: timing.typical_instructions,
        ItemKind.KERNEL: timing.typical_kernels,
        ItemKind.REST: timing.typical_by(
            np.where(centres.part == Part.DELEGATE_OTHER, centres.instruction, NONE), calls
        ),
        ItemKind.FRAMEWORK: timing.typical_by(np.where(centres.part == Part.FRAMEWORK, 0, NONE), 1),
    }


def select_items(method: Method, items: Sequence[Item]) -> Selection:
    """The rest of a delegate call selects its partition, and the framework nothing."""
    nodes = [item.number for item in items if item.kind == ItemKind.NODE]
    calls = [item.number for item in items if item.kind in (ItemKind.INSTRUCTION, ItemKind.REST)]
    kernels = [item.number for item in items if item.kind == ItemKind.KERNEL]
    of_nodes = select_nodes(method, nodes) if nodes else Selection()
    if not calls and not kernels:
        return of_nodes
    events = select_events(method, (*calls, *of_nodes.instructions), (*kernels, *of_nodes.kernels))
    return replace(events, nodes=tuple(sorted({*events.nodes, *nodes})))
