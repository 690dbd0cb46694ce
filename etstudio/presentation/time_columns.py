"""The columns of the hot-spot, module and partition tables, for the window and the reports alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from etstudio.analysis.cost_centres import CentreKind
from etstudio.analysis.costs import Costs
from etstudio.analysis.hot_spots import HotSpots
from etstudio.analysis.labels import source_text
from etstudio.analysis.metrics import TIME
from etstudio.analysis.partitions import PartitionSummary
from etstudio.model.columns import Floats
from etstudio.model.profile import Link
from etstudio.presentation.colours import backend_colour
from etstudio.presentation.columns import Column, LazyTexts
from etstudio.presentation.explanations import INSERTED_EXPLANATION, LINK_EXPLANATIONS
from etstudio.util.units import UNKNOWN, TimeFormat, bytes_text, count_text, percent_text

_OVERHEAD = "The part of its call outside its kernels. Unknown if the backend logs no kernels."
_BORDER = "Bytes of the tensors that {} it, without weights. Unknown with dynamic shapes."


def cost_columns(
    amounts: Floats | Sequence[float], costs: Costs, time_format: TimeFormat, backend: Callable[[int], str]
) -> list[Column]:
    metric = costs.metric
    return [
        Column(
            metric.title,
            amounts,
            costs.writer(time_format),
            bar=True,
            colour=lambda row: backend_colour(backend(row)),
            explanation=metric.explanation,
        ),
        Column("Share", amounts, partial(percent_text, whole=costs.total)),
    ]


def total_text(costs: Costs, time_format: TimeFormat) -> str:
    total = costs.writer(time_format)(costs.total)
    if costs.metric is TIME:
        subject = "Selected range" if costs.time_range else f"Rows add up to a typical {costs.timing.noun}"
        return f"{subject}: {total}"
    unknown = f", and {count_text(costs.unknown_count, 'node')} unknown" * bool(costs.unknown_count)
    return f"{costs.metric.title}, not measured time: {total}{unknown}"


def two_lines(columns: list[Column]) -> list[Column]:
    """For a narrow table: the shares go under the times of `cost_columns`, which follow the first column."""
    name, time, share, *rest = columns
    if not time.bar:
        return columns
    return [name, replace(time, details=LazyTexts(len(share.values), share.text)), *rest]


def hot_spot_columns(table: HotSpots, time_format: TimeFormat) -> list[Column]:
    details = list(table.details)
    for row, median in table.stalled.items():
        details[row] = f"⚠ usually {time_format.text(median)} · {details[row]}"
    return [
        Column(table.grouping.heading, table.names, details=details, keywords=table.node_names),
        *cost_columns(table.amounts, table.costs, time_format, lambda row: table.hottest[row].backend),
    ]


def partition_columns(
    partitions: Sequence[PartitionSummary], costs: Costs, time_format: TimeFormat
) -> list[Column]:
    """With no runs, there are no columns of times."""
    overheads = [each.overhead_ticks for each in partitions]
    amounts = costs.of_instructions[[each.instruction for each in partitions]]
    times = cost_columns(amounts, costs, time_format, lambda row: partitions[row].backend)
    if costs.metric is TIME:
        times.append(Column("Overhead", overheads, time_format.text, explanation=_OVERHEAD))
    return [
        Column(
            "Partition", [each.title for each in partitions], details=[_ending(each) for each in partitions]
        ),
        *(times if costs.total else ()),
        Column(
            "Nodes",
            [each.node_count for each in partitions],
            lambda count: f"{count:,}" if count else UNKNOWN,
        ),
        Column("In", [each.bytes_in for each in partitions], bytes_text, explanation=_BORDER.format("enter")),
        Column(
            "Out", [each.bytes_out for each in partitions], bytes_text, explanation=_BORDER.format("leave")
        ),
    ]


def _ending(partition: PartitionSummary) -> str:
    return partition.ending + (f": {partition.fallback.summary}" if partition.fallback else "")


_STALL_EXPLANATION = "A few slow runs inflate this time, as a busy device does. “Usually” is its median."
_EXPLANATIONS = {
    CentreKind.INSERTED: INSERTED_EXPLANATION,
    CentreKind.UNLINKED: LINK_EXPLANATIONS[Link.NONE],
    CentreKind.PARTITION: "The backend logs no times inside its calls.",
    CentreKind.DELEGATE_OTHER: "The part of a call outside its kernels: set-up, waits and profiling.",
    CentreKind.FRAMEWORK: "Time between instructions: the runtime's loop, control flow and the tracer.",
}


def hot_spot_explanation(table: HotSpots, row: int) -> str:
    lines, graph, node = [table.names[row], table.details[row]], table.method.graph, table.node(row)
    if node >= 0:
        lines.append(f"{graph.name[node]}  {graph.output_text(node)}")
        if source := table.source(row):
            lines.append(f"{source_text(source)}  {source.text.strip()}")
        link = LINK_EXPLANATIONS[Link(int(table.method.links.link[node]))]
        lines.append(link if table.costs.metric is TIME else table.costs.metric.explanation)
    elif (
        len(kinds := {centre.kind for centre in table.centres_of(row)}) == 1 and CentreKind.NODE not in kinds
    ):
        lines.append(_EXPLANATIONS[kinds.pop()])
    return "\n".join(lines + [_STALL_EXPLANATION] * (row in table.stalled))
