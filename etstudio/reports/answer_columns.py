"""The columns of the hot-spot, module and partition tables, for the window and the reports alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from etstudio.analysis.hot_spots import GROUPINGS, HotSpots
from etstudio.analysis.partitions import Partition
from etstudio.analysis.units import UNKNOWN, TimeFormat, bytes_text, percent_text
from etstudio.model.columns import Floats
from etstudio.reports.colours import backend_colour
from etstudio.reports.columns import Column, LazyTexts

_OVERHEAD = "The part of its call outside its kernels. Unknown if the backend logs no kernels."
_BORDER = "Bytes of the tensors that {} it, without weights. Unknown with dynamic shapes."


def time_columns(
    ticks: Floats | Sequence[float], total: float, time_format: TimeFormat, backend: Callable[[int], str]
) -> list[Column]:
    return [
        Column("Time", ticks, time_format.text, bar=True, colour=lambda row: backend_colour(backend(row))),
        Column("Share", ticks, partial(percent_text, whole=total)),
    ]


def two_lines(columns: list[Column]) -> list[Column]:
    """For a narrow table: the shares go under the times of `time_columns`, which follow the first column."""
    name, time, share, *rest = columns
    if not time.bar:
        return columns
    return [name, replace(time, details=LazyTexts(len(share.values), share.text)), *rest]


def hot_spot_columns(table: HotSpots, time_format: TimeFormat) -> list[Column]:
    details = list(table.details)
    for row, median in table.stalled.items():
        details[row] = f"⚠ usually {time_format.text(median)} · {details[row]}"
    return [
        Column(GROUPINGS[table.grouping].title, table.names, details=details, keywords=table.node_names),
        *time_columns(table.ticks, table.total, time_format, lambda row: table.hottest[row].backend),
    ]


def partition_columns(partitions: Sequence[Partition], total: float, time_format: TimeFormat) -> list[Column]:
    """With no runs, there are no columns of times."""
    ticks, overheads = [each.ticks for each in partitions], [each.overhead_ticks for each in partitions]
    times = time_columns(ticks, total, time_format, lambda row: partitions[row].backend)
    times.append(Column("Overhead", overheads, time_format.text, explanation=_OVERHEAD))
    return [
        Column(
            "Partition", [each.title for each in partitions], details=[each.ending for each in partitions]
        ),
        *(times if total else ()),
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
