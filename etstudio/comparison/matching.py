"""The partners of one method's layers, nodes, instructions and kernels in the other. All on demand."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from etstudio.comparison.kinds import (
    CentreTraits,
    alike_centres,
    centre_ops,
    is_opaque,
    is_work,
    output_shape,
    weight_shape,
)
from etstudio.comparison.layers import Layer, layers_of, match_layers
from etstudio.comparison.sequences import Pair, Traits, align, interleave, partners_of
from etstudio.model.columns import NONE, Ints, Key
from etstudio.model.graph import Graph, Shape
from etstudio.model.inputs import FileKind
from etstudio.model.operators import Category, category_of, importance, kind_of
from etstudio.model.profile import Method
from etstudio.model.sides import Side

_WORTH = (0, 1, 4)  # by `importance`, in judging whether two models are related
_WEIGHTS = (8, 4, 2, 1)  # of `_traits`


class Matching:
    def __init__(self, a: Method, b: Method) -> None:
        self.a, self.b = a, b
        self.by_module = all(m.graph_source == FileKind.RECORD and len(m.graph) for m in (a, b))

    @cached_property
    def layers(self) -> tuple[dict[str, Layer], dict[str, Layer]]:
        return layers_of(self.a.graph), layers_of(self.b.graph)

    @cached_property
    def paths(self) -> dict[str, str]:
        """B's path for each module of A that has a partner."""
        return self._likely_paths if self.is_related else {}

    def title_of_a(self, path: str) -> str:
        """B's path for a module of A. One with no partner says so, if B gave its path to another layer."""
        is_taken = bool(path) and path in self.layers[1]
        return self.paths.get(path, f"{path} of A" if is_taken else path)

    @cached_property
    def ops(self) -> tuple[list[str], list[str]]:
        """Of each cost centre."""
        return centre_ops(self.a), centre_ops(self.b)

    @cached_property
    def alike_centres(self) -> tuple[dict[CentreTraits, list[int]], dict[CentreTraits, list[int]]]:
        return alike_centres(self.a, self.ops[0]), alike_centres(self.b, self.ops[1])

    @cached_property
    def is_related(self) -> bool:
        """Whether most work has a partner, or nearly all of a smaller model that is not tiny."""
        if self.by_module:
            return _overlap(self._layer_work(0), self._layer_work(1), may_grow=True)
        return _overlap(_work_by_kind(self.a, self.ops[0]), _work_by_kind(self.b, self.ops[1]))

    @cached_property
    def node_pairs(self) -> list[Pair]:
        graph_a, graph_b = self.a.graph, self.b.graph
        groups: list[tuple[Sequence[int], Sequence[int]]] = []
        if self.by_module:
            groups += [(self.layers[0][a].nodes, self.layers[1][b].nodes) for a, b in self.paths.items()]
        elif self.is_related:
            groups.append((range(len(graph_a)), range(len(graph_b))))
        aligned = cache(lambda a, b: align(a, b, _WEIGHTS))  # Equal layers pair alike.
        pairs = [pair for a, b in groups for pair in _pair_nodes(graph_a, a, graph_b, b, aligned)]
        return interleave(pairs, len(graph_a), len(graph_b))

    @cached_property
    def instruction_pairs(self) -> list[Pair]:
        a, b = _instruction_traits(self.a), _instruction_traits(self.b)
        return interleave(align(a, b, (2, 1)) if self.is_related else [], len(a), len(b))

    @cached_property
    def work_pairs(self) -> list[Pair]:
        """Cost centres of operators, kernels and partitions that log none, by kind and order."""
        a, b = (np.flatnonzero(is_work(method)).tolist() for method in (self.a, self.b))
        pairs = self.pair_centres(a, b) if self.is_related else []
        centres_a, centres_b = [*a, NONE], [*b, NONE]
        return [(centres_a[i], centres_b[j]) for i, j in interleave(pairs, len(a), len(b))]

    @cached_property
    def node_partners(self) -> dict[Side, Ints]:
        return {
            "a": partners_of(self.node_pairs, len(self.a.graph), 0),
            "b": partners_of(self.node_pairs, len(self.b.graph), 1),
        }

    def pair_centres(self, a: Sequence[int], b: Sequence[int]) -> list[Pair]:
        """Places in the two lists."""
        if [self.ops[0][centre] for centre in a] == [self.ops[1][centre] for centre in b]:
            return [(at, at) for at in range(len(a))]
        traits_a, traits_b = _centre_traits(self.a, self.ops[0], a), _centre_traits(self.b, self.ops[1], b)
        return align(traits_a, traits_b, _WEIGHTS)

    @cached_property
    def _likely_paths(self) -> dict[str, str]:
        return match_layers(*self.layers)

    def _layer_work(self, column: int) -> Counter[tuple[str | None, str]]:
        """By kind and B's path; by kind alone for a model with no modules, which any could have become."""
        graph = (self.a, self.b)[column].graph
        is_flat = min(map(len, self.layers)) == 1
        work: Counter[tuple[str | None, str]] = Counter()
        for (path, op), count in Counter(zip(graph.module, graph.op, strict=True)).items():
            place = "" if is_flat else path if column else self._likely_paths.get(path)
            work[place, kind_of(op)] += count * _WORTH[importance(op)]
        return work


def _overlap(a: Counter[Key], b: Counter[Key], may_grow: bool = False) -> bool:
    shared, smaller, larger = (a & b).total(), *sorted((a.total(), b.total()))
    has_grown = may_grow and shared >= max(0.8 * smaller, min(3 * _WORTH[2], larger / 4))
    return not smaller or has_grown or shared >= 0.6 * (smaller + larger) / 2


def _work_by_kind(method: Method, ops: list[str]) -> Counter[str]:
    """Without what a backend may fuse away; empty where the work is hidden."""
    if is_opaque(method).any():
        return Counter()
    work: Counter[str] = Counter()
    for op, count in Counter(filter(None, ops)).items():
        if importance(op) and category_of(op) not in (Category.NORMALIZATION, Category.ACTIVATION):
            # A 1x1 convolution may run as a product, so the two count as one.
            work["linear" if kind_of(op) == "convolution" else kind_of(op)] += count
    return work


def _pair_nodes(
    graph_a: Graph, a: Sequence[int], graph_b: Graph, b: Sequence[int], aligned: Callable[..., list[Pair]]
) -> list[Pair]:
    if [graph_a.op[node] for node in a] == [graph_b.op[node] for node in b]:
        return list(zip(a, b, strict=True))
    return [(a[i], b[j]) for i, j in aligned(_node_traits(graph_a, a), _node_traits(graph_b, b))]


@lru_cache(maxsize=1024)
def _traits(op: str, shape: Shape | None) -> Traits:
    """Convolutions and products anchor the rest. Shapes are sorted, since a backend may reorder them."""
    kind = kind_of(op)
    return (
        importance(op) == 2 or None,
        kind if importance(op) else None,
        kind,
        (kind, *sorted(map(str, shape or ()))),
    )


def _node_traits(graph: Graph, nodes: Sequence[int]) -> tuple[Traits, ...]:
    return tuple(_traits(graph.op[node], _shape(graph, node)) for node in nodes)


def _centre_traits(method: Method, ops: list[str], centres: Sequence[int]) -> list[Traits]:
    nodes = method.cost_centres.node.tolist()
    return [_traits(ops[centre], _shape(method.graph, nodes[centre])) for centre in centres]


def _shape(graph: Graph, node: int) -> Shape | None:
    return None if node == NONE else weight_shape(graph, node) or output_shape(graph, node)


def _instruction_traits(method: Method) -> list[Traits]:
    instructions, kernels = method.instructions, method.kernels
    inside: dict[int, list[str]] = {}
    for instruction, op in zip(kernels.instruction.tolist(), kernels.op, strict=True):
        if importance(op) and op:
            inside.setdefault(instruction, []).append(kind_of(op))
    kinds = zip(instructions.kind.tolist(), map(kind_of, instructions.op), strict=True)
    return [(kind, (kind, *inside.get(at, ()))) for at, kind in enumerate(kinds)]
