"""The planned memory that each node's outputs take."""

from etstudio.analysis.metrics.metric import Metric, NodeValues
from etstudio.analysis.timing import Timing
from etstudio.util.units import TimeFormat, bytes_text


class PlannedMemory(Metric):
    name = "memory"
    explanation = "The planned bytes of its outputs. Tensors share memory, so the sum is more than the plan."

    def is_offered(self, timing: Timing) -> bool:
        return timing.method.plan is not None

    def values(self, timing: Timing) -> NodeValues:
        from etstudio.analysis.memory import node_bytes  # Most starts show no memory.

        return NodeValues(node_bytes(timing.method))

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return bytes_text(value)
