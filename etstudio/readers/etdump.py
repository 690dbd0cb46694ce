"""ETDump: the runtime's events, gathered into columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.errors import FormatError
from etstudio.model.columns import Ints, offsets_of
from etstudio.model.trace import Trace
from etstudio.readers import console_log, limits
from etstudio.readers.flatbuffer import Buffer, Tables, decoded_names, number_at

_IDENTIFIER = b"ED00"
_CHUNK_EVENTS = 32_768  # keeps the temporary columns in the cache
_COLUMN_TYPES = {
    "name": np.int32,
    "has_delegate_id": np.bool_,
    "in_chain": np.bool_,
    "instruction": np.int32,
    "metadata": np.int32,
    "start": np.int64,
    "end": np.int64,
}


def is_dump(head: bytes) -> bool:
    # Text mode can add a byte before each of the eight that precede the identifier.
    return _IDENTIFIER in (head[4:8], head[8:12], head[:20].replace(b"\r\n", b"\n")[8:12])


def dump_root(data: Buffer) -> Tables:
    """The root table of a dump in any of its forms, a console log among them."""
    if not is_dump(bytes(data[:20])):
        data = _from_console_log(data)
    if data[4:8] == _IDENTIFIER:
        return Tables.roots(data)
    if len(data) != number_at(data, 0) + 4:
        data = _undo_text_mode(data)
    size = number_at(data, 0) + 4
    if len(data) < size:
        raise FormatError(
            f"the dump is truncated: {len(data):,} of {size:,} bytes. Copy it from the device again."
        )
    return Tables.roots(memoryview(data)[:size], [4])


def read_dump(data: Buffer) -> Trace:
    blocks = dump_root(data).children(1)
    limits.enforce(int(blocks.vector(3)[1].sum()), limits.EVENTS, "events")
    events, block_offsets = blocks.tables(3)
    columns: dict[str, Any] = {name: np.empty(len(events), dtype) for name, dtype in _COLUMN_TYPES.items()}
    is_profile = np.empty(len(events), bool)
    names: dict[bytes, int] = {}
    blobs: dict[bytes, int] = {}
    count, logs_tensors = 0, False
    for first in range(0, len(events), _CHUNK_EVENTS):
        chunk = events[first : first + _CHUNK_EVENTS]
        timed = chunk.table(0)
        kept = is_profile[first : first + _CHUNK_EVENTS] = timed.present
        if not kept.all():
            logs_tensors |= bool(chunk.table(2).present.any())
            timed = timed[kept]
        for name, column in _profile_columns(timed, names, blobs).items():
            columns[name][count : count + len(timed)] = column
        count += len(timed)
    kept_columns = {name: column[:count] for name, column in columns.items()}
    return Trace(
        block_names=blocks.strings(0),
        block_offsets=block_offsets if count == len(events) else offsets_of(is_profile)[block_offsets],
        names=decoded_names(names),
        metadata_blobs=list(blobs),
        logs_tensors=logs_tensors,
        **kept_columns,
    )


def _profile_columns(
    events: Tables, names: dict[bytes, int], blobs: dict[bytes, int]
) -> dict[str, NDArray[Any]]:
    name = events.interned(0, names)
    unnamed = name < 0
    if unnamed.any():
        name[unnamed] = _delegate_ids(events[unnamed], names)
    return {
        "name": name,
        "has_delegate_id": unnamed,
        "in_chain": events.scalar(1, "<i4") >= 0,
        "instruction": events.scalar(2, "<i4", -1),
        "metadata": events.interned(5, blobs),
        "start": events.scalar(6, "<i8"),
        "end": events.scalar(7, "<i8"),
    }


def _delegate_ids(events: Tables, names: dict[bytes, int]) -> Ints:
    """Integer ids become text, as they are in a record's delegate map."""
    ids = events.interned(4, names)
    numbers, inverse = np.unique(events[ids < 0].scalar(3, "<i4", -1), return_inverse=True)
    codes = [names.setdefault(b"%d" % number, len(names)) for number in numbers.tolist()]
    ids[ids < 0] = np.array(codes, np.int32)[inverse]
    return ids


def _undo_text_mode(data: Buffer) -> Buffer:
    """On Windows the runners write each 0x0A as 0x0D 0x0A, so none stands alone."""
    original = bytes(data)
    repaired = original.replace(b"\r\n", b"\n")
    every_one_doubled = len(original) - len(repaired) == original.count(b"\n")
    return repaired if every_one_doubled else data


def _from_console_log(log: Buffer) -> bytes:
    """A dump that a reset cut short does not spoil a whole one in the same log."""
    printed = [payload for payload in console_log.payloads(log) if is_dump(payload.data[:20])]
    dumps = {data for data, is_whole in printed if is_whole and 0 <= len(data) - number_at(data, 0) - 4 <= 3}
    if len(dumps) > 1:
        raise FormatError(
            f"the log holds {len(dumps)} different dumps. Save each start of the board as its own file."
        )
    if not dumps:
        raise FormatError(
            "the dump in this log is truncated, or the terminal lost or added characters. Save the whole "
            "output again."
        )
    return dumps.pop()


def holds_dump(log: Buffer) -> bool:
    return any(is_dump(payload.data[:20]) for payload in console_log.payloads(log))
