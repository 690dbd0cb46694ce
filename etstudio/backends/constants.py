"""The list of constants that XNNPACK's and Vulkan's blobs lay out alike."""

from etstudio.model.columns import NONE
from etstudio.model.program import Delegate
from etstudio.readers.flatbuffer import Buffer, Tables, damaged, number_at

Constant = tuple[int, str, int]  # as in a BlobWeight: its size, and its key or else its start in the .pte


def read_constants(data: Buffer, delegates: list[Delegate], roots: Tables, slot: int) -> list[list[Constant]]:
    """Of each delegate. Those with no key lie in the blob, where its header says."""
    tables, ends = roots.tables(slot)
    rows = list(
        zip(
            tables.scalar(1, "<u8").tolist(), tables.strings(2), tables.scalar(0, "<u8").tolist(), strict=True
        )
    )
    constants = []
    for row, delegate in enumerate(delegates):
        own = rows[ends[row] : ends[row + 1]]
        base = number_at(data, delegate.blob_start + 18) if own else 0
        if any(size and not key and base + offset + size > delegate.blob_bytes for size, key, offset in own):
            raise damaged()
        start = delegate.blob_start + base
        constants.append([(size, key, NONE if key else start + offset) for size, key, offset in own])
    return constants
