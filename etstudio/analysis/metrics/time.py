"""The time of a typical run. Tables divide it up by cost centre, since not all of it belongs to a node."""

from etstudio.analysis.metrics.metric import Metric, NodeValues
from etstudio.analysis.timing import Timing
from etstudio.model.profile import NodeStatus
from etstudio.util.units import TimeFormat


class Time(Metric):
    name = "time"
    explanation = "Measured, in a typical run."
    ranks = True

    def is_offered(self, timing: Timing) -> bool:
        return len(timing.runs) > 0

    def values(self, timing: Timing) -> NodeValues:
        return NodeValues(
            timing.typical_nodes, is_missing=timing.method.links.status == NodeStatus.IN_PARTITION
        )

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return time_format.text(value)


TIME = Time()
