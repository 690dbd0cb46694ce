"""Each cost centre's ticks inside a range of time."""

import numpy as np

from etstudio.model.columns import Ints, sum_by
from etstudio.model.profile import Method, Part


def ticks_in_range(method: Method, start: int, end: int) -> Ints:
    """Events are cut at both ends, so the ticks add up to the part of the range that complete runs fill."""
    calls, centres = method.calls, method.cost_centres
    near = calls.near(start, end)
    inside = _overlap(calls.start[near], calls.ticks[near], start, end) * (calls.run[near] >= 0)
    of_instruction = sum_by(calls.instruction[near], inside, len(method.instructions))
    of_kernel = _kernel_ticks(method, near, start, end)
    of_instruction -= sum_by(method.kernels.instruction, of_kernel, len(method.instructions))

    ticks = np.zeros(len(centres), np.int64)
    is_kernel, is_framework = centres.part == Part.KERNELS, centres.part == Part.FRAMEWORK
    is_call = ~is_kernel & ~is_framework
    ticks[is_kernel] = of_kernel[centres.kernel[is_kernel]]
    ticks[is_call] = of_instruction[centres.instruction[is_call]]
    ticks[is_framework] = _overlap(method.runs.start, method.runs.ticks, start, end).sum() - ticks.sum()
    return np.maximum(ticks, 0)


def _kernel_ticks(method: Method, calls: slice, start: int, end: int) -> Ints:
    events = method.kernel_calls
    near = events.of(calls)
    inside, depth = _overlap(events.start[near], events.ticks[near], start, end), events.depth[near]
    own = inside.copy()
    for level in range(1, int(depth.max(initial=0)) + 1):  # A nested event's ticks are not its parent's.
        parent = np.maximum.accumulate(np.where(depth == level - 1, np.arange(len(depth)), 0))
        own -= sum_by(parent[depth == level], inside[depth == level], len(own))
    own = np.clip(own, 0, events.charged[near]) * (method.calls.run[events.call[near]] >= 0)
    return sum_by(events.kernel[near], own, len(method.kernels))


def _overlap(starts: Ints, ticks: Ints, start: int, end: int) -> Ints:
    overlap: Ints = np.maximum(np.minimum(starts + ticks, end) - np.maximum(starts, start), 0)
    return overlap
