"""Whether a debug buffer goes with a dump. It has no header, so a few probes of its bytes must tell."""

from typing import NamedTuple

import numpy as np

from etstudio.model.columns import Ints, spans
from etstudio.readers.flatbuffer import Buffer
from etstudio.readers.tensor_log import TensorLog

_PROBE_BYTES = 256
_MOST_PROBES = 512
_ALIGNMENT_BYTES = 64


class Fit(NamedTuple):
    problem: str = ""  # to follow the buffer's name; "" if it fits
    is_confirmed: bool = False  # a tensor that the dump logs twice is there twice
    doubt: str = ""  # about a buffer that fits


def check_fit(log: TensorLog, data: Buffer, dump_name: str) -> Fit:
    needed = max(log.buffer_bytes, int(log.nbytes.sum()))
    if len(data) < needed:
        return Fit(
            f"it is too short for {dump_name}: it has {len(data):,} of the {needed:,} bytes logged. "
            "Copy it again, or name the buffer that was written with this dump."
        )
    filled = np.flatnonzero(log.nbytes)
    agree, disagree = _copies(log, data, filled)
    if _has_data_in_padding(log, data, filled):
        cause = "there is data where the dump leaves padding"
    elif disagree:
        cause = "the method's result differs from its last instruction's output"
    elif _stops_early(log, data, filled):
        cause = "it holds only zeros where the dump's last tensors should be"
    elif not agree and len(filled) > 1 and not any(any(_head(log, data, row)) for row in filled[-2:]):
        return Fit(
            doubt="its last tensors are zeros. The model returns zeros, or this is a shorter run's buffer."
        )
    else:
        return Fit(is_confirmed=agree)
    return Fit(
        f"it does not belong to {dump_name}: {cause}. Name the buffer that was written with this dump."
    )


def _copies(log: TensorLog, data: Buffer, filled: Ints) -> tuple[bool, bool]:
    """A run's results are logged again at its end. Tells if some copy agrees, and if some run has none."""
    agree = disagree = False
    results = filled[log.instruction[filled] < 0]
    for block in np.unique(log.block[results])[:8].tolist():
        own = results[log.block[results] == block][:_MOST_PROBES]
        made = filled[(log.block[filled] == block) & (log.instruction[filled] >= 0)]
        made = made[np.isin(log.nbytes[made], log.nbytes[own])][-_MOST_PROBES:]
        copies = {_head(log, data, row) for row in own} & {_head(log, data, row) for row in made}
        agree |= any(map(any, copies))
        disagree |= not copies and bool((log.in_last_call[made] & (log.from_end[made] == 0)).any())
    return agree, disagree


def _has_data_in_padding(log: TensorLog, data: Buffer, filled: Ints) -> bool:
    """The runtime zeroes the bytes that align each tensor."""
    ends = (log.offset + log.nbytes)[filled[:-1]]
    gaps = log.offset[filled[1:]] - ends
    padded = np.flatnonzero((gaps > 0) & (gaps < _ALIGNMENT_BYTES))
    padded = padded[:: len(padded) // _MOST_PROBES + 1]
    return len(padded) > 0 and bool(np.frombuffer(data, np.uint8)[spans(ends[padded], gaps[padded])].any())


def _stops_early(log: TensorLog, data: Buffer, filled: Ints) -> bool:
    """A model can fade to zeros, but then whole tensors do: a shorter run's data ends inside one."""
    for later, row in enumerate(filled[::-1][:_MOST_PROBES].tolist()):
        if any(_head(log, data, row)):
            end = int(log.offset[row] + log.nbytes[row])
            is_long = log.nbytes[row] >= 4 * _PROBE_BYTES
            return later > 0 and bool(is_long) and not any(data[end - 2 * _PROBE_BYTES : end])
    return 1 < len(filled) <= _MOST_PROBES


def _head(log: TensorLog, data: Buffer, row: int) -> bytes:
    start = int(log.offset[row])
    return bytes(data[start : start + min(int(log.nbytes[row]), _PROBE_BYTES)])
