"""The numbers that each node has. To add one, subclass `Metric` in a new module and list it in `METRICS`."""

import numpy as np

from etstudio.analysis.graph.filters import opaque_partition_ticks
from etstudio.analysis.metrics.estimates import ESTIMATE_METRICS
from etstudio.analysis.metrics.memory import PlannedMemory
from etstudio.analysis.metrics.metric import Metric, NodeValues
from etstudio.analysis.metrics.rates import RATE_METRICS
from etstudio.analysis.metrics.stored import STORED_BYTES
from etstudio.analysis.metrics.time import TIME
from etstudio.analysis.metrics.work import WORK_METRICS
from etstudio.analysis.timing import Timing
from etstudio.util.cache import cached_with_argument

__all__ = [
    "METRICS",
    "TIME",
    "Metric",
    "NodeValues",
    "leading_metric",
    "offered_metrics",
    "stand_in",
    "values_of",
]

METRICS: tuple[Metric, ...] = (
    TIME,
    *ESTIMATE_METRICS,
    *WORK_METRICS,
    *RATE_METRICS,
    STORED_BYTES,
    PlannedMemory(),
)


def offered_metrics(timing: Timing) -> list[Metric]:
    return [metric for metric in METRICS if metric.is_offered(timing)]


def values_of(metric: Metric, timing: Timing) -> NodeValues:
    known = _values(timing)
    if metric not in known:
        known[metric] = metric.values(timing)
    return known[metric]


def stand_in(timing: Timing) -> Metric | None:
    """What tells nodes apart where they have no times. None if nothing is known of those nodes."""
    if not len(timing.runs) and "delegate" in timing.method.graph.op and STORED_BYTES.is_offered(timing):
        return STORED_BYTES  # Compiled partitions hide most of the work, but not their size.
    is_untimed = ~np.isnan(opaque_partition_ticks(timing)) | (not len(timing.runs))
    offered = (
        each for each in METRICS if each.stands_in_for_time and is_untimed.any() and each.is_offered(timing)
    )
    return next((each for each in offered if (values_of(each, timing).of_nodes[is_untimed] > 0).any()), None)


def leading_metric(timing: Timing) -> Metric:
    """Time, unless there is none, or a partition with no times inside takes longer than any node."""
    hottest_node, hottest_opaque = (
        np.nanmax(ticks, initial=0) for ticks in (timing.typical_nodes, opaque_partition_ticks(timing))
    )
    return TIME if len(timing.runs) and hottest_node >= hottest_opaque else stand_in(timing) or TIME


@cached_with_argument
def _values(_timing: Timing) -> dict[Metric, NodeValues]:
    return {}
