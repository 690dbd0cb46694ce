"""The learned numbers that each node uses. A tensor that several nodes share counts at the first."""

import numpy as np

from etstudio.analysis.work.tensors import TensorSizes
from etstudio.model.columns import NONE, Floats
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.inputs import FileKind
from etstudio.model.operators import DEQUANTIZE, Category, category_of, is_plumbing, is_quantization
from etstudio.model.profile import Method

_WEIGHTED = (Category.CONVOLUTION, Category.MATRIX, Category.EMBEDDING)
_PACKED_IN_A_BYTE = {"embedding_4bit": 2, "embedding_2bit": 4}


def parameter_counts(method: Method, sizes: TensorSizes) -> Floats:
    graph, counts = method.graph, np.zeros(len(method.graph))
    kinds, has_record = graph.values.kind.tolist(), method.graph_source == FileKind.RECORD
    for value in np.flatnonzero(graph.values.kind >= ValueKind.PARAMETER).tolist():
        if (reader := graph.consumers.first(value)) == NONE:
            continue
        op, place = graph.op[reader], graph.inputs[reader].index(value)
        if has_record:
            # Quantizing turns parameters into buffers.
            is_weight = (op in DEQUANTIZE and place == 0) or (category_of(op) in _WEIGHTED and place < 2)
            is_learned = kinds[value] == ValueKind.PARAMETER or (is_weight and _is_quantized(graph, value))
        else:
            is_learned = kinds[value] == ValueKind.CONSTANT and sizes.elements[value] > 1
        is_scale = place > 0 and (is_quantization(op) or category_of(op) == Category.EMBEDDING)
        if is_learned and not is_scale and not _is_kernel_setting(graph, reader, place):
            counts[_user(graph, reader)] += sizes.elements[value] * _PACKED_IN_A_BYTE.get(op, 1)
    return counts


def _is_quantized(graph: Graph, value: int) -> bool:
    return graph.values.dtype[value] in ("i8", "u8", "i32")


def _is_kernel_setting(graph: Graph, node: int, place: int) -> bool:
    """Scales and multipliers follow a kernel's weight and bias, and a norm's running statistics its own."""
    return place > 2 and category_of(graph.op[node]) in (*_WEIGHTED, Category.NORMALIZATION)


def _user(graph: Graph, node: int) -> int:
    """The first node that computes with what a dequantize or a permute makes of a weight."""
    while graph.is_constant[node] and is_plumbing(graph.op[node]):
        result = graph.outputs.first(node)
        if result == NONE or (following := graph.consumers.first(result)) <= node:
            break
        node = following
    return node
