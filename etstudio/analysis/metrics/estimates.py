"""What an NPU's compiler estimates of each node. It needs no dump."""

import numpy as np
from numpy.typing import ArrayLike

from etstudio.analysis.estimates import lost_partitions
from etstudio.analysis.metrics.metric import Metric, NodeValues, Rates
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Flags, Floats, Ragged, among
from etstudio.model.profile import Method
from etstudio.util.units import TimeFormat, bytes_text, percent_text

_AS_CYCLES = TimeFormat("cycles")  # The NPU's clock is not the dump's.


class _Estimated(Metric):
    is_estimate = True

    def is_offered(self, timing: Timing) -> bool:
        return timing.method.estimates is not None


class EstimatedCycles(_Estimated):
    name = "estimated cycles"
    explanation = (
        "The NPU's cycles as its compiler estimates them, with the transposes and rescales that it made for "
        "the node. Nothing was measured, and operators on the CPU have none."
    )
    field = "estimated_cycles"
    ranks = stands_in_for_time = True

    def values(self, timing: Timing) -> NodeValues:
        method = timing.method
        assert method.estimates
        return NodeValues(_by_node(method, method.estimates.cycles), is_missing=_lacks_estimates(timing))

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return _AS_CYCLES.text(value)


class EstimatedTraffic(_Estimated):
    name = "estimated memory traffic"
    explanation = "What the NPU reads and writes in SRAM, DRAM and flash, as its compiler estimates it."
    field = "estimated_bytes"
    ranks = True

    def values(self, timing: Timing) -> NodeValues:
        method = timing.method
        assert method.estimates
        moved = method.estimates.moved_bytes
        sums = _by_node(method, np.where(moved < 0, np.nan, moved))
        is_unknown = np.isnan(sums) & ~np.isnan(_by_node(method, moved))
        return NodeValues(sums, is_missing=is_unknown | _lacks_estimates(timing))

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return bytes_text(value)


class MacUtilization(_Estimated):
    name = "estimated MAC utilization"
    explanation = (
        "The multiply-accumulates that the NPU does, of those that it could do in the same cycles, as its "
        "compiler estimates them."
    )
    field = "estimated_mac_utilization"
    ends = ("100%", "0%")

    def values(self, timing: Timing) -> NodeValues:
        method, estimates = timing.method, timing.method.estimates
        assert estimates
        width = np.array([estimates.accelerators[at].macs_per_cycle for at in estimates.instruction.tolist()])
        possible = _by_node(method, np.where(width > 0, width, np.nan) * estimates.cycles)
        possible[possible == 0] = np.nan
        return Rates(
            _by_node(method, estimates.macs) / possible, possible, is_missing=_lacks_estimates(timing)
        )

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return percent_text(value, 1)

    def heat(self, values: Floats) -> Floats | None:
        return 1 - np.minimum(values, 1)

    def json_numbers(self, values: Floats, time_format: TimeFormat) -> list[int | float | None]:
        return [None if np.isnan(value) else round(value, 6) for value in values.tolist()]


def _by_node(method: Method, amounts: ArrayLike) -> Floats:
    """NaN for a node with no layer of its own."""
    assert method.estimates
    layers = Ragged.places(method.estimates.node, len(method.graph))
    sums = np.bincount(layers.row_of_item, np.asarray(amounts, float)[layers.items], len(layers))
    return np.where(layers.counts > 0, sums, np.nan)


def _lacks_estimates(timing: Timing) -> Flags:
    return among(timing.method.links.partition, lost_partitions(timing))


ESTIMATE_METRICS = (
    EstimatedCycles(),
    EstimatedTraffic(),
    MacUtilization(),
)
