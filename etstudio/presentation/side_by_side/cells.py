"""The words in a cell."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from etstudio.analysis.fallbacks import fallbacks_of
from etstudio.analysis.labels import DELEGATE_OVERHEAD
from etstudio.analysis.metrics import Metric, values_of
from etstudio.analysis.timing import OVERHEAD, Timing
from etstudio.model.columns import NONE
from etstudio.model.operators import is_quantization
from etstudio.model.profile import ABSORBED, InstructionKind, Link, Method, NodeStatus
from etstudio.presentation.explanations import LINK_EXPLANATIONS, kernel_explanation, status_explanation
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.util.units import TimeFormat, count_text, percent_text, raw_value_text

LINK_SIGNS = {Link.RECORDED: "=", Link.INFERRED: "≈", Link.NONE: "?"}


class CellStyle(Enum):
    PLAIN = auto()
    QUIET = auto()  # no work of its own, or overhead
    INSERTED = auto()
    GHOST = auto()  # says why the column is empty here


class Cell(NamedTuple):
    """`title` and `value` share the first line; `detail` and `aside` the second."""

    title: str
    value: str = ""
    detail: str = ""
    aside: str = ""
    look: CellStyle = CellStyle.PLAIN
    backend: str = ""  # its title, which gives the colour

    @property
    def text(self) -> str:
        return "  ".join(filter(None, self[:4]))


def fold_cell(method: Method, nodes: Sequence[int]) -> Cell:
    ops = list(dict.fromkeys(method.graph.op[node] for node in nodes))
    if all(is_quantization(op) for op in ops):
        return Cell(count_text(len(nodes), "quantize node"), look=CellStyle.QUIET)
    status, *others = {method.links.status_of(node) for node in nodes}
    is_one_fate = status in ABSORBED and not others
    count = f"{len(nodes):,} {status.text}" if is_one_fate else count_text(len(nodes), "node")
    return Cell(f"{count}: {', '.join(ops)}", look=CellStyle.QUIET)


def stand_in_text(timing: Timing, metric: Metric | None, node: int, time_format: TimeFormat) -> str:
    """For a node with no time: its work, or a compiler's estimate."""
    if not metric or not math.isnan(timing.typical_nodes[node]):
        return ""
    values = values_of(metric, timing)
    value = values.of_nodes[node]
    return metric.text(value, time_format, values.sign([node])) if value > 0 else ""


def backend_of(method: Method, item: Item) -> str:
    if item.kind == ItemKind.FRAMEWORK:
        return OVERHEAD
    call = call_of(method, item)
    return "" if call == NONE else method.instructions.backend_title[call]


def call_of(method: Method, item: Item) -> int:
    """The instruction that runs an item, if any."""
    if item.kind == ItemKind.NODE:
        return int(method.links.instruction[item.number])
    if item.kind == ItemKind.KERNEL:
        return int(method.kernels.instruction[item.number])
    return NONE if item.kind == ItemKind.FRAMEWORK else item.number


def link_of(method: Method, item: Item) -> Link | None:
    """None for overhead, which no node asked for."""
    links = {ItemKind.KERNEL: method.kernels.link, ItemKind.INSTRUCTION: method.instructions.link}
    return Link(int(links[item.kind][item.number])) if item.kind in links else None


def work_cell(timing: Timing, item: Item, ticks: float, time_format: TimeFormat) -> Cell:
    method, at = timing.method, item.number
    cell = Cell("", backend=backend_of(method, item))
    if not math.isnan(ticks):
        cell = cell._replace(value=time_format.text(ticks), aside=percent_text(ticks, timing.typical))
    elif len(method.runs):
        cell = cell._replace(value="not run", look=CellStyle.QUIET)
    if item.kind == ItemKind.KERNEL:
        return _kernel_cell(timing, at, ticks, cell)
    if item.kind == ItemKind.FRAMEWORK:
        return cell._replace(title="Framework", detail="outside every call", look=CellStyle.QUIET)
    if item.kind == ItemKind.REST:
        if method.kernels.of(at):
            return cell._replace(title=DELEGATE_OVERHEAD, detail="outside the kernels", look=CellStyle.QUIET)
        return cell._replace(title="Whole call", detail="" if math.isnan(ticks) else "no times inside")
    instructions = method.instructions
    if instructions.kind[at] == InstructionKind.OTHER:
        return Cell(
            instructions.title[at], detail="counted as framework", look=CellStyle.QUIET, backend=OVERHEAD
        )
    fallback = fallbacks_of(method).get(int(instructions.primary[at]))
    return cell._replace(
        title=instructions.title[at], detail=fallback.summary if fallback else f"instruction {at}"
    )


def _kernel_cell(timing: Timing, kernel: int, ticks: float, cell: Cell) -> Cell:
    kernels = timing.method.kernels
    raw = raw_text(timing, kernel)
    facts = [kernels.variant[kernel]]
    if raw and not ticks:  # A count, or a total that the other events already cover.
        cell = cell._replace(value=raw, aside="", look=CellStyle.QUIET)
    elif kernels.is_share[kernel] and not math.isnan(ticks):
        cell, facts = cell._replace(value=f"≈{cell.value}", aside=raw), ["share", *facts]
    if kernels.inserted[kernel]:
        cell = cell._replace(look=CellStyle.INSERTED)
    elif kernels.is_overhead[kernel]:
        return cell._replace(title=kernels.label[kernel], detail="overhead", look=CellStyle.QUIET)
    return cell._replace(title=kernels.title[kernel], detail=" · ".join(filter(None, facts)))


def raw_text(timing: Timing, kernel: int) -> str:
    """A typical run's value as it was logged; "" on the host's clock, where that is its time."""
    unit = timing.method.kernels.unit[kernel]
    stats = None if unit == "ticks" else timing.kernel_stats[kernel]
    return raw_value_text(stats.typical, unit) if stats else ""


def explanation_of(timing: Timing, item: Item) -> list[str]:
    method, at = timing.method, item.number
    if item.kind == ItemKind.NODE:
        graph = method.graph
        lines = [f"{graph.name[at]}  {graph.output_text(at)}", graph.module[at] and f"in {graph.module[at]}"]
        if method.links.status[at] != NodeStatus.TIMED:
            lines.append(status_explanation(method, at))
        return list(filter(None, lines))
    if item.kind == ItemKind.FRAMEWORK:
        return ["The part of a run that lies outside every operator and delegate call."]
    if item.kind == ItemKind.REST:
        if method.kernels.of(at):
            return ["The part of the call that no kernel covers: set-up, copies and rounding."]
        return [
            "This backend logged no events inside the call." if len(method.runs) else "No run was traced."
        ]
    if item.kind == ItemKind.INSTRUCTION:
        link = Link(int(method.instructions.link[at]))
        fallback = fallbacks_of(method).get(int(method.instructions.primary[at]))
        why = [f"Not delegated. {fallback.text}"] if fallback else []
        return [
            f"Instruction {at}: {method.instructions.name[at]}".rstrip(": "),
            *why,
            LINK_EXPLANATIONS[link],
        ]
    facts = {"Logged": raw_text(timing, at)} | method.kernels.details.get(at, {})
    listed = (f"{name}: {text}" for name, text in facts.items() if text)
    return [method.kernels.label[at], *listed, *kernel_explanation(method, at)]
