"""Which module of A is which module of B.

The path decides, unless it has plainly moved: a layer added to a Sequential shifts the numbers after it,
and a wrapper or a new name changes every path below it. There, classes and shapes decide.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from etstudio.comparison.kinds import output_shape, weight_shape
from etstudio.comparison.sequences import align
from etstudio.model.graph import Graph
from etstudio.model.operators import importance

_DEEPEST = 64  # The rest of a longer path counts as one name, which bounds the recursion.


@dataclass(eq=False)
class Layer:
    graph: Graph
    path: str
    nodes: list[int] = field(default_factory=list)  # its own, without its children's
    children: dict[str, "Layer"] = field(default_factory=dict)  # by their last name, in order of first use

    @property
    def type(self) -> str:
        return self.graph.module_types.get(self.path, "")

    @cached_property
    def outline(self) -> frozenset[tuple[str, str]]:
        """The relative path and the class of this layer and of all below it."""
        below = (
            (f".{name}{path}", type) for name, child in self.children.items() for path, type in child.outline
        )
        return frozenset([("", self.type), *below])

    @cached_property
    def structure(self) -> Hashable:
        return hash((self.type, *(child.structure for child in self.children.values())))

    @cached_property
    def weighted(self) -> list[int]:
        """All the convolutions and linear layers in it."""
        own = [node for node in self.nodes if weight_shape(self.graph, node)]
        return own + [node for child in self.children.values() for node in child.weighted]

    @cached_property
    def shapes(self) -> Hashable:
        """Equal for the same layer in any lowering and precision, though quantizing folds its norms away."""
        if self.weighted:
            return hash((self.type, *(weight_shape(self.graph, node) for node in self.weighted)))
        work = [node for node in self.nodes if importance(self.graph.op[node])]
        outputs = [output_shape(self.graph, node) for node in work[-1:]]
        return hash((self.type, *outputs, *(child.shapes for child in self.children.values())))


def layers_of(graph: Graph) -> dict[str, Layer]:
    """Every module by its path, the root and containers included, in order of first use."""
    layers = {"": Layer(graph, "")}

    def layer(path: str) -> Layer:
        if path not in layers:
            *above, name = path.split(".", _DEEPEST)
            layers[path] = layer(".".join(above)).children[name] = Layer(graph, path)
        return layers[path]

    for node, path in enumerate(graph.module):
        (layers.get(path) or layer(path)).nodes.append(node)
    return layers


def match_layers(a: dict[str, Layer], b: dict[str, Layer]) -> dict[str, str]:
    """The path in B of each layer of A that has a partner."""
    if a.keys() == b.keys() and all(layer.type == b[path].type for path, layer in a.items() if path):
        return {path: path for path in a}
    matches: dict[str, str] = {}
    _match_trees(a[""], b[""], matches)
    # What is left may have moved to another parent.
    taken = set(matches.values())
    lone_a = [layer for path, layer in a.items() if path not in matches and not layer.children]
    lone_b = [layer for path, layer in b.items() if path not in taken and not layer.children]
    traits_a, traits_b = ([(layer.shapes,) for layer in lone] for lone in (lone_a, lone_b))
    return matches | {lone_a[i].path: lone_b[j].path for i, j in align(traits_a, traits_b, (1,))}


def _match_trees(a: Layer, b: Layer, matches: dict[str, str]) -> None:
    a, b = _unwrapped(a, b), _unwrapped(b, a)
    matches[a.path] = b.path
    for child_a, child_b in _match_children(a, b):
        _match_trees(child_a, child_b, matches)


def _unwrapped(layer: Layer, other: Layer) -> Layer:
    """`layer`, or the layer inside it that is more like `other`."""
    if len(layer.outline) <= len(other.outline):
        return layer
    inside = [_unwrapped(child, other) for child in layer.children.values()]
    best = max([layer, *inside], key=lambda candidate: len(candidate.outline & other.outline))
    return best if 2 * len(best.outline & other.outline) > len(other.outline) else layer


def _match_children(a: Layer, b: Layer) -> list[tuple[Layer, Layer]]:
    types_a, types_b = ({name: child.type for name, child in layer.children.items()} for layer in (a, b))
    kept = {name for name in types_a.keys() & types_b.keys() if types_a == types_b or not name.isdigit()}
    rest_a, rest_b = ([item for item in layer.children.items() if item[0] not in kept] for layer in (a, b))
    traits_a, traits_b = ([_traits(*item) for item in rest] for rest in (rest_a, rest_b))
    # An equal number only breaks ties: one added layer changes any count of them.
    unit = len(rest_a) + 1
    pairs = align(traits_a, traits_b, (3 * unit, 2 * unit, unit, 2 * unit, 1))
    by_name = [(a.children[name], b.children[name]) for name in types_a if name in kept]
    return by_name + [(rest_a[i][1], rest_b[j][1]) for i, j in pairs]


def _traits(name: str, layer: Layer) -> tuple[Hashable | None, ...]:
    if name.isdigit():
        outputs = [output_shape(layer.graph, node) for node in layer.weighted]  # These tell strides apart.
        return layer.shapes, layer.structure, (layer.shapes, *outputs), layer.type, name
    # Under a new name, a class as common as Linear is no evidence.
    return layer.shapes, layer.structure if layer.children else None, None, None, None
