"""The nodes whose time and work are both known well enough to divide one by the other."""

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.analysis.work import work_of
from etstudio.model.columns import NONE, Flags, Floats, Ints
from etstudio.model.profile import Part
from etstudio.util.cache import cached_with_argument
from etstudio.util.frozen import frozen

_LEAST_CLOCK_STEPS = 10  # A rate is then wrong by a tenth at most.
_LEAST_TRAFFIC_SHARE = 0.1  # of the largest node's; a small tensor never leaves the fastest cache
_SAMPLED_EVENTS = 2000


@frozen
class MeasuredWork:
    """By node, with the work of the nodes that are fused into it. NaN for a node that is not judged."""

    ticks: Floats
    flops: Floats
    bytes: Floats
    is_product: Flags  # It has multiply-accumulates.
    precision: list[str]
    least_traffic: Floats  # bytes per tick that a large node surely reached, even if too short to judge
    too_short: int  # how many timed nodes the clock cannot tell


@cached_with_argument
def measured_work(timing: Timing) -> MeasuredWork:
    method, work, ticks = timing.method, work_of(timing), timing.typical_nodes
    size, fused_into, kernels = len(method.graph), method.links.fused_into, method.kernels
    host = np.where(fused_into == NONE, np.arange(size), fused_into)
    macs, flops, nbytes, bounds = (
        np.bincount(host, own, size).astype(float)
        for own in (work.macs, work.flops, work.bytes, work.is_bound)
    )
    step = np.where(method.links.partition == NONE, *_clock_steps(timing))
    is_known = (ticks >= 0) & (bounds == 0) & (flops + nbytes > 0)
    is_known[kernels.primary[kernels.is_share & (kernels.primary != NONE)]] = False
    is_short = ticks < _LEAST_CLOCK_STEPS * step
    # A node with no arithmetic may be a view, which touches none of its bytes.
    is_large = is_known & (flops > 0)
    is_large &= nbytes >= _LEAST_TRAFFIC_SHARE * nbytes[is_large].max(initial=0)
    traffic = np.where(is_large, nbytes / (ticks + step * is_short), np.nan)
    is_judged = is_known & ~is_short
    ticks, flops, nbytes = (np.where(is_judged, own, np.nan) for own in (ticks, flops, nbytes))
    return MeasuredWork(
        ticks, flops, nbytes, is_judged & (macs > 0), work.precision, traffic, int(is_short.sum())
    )


def _clock_steps(timing: Timing) -> tuple[float, float]:
    """How coarsely operators and kernels are timed. An operator's time includes some of the tracer's."""
    calls, events = timing.method.calls, timing.method.kernel_calls
    tracer = timing.typical_accounting[Part.FRAMEWORK] * len(timing.method.runs) / max(len(calls.run), 1)
    return max(_step(calls.ticks), tracer), _step(events.ticks)


def _step(ticks: Ints) -> float:
    """The power of ten that most durations are multiples of, give or take a tick of rounding."""
    sample, step = ticks[:_SAMPLED_EVENTS], 1
    while step < 10**6 and sample.any() and np.mean((sample + 1) % (10 * step) <= 2) > 0.9:
        step *= 10
    return step
