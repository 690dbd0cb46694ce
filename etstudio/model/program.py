"""What a .pte holds: one plan a method."""

from collections.abc import Iterator
from dataclasses import field
from enum import IntEnum

import numpy as np

from etstudio.model.columns import Flags, Ints, Ragged, ints
from etstudio.model.graph import Graph
from etstudio.model.storage import BlobWeight, Section, Storage
from etstudio.util.frozen import frozen


class Opcode(IntEnum):
    KERNEL = 1
    DELEGATE = 2
    MOVE = 3
    JUMP = 4
    FREE = 5


class ValueTag(IntEnum):
    NONE = 1
    INT = 2
    BOOL = 3
    DOUBLE = 4
    TENSOR = 5
    STRING = 6
    INT_LIST = 7
    DOUBLE_LIST = 8
    BOOL_LIST = 9
    TENSOR_LIST = 10
    OPTIONAL_TENSOR_LIST = 11


@frozen
class PlanValues:
    """A plan's value table. The tensor columns mean nothing where `is_tensor` is false."""

    tag: Ints  # ValueTag
    is_tensor: Flags
    length: Ints  # of a list of tensors or sizes, with its absent items
    members: Ragged  # the values in a list of tensors or sizes
    number: Ints  # of an integer or a boolean
    dtype: Ints  # a key of SCALAR_TYPES
    sizes: Ragged
    dynamic: Flags  # sizes are upper bounds
    arena: Ints  # index into Plan.arena_bytes, or -1 where the tensor is not planned
    arena_offset: Ints
    constant: Ints  # above 0 for weights, and for planned state that starts from stored values
    external: Flags  # stored in a .ptd
    qualified_name: dict[int, str]


@frozen
class Delegate:
    backend: str
    blob_start: int  # in the .pte
    blob_bytes: int
    compile_specs: dict[str, str]
    facts: dict[str, str] = field(default_factory=dict)  # what the blob tells, ready to show
    graph: Graph | None = None  # the backend's own operators, in the order they run
    # The values of `graph` that the call's first arguments fill; `graph.results` fill the rest.
    inputs: Ints = field(default_factory=ints)
    output_count: int | None = None  # how many of the call's last arguments are outputs
    weights: tuple[BlobWeight, ...] = ()
    sections: tuple[Section, ...] = ()  # of a blob that has no `graph`
    scratch_bytes: int | None = None  # the working memory that it declares
    handle_bytes: int = 0  # what the backend is known to take from the method allocator


@frozen
class Plan:
    """An instruction is an index into `opcode`, `callee` and `arguments`."""

    name: str
    opcode: Ints  # Opcode
    callee: Ints  # index into `operators` or `delegates`; a jump's destination
    arguments: Ragged  # values; a move has source and target, a jump its condition
    operators: list[str]  # "aten::add.out"
    delegates: list[Delegate]
    values: PlanValues
    inputs: Ints
    outputs: Ints
    arena_bytes: list[int]  # entry 0 is unused

    def delegate_calls(self) -> Iterator[tuple[int, Delegate]]:
        """Each partition's instruction, with its delegate."""
        for instruction in np.flatnonzero(self.opcode == Opcode.DELEGATE).tolist():
            yield instruction, self.delegates[self.callee[instruction]]

    @property
    def has_jumps(self) -> bool:
        return bool((self.opcode == Opcode.JUMP).any())

    @property
    def conditional_instructions(self) -> tuple[Flags, Flags]:
        """Those that a jump goes back over, as in a loop, and those that a jump can skip."""
        source = np.flatnonzero(self.opcode == Opcode.JUMP)
        target = self.callee[source]
        is_back = target <= source
        return self._between(target[is_back], source[is_back]), self._between(
            source[~is_back], target[~is_back]
        )

    def _between(self, firsts: Ints, ends: Ints) -> Flags:
        size = len(self.opcode) + 1
        return (np.bincount(firsts, minlength=size) - np.bincount(ends, minlength=size)).cumsum()[:-1] > 0


@frozen
class Program:
    plans: dict[str, Plan]
    storage: Storage
    constants: dict[str, object]  # what each method with no instructions returns, as JSON holds it
