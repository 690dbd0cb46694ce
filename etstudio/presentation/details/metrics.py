"""What the metrics say of some nodes."""

import math
from collections.abc import Sequence

from etstudio.analysis.fallbacks import fallbacks_of, merging_text
from etstudio.analysis.metrics import TIME, offered_metrics, values_of
from etstudio.analysis.metrics.rates import has_timed_nodes
from etstudio.analysis.roofline import roofline_of
from etstudio.analysis.timing import Timing
from etstudio.model.profile import Method
from etstudio.presentation.details.facts import Fact, Section
from etstudio.presentation.roofline import verdict_text
from etstudio.util.units import TimeFormat, capitalised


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
    if len(nodes) == 1 and has_timed_nodes(timing):
        facts.append(("Roofline", [capitalised(verdict_text(roofline_of(timing), nodes[0]))]))
    return Section("Work and size", facts)


def fallback_section(method: Method, node: int) -> Section:
    fallbacks = fallbacks_of(method)
    if not (fallback := fallbacks.get(node)):
        return Section("Why on the CPU", [])
    alike = [other for other, own in fallbacks.items() if own.refusal.cure == fallback.refusal.cure]
    cure = f"{fallback.refusal.cure} {merging_text(method, alike)}".strip()
    return Section("Why on the CPU", [("Reason", [fallback.text]), ("Cure", [cure])])
