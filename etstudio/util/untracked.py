"""The base of small records that a large model has by the ten thousand."""

import msgspec


class Untracked(msgspec.Struct, frozen=True, gc=False):
    """The garbage collector never walks it, unlike a named tuple, so it must be part of no cycle."""
