"""A method's graph. A node or a value is an index into these columns."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import field
from enum import IntEnum
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from etstudio.model.columns import Flags, Floats, Ints, Ragged
from etstudio.model.dtypes import BYTES_OF_DTYPE
from etstudio.util.frozen import frozen

Shape = tuple[int | str, ...]  # A dynamic size is its expression, such as "tokens".
Amount = TypeVar("Amount", int, float)


class Frame(NamedTuple):
    """One line of a stack trace, with the text that the record holds for it."""

    file: str
    line: int
    function: str
    text: str


class ValueKind(IntEnum):
    ACTIVATION = 0
    INPUT = 1
    PARAMETER = 2
    BUFFER = 3
    CONSTANT = 4


@frozen
class Values:
    """The tensors and sizes that flow between nodes."""

    name: list[str]
    dtype: list[str]  # "" where unknown
    shape: list[Shape | None]  # None for what is no tensor
    kind: Ints  # ValueKind
    producer: Ints  # node
    qualified_name: dict[int, str]  # of parameters and buffers: "stem.weight"
    size_texts: dict[str, str] = field(default_factory=dict)  # of dynamic sizes, to show: "tokens≤127"

    def __len__(self) -> int:
        return len(self.name)

    def text(self, value: int) -> str:
        """Such as "f32[1, 8, 32, 32]"."""
        shape = self.shape[value]
        sizes = (self.size_texts.get(size, size) for size in map(str, shape or ()))
        return self.dtype[value] + ("" if shape is None else f"[{', '.join(sizes)}]")

    def nbytes(self, value: int) -> int | None:
        """None where the shape is dynamic or unknown."""
        shape, width = self.shape[value], BYTES_OF_DTYPE.get(self.dtype[value])
        if shape is None or width is None or not all(isinstance(size, int) for size in shape):
            return None
        return width * math.prod(map(int, shape))

    def total_bytes(self, values: Iterable[int]) -> int | None:
        """None if any one's size is unknown."""
        sizes = [self.nbytes(value) for value in values]
        return None if None in sizes else sum(filter(None, sizes))


@frozen
class Graph:
    """Nodes in topological order. The nodes of a branch follow their `cond`, `map` or `while_loop`."""

    name: list[str]  # unique in the method
    op: list[str]  # bare: "add"
    target: list[str]  # qualified: "aten.add.Tensor"
    module: list[str]  # as in named_modules(); "" is the root
    module_types: dict[str, str]  # path: class name
    stack: list[tuple[Frame, ...]]  # outermost first
    source: list[Frame | None]  # the innermost frame outside the torch package
    handle: Ints  # debug handle
    parent: Ints  # the control-flow node that holds it
    literals: list[bytes]  # see `attributes`
    inputs: Ragged  # values, in argument order
    outputs: Ragged
    values: Values
    results: Ints  # the values that the method returns
    size_ranges: dict[str, tuple[int, int | None]]  # each symbol's least and greatest size, if it has one

    def __len__(self) -> int:
        return len(self.name)

    def attributes(self, node: int) -> dict[str, Any]:
        """The arguments that are no tensors, by name."""
        return msgspec.json.decode(self.literals[node], type=dict[str, Any])

    def output_text(self, node: int) -> str:
        """Type and shape of the first output."""
        outputs = self.outputs[node]
        return self.values.text(outputs[0]) if outputs else ""

    def extents(self, node: int) -> tuple[int, ...] | None:
        """The sizes of its first output, as any layout of it has them; None unless they are fixed."""
        output = self.outputs.first(node)
        shape = None if output < 0 else self.values.shape[output]
        sizes = [size for size in shape or () if isinstance(size, int)]
        return (
            tuple(sorted(size for size in sizes if size != 1)) if shape and len(sizes) == len(shape) else None
        )

    @cached_property
    def consumers(self) -> Ragged:
        """For each value, the nodes that read it."""
        return Ragged.grouped(self.inputs.items, self.inputs.row_of_item, len(self.values))

    @cached_property
    def edges(self) -> tuple[Ints, Ints, Ints]:
        """Producer, consumer and value of each use of a node's output."""
        producer = self.values.producer[self.inputs.items]
        made = producer >= 0
        return producer[made], self.inputs.row_of_item[made], self.inputs.items[made]

    @cached_property
    def is_constant(self) -> Flags:
        """Nodes that depend on weights alone, which a backend can work out at export."""
        varies = np.isin(self.values.kind, (ValueKind.INPUT, ValueKind.ACTIVATION)).tolist()
        constant = []
        for inputs, outputs in zip(self.inputs.tolist(), self.outputs.tolist(), strict=True):
            constant.append(bool(inputs) and not any(varies[value] for value in inputs))
            for value in outputs:
                varies[value] = not constant[-1]
        return np.array(constant, dtype=bool)

    @cached_property
    def modules(self) -> dict[str, list[int]]:
        """Every dotted prefix of a node's module, in order of first use, with all the nodes under it."""
        prefixes = {path: module_prefixes(path) for path in set(self.module)}
        nodes: dict[str, list[int]] = {}
        for node, path in enumerate(self.module):
            for prefix in prefixes[path]:
                nodes.setdefault(prefix, []).append(node)
        return nodes


def module_prefixes(path: str) -> list[str]:
    """["a", "a.b"] for "a.b", and nothing for the root."""
    steps = path.split(".") if path else []
    return [".".join(steps[: depth + 1]) for depth in range(len(steps))]


def common_module(paths: Iterable[str]) -> str:
    """The innermost module that holds all of these."""
    steps = zip(*(path.split(".") for path in paths), strict=False)
    return ".".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, steps))


def with_children(own: Mapping[str, Amount]) -> dict[str, Amount]:
    """From each module's own amount to that of all it holds. The root is left out."""
    inclusive: dict[str, Amount] = {}
    for path, amount in own.items():
        for prefix in module_prefixes(path):
            inclusive[prefix] = inclusive.get(prefix, 0) + amount
    return inclusive


def module_sums(graph: Graph, of_nodes: Floats) -> dict[str, float]:
    """With all that each module holds. One whose nodes are all NaN is left out."""
    own: dict[str, float] = {}
    known = np.flatnonzero(~np.isnan(of_nodes))
    for node, amount in zip(known.tolist(), of_nodes[known].tolist(), strict=True):
        own[graph.module[node]] = own.get(graph.module[node], 0.0) + amount
    return with_children(own)
