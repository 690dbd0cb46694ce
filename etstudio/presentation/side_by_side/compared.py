"""Two profiles of one model: A on the left and B on the right."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from etstudio.analysis.labels import STATUS_TITLES, source_text
from etstudio.analysis.metrics import stand_in
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import OVERHEAD
from etstudio.comparison import MethodComparison
from etstudio.comparison.explaining import culprit_of
from etstudio.comparison.rows import ChangeKind as ChangeKind
from etstudio.model.columns import NONE, Flags, Floats
from etstudio.model.profile import ABSORBED, CPU, Method, NodeStatus
from etstudio.model.sides import SIDES
from etstudio.presentation.side_by_side.base import Alignment
from etstudio.presentation.side_by_side.cells import Cell, CellStyle, backend_of, stand_in_text, work_cell
from etstudio.presentation.side_by_side.compared_layout import ComparedLayout, caption_module
from etstudio.presentation.side_by_side.lowering import IN_FRAMEWORK, ON_CPU, Item, ItemKind
from etstudio.presentation.side_by_side.rows import (
    LEFT,
    RIGHT,
    AlignedRowKind,
    AlignedRows,
    select_items,
    work_ticks,
)
from etstudio.util.cache import cached_while_held
from etstudio.util.frozen import frozen
from etstudio.util.units import TimeFormat, count_text

_COLUMNS = (LEFT, RIGHT)
_TITLES = ("A", "B")
_LEAST_FULL_CHANGE = 0.05  # of a run: where nothing changed, noise must not get the strongest colour


@frozen
class ComparedRows:
    rows: AlignedRows
    causes: dict[int, list[str]]


@cached_while_held
def compared_rows(comparison: MethodComparison) -> ComparedRows:
    layout = ComparedLayout(comparison)
    return ComparedRows(layout.built(), layout.causes)


class ComparedAlignment(Alignment):
    deltas: Floats

    def __init__(self, comparison: MethodComparison, time_format: TimeFormat) -> None:
        super().__init__(time_format)
        self._comparison = comparison
        self.timings, self.titles = (comparison.a, comparison.b), _TITLES
        self._stand_ins = stand_in(comparison.a), stand_in(comparison.b)
        layout = compared_rows(comparison)
        self.rows, self._causes = layout.rows, layout.causes
        self.ticks = self._ticks(LEFT), self._ticks(RIGHT)
        self.deltas = self._deltas()

    def _ticks(self, column: int) -> Floats:
        timing = self.timings[column]
        tables = work_ticks(timing) | {ItemKind.NODE: timing.typical_nodes}
        return self.rows.with_totals(self.rows.values(column, tables))

    def _deltas(self) -> Floats:
        left, right = self.ticks
        deltas = np.nan_to_num(right) - np.nan_to_num(left)
        deltas[(np.isnan(left) & np.isnan(right)) | (not self._comparison.runs)] = np.nan
        for column, side in enumerate(SIDES):
            of_nodes = self.rows.values(column, {ItemKind.NODE: self._comparison.node_deltas(side)})
            deltas = np.where(self.rows.has(column, ItemKind.NODE), of_nodes, deltas)
        return deltas

    @cached_property
    def weights(self) -> Floats:
        deltas: Floats = np.nan_to_num(np.where(self.rows.is_cells, self.deltas, 0))
        full = max(float(np.abs(deltas).max(initial=0)), _LEAST_FULL_CHANGE * self.timings[LEFT].typical)
        return deltas / (full or 1)

    @cached_property
    def _partitions(self) -> list[Floats]:
        """Where each row's item runs, for each column."""
        partitions = []
        for column in _COLUMNS:
            method = self.method(column)
            calls = np.arange(len(method.instructions), dtype=np.float64)
            tables = {
                ItemKind.NODE: np.where(method.links.instruction == NONE, np.nan, method.links.partition),
                ItemKind.INSTRUCTION: np.full(len(calls), float(ON_CPU)),
                ItemKind.KERNEL: calls[method.kernels.instruction],
                ItemKind.REST: calls,
                ItemKind.FRAMEWORK: np.array([float(IN_FRAMEWORK)]),
            }
            partitions.append(self.rows.values(column, tables))
        return partitions

    def heading(self, row: int, column: int) -> Cell | None:
        members, instructions = self.rows.members(row), self.method(column).instructions
        found = np.unique(self._partitions[column][members.start : members.stop])
        places = found[~np.isnan(found)].astype(int).tolist()
        partitions = [place for place in places if place >= 0]
        ticks = self.ticks[column][row]
        value = "" if np.isnan(ticks) else self.time_format.text(ticks)
        if not places:
            return Cell("nothing runs", look=CellStyle.GHOST)
        if not partitions:
            return (
                Cell(CPU, value, backend=CPU)
                if ON_CPU in places
                else Cell("Overhead", value, backend=OVERHEAD)
            )
        backend = instructions.backend_title[partitions[0]]
        if len(places) > 1:
            title = f"{CPU} + " * (ON_CPU in places) + count_text(len(partitions), "partition")
            return Cell(title, value, backend=backend)
        is_part = np.nan_to_num(ticks) < self.timings[column].typical_instructions[partitions[0]] * (1 - 1e-9)
        return Cell(instructions.title[partitions[0]], value, "part of it" * bool(is_part), backend=backend)

    def item_cell(self, row: int, column: int) -> Cell | None:
        timing, item, ticks = self.timings[column], self.rows.item(row, column), self.ticks[column][row]
        if item is None:
            return Cell(f"only in {_TITLES[1 - column]}", look=CellStyle.GHOST)
        if item.kind != ItemKind.NODE:
            cell = work_cell(timing, item, ticks, self.time_format)
            if cell.look == CellStyle.INSERTED:
                cell = cell._replace(detail=f"inserted · {cell.detail}".rstrip(" ·"))
            return cell if cell.value.startswith("≈") else cell._replace(aside="")
        method, node = timing.method, item.number
        cell = Cell(method.graph.op[node], detail=_how_it_ran(method, node), backend=backend_of(method, item))
        if not np.isnan(ticks):
            return cell._replace(value="≈" * method.is_share(node) + self.time_format.text(ticks))
        status = method.links.status_of(node)
        if status in ABSORBED:
            return cell._replace(value=status.text, look=CellStyle.QUIET)
        cell = cell._replace(value=stand_in_text(timing, self._stand_ins[column], node, self.time_format))
        return cell._replace(detail=STATUS_TITLES[status]) if len(method.runs) else cell

    def line(self, row: int) -> Cell:
        if self.rows[row].kind == AlignedRowKind.CHANGE:
            return Cell(" · ".join(self._causes[row - 1]))
        method, node = self.node(row, RIGHT) or (self.method(RIGHT), NONE)
        frame = method.graph.source[node]
        module = caption_module(self._comparison, method.graph.module[node], bool(self.rows[row].right))
        return Cell(frame.text if frame else "", "", module, source_text(frame))

    def focus(self, lit: Flags, is_opening: bool) -> int | None:
        """A change in overhead selects whole partitions, but lies in the rests of their calls."""
        culprit = culprit_of(self._comparison)
        if is_opening and culprit and culprit.lead.kind == ChangeKind.DELEGATE_OTHER:
            is_rest = self.rows.has(LEFT, ItemKind.REST) | self.rows.has(RIGHT, ItemKind.REST)
            if len(rests := np.flatnonzero(is_rest & lit.any(axis=1))):
                return int(rests[np.abs(self.weights[rests]).argmax()])
        return super().focus(lit, is_opening)

    def selections(self, rows: Sequence[int], column: int) -> tuple[Selection, Selection]:
        if len(rows) == 1 and self.rows[rows[0]].kind == AlignedRowKind.HEADING:
            # The other side's rows may be a part of a partition, whose rest would select all of it.
            owner = LEFT if self.rows[rows[0]].left else RIGHT
            own = select_items(self.method(owner), self.rows.items(self.rows.members(rows[0]), owner))
            other = self._comparison.partner(own, SIDES[owner])
            return (own, other) if owner == LEFT else (other, own)
        members = [row for clicked in rows for row in self.rows.members(clicked)]
        left, right = (select_items(self.method(side), self.rows.items(members, side)) for side in _COLUMNS)
        return left, right


def _how_it_ran(method: Method, node: int) -> str:
    backend, kernels = backend_of(method, Item(ItemKind.NODE, node)), method.kernels
    held = method.kernels_of_node[node]
    if not held:
        return backend
    title, variant = kernels.title[held[0]], kernels.variant[held[0]]
    if method.links.status[node] == NodeStatus.FUSED:
        return f"into {title}"
    is_plain = variant and title.casefold() == method.graph.op[node]
    return " · ".join(
        filter(None, ("share" * bool(kernels.is_share[held[0]]), "" if is_plain else title, variant))
    )
