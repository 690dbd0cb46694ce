"""A compiler's estimates in words."""

import math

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


def estimate_headline(timing: Timing) -> tuple[str, str] | None:
    """The figure for a whole method, and what it is."""
    if (totals := npu_totals(timing, timing.method.partitions)) is None:
        return None
    accelerator, lost = totals.accelerator, lost_partitions(timing)
    caption = f"estimated for {accelerator.name or 'the NPU'}"
    if accelerator.clock_hz:
        caption += f": {_time_text(totals.estimated_cycles, accelerator)}"
    caption += f", without {count_text(len(lost), 'partition')} and the CPU" if lost else ", without the CPU"
    return f"≈ {CYCLES.text(totals.estimated_cycles)}", caption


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
