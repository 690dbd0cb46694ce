"""ETDump: the runtime's events, gathered into columns."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from etstudio.model.columns import NONE, Flags, Ints, offsets_of
from etstudio.model.trace import Trace
from etstudio.readers import console_log, limits
from etstudio.readers.flatbuffer import Buffer, Tables, decoded_names, number_at
from etstudio.util.errors import FormatError

_IDENTIFIER = b"ED00"
_IDENTIFIERS_TRIED = 100
_CHUNK_EVENTS = 65_536  # keeps the temporary columns in the cache
_THREADED_EVENTS = 250_000
_COLUMN_TYPES = {
    "name": np.int32,
    "has_delegate_id": np.bool_,
    "in_chain": np.bool_,
    "instruction": np.int32,
    "metadata": np.int32,
    "start": np.int64,
    "end": np.int64,
}


class _Chunk(NamedTuple):
    columns: dict[str, NDArray[Any]]  # of its profile events
    names: dict[bytes, int]
    blobs: dict[bytes, int]
    is_profile: Flags
    logs_tensors: bool


def is_dump(head: bytes) -> bool:
    # Text mode can add a byte before each of the eight that precede the identifier.
    return _IDENTIFIER in (head[4:8], head[8:12], head[:20].replace(b"\r\n", b"\n")[8:12])


def dump_root(data: Buffer) -> Tables:
    """The root table of a dump in any of its forms, a console log among them."""
    if not is_dump(bytes(data[:20])):
        data = _from_console_log(data)
    if data[4:8] == _IDENTIFIER:
        _refuse_second_dump(data, 8)
        return Tables.roots(data)
    if len(data) != number_at(data, 0) + 4:
        data = _undo_text_mode(data)
    size = number_at(data, 0) + 4
    if len(data) < size:
        raise FormatError(
            f"the dump is truncated: {len(data):,} of {size:,} bytes. Copy it from the device again."
        )
    _refuse_second_dump(data, size)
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
    for first, chunk in zip(range(0, len(events), _CHUNK_EVENTS), _read_chunks(events), strict=True):
        is_profile[first : first + _CHUNK_EVENTS] = chunk.is_profile
        logs_tensors |= chunk.logs_tensors
        pooled = {
            "name": _in_pool(chunk.columns["name"], chunk.names, names),
            "metadata": _in_pool(chunk.columns["metadata"], chunk.blobs, blobs),
        }
        end = count + len(pooled["name"])
        for name, column in (chunk.columns | pooled).items():
            columns[name][count:end] = column
        count = end
    kept_columns = {name: column[:count] for name, column in columns.items()}
    return Trace(
        block_names=blocks.strings(0),
        block_offsets=block_offsets if count == len(events) else offsets_of(is_profile)[block_offsets],
        names=decoded_names(names),
        metadata_blobs=list(blobs),
        logs_tensors=logs_tensors,
        **kept_columns,
    )


def _read_chunks(events: Tables) -> Iterator[_Chunk]:
    """Gathering waits on memory, and numpy lets go of the GIL meanwhile, so a second thread pays."""
    parts = (events[first : first + _CHUNK_EVENTS] for first in range(0, len(events), _CHUNK_EVENTS))
    if len(events) < _THREADED_EVENTS:
        yield from map(_read_chunk, parts)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(2) as threads:
        yield from threads.map(_read_chunk, parts)


def _read_chunk(events: Tables) -> _Chunk:
    timed = events.table(0)
    is_profile, logs_tensors = timed.present, False
    if not is_profile.all():
        timed, logs_tensors = timed[is_profile], bool(events.table(2).present.any())
    names: dict[bytes, int] = {}
    blobs: dict[bytes, int] = {}
    return _Chunk(_profile_columns(timed, names, blobs), names, blobs, is_profile, logs_tensors)


def _in_pool(codes: Ints, own: dict[bytes, int], pool: dict[bytes, int]) -> Ints:
    """From a chunk's own numbers to those of the whole dump."""
    return np.array([*(pool.setdefault(text, len(pool)) for text in own), NONE], np.int32).take(codes)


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


def _refuse_second_dump(data: Buffer, start: int) -> None:
    """The identifier alone proves nothing: a name or a time may have the same bytes."""
    found = islice(re.compile(_IDENTIFIER).finditer(data, start), _IDENTIFIERS_TRIED)
    if any(_has_events(data, identifier.start() - 4) for identifier in found):
        raise FormatError(
            "it holds several dumps, one after another. Keep each in its own file, and name them all to pool "
            "their runs."
        )


def _has_events(data: Buffer, start: int) -> bool:
    try:
        return bool(Tables.roots(data, [start]).children(1).vector(3)[1].any())
    except FormatError:
        return False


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
