"""Charges a delegate call's ticks to the events inside it, never more than the call took."""

from collections.abc import Sequence

import numpy as np

from etstudio.backends.base import Clock, EventInfo
from etstudio.linking.clock import fit_into
from etstudio.model.columns import NONE, Flags, Ints, ints, offsets_of, sum_by
from etstudio.model.profile import KernelCalls

_DEEPEST_SCOPE = 16
_NS_PER_US = 1000


def in_host_ticks(infos: Sequence[EventInfo], kernel: Ints, raw: Ints) -> Ints:
    """Devices that measure time lie beside hosts that tick in nanoseconds."""
    in_us = np.array([info.is_duration and info.unit == "us" for info in infos], bool)
    return np.where(in_us[kernel], np.minimum(raw, 2**32) * _NS_PER_US, raw) if in_us.any() else raw


def settle_clocks(
    infos: Sequence[EventInfo], instruction: Ints, kernel: Ints, offset: Ints, raw: Ints, room: Ints
) -> Ints:
    """Each kernel's Clock. An unknown backend is on the host's if its events start inside their calls."""
    clock = ints([info.clock for info in infos])
    unknown = np.flatnonzero((clock == Clock.UNKNOWN)[kernel])
    outside = (offset[unknown] < 0) | (offset[unknown] > room[unknown]) | (raw[unknown] > 2 * room[unknown])
    is_foreign = np.isin(instruction, instruction[kernel[unknown[outside]]])
    return np.where(clock == Clock.UNKNOWN, np.where(is_foreign, Clock.OWN, Clock.SCOPE), clock)


class KernelTimes:
    """Events come grouped by call. `room` and `call_start` are by call; the rest by event."""

    def __init__(
        self, call: Ints, kernel: Ints, offset: Ints, raw: Ints, room: Ints, call_start: Ints
    ) -> None:
        self.call, self.kernel, self.offset, self.raw = call, kernel, offset, raw
        self.room, self.call_start = room, call_start
        self.start, self.ticks = call_start[call], np.zeros(len(call), np.int64)
        self.charged, self.depth = np.zeros(len(call), np.int64), np.zeros(len(call), np.int8)

    def charge(self, clock_of_kernel: Ints, holds_shares: Sequence[bool]) -> KernelCalls:
        clock = clock_of_kernel.astype(np.int8)[self.kernel]
        self._charge_sequences(np.flatnonzero(clock == Clock.SEQUENCE))
        self._charge_scopes(np.flatnonzero(clock == Clock.SCOPE))
        holds = np.array(holds_shares, bool)[self.kernel]
        is_scope, is_device = clock == Clock.SCOPE, clock == Clock.DEVICE
        self._charge_held(is_device, holds & is_scope, fill=False)
        self._charge_held(clock == Clock.OWN, holds & (is_scope | is_device), fill=True)
        is_ordered = (clock == Clock.SEQUENCE).all()
        order = slice(None) if is_ordered else np.lexsort((self.depth, self.start, self.call))
        columns = self.call, self.kernel, self.start, self.ticks, self.depth, self.raw, self.charged
        return KernelCalls(*(column[order] for column in columns))

    def _charge_sequences(self, rows: Ints) -> None:
        call = self.call[rows]
        ticks = self.ticks[rows] = self.charged[rows] = fit_into(self.raw[rows], call, self.room)
        firsts = np.flatnonzero(np.diff(call, prepend=NONE))
        lead, slack = np.zeros_like(self.room), self.room - sum_by(call, ticks, len(self.room))
        lead[call[firsts]] = np.clip(self.offset[rows[firsts]], 0, slack[call[firsts]])
        self.start[rows] += lead[call] + _before_in_group(ticks, call)

    def _charge_scopes(self, rows: Ints) -> None:
        """An event keeps what the events nested in it leave, so the sum is that of the outermost ones."""
        rows = rows[np.lexsort((-rows, -self.raw[rows], self.offset[rows], self.call[rows]))]
        lead = np.clip(self.offset[rows], 0, self.room[self.call[rows]])
        # One axis on which calls cannot touch, however their own stamps lie.
        start = offsets_of(self.room + 1)[self.call[rows]] + lead
        end = start + np.minimum(self.raw[rows], self.room[self.call[rows]] - lead)
        group, room, parents = self.call[rows], self.room, None
        left = np.arange(len(rows))
        for depth in range(_DEEPEST_SCOPE):
            if not len(left):
                break
            reach = np.maximum.accumulate(np.concatenate([[NONE], end[left][:-1]]))
            is_outer = (end[left] > reach) | (start[left] >= reach) | (np.diff(group, prepend=NONE) > 0)
            outer, own = rows[left[is_outer]], group[is_outer]
            ticks = self.ticks[outer] = self.charged[outer] = fit_into(self.raw[outer], own, room)
            self.depth[outer] = depth
            floor = self.call_start[own] if parents is None else self.start[parents[own]]
            self.start[outer] = np.clip(
                self.start[outer] + lead[left[is_outer]], floor, floor + room[own] - ticks
            )
            if parents is not None:
                self.charged[parents] -= sum_by(own, ticks, len(parents))
            group, room, parents, left = (np.cumsum(is_outer) - 1)[~is_outer], ticks, outer, left[~is_outer]

    def _charge_held(self, is_held: Flags, is_holder: Flags, fill: bool) -> None:
        """Events on another clock lie in their holder, or else in what the other events leave of the call.

        With `fill` they are shares, and divide all of it. Without, they shrink only if they do not fit.
        """
        rows, holders = np.flatnonzero(is_held), np.flatnonzero(is_holder)
        if not len(rows):
            return
        rows = rows[np.lexsort((self.offset[rows], self.call[rows]))]
        call, on_host = self.call[rows], sum_by(self.call, self.charged, len(self.room))
        holders = holders[np.argsort(-self.depth[holders], kind="stable")]  # The innermost one holds.
        holders = holders[np.unique(self.call[holders], return_index=True)[1]]
        room, start, depth = self.room - on_host, self.call_start.copy(), ints(on_host > 0)
        held = self.call[holders]
        room[held] = self.charged[holders]
        start[held] = self.start[holders]
        depth[held] = self.depth[holders] + 1
        ticks = self.ticks[rows] = self.charged[rows] = fit_into(self.raw[rows], call, room, fill)
        self.charged[holders] -= sum_by(call, ticks, len(room))[held]
        self.start[rows], self.depth[rows] = start[call] + _before_in_group(ticks, call), depth[call]


def _before_in_group(ticks: Ints, group: Ints) -> Ints:
    before = offsets_of(ticks)[:-1]
    return ints(before - np.maximum.accumulate(before * (np.diff(group, prepend=NONE) > 0)))
