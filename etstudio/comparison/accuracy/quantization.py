"""The real numbers that a quantized tensor stands for."""

from collections.abc import Callable

import numpy as np

from etstudio.analysis.tensors.logged import LoggedTensor, Place
from etstudio.analysis.tensors.values import Array
from etstudio.model.graph import Graph
from etstudio.model.operators import is_conversion

Reader = Callable[[LoggedTensor], Array | None]

_FARTHEST_CONVERSION = 4  # nodes; what lies between, such as a permute or a max pool, keeps the scale


class RealValues:
    """Reads one side's tensors, and dequantizes those whose scale the graph or the log tells."""

    def __init__(self, graph: Graph, tensors: list[LoggedTensor], read: Reader) -> None:
        self._graph, self._read = graph, read
        self._logged = {(t.value, t.turn): t for t in tensors if t.place == Place.OUTPUT and t.value >= 0}

    def __call__(self, tensor: LoggedTensor) -> Array | None:
        values = self._read(tensor)
        if values is None or values.dtype.kind == "f" or (node := self._conversion(tensor.value)) is None:
            return values
        scale = self._parameter(node, tensor, 1, "scale")
        zero_point = self._parameter(node, tensor, 2, "zero_point")
        if scale is None or zero_point is None:
            return values
        real: Array = (values.astype(np.float32) - zero_point.astype(np.float32)) * scale.astype(np.float32)
        return real

    def _conversion(self, value: int) -> int | None:
        """The node that quantized it, or else the one that will dequantize it."""
        if value < 0:
            return None
        graph, producer = self._graph, int(self._graph.values.producer[value])
        if producer >= 0 and graph.op[producer].startswith("quantize_"):
            return producer
        for _ in range(_FARTHEST_CONVERSION):
            readers = [node for node in graph.consumers[value] if graph.inputs[node][0] == value]
            if conversions := [node for node in readers if is_conversion(graph.op[node])]:
                return conversions[0]
            moves = [node for node in readers if graph.op[node].endswith(("_copy", "clone", "max_pool2d"))]
            if not moves or not graph.outputs[moves[0]]:
                break
            value = graph.outputs[moves[0]][0]
        return None

    def _parameter(self, node: int, tensor: LoggedTensor, position: int, name: str) -> Array | None:
        """A literal; or a tensor that the run logged, as dynamic quantization does. Weights are not read."""
        attributes, inputs = self._graph.attributes(node), self._graph.inputs[node]
        if isinstance(attributes.get(name), int | float):
            return np.array(attributes[name])
        logged = self._logged.get((inputs[position], tensor.turn)) if position < len(inputs) else None
        if logged is None or (values := self._read(logged)) is None:
            return None
        shape, axis = tensor.form.shape, attributes.get("axis", -1)
        if "per_channel" in self._graph.op[node] and isinstance(axis, int) and shape:
            wanted = tuple(size if at == axis % len(shape) else 1 for at, size in enumerate(shape))
        else:
            wanted = (*shape[:-1], 1) if "per_token" in self._graph.op[node] else ()
        return values.reshape(wanted) if values.size == np.prod(wanted) else None
