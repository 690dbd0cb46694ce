"""The data flow among a partition's exported nodes, looking through those that Vulkan may fuse or drop."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from etstudio.model.graph import Graph, Shape
from etstudio.model.operators import (
    CHOOSE_QPARAMS,
    DEQUANTIZE,
    KEEPS_VALUES,
    QUANTIZATION,
    QUANTIZE,
    REMOVABLE,
    Category,
    category_of,
    importance,
    is_bookkeeping,
    kind_of,
)

RESHAPE, CAST, CLAMP, BATCH_NORM, LINEAR = "view", "to", "clamp", "batch_norm", "linear"
ATTENTION, CACHE_UPDATE = "attention", "update_cache"

_KINDS = {
    **dict.fromkeys(("view_copy", "squeeze_copy", "unsqueeze_copy"), RESHAPE),
    **dict.fromkeys(QUANTIZE, "quantize"),
    **dict.fromkeys(DEQUANTIZE, "dequantize"),
    **dict.fromkeys(CHOOSE_QPARAMS, "choose_qparams"),
    "relu": CLAMP,
}
_LONGEST_CHAIN = 16  # of nodes that one operator replaces; with no limit, the work could be cubic
_DEEPEST_PATTERN = 9  # a rotary embedding, with the views and casts around it


@cache
def kind(op: str) -> str:
    """One name for the operators that Vulkan's passes turn into each other."""
    return ATTENTION if category_of(op) == Category.ATTENTION else _KINDS.get(op) or kind_of(op)


def is_size(graph: Graph, node: int) -> bool:
    return is_bookkeeping(graph.target[node]) or category_of(graph.op[node]) == Category.SIZES


def first_shape(graph: Graph, values: Sequence[int]) -> Shape | None:
    return graph.values.shape[values[0]] if values else None


def is_same_shape(planned: Shape | None, exported: Shape | None) -> bool:
    """A blob has the upper bound of a dynamic size, where a record has a symbol."""
    if planned is None or exported is None:
        return True
    return len(planned) == len(exported) and all(
        ours == theirs or isinstance(theirs, str) for ours, theirs in zip(planned, exported, strict=True)
    )


def is_same_but_for_ones(planned: Shape | None, exported: Shape | None) -> bool:
    if planned is None or exported is None or is_same_shape(planned, exported):
        return True
    return is_same_shape(*(tuple(size for size in own if size != 1) for own in (planned, exported)))


def can_be_reshaped(planned: Shape | None, exported: Shape | None) -> bool:
    sizes = [size for size in exported or () if isinstance(size, int)]
    is_known = planned is not None and exported is not None and len(sizes) == len(exported)
    return not is_known or math.prod(sizes) == math.prod(map(int, planned or ()))


class ExportedFlow:
    def __init__(self, graph: Graph, nodes: Sequence[int]) -> None:
        """`nodes` are in the order of the partition's handles, which is near to that of its operators."""
        self.graph = graph
        self.rank = {node: at for at, node in enumerate(nodes) if not is_size(graph, node)}
        self.kind = {node: kind(graph.op[node]) for node in self.rank}
        self.inputs = {node: graph.inputs[node] for node in self.rank}
        self.outputs = {node: graph.outputs[node] for node in self.rank}
        self.maker = {value: node for node, outputs in self.outputs.items() for value in outputs}
        self.of_kind: dict[str, list[int]] = {}
        self.readers: dict[int, list[int]] = {}  # by value
        for node, inputs in self.inputs.items():
            self.of_kind.setdefault(self.kind[node], []).append(node)
            for value in dict.fromkeys(inputs):
                self.readers.setdefault(value, []).append(node)
        self.may_vanish = set(filter(self._may_vanish, self.rank))
        self._results = set(graph.results.tolist())
        self._sources: dict[int, set[int]] = {}
        self._cones: dict[int, set[int]] = {}

    def shape(self, node: int) -> Shape | None:
        return first_shape(self.graph, self.outputs[node])

    def makers(self, node: int) -> list[int]:
        return [self.maker[value] for value in self.inputs[node] if value in self.maker]

    def users(self, node: int) -> list[int]:
        return [user for value in self.outputs[node] for user in self.readers.get(value, ())]

    def sources(self, value: int) -> set[int]:
        """It and the values that it may be to Vulkan."""
        if value not in self._sources:
            makers = [self.maker[value]] if self.maker.get(value) in self.may_vanish else []
            passed = reach(makers, self.makers, self.may_vanish.__contains__)
            self._sources[value] = {value, *(own for node in passed for own in self.inputs[node])}
        return self._sources[value]

    def destinations(self, value: int) -> set[int]:
        """The nodes that may read it."""
        near = self.readers.get(value, [])
        passed = reach(filter(self.may_vanish.__contains__, near), self.users, self.may_vanish.__contains__)
        return {*near, *(user for node in passed for user in self.users(node))}

    def cone(self, node: int) -> set[int]:
        """The values that a pattern of light operators could read, if it ended in this node."""
        if node not in self._cones:
            values, level = set[int](), {node}
            for _ in range(_DEEPEST_PATTERN):
                values.update(value for own in level for value in self.inputs[own])
                level = {m for own in level for m in self.makers(own) if importance(self.graph.op[m]) < 2}
            self._cones[node] = values
        return self._cones[node]

    def is_entry(self, node: int) -> bool:
        """Whether it may read only what comes from outside."""
        makers = (self.maker.get(own) for value in self.inputs[node] for own in self.sources(value))
        return all(maker is None or maker in self.may_vanish for maker in makers)

    def is_exit(self, node: int) -> bool:
        """Whether its result may leave the partition."""
        return any(
            value in self._results or not all(map(self.rank.__contains__, self.graph.consumers[value]))
            for own in reach([node], self.users, self.may_vanish.__contains__)
            for value in self.outputs[own]
        )

    def _may_vanish(self, node: int) -> bool:
        op, graph = self.graph.op[node], self.graph
        if op in KEEPS_VALUES or op in QUANTIZATION or op == "copy" or self.kind[node] in (CLAMP, BATCH_NORM):
            return True
        if op == "select_copy":  # A position in a cache is read straight from its tensor.
            readers = graph.consumers.gather(self.outputs[node]).tolist()
            return bool(readers) and all(is_size(graph, reader) for reader in readers)
        if op.startswith(CACHE_UPDATE):
            return True
        if op in REMOVABLE:
            return self.shape(node) == first_shape(graph, self.inputs[node])
        return op == "permute_copy" and all(self.is_weight_of(node, user) for user in self.users(node))

    def is_weight_of(self, node: int, user: int) -> bool:
        is_second = self.kind[user] == LINEAR and self.inputs[user][-1] in self.outputs[node]
        return is_second or bool(self.graph.is_constant[node])


def reach(
    starts: Iterable[int], neighbours: Callable[[int], Iterable[int]], is_open: Callable[[int], bool]
) -> list[int]:
    """The starts, and then the open nodes that lead on from them."""
    steps = dict.fromkeys(starts, 0)
    found = list(steps)
    for node in found:
        for neighbour in neighbours(node) if steps[node] < _LONGEST_CHAIN else ():
            if neighbour not in steps and is_open(neighbour):
                steps[neighbour] = steps[node] + 1
                found.append(neighbour)
    return found
