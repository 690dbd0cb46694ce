"""Puts a dump's time stamps on one rising axis."""

from dataclasses import replace

import numpy as np

from etstudio.model.columns import Flags, Ints, ints, offsets_of, sum_by
from etstudio.model.trace import Trace
from etstudio.util.errors import FormatError

_COUNTER = 2**32
_LATEST_TICK = 2**61


def unwrap(trace: Trace, is_frame: Flags) -> tuple[Trace, bool]:
    """Undo the wrapping of a 32-bit counter, and say whether there was any.

    `is_frame` marks the runtime's own events, which are written in the order they end.
    """
    _check_range(trace)
    unwrapped, has_wrapped = _unwrap_host(trace, is_frame)
    return unwrapped if has_wrapped else _unwrap_devices(trace), has_wrapped


def _unwrap_devices(trace: Trace) -> Trace:
    """An NPU's own counter can wrap during a call, though the host's clock is wide."""
    at = np.flatnonzero(trace.has_delegate_id)
    start, end = trace.start[at], trace.end[at]
    is_narrow = (start | end) < _COUNTER
    inside = is_narrow & (end - start < -_COUNTER // 2)
    follows = np.append(False, (np.diff(at) == 1) & is_narrow[1:] & is_narrow[:-1])[: len(at)]
    before = follows & (np.diff(start, prepend=0) < -_COUNTER // 2)
    if not inside.any() and not before.any():
        return trace
    laps = np.cumsum(before)
    laps -= np.maximum.accumulate(laps * ~follows)
    new_start, new_end = trace.start.copy(), trace.end.copy()
    new_start[at] += laps * _COUNTER
    new_end[at] += (laps + inside) * _COUNTER
    return replace(trace, start=new_start, end=new_end)


def _unwrap_host(trace: Trace, is_frame: Flags) -> tuple[Trace, bool]:
    if not is_frame.any() or (((trace.start | trace.end) >= _COUNTER) & is_frame).any():
        return trace, False
    start, end = trace.start[is_frame], trace.end[is_frame]
    step = np.diff(end, prepend=end[0])
    laps = np.cumsum((step < -_COUNTER // 2) | ((step < 0) & (end < start)))
    if not laps[-1] and (end >= start).all():
        return trace, False
    # Any other event takes the lap that brings it nearest to the end of the frame event after it.
    following = np.minimum(offsets_of(is_frame)[:-1], len(end) - 1)
    anchor = (end + laps * _COUNTER)[following]
    narrow = (trace.start < _COUNTER) & (trace.end < _COUNTER)
    new_end = anchor + (trace.end - anchor + _COUNTER // 2) % _COUNTER - _COUNTER // 2
    new_start = new_end - (trace.end - trace.start) % _COUNTER
    return replace(
        trace, start=np.where(narrow, new_start, trace.start), end=np.where(narrow, new_end, trace.end)
    ), True


def add_lost_laps(ticks: Ints, inner_ticks: Ints) -> Ints:
    """A run can outlast a whole lap of the counter, which only the calls inside it show."""
    return ints(ticks + np.maximum(inner_ticks - ticks + _COUNTER - 1, 0) // _COUNTER * _COUNTER)


def fit_into(ticks: Ints, group: Ints, room: Ints, fill: bool = False) -> Ints:
    """Shrink each group in proportion until it fits its room; with `fill`, stretch it too. `group` rises."""
    totals = sum_by(group, ticks, len(room))
    rows = np.flatnonzero(((totals > 0) if fill else (totals > room))[group])
    if not len(rows):
        return ticks
    own, running = group[rows], np.cumsum(ticks[rows])
    is_first = np.diff(own, prepend=-1) > 0
    running -= np.maximum.accumulate((running - ticks[rows]) * is_first)
    # Rounding the running sum, not each part, makes the parts add up exactly.
    edges = np.minimum(ints(running / totals[own] * room[own]), room[own])
    edges = np.where(running == totals[own], room[own], edges)
    fitted = ticks.copy()
    fitted[rows] = edges - np.where(is_first, 0, np.roll(edges, 1))
    return fitted


def _check_range(trace: Trace) -> None:
    stamps = trace.start, trace.end
    in_range = all(column.min(initial=0) >= 0 and column.max(initial=0) < _LATEST_TICK for column in stamps)
    if not in_range or np.abs(trace.end - trace.start).sum(dtype=np.float64) > _LATEST_TICK:
        raise FormatError("the dump is damaged: its time stamps are out of any clock's range. Trace again.")
