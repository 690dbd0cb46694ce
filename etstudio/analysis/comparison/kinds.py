"""What stays the same about a piece of work, however it is lowered."""

import re
from functools import cache

from etstudio.analysis import categories
from etstudio.model.graph import Graph, Shape
from etstudio.model.profile import Method

_SPELLING = re.compile(
    r"_*(?:native_)?(.*?)(?:_legit|_no_training|_with_indices|_per_tensor|_per_channel|_copy)*_*"
)
_SAME_KIND = {
    "addmm": "linear", "mm": "linear", "matmul": "bmm", "constant_pad_nd": "pad", "et_view": "view",
    "to_dim_order": "to", "clone_dim_order": "clone", "hardtanh": "clamp",
}  # fmt: skip
_HEAVY = (categories.CONVOLUTION, categories.MATRIX, categories.ATTENTION)
_PLUMBING = (categories.DATA_MOVEMENT, categories.QUANTIZATION, categories.SIZES)


@cache
def kind_of(op: str) -> str:
    """One name for the operators that do the same job, such as linear, addmm and mm."""
    if categories.category_of(op) == categories.CONVOLUTION:
        return "convolution"
    match = _SPELLING.fullmatch(op)
    bare = match[1] if match and match[1] else op
    return _SAME_KIND.get(bare, bare)


@cache
def importance(op: str) -> int:
    """0 for the plumbing that comes and goes with a lowering, 2 for convolutions and products, else 1."""
    category = categories.category_of(op)
    return 0 if category in _PLUMBING else 2 if category in _HEAVY else 1


def output_shape(graph: Graph, node: int) -> Shape | None:
    outputs = graph.outputs[node]
    return graph.values.shape[outputs[0]] if outputs else None


def weight_shape(graph: Graph, node: int) -> Shape | None:
    """Of a convolution or a linear layer; the latter as outputs by inputs, whichever operator runs it."""
    op, inputs = graph.op[node], graph.inputs[node]
    place = 2 if op == "addmm" else 1
    if kind_of(op) not in ("convolution", "linear") or len(inputs) <= place:
        return None
    shape = graph.values.shape[inputs[place]]
    return shape[::-1] if shape and op in ("addmm", "mm") else shape


def home_ops(method: Method) -> list[str]:
    """The operator behind each home: a kernel's title if it stands for none, and "" for overhead."""
    homes, graph, kernels = method.homes, method.graph, method.kernels
    return [
        graph.op[node] if node >= 0
        else kernels.op[kernel] or kernels.title[kernel] if kernel >= 0
        else method.instructions.op[instruction] if instruction >= 0
        else ""
        for node, kernel, instruction in zip(
            homes.node.tolist(), homes.kernel.tolist(), homes.instruction.tolist(), strict=True
        )
    ]  # fmt: skip
