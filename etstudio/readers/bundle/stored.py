"""What a bundle stores. The model's own annotations are its schema, so a new field needs only a default."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from etstudio.model.columns import NONE, Ints, Ragged, numbered
from etstudio.model.graph import Frame, Graph
from etstudio.model.profile import Profile
from etstudio.util.frozen import frozen

# It rises only when a field is renamed, removed or given a new meaning. Earlier versions must still open.
VERSION = 1
PROFILE_NAME, COLUMNS_NAME = "profile.msgpack", "columns.bin"


class Header(msgspec.Struct, frozen=True):
    etprofile: int
    written_by: str = ""


class StoredFile(NamedTuple):
    """One of the files that the profile was read from."""

    name: str
    kind: str
    contents: object = None  # of a side file, as its `InputKind.bundled_as`


class StoredError(msgspec.Struct, frozen=True):
    """How far one result was from PyTorch's."""

    name: str
    distance: dict[str, float] | None
    agreement: float | None
    holds_indices: bool


class StoredAccuracy(msgspec.Struct, frozen=True):
    """What is left of held-out outputs."""

    errors: list[StoredError]
    examples: int | None


@frozen
class Stacks:
    """A graph's stack traces, with each once: a deep model repeats a few of them thousands of times."""

    frames: list[Frame]
    stacks: Ragged  # of frames
    stack: Ints  # by node
    source: Ints  # by node, a frame

    @classmethod
    def of(cls, graph: Graph) -> "Stacks":
        stacks, stack_of_node = numbered(graph.stack)
        listed: Sequence[Frame | None] = [*graph.source, *(frame for stack in stacks for frame in stack)]
        frames, codes = numbered(listed)
        offsets = Ragged.of([range(len(stack)) for stack in stacks]).offsets
        return cls(list(frames), Ragged(offsets, codes[len(graph) :]), stack_of_node, codes[: len(graph)])

    def put_into(self, graph: Graph) -> Graph:
        stacks = [tuple(self.frames[at] for at in stack) for stack in self.stacks.tolist()]
        return replace(
            graph,
            stack=[stacks[at] for at in self.stack.tolist()],
            source=[None if at == NONE else self.frames[at] for at in self.source.tolist()],
        )


@frozen
class Stored:
    profile: Profile  # with no paths, files or stack traces
    files: list[StoredFile]
    stacks: list[Stacks]  # by method
    accuracy: StoredAccuracy | None = None
