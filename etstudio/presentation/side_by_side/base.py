"""What the panel draws, for one profile or for two. Text is made only for the rows that are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from etstudio.analysis.labels import source_location, source_text
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Flags, Floats
from etstudio.model.graph import Frame
from etstudio.model.profile import Link, Method
from etstudio.presentation.side_by_side.cells import Cell, CellStyle, explanation_of, fold_cell
from etstudio.presentation.side_by_side.lowering import ItemKind
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind, AlignedRows
from etstudio.util.units import TimeFormat


class Alignment(ABC):
    """Each of its pairs holds the left column and then the right one."""

    rows: AlignedRows
    timings: tuple[Timing, Timing]
    titles: tuple[str, str]  # of the columns; "" for a column with nothing in it
    ticks: tuple[Floats, Floats]  # per typical run, of each row; a heading has the sum of its rows
    deltas: Floats | None = None  # right less left, with two profiles
    legend = ""

    def __init__(self, time_format: TimeFormat) -> None:
        self.time_format = time_format

    @abstractmethod
    def heading(self, row: int, column: int) -> Cell | None:
        """With none on the left, the right one spans the row."""

    @abstractmethod
    def item_cell(self, row: int, column: int) -> Cell | None: ...

    def notes(self) -> list[str]:
        """What there is to say about all the rows. A missing file is left to the window's banner."""
        return []

    @abstractmethod
    def selections(self, rows: Sequence[int], column: int) -> tuple[Selection, Selection]:
        """What a click on these rows, in this column, selects in each column's profile."""

    def link(self, row: int) -> Link | None:
        """How the ribbon that ends in this row is known; None between two profiles."""
        return None

    def method(self, column: int) -> Method:
        return self.timings[column].method

    def cell(self, row: int, column: int) -> Cell | None:
        kind = self.rows[row].kind
        if kind == AlignedRowKind.HEADING:
            return self.heading(row, column)
        if kind == AlignedRowKind.FOLD:
            nodes = [item.number for item in self.rows.items(self.rows.members(row), column)]
            return fold_cell(self.method(column), nodes) if nodes else None
        if kind in (AlignedRowKind.CELLS, AlignedRowKind.BRIEF):
            return self.item_cell(row, column)
        return self.line(row) if column == LEFT else None

    def line(self, row: int) -> Cell:
        """The text of a row that spans both columns."""
        frame = self.source(row, LEFT)
        return (
            Cell(frame.text, aside=source_text(frame))
            if frame
            else Cell("no source line", look=CellStyle.GHOST)
        )

    def node(self, row: int, column: int) -> tuple[Method, int] | None:
        """The row's node, from this column if it has one."""
        for side in (column, 1 - column):
            item = self.rows.item(row, side)
            if item and item.kind == ItemKind.NODE:
                return self.method(side), item.number
        return None

    def source(self, row: int, column: int) -> Frame | None:
        found = self.node(row, column)
        return found[0].graph.source[found[1]] if found else None

    def name(self, row: int, column: int) -> str:
        """As the files spell it, where that is short enough to read."""
        if self.rows.is_cells[row] and not self.rows.item(row, column):
            column = 1 - column
        item = self.rows.item(row, column) if self.rows.is_cells[row] else None
        method = self.method(column)
        names = {
            ItemKind.NODE: method.graph.name,
            ItemKind.KERNEL: method.kernels.label,
            ItemKind.INSTRUCTION: method.instructions.name,
        }
        if item and item.kind in names and names[item.kind][item.number]:
            return names[item.kind][item.number]
        cell = self.cell(row, column) or self.cell(row, 1 - column)
        return cell.title if cell else ""

    def description(self, row: int) -> str:
        """For tooltips and screen readers."""
        paragraphs = []
        for column in (LEFT, RIGHT):
            cell, items = self.cell(row, column), self.rows.items([row], column)
            lines = explanation_of(self.timings[column], items[0]) if items else []
            is_told = cell and (cell.look == CellStyle.GHOST or (items and not cell.value))
            if cell and not is_told and self.rows[row].kind != AlignedRowKind.CAPTION:
                lines.insert(0, cell.text)
            paragraphs.append(
                [self.titles[column], *lines] if lines and items and self.deltas is not None else lines
            )
        if frame := self.source(row, RIGHT):
            paragraphs.append([frame.text, source_location(frame)])
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def row_texts(self, row: int) -> list[str]:
        """Both cells, and the change if there is one."""
        texts = [cell.text if (cell := self.cell(row, column)) else "" for column in (LEFT, RIGHT)]
        return texts if self.deltas is None else [*texts, self.time_format.change(float(self.deltas[row]))]

    def lit(self, left: Selection, right: Selection) -> Flags:
        """Rows by columns. A heading is lit when its partition is selected whole."""
        lit = np.stack([self.rows.lit(LEFT, left), self.rows.lit(RIGHT, right)], axis=1)
        for column, selection in enumerate((left, right)):
            lit[self.rows.headings_of(column, selection.instructions)] = True
        return lit

    def focus(self, lit: Flags, is_opening: bool) -> int | None:
        """The lit row that matters most, or its heading if that is lit."""
        rows = np.flatnonzero(lit.any(axis=1) & self.rows.is_cells)
        if not len(rows):
            return None
        row = int(rows[np.abs(self.weights[rows]).argmax()])
        return self.rows.heading_of(row) if lit[self.rows.heading_of(row)].any() else row

    @cached_property
    def longest(self) -> float:
        """The ticks of a full bar."""
        return max(float(np.nanmax(ticks[self.rows.is_cells], initial=0)) for ticks in self.ticks)

    @cached_property
    def weights(self) -> Floats:
        """How much each row matters, from 0 to 1: its time, or its change with its sign."""
        return np.where(self.rows.is_cells, np.nan_to_num(self.ticks[RIGHT]) / (self.longest or 1), 0)
