"""Writes ETDumps with made-up events, in the runtime's own framing."""

from typing import NamedTuple

import flatbuffers


class Event(NamedTuple):
    name: str | None
    instruction: int
    start: int
    end: int
    delegate_id: str | int | None = None
    metadata: bytes | None = None


def operator(instruction, name, start, end):
    inner = [Event(f"native_call_{name}", instruction, start, end)] if name else []
    return [*inner, Event("OPERATOR_CALL", instruction, start, end)]


def delegate(instruction, start, end, *inner):
    return [
        *(event._replace(instruction=instruction) for event in inner),
        Event("DELEGATE_CALL", instruction, start, end),
    ]


def kernel(delegate_id, start, end, metadata=None):
    return Event(None, 0, start, end, delegate_id, metadata)


def scope(name, start, end):
    return Event(name, 0, start, end)


def run(start, end, *calls, name="Execute"):
    return name, [*(event for call in calls for event in call), Event("Method::execute", 0, start, end)]


def load(start, end):
    return "Default", [
        Event("Method::init", 0, start + 1, end - 1),
        Event("Program::load_method", 0, start, end),
    ]


def dump_bytes(*blocks):
    """Each block is a name and its events, in the order they end."""
    builder = flatbuffers.Builder()
    tables = [_block(builder, name, events) for name, events in blocks]
    root = _table(builder, {1: _vector(builder, tables)})
    builder.FinishSizePrefixed(root, b"ED00")
    return bytes(builder.Output())


def write_dump(path, *blocks):
    path.write_bytes(dump_bytes(*blocks))
    return path


def _block(builder, name, events):
    tables = [_table(builder, {0: _event(builder, event)}) for event in events]
    return _table(builder, {0: builder.CreateString(name), 3: _vector(builder, tables)})


def _event(builder, event):
    texts = {0: event.name, 4: event.delegate_id, 5: event.metadata}
    offsets = {
        slot: builder.CreateString(text) for slot, text in texts.items() if isinstance(text, str | bytes)
    }
    builder.StartObject(8)
    for slot, offset in offsets.items():
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    builder.PrependInt32Slot(1, -1 if (event.name or "").startswith(("Method::", "Program::")) else 0, 0)
    builder.PrependInt32Slot(2, event.instruction, -1)
    builder.PrependInt32Slot(3, event.delegate_id if isinstance(event.delegate_id, int) else -1, -1)
    builder.PrependUint64Slot(6, event.start, 0)
    builder.PrependUint64Slot(7, event.end, 0)
    return builder.EndObject()


def _table(builder, offsets):
    builder.StartObject(max(offsets) + 1)
    for slot, offset in offsets.items():
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    return builder.EndObject()


def _vector(builder, tables):
    builder.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table)
    return builder.EndVector()
