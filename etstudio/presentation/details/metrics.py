"""What the metrics say of some nodes."""

import math
from collections.abc import Sequence

from etstudio.analysis.metrics import TIME, offered_metrics, values_of
from etstudio.analysis.timing import Timing
from etstudio.presentation.details.facts import Fact, Section
from etstudio.util.units import TimeFormat


def metrics_section(timing: Timing, nodes: Sequence[int], time_format: TimeFormat) -> Section:
    facts: list[Fact] = []
    for metric in offered_metrics(timing) if nodes else ():
        if metric is TIME:
            continue
        values = values_of(metric, timing)
        value, sign = values.of(nodes), values.sign(nodes)
        if math.isnan(value):
            facts.append((metric.title, ["unknown"] if sign else []))
        elif value or sign:
            facts.append((metric.title, [metric.text(value, time_format, sign)]))
    return Section("Work and size", facts)
