"""The fields that follow from the list of metrics."""

import numpy as np

from etstudio.analysis.metrics import METRICS, values_of
from etstudio.analysis.metrics.work import WORK_METRICS
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Floats, Ragged, ints
from etstudio.reports.json.fields import Document
from etstudio.util.units import TimeFormat

_WRITTEN = [metric for metric in METRICS if metric.field]


def with_metrics(rows: list[Document], timing: Timing, nodes: Ragged | None = None) -> list[Document]:
    """Each row gets the values of its nodes: null if any is unknown. By default a row is a node."""
    for metric in _WRITTEN:
        numbers: Floats = np.full(len(rows), np.nan)
        if metric.is_offered(timing):
            values = values_of(metric, timing)
            numbers = values.of_nodes if nodes is None else values.of_whole_groups(nodes)
        for row, number in zip(rows, metric.json_numbers(numbers, TimeFormat()), strict=True):
            row[metric.field] = number
    return rows


def work_document(timing: Timing) -> Document:
    size = len(timing.method.graph)
    (totals,) = with_metrics([{}], timing, Ragged(ints([0, size]), np.arange(size)))
    flops = values_of(WORK_METRICS[0], timing) if size else None
    return {
        **{metric.field: totals[metric.field] for metric in WORK_METRICS},
        "is_upper_bound": bool(flops and flops.is_bound is not None and flops.is_bound.any()),
        "unknown_nodes": int(np.isnan(flops.of_nodes).sum()) if flops else 0,
    }
