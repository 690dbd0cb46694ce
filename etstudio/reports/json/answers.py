"""The lists of a method's JSON that answer where the time went and what to do."""

from etstudio.analysis.cost_centres import CentreKind
from etstudio.analysis.estimates import measured_on_npu
from etstudio.analysis.findings.groups import find_by_group
from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots import HotSpots, hot_spots
from etstudio.analysis.metrics import TIME, leading_metric
from etstudio.analysis.partitions import PartitionSummary, partition_table
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Ragged
from etstudio.model.profile import Profile
from etstudio.reports.json.fields import Document, finite, source_field, stats_field
from etstudio.reports.json.metrics import with_metrics
from etstudio.util.units import Unit

_OVERHEADS = (CentreKind.DELEGATE_OTHER, CentreKind.FRAMEWORK)


def answer_lists(profile: Profile, timing: Timing) -> dict[str, list[Document]]:
    names = timing.method.graph.name
    metric = TIME if len(timing.runs) else leading_metric(timing)
    return {
        "findings": [
            {
                "code": finding.code,
                "message": finding.message,
                "ticks": finding.ticks,
                "nodes": [names[node] for node in finding.nodes],
                "group": own.group_title or None,
            }
            for own, findings in find_by_group(profile, timing)
            for finding in findings
        ],
        "partitions": with_metrics(
            [_partition(timing, partition) for partition in partition_table(timing)],
            timing,
            profile.unit,
            Ragged.of([timing.method.instructions.nodes[at] for at in timing.method.partitions]),
        ),
        **{
            grouping.value: _rows(timing, profile.unit, hot_spots(timing, grouping, None, metric))
            for grouping in (
                Grouping.NODE,
                Grouping.OPERATOR,
                Grouping.CATEGORY,
                Grouping.BACKEND,
                Grouping.SOURCE_LINE,
            )
        },
    }


def _rows(timing: Timing, unit: Unit, table: HotSpots) -> list[Document]:
    times = timing.stats_of(table.centres) if table.costs.metric is TIME else [None] * len(table)
    rows = [
        {"name": name, **_particulars(table, row), "time": stats_field(times[row])}
        for row, name in enumerate(table.names)
    ]
    return with_metrics(rows, timing, unit, table.nodes)


def _particulars(table: HotSpots, row: int) -> Document:
    if table.grouping == Grouping.SOURCE_LINE:
        return {"source": source_field(table.source(row))}
    if table.grouping != Grouping.NODE:
        return {}
    centre = table.hottest[row]
    has_place = centre.kind not in _OVERHEADS
    return {
        "kind": str(centre.kind),
        "op": centre.op or None,
        "node": table.method.graph.name[centre.node] if centre.node >= 0 else None,
        "instruction": centre.instruction if has_place and centre.instruction >= 0 else None,
        "backend": centre.backend if has_place else None,
    }


def _partition(timing: Timing, partition: PartitionSummary) -> Document:
    ticks, cycles = measured_on_npu(timing, partition.instruction)
    return {
        "id": partition.instruction,
        "backend": partition.backend,
        "node_count": partition.node_count,
        "bytes_in": partition.bytes_in,
        "bytes_out": partition.bytes_out,
        "ended_by": timing.method.graph.name[partition.ender] if partition.ender >= 0 else None,
        "typical_overhead": finite(partition.overhead_ticks),
        "npu_ticks": finite(ticks),
        "npu_cycles": finite(cycles),
        "time": stats_field(timing.instruction_stats[partition.instruction]),
    }
