"""What each node adds to the program's files."""

import numpy as np

from etstudio.analysis.metrics.metric import Metric, NodeValues
from etstudio.analysis.timing import Timing
from etstudio.util.units import TimeFormat, bytes_text


class StoredBytes(Metric):
    name = "stored bytes"
    explanation = "Its weights, or a compiled partition's blob. A shared weight counts at its first use."
    ranks = True

    def is_offered(self, timing: Timing) -> bool:
        return timing.method.plan is not None and len(timing.method.graph) > 0

    def values(self, timing: Timing) -> NodeValues:
        from etstudio.analysis.size.uses import stored_bytes  # Most starts show no sizes.

        method, sizes = timing.method, stored_bytes(timing.method)
        assert method.plan is not None
        compiled = [at for at, delegate in method.plan.delegate_calls() if delegate.graph is None]
        is_hidden = np.isin(method.links.partition, compiled) & (sizes == 0)
        return NodeValues(np.where(is_hidden, np.nan, sizes), is_missing=is_hidden)

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return bytes_text(value)


STORED_BYTES = StoredBytes()
