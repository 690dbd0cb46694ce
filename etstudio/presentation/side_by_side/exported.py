"""One profile: the exported nodes on the left, and what ran on the right."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from etstudio.analysis.labels import STATUS_TITLES, short_module
from etstudio.analysis.metrics import stand_in
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import CPU_OPERATORS, OVERHEAD, Timing
from etstudio.model.columns import NONE
from etstudio.model.inputs import FileKind
from etstudio.model.profile import CPU, InstructionKind, Link, Method, NodeStatus, Profile
from etstudio.presentation.side_by_side.base import Alignment
from etstudio.presentation.side_by_side.builder import RowBuilder, idle_nodes, quantizing_nodes
from etstudio.presentation.side_by_side.cells import (
    LINK_SIGNS,
    Cell,
    CellStyle,
    backend_of,
    link_of,
    stand_in_text,
    work_cell,
)
from etstudio.presentation.side_by_side.lowering import (
    IN_FRAMEWORK,
    ON_CPU,
    Item,
    ItemKind,
    LoweredBlock,
    lowering_of,
)
from etstudio.presentation.side_by_side.rows import (
    LEFT,
    RIGHT,
    AlignedRow,
    AlignedRowKind,
    AlignedRows,
    Ribbon,
    select_items,
    work_ticks,
)
from etstudio.util.cache import cached_while_held
from etstudio.util.units import TimeFormat, count_text, percent_text


class ExportedAlignment(Alignment):
    def __init__(self, profile: Profile, timing: Timing, time_format: TimeFormat) -> None:
        super().__init__(time_format)
        method = timing.method
        self._profile, self._stand_in = profile, stand_in(timing)
        self.rows = exported_rows(method)
        self.timings = timing, timing
        ticks = self.rows.with_totals(self.rows.values(RIGHT, work_ticks(timing)))
        self.ticks = np.full(len(self.rows), np.nan), ticks
        left = "Exported" if method.graph_source == FileKind.RECORD else "In the program"
        self.titles = left if len(method.graph) else "", "Ran" if len(method.runs) else "Call"
        if len(method.graph):
            self.legend = "  ".join(
                f"{LINK_SIGNS[link]} {link.text}" for link in (Link.RECORDED, Link.INFERRED)
            )

    def heading(self, row: int, column: int) -> Cell | None:
        stretch = self.rows.item(row, column)
        if stretch is None:
            return None
        timing, partition, ticks = self.timings[RIGHT], stretch.number, self.ticks[RIGHT][row]
        instructions = timing.method.instructions
        if partition == IN_FRAMEWORK:
            cell = Cell("Overhead", backend=OVERHEAD)
        elif partition == ON_CPU:
            calls = self.rows.has_items(self.rows.members(row), RIGHT)
            cell = Cell(CPU_OPERATORS if calls else "No instruction", backend=CPU if calls else OVERHEAD)
        else:
            nodes = int(instructions.nodes.counts[partition])
            detail = count_text(nodes, "node") if nodes else ""
            cell = Cell(
                instructions.title[partition], "", detail, backend=instructions.backend_title[partition]
            )
        if np.isnan(ticks):
            return cell
        return cell._replace(value=self.time_format.text(ticks), aside=percent_text(ticks, timing.typical))

    def item_cell(self, row: int, column: int) -> Cell | None:
        timing, item = self.timings[column], self.rows.item(row, column)
        if item is None:
            reason = self._reason_for_gap(self.rows.item(row, 1 - column))
            return Cell(reason, look=CellStyle.GHOST) if reason else None
        if column == RIGHT:
            return work_cell(timing, item, self.ticks[RIGHT][row], self.time_format)
        graph, node, backend = timing.method.graph, item.number, backend_of(timing.method, item)
        if self.rows[row].kind == AlignedRowKind.BRIEF:
            return Cell(
                graph.op[node], aside=short_module(graph.module[node]), look=CellStyle.QUIET, backend=backend
            )
        return Cell(
            graph.op[node],
            stand_in_text(timing, self._stand_in, node, self.time_format),
            graph.module[node],
            graph.output_text(node).replace(", ", ","),
            backend=backend,
        )

    def _reason_for_gap(self, beside: Item | None) -> str:
        method = self.method(LEFT)
        if beside is None or beside.kind == ItemKind.FRAMEWORK:
            return ""
        if beside.kind == ItemKind.REST:
            is_whole = method.instructions.nodes[beside.number] and not method.kernels.of(beside.number)
            return "all the nodes below" if is_whole else ""
        if (
            beside.kind == ItemKind.INSTRUCTION
            and method.instructions.kind[beside.number] == InstructionKind.OTHER
        ):
            return ""
        if beside.kind == ItemKind.NODE:
            status = method.links.status_of(beside.number)
            if status == NodeStatus.NOT_RUN and not len(method.runs):
                return "in the partition" if method.links.partition[beside.number] != NONE else ""
            return "" if status == NodeStatus.TIMED else STATUS_TITLES[status]
        if beside.kind == ItemKind.KERNEL and method.kernels.inserted[beside.number]:
            return "inserted"
        return "no node known" if link_of(method, beside) == Link.NONE else ""

    def link(self, row: int) -> Link | None:
        item = self.rows[row].right
        return (item and link_of(self.method(RIGHT), item)) or Link.NONE

    def notes(self) -> list[str]:
        method, notes = self.method(RIGHT), []
        if self._profile.is_mismatched and not len(method.graph):
            notes.append("The files do not belong together, so no nodes are shown.")
        if self._profile.dumps and not len(method.runs):
            notes.append("The dump holds no complete run of this method.")
        elif self._profile.dumps and not len(method.calls.run):
            notes.append("The dump times whole runs only, not their instructions.")
        return notes

    def selections(self, rows: Sequence[int], column: int) -> tuple[Selection, Selection]:
        items = [
            item
            for clicked in rows
            for row in self.rows.members(clicked)
            for item in self._clicked(row, column, self.rows[clicked].kind == AlignedRowKind.HEADING)
        ]
        selection = select_items(self.method(column), items)
        return selection, selection

    def _clicked(self, row: int, column: int, is_whole: bool) -> list[Item]:
        here, beside = self.rows.items([row], column), self.rows.items([row], 1 - column)
        return here + beside if is_whole else here or beside


@cached_while_held
def exported_rows(method: Method) -> AlignedRows:
    return _Layout(method).built()


class _Layout(RowBuilder):
    def __init__(self, method: Method) -> None:
        super().__init__()
        self._sources = method.graph.source
        self._idle, self._quantizing = idle_nodes(method), quantizing_nodes(method)
        for stretch in lowering_of(method):
            with self.heading(stretch.partition, RIGHT):
                self._add_blocks(stretch.blocks)

    def _add_blocks(self, blocks: list[LoweredBlock]) -> None:
        idle: list[int] = []  # They wait for the block that reads them, and come under its source line.
        for block in blocks:
            if not block.work and self._idle[block.lead]:
                idle.append(block.lead)
            elif block.nodes:
                self._add_block(block, idle)
                idle = []
            else:
                self.rows += [AlignedRow(AlignedRowKind.CELLS, None, item) for item in block.work]
        self.fold(_brief(idle))

    def _add_block(self, block: LoweredBlock, idle: list[int]) -> None:
        lead = block.nodes[0] if block.lead == NONE else block.lead
        item = Item(ItemKind.NODE, lead)
        if self._sources[lead] or (self._caption and not self._quantizing[lead]):
            self.caption(self._sources[lead], item)
        if not idle and len(block.nodes) == len(block.work) == 1:  # most blocks
            self.add_joined(item, block.work[0])
        else:
            self.fold(_brief([node for node in idle if not self._quantizing[node]]))
            self._add_fused(block, lead, [node for node in idle if self._quantizing[node]])

    def _add_fused(self, block: LoweredBlock, lead: int, folded: list[int]) -> None:
        """The work stands beside its lead. Quantize nodes go last, in one fold."""
        absorbed = [node for node in block.nodes if node != lead and self._quantizing[node]]
        shown = [node for node in block.nodes if node == lead or not self._quantizing[node]]
        first, ahead = len(self.rows), shown.index(lead)
        for node, work in zip_longest(shown, [None] * ahead + block.work):
            kind = AlignedRowKind.CELLS if work or node == lead else AlignedRowKind.BRIEF
            self.rows.append(AlignedRow(kind, None if node is None else Item(ItemKind.NODE, node), work))
        self.fold(_brief(absorbed + folded))
        if block.work:
            end = len(self.rows) - len(folded) if absorbed else first + len(shown)
            self.ribbons.append(
                Ribbon(range(first, end), range(first + ahead, first + ahead + len(block.work)))
            )


def _brief(nodes: list[int]) -> list[AlignedRow]:
    return [AlignedRow(AlignedRowKind.BRIEF, Item(ItemKind.NODE, node)) for node in nodes]
