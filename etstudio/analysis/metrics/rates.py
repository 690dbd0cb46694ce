"""How fast each node works, and the time that it would not need at the processor's ceilings."""

import math

import numpy as np

from etstudio.analysis.metrics.metric import Metric, NodeValues, Rates
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Floats
from etstudio.util.units import TimeFormat, quantity_text


def has_timed_nodes(timing: Timing) -> bool:
    return bool(len(timing.runs) and (timing.method.cost_centres.node >= 0).any())


def rate_text(per_tick: float, unit: str, time_format: TimeFormat) -> str:
    """Such as "84.2 GFLOP/s"; per cycle where the clock rate is not known."""
    if time_format.ns_per_tick is None:
        return f"{quantity_text(per_tick, unit)}/cycle"
    return f"{quantity_text(per_tick * 1e9 / time_format.ns_per_tick, unit)}/s"


class _Rate(Metric):
    amount = ""  # the column of MeasuredWork
    unit = ""

    def is_offered(self, timing: Timing) -> bool:
        return has_timed_nodes(timing)

    def values(self, timing: Timing) -> NodeValues:
        from etstudio.analysis.roofline.measured import measured_work  # A start with times needs none.

        work = measured_work(timing)
        return Rates(getattr(work, self.amount) / work.ticks, work.ticks)

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return rate_text(value, self.unit, time_format)

    def json_numbers(self, values: Floats, time_format: TimeFormat) -> list[int | float | None]:
        per_ns = (values / (time_format.ns_per_tick or np.nan)).round(4)
        return [None if math.isnan(rate) else rate for rate in per_ns.tolist()]


class FlopRate(_Rate):
    name = "arithmetic rate"
    explanation = "Its counted work over its measured time."
    field = "gflops_per_s"
    amount, unit = "flops", "FLOP"


class ByteRate(_Rate):
    name = "memory rate"
    explanation = "The bytes that it moves over its measured time."
    field = "gb_per_s"
    amount, unit = "bytes", "B"


class Saveable(Metric):
    name = "time to save"
    explanation = "Its time, less what its work needs at the ceilings that the roofline shows. An estimate."
    field = "saveable"
    ranks = True
    is_estimate = True

    def is_offered(self, timing: Timing) -> bool:
        return has_timed_nodes(timing)

    def values(self, timing: Timing) -> NodeValues:
        from etstudio.analysis.roofline import roofline_of

        return NodeValues(roofline_of(timing).saveable)

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return time_format.text(value)


SAVEABLE = Saveable()
RATE_METRICS = SAVEABLE, FlopRate(), ByteRate()
