"""A comparison by a metric other than time, in words and columns."""

import math
from collections.abc import Sequence
from functools import partial

from etstudio.analysis.metrics import Metric
from etstudio.comparison import MethodComparison
from etstudio.comparison.metric_changes import MetricChange, metric_total
from etstudio.presentation.columns import Column
from etstudio.util.units import UNKNOWN, TimeFormat, percent_change_text

_NO_CLOCK = TimeFormat()  # These metrics are no times.


def total_change_text(pair: MethodComparison, metric: Metric) -> str:
    """Such as "Work: 1.2 GFLOP → 1.8 GFLOP (+50%)"."""
    total = metric_total(pair, metric)
    if total.delta == 0:
        return f"{metric.title}: {metric.text(total.b, _NO_CLOCK)} (unchanged)"
    share = f" ({percent_change_text(total.delta, total.a)})" * (total.a > 0 and not math.isnan(total.delta))
    return f"{metric.title}: {_from_to(metric, total)}{share}"


def metric_change_columns(metric: Metric, heading: str, changes: Sequence[MetricChange]) -> list[Column]:
    return [
        Column(
            heading, [change.title for change in changes], details=[_from_to(metric, own) for own in changes]
        ),
        Column(
            "Change",
            [change.delta for change in changes],
            partial(_delta_text, metric),
            bar=True,
            explanation=f"B less A. {metric.explanation}",
        ),
    ]


def _from_to(metric: Metric, change: MetricChange) -> str:
    return " → ".join(metric.text(own, _NO_CLOCK).replace(UNKNOWN, "unknown") for own in (change.a, change.b))


def _delta_text(metric: Metric, delta: float) -> str:
    return UNKNOWN if math.isnan(delta) else metric.change_text(delta, _NO_CLOCK) if delta else "same"
