"""A compiler's estimates in words."""

import math
from collections.abc import Sequence

from etstudio.analysis.estimates import NpuTotals, lost_partitions, npu_totals
from etstudio.analysis.timing import Timing
from etstudio.model.estimates import Accelerator
from etstudio.util.units import TimeFormat, count_text

CYCLES = TimeFormat("cycles")


def cycles_text(cycles: float, accelerator: Accelerator) -> str:
    """Such as "189 k cycles, or 378 µs at 500 MHz"."""
    if not accelerator.clock_hz:
        return CYCLES.text(cycles)
    return f"{CYCLES.text(cycles)}, or {_time_text(cycles, accelerator)}"


def estimate_headline(timings: Sequence[Timing]) -> tuple[str, str] | None:
    """The figure of each side, and what it is. None unless all have estimates."""
    totals = [own for timing in timings if (own := npu_totals(timing, timing.method.partitions))]
    is_unequal = len(timings) > 1 and any(map(lost_partitions, timings))  # A lost partition is no saving.
    if len(totals) < len(timings) or is_unequal:
        return None
    names = dict.fromkeys(own.accelerator.name or "the NPU" for own in totals)
    caption = f"estimated for {' → '.join(names)}"
    if all(own.accelerator.clock_hz for own in totals):
        caption += ": " + " → ".join(_time_text(own.estimated_cycles, own.accelerator) for own in totals)
    figure = " → ".join(f"≈ {CYCLES.text(own.estimated_cycles)}" for own in totals)
    return figure, caption + _left_out(timings)


def npu_sentence(timing: Timing, time_format: TimeFormat) -> str:
    """The whole method's estimate, beside what was measured of the same partitions; "" with none."""
    if (totals := npu_totals(timing, timing.method.partitions)) is None:
        return ""
    estimate = cycles_text(totals.estimated_cycles, totals.accelerator)
    measured = " and ".join(measured_texts(totals, time_format))
    text = f"≈ {estimate}, estimated for {totals.accelerator.name or 'the NPU'}{_left_out([timing])}"
    return text + f"; measured {measured}" * bool(measured)


def measured_texts(totals: NpuTotals, time_format: TimeFormat) -> list[str]:
    waited = f"{time_format.text(totals.ticks)} by the host’s clock"
    counted = f"{CYCLES.text(totals.counted_cycles)} by the NPU’s counter"
    return [
        text
        for text, value in ((counted, totals.counted_cycles), (waited, totals.ticks))
        if not math.isnan(value)
    ]


def _time_text(cycles: float, accelerator: Accelerator) -> str:
    return f"{TimeFormat('cycles', accelerator.clock_hz).text(cycles)} at {accelerator.clock_hz / 1e6:g} MHz"


def _left_out(timings: Sequence[Timing]) -> str:
    lost = sum(len(lost_partitions(timing)) for timing in timings)
    return f", without {count_text(lost, 'unknown partition')}" if lost else ""
