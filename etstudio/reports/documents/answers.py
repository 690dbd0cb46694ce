"""The lists of a method's JSON that answer where the time went and what to do."""

from etstudio.analysis.findings import find
from etstudio.analysis.hot_spots import HotSpots, hot_spots
from etstudio.analysis.hot_spots.homes import Kind
from etstudio.analysis.partitions import Partition, partition_table
from etstudio.analysis.timing import Timing
from etstudio.model.profile import Profile
from etstudio.reports.documents.fields import Document, finite, source_field, stats_field

_OVERHEADS = (Kind.DELEGATE_OTHER, Kind.FRAMEWORK)


def answer_lists(profile: Profile, timing: Timing) -> dict[str, list[Document]]:
    names = timing.method.graph.name
    return {
        "findings": [
            {
                "code": finding.code,
                "message": finding.message,
                "ticks": finding.ticks,
                "nodes": [names[node] for node in finding.nodes],
            }
            for finding in find(profile, timing)
        ],
        "partitions": [_partition(timing, partition) for partition in partition_table(timing)],
        **{
            name: _rows(timing, hot_spots(timing, name))
            for name in ("hot_spots", "operators", "categories", "backends", "source_lines")
        },
    }


def _rows(timing: Timing, table: HotSpots) -> list[Document]:
    times = timing.stats_of(table.homes)
    return [
        {"name": name, **_particulars(table, row), "time": stats_field(times[row])}
        for row, name in enumerate(table.names)
    ]


def _particulars(table: HotSpots, row: int) -> Document:
    if table.grouping == "source_lines":
        return {"source": source_field(table.source(row))}
    if table.grouping != "hot_spots":
        return {}
    home = table.hottest[row]
    has_place = home.kind not in _OVERHEADS
    return {
        "kind": str(home.kind),
        "op": home.op or None,
        "node": table.method.graph.name[home.node] if home.node >= 0 else None,
        "instruction": home.instruction if has_place else None,
        "backend": home.backend if has_place else None,
    }


def _partition(timing: Timing, partition: Partition) -> Document:
    return {
        "id": partition.instruction,
        "backend": partition.backend,
        "node_count": partition.node_count,
        "bytes_in": partition.bytes_in,
        "bytes_out": partition.bytes_out,
        "ended_by": timing.method.graph.name[partition.ender] if partition.ender >= 0 else None,
        "typical_overhead": finite(partition.overhead_ticks),
        "time": stats_field(timing.instruction_stats[partition.instruction]),
    }
