"""The size of each tensor of a graph in one run."""

import math
from collections.abc import Sequence

import numpy as np

from etstudio.model.columns import Flags, Floats, numbered
from etstudio.model.graph import Graph, Shape, ValueKind
from etstudio.model.sizes import size_at

Extents = tuple[float, ...]  # NaN where a size is not known


class TensorSizes:
    """A dynamic size is the one that the run's inputs give it, or else its upper bound."""

    def __init__(self, graph: Graph, input_shapes: Sequence[Sequence[int]]) -> None:
        given = _symbols_of_inputs(graph, input_shapes)
        symbols = {name: high for name, (_, high) in graph.size_ranges.items() if high is not None} | given
        shapes, self._shape_of_value = numbered(graph.values.shape)
        self._extents = [tuple(size_at(size, symbols) for size in shape) for shape in shapes]
        # The spare last place is for values that are no tensors.
        self.elements: Floats = np.array([*map(math.prod, self._extents), 0], float)[self._shape_of_value]
        self.is_bound: Flags = np.array([*(_is_bound(s, given) for s in shapes), False])[self._shape_of_value]

    def extents(self, value: int) -> Extents:
        shape = self._shape_of_value.item(value)
        return self._extents[shape] if shape >= 0 else ()


def _is_bound(shape: Shape, given: dict[str, int]) -> bool:
    return any(isinstance(size, str) and (not given or math.isnan(size_at(size, given))) for size in shape)


def _symbols_of_inputs(graph: Graph, input_shapes: Sequence[Sequence[int]]) -> dict[str, int]:
    """Empty unless the shapes are those of this graph's tensor inputs."""
    inputs = np.flatnonzero(graph.values.kind == ValueKind.INPUT).tolist()
    shapes = [shape for value in inputs if (shape := graph.values.shape[value]) is not None]
    if list(map(len, shapes)) != list(map(len, input_shapes)):
        return {}
    pairs = [pair for both in zip(shapes, input_shapes, strict=True) for pair in zip(*both, strict=True)]
    if any(isinstance(size, int) and size != given for size, given in pairs):
        return {}
    return {size: given for size, given in pairs if isinstance(size, str) and size.isidentifier()}
