"""Arithmetic, memory traffic and parameters. They are counted from shapes, so they need no dump."""

from typing import TYPE_CHECKING

import numpy as np

from etstudio.analysis.metrics.metric import Metric, NodeValues
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Floats
from etstudio.util.units import TimeFormat, bytes_text, quantity_text

if TYPE_CHECKING:
    from etstudio.analysis.work import NodeWork


class _Counted(Metric):
    ranks = True
    unit = ""
    depends_on_sizes = True

    def is_offered(self, timing: Timing) -> bool:
        return len(timing.method.graph) > 0

    def values(self, timing: Timing) -> NodeValues:
        from etstudio.analysis.work import work_of  # A start with times needs none.

        work: NodeWork = work_of(timing)
        counts: Floats = getattr(work, self.field)
        is_bound = work.is_bound & (counts > 0) if self.depends_on_sizes else None
        return NodeValues(counts, is_missing=np.isnan(counts), is_bound=is_bound)

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return quantity_text(value, self.unit)


class Flops(_Counted):
    name = "work"
    explanation = "Arithmetic operations in one run, counted from shapes. It is not a time."
    field = "flops"
    unit = "FLOP"
    stands_in_for_time = True


class Macs(_Counted):
    name = "MACs"
    explanation = "Multiply-accumulates of convolutions, matrix products and attention, counted from shapes."
    field = "macs"
    unit = "MAC"


class BytesMoved(_Counted):
    name = "bytes moved"
    explanation = "What it reads and writes in one run, weights included, counted from shapes."
    field = "bytes"

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return bytes_text(value)


class Parameters(_Counted):
    name = "parameters"
    explanation = "The learned numbers that it uses. A shared tensor counts at its first use."
    field = "parameters"
    depends_on_sizes = False


FLOPS, MACS, BYTES_MOVED, PARAMETERS = WORK_METRICS = Flops(), Macs(), BytesMoved(), Parameters()
