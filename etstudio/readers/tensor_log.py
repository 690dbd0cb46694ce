"""A dump's debug events: where each logged tensor lies in the debug buffer. Read only on demand."""

from functools import cached_property

import numpy as np

from etstudio.model.columns import NONE, Flags, Ints, Ragged, ints
from etstudio.model.dtypes import tensor_bytes
from etstudio.readers.etdump import dump_root
from etstudio.readers.flatbuffer import Buffer, Tables
from etstudio.util.errors import FormatError
from etstudio.util.frozen import frozen

_LARGEST_BYTES = 2**48
_MOST_DIMENSIONS = 32


@frozen
class TensorLog:
    """One row a tensor, in the order they were logged."""

    block: Ints  # position in the dump
    instruction: Ints  # -1 for the method's results
    call: Ints  # rises with each call that logs, so it tells a loop's turns apart
    from_end: Ints  # its place among the values that the call logged: 0 is the last
    in_last_call: Flags  # of its block
    delegate_id: list[str]  # of a tensor that a backend logged from inside a call, else ""
    dtype: Ints  # a key of SCALAR_TYPES
    sizes: Ragged
    strides: Ragged  # in elements
    offset: Ints  # in bytes; -1 for a tensor with no elements

    def __len__(self) -> int:
        return len(self.block)

    @cached_property
    def nbytes(self) -> Ints:
        return tensor_bytes(self.dtype, self.sizes) * (self.offset >= 0)

    @property
    def buffer_bytes(self) -> int:
        """The least that the debug buffer must hold."""
        return int((self.offset + self.nbytes).max(initial=0))


def read_tensor_log(data: Buffer) -> TensorLog:
    events, block_offsets = dump_root(data).children(1).tables(3)
    places = np.flatnonzero(events.table(2).present)
    logged = events[places].table(2)
    block = np.searchsorted(block_offsets, places, side="right") - 1
    instruction = np.where(logged.scalar(0, "<i8") < 0, NONE, logged.scalar(1, "<i4", NONE))
    delegate_ids = _delegate_ids(logged)
    is_inner = np.array([bool(text) for text in delegate_ids], bool)
    # A call's values are logged in a row, with no other event between them.
    starts = np.diff(places, prepend=-2) > 1
    for column in (block, instruction, is_inner):
        starts[1:] |= column[1:] != column[:-1]
    call = np.cumsum(starts) - 1
    from_end = np.searchsorted(call, call, side="right") - 1 - np.arange(len(call))
    in_last_call = instruction == _last_instructions(events, block_offsets)[block]

    tensors, event = _tensors(logged.table(2))
    log = TensorLog(
        block=block[event],
        instruction=ints(instruction[event]),
        call=call[event],
        from_end=from_end[event],
        in_last_call=(in_last_call & (instruction >= 0))[event],
        delegate_id=[delegate_ids[at] for at in event.tolist()],
        dtype=ints(tensors.scalar(0, "<i1")),
        sizes=tensors.numbers(1, "<i8"),
        strides=tensors.numbers(2, "<i8"),
        offset=ints(tensors.scalar(3, "<i8")),
    )
    _check(log)
    return log


def _tensors(values: Tables) -> tuple[Tables, Ints]:
    """The tensors of all values, those in lists included, and the value that each belongs to."""
    single = values.table(1)
    listed, offsets = values.table(2).tables(0)
    owner = np.concatenate([np.flatnonzero(single.present), Ragged(offsets, listed.positions).row_of_item])
    order = np.argsort(owner, kind="stable")
    positions = np.concatenate([single.positions[single.present], listed.positions])
    return Tables(values.data, positions[order]), owner[order]


def _delegate_ids(events: Tables) -> list[str]:
    numbers = events.scalar(3, "<i4", NONE).tolist()
    return [text or ("" if n < 0 else str(n)) for text, n in zip(events.strings(4), numbers, strict=True)]


def _last_instructions(events: Tables, block_offsets: Ints) -> Ints:
    timed = events.table(0)
    calls = np.flatnonzero(timed.present & (timed.scalar(1, "<i4") >= 0))
    ids = np.append(timed[calls].scalar(2, "<i4", NONE), NONE)
    return ints(ids[np.searchsorted(calls, block_offsets[1:]) - 1])


def _check(log: TensorLog) -> None:
    sizes = log.sizes
    elements = np.bincount(sizes.row_of_item, np.log2(np.maximum(sizes.items, 1)), len(log))
    if (
        sizes.items.min(initial=0) < 0
        or sizes.counts.max(initial=0) > _MOST_DIMENSIONS
        or elements.max(initial=0) > np.log2(_LARGEST_BYTES)
        or log.offset.max(initial=0) > _LARGEST_BYTES
    ):
        raise FormatError("a logged tensor has an impossible size or offset. Copy or make the dump again.")
