"""Each run's parts, added up from a dump's time stamps with the flatbuffers package and none of etstudio."""

from collections import Counter
from typing import NamedTuple

from flatbuffers import encode, packer
from flatbuffers.number_types import Int64Flags
from flatbuffers.table import Table

_PARTS = {"OPERATOR_CALL": "operators", "DELEGATE_CALL": "delegates"}


class Stamped(NamedTuple):
    name: str  # "" for a backend's event
    start: int
    end: int


def parts_of_run(events):
    """The framework is the gaps between the calls, and not what the other parts leave of the run."""
    (whole,) = [event for event in events if event.name == "Method::execute"]
    parts, now = Counter(), whole.start
    for call in (event for event in events if event.name in _PARTS):
        parts["framework"] += call.start - now
        parts[_PARTS[call.name]] += call.end - call.start
        now = call.end
    parts["framework"] += whole.end - now
    parts["kernels"] = sum(event.end - event.start for event in events if not event.name)
    parts["delegate_other"] = parts.pop("delegates", 0) - parts["kernels"]
    return parts


def check_calls_fill_their_runs(method):
    """For damaged dumps: all but the framework hold what the calls logged, or less where those overrun."""
    logged, everything = Counter(), Counter()
    calls = method.calls
    for run, instruction, ticks in zip(
        *(c.tolist() for c in (calls.run, calls.instruction, calls.ticks)), strict=True
    ):
        everything[run] += ticks
        logged[run] += ticks * (method.instructions.kind[instruction] <= 1)  # an operator or a delegate
    for run, held in enumerate(method.cost_centres.ticks[:, :-1].sum(axis=1).tolist()):
        room = method.runs.ticks[run]
        assert held == logged[run] if everything[run] <= room else held <= min(logged[run], room)


def complete_runs(path):
    """The events of each run that has instructions."""
    data = path.read_bytes()
    for block in _tables(Table(data, 4 + encode.Get(packer.uoffset, data, 4)), 1):
        events = [_stamped(event) for event in _tables(block, 3) if _field(event, 0)]
        names = {event.name for event in events}
        if "Method::execute" in names and not names.isdisjoint(_PARTS):
            yield events


def _stamped(event):
    timed = Table(event.Bytes, event.Indirect(event.Pos + _field(event, 0)))
    name = timed.String(timed.Pos + _field(timed, 0)).decode() if _field(timed, 0) else ""
    return Stamped(name, *(timed.GetSlot(4 + 2 * slot, 0, Int64Flags) for slot in (6, 7)))


def _field(table, slot):
    return table.Offset(4 + 2 * slot)


def _tables(table, slot):
    if not (offset := _field(table, slot)):
        return []
    start = table.Vector(offset)
    return [Table(table.Bytes, table.Indirect(start + 4 * at)) for at in range(table.VectorLen(offset))]
