"""The fields that follow from the list of metrics."""

import numpy as np

from etstudio.analysis.fallbacks import fallbacks_of
from etstudio.analysis.metrics import METRICS, values_of
from etstudio.analysis.metrics.rates import has_timed_nodes
from etstudio.analysis.metrics.work import FLOPS, WORK_METRICS
from etstudio.analysis.roofline import Limit, roofline_of
from etstudio.analysis.timing import Timing
from etstudio.model.ceilings import PRECISIONS
from etstudio.model.columns import Ragged, ints
from etstudio.reports.json.fields import Document
from etstudio.util.units import TimeFormat, Unit

_WRITTEN = [metric for metric in METRICS if metric.field]


def with_metrics(
    rows: list[Document], timing: Timing, unit: Unit, nodes: Ragged | None = None
) -> list[Document]:
    """Each row gets the values of its nodes: null if any is unknown. By default a row is a node."""
    unknown = dict.fromkeys(metric.field for metric in _WRITTEN)
    for row in rows:
        row |= unknown
    for metric in (metric for metric in _WRITTEN if metric.is_offered(timing)):
        values, field = values_of(metric, timing), metric.field
        numbers = values.of_nodes if nodes is None else values.of_whole_groups(nodes)
        known = np.flatnonzero(~np.isnan(numbers))
        for at, number in zip(
            known.tolist(), metric.json_numbers(numbers[known], TimeFormat(unit)), strict=True
        ):
            rows[at][field] = number
    return rows


def work_document(timing: Timing) -> Document:
    size = len(timing.method.graph)
    whole, flops = Ragged(ints([0, size]), np.arange(size)), values_of(FLOPS, timing)
    return {
        **{
            metric.field: metric.json_numbers(values_of(metric, timing).of_whole_groups(whole), TimeFormat())[
                0
            ]
            for metric in WORK_METRICS
        },
        "is_upper_bound": bool(flops.is_bound is not None and flops.is_bound.any()),
        "unknown_nodes": int(np.isnan(flops.of_nodes).sum()),
    }


def with_causes(nodes: list[Document], timing: Timing) -> list[Document]:
    """What limits each node, and why it runs on the CPU."""
    limits = (
        roofline_of(timing).limit.tolist() if has_timed_nodes(timing) else [Limit.NOT_JUDGED] * len(nodes)
    )
    names, fallbacks = [limit.name.lower() if limit else None for limit in Limit], fallbacks_of(timing.method)
    fields = {
        own: {
            "kind": own.refusal.kind.value,
            "reason": own.text,
            "cure": own.refusal.cure,
            "is_inferred": not own.recorded,
        }
        for own in set(fallbacks.values())
    }
    for node, row in enumerate(nodes):
        row["limit"], row["fallback"] = (
            names[limits[node]],
            fields[fallbacks[node]] if node in fallbacks else None,
        )
    return nodes


def ceilings_document(timing: Timing, unit: Unit) -> Document | None:
    ns_per_tick = TimeFormat(unit).ns_per_tick
    if not (ns_per_tick and has_timed_nodes(timing) and (roofline := roofline_of(timing)).ceilings):
        return None
    per_ns = roofline.ceilings.scaled(1 / ns_per_tick)
    return {
        "processor": roofline.processor,
        "source": "given" if roofline.known.is_given else "measured" if roofline.known else "best_rates",
        "gflops_per_s": {precision: per_ns.flops.get(precision) for precision in PRECISIONS},
        "gb_per_s": per_ns.bytes,
    }
