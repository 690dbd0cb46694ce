"""A dump's profile events as they were written, before any linking."""

from typing import NamedTuple

from etstudio.model.columns import Flags, Ints
from etstudio.util.frozen import frozen


@frozen
class Trace:
    block_names: list[str]
    block_offsets: Ints  # a block's events are [offsets[i], offsets[i + 1])
    names: list[str]
    metadata_blobs: list[bytes]
    name: Ints  # into `names`; a delegate's event has its id as its name
    has_delegate_id: Flags
    in_chain: Flags  # false for method-level events, whose instruction id means nothing
    instruction: Ints
    metadata: Ints  # into `metadata_blobs`
    start: Ints
    end: Ints
    logs_tensors: bool

    def __len__(self) -> int:
        return len(self.name)


class LoggedEvent(NamedTuple):
    name: str
    metadata: bytes
