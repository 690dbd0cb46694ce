"""Multiply-accumulates and other arithmetic. An add, a multiply, a comparison and a function each count 1."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from etstudio.analysis.work.tensors import Extents, TensorSizes
from etstudio.model.inputs import FileKind
from etstudio.model.operators import Category, category_of, kind_of
from etstudio.model.profile import InstructionKind, Method

# For each element of the result, unless the operator's kind is listed below.
_FLOPS_OF_CATEGORY = {
    Category.ACTIVATION: 1,
    Category.ELEMENTWISE: 1,
    Category.NORMALIZATION: 7,  # a mean, a variance, and a scale and shift
    Category.QUANTIZATION: 2,
    Category.RESIZE: 8,  # four products and their sum
    **dict.fromkeys((Category.DATA_MOVEMENT, Category.EMBEDDING, Category.SIZES, Category.CONTROL_FLOW), 0),
}
_FLOPS_OF_KIND = {
    **dict.fromkeys(("softmax", "log_softmax", "safe_softmax"), 5),
    **dict.fromkeys(("rms_norm", "fused_rms_norm"), 4),
    **dict.fromkeys(("apply_rotary_emb", "rope"), 3),
    "batch_norm": 2,
    **dict.fromkeys((f"upsample_nearest{form}" for form in ("1d", "2d", "3d", "_exact2d")), 0),
    "upsample_linear1d": 4,
    "upsample_trilinear3d": 16,
    "upsample_bicubic2d": 32,
    "dropout": 0,
}
_BIAS_FIRST = ("addmm", "addbmm", "addmv", "baddbmm")
_SEQUENCE_SECOND = ("custom_sdpa", "custom_quantized_sdpa", "sdpa_with_kv_cache")  # before the heads
_TRANSPOSED_ARGUMENT, _WINDOW_ARGUMENT = 6, 1


class Arithmetic(NamedTuple):
    macs: float
    other_flops: float
    is_bound: bool = False  # although its shapes are exact


UNKNOWN = Arithmetic(math.nan, math.nan)


class Operands:
    """One node's tensors and settings."""

    def __init__(self, method: Method, sizes: TensorSizes, node: int) -> None:
        graph = method.graph
        self._method, self._node = method, node
        self.op, self.target = graph.op[node], graph.target[node].lower()
        self.inputs = [sizes.extents(v) for v in graph.inputs[node] if graph.values.shape[v] is not None]
        self.result = sizes.extents(graph.outputs[node][0])
        # A program keeps no static view, so its operator seems to read a tensor of another shape.
        self.may_be_reshaped = method.graph_source != FileKind.RECORD

    def setting(self, name: str, position: int) -> list[int] | None:
        """From the graph, or else from the arguments of the program's instruction."""
        method = self._method
        if (found := method.graph.attributes(self._node).get(name)) is not None:
            return [int(each) for each in (found if isinstance(found, list) else [found])]
        call = int(method.links.instruction[self._node])
        if not method.plan or call < 0 or method.instructions.kind[call] != InstructionKind.OPERATOR:
            return None
        values, arguments = method.plan.values, method.plan.arguments[call]
        if method.instructions.namespace[call] != "aten" or position >= len(arguments):
            return None
        return [
            int(values.number[own]) for own in values.members[arguments[position]] or [arguments[position]]
        ]


@cache
def flops_per_element(op: str) -> float:
    """Of the result. NaN for an operator that is not known, or that `rule_for` counts."""
    if rule_for(op):
        return math.nan
    return _FLOPS_OF_KIND.get(kind_of(op), _FLOPS_OF_CATEGORY.get(category_of(op), math.nan))


@cache
def rule_for(op: str) -> Callable[[Operands], Arithmetic] | None:
    """On senseless operands a rule raises LookupError, TypeError, ValueError or ArithmeticError."""
    if op.startswith("choose_qparams"):
        return lambda node: Arithmetic(0, 2 * math.prod(node.inputs[0]))
    if kind_of(op) in ("einsum", "cdist_forward", "pdist_forward", "multi_head_attention"):
        return lambda _: UNKNOWN
    return _RULES.get(category_of(op))


def _convolution(node: Operands) -> Arithmetic:
    """Each weight is used once at each place of the result; if transposed, of the input."""
    image, weight, *rest = node.inputs
    is_transposed = "transpose" in node.target or "deconv" in node.target
    if node.op == "convolution":
        is_transposed |= any(node.setting("transposed", _TRANSPOSED_ARGUMENT) or ())
    is_channels_last = node.target.startswith("xnnpack.") or "_nhwc" in node.target
    channels = node.result[-1 if is_channels_last else 1]
    if is_transposed:
        in_channels = weight[0] if node.op == "convolution" and not is_channels_last else None
        places = math.prod(image) / (in_channels or image[-1 if is_channels_last else 1])
    else:
        places = math.prod(node.result) / channels
    return Arithmetic(places * math.prod(weight), _bias_flops(rest, node.result, channels))


def _product(node: Operands) -> Arithmetic:
    has_bias_first = node.op in _BIAS_FIRST
    left, _, *rest = node.inputs[has_bias_first:]
    results = math.prod(node.result)
    if kind_of(node.op) == "outer":
        return Arithmetic(0, results)
    columns = 1 if kind_of(node.op) in ("mv", "addmv", "dot") else node.result[-1]
    # Each row of the left operand meets each column; matmul alone may broadcast that operand.
    by_count = node.op == "addbmm" or (node.may_be_reshaped and kind_of(node.op) != "bmm")
    depth = math.prod(left) * columns / results if by_count else _depth(node, left, columns)
    return Arithmetic(results * depth, results if has_bias_first else _bias_flops(rest, node.result, columns))


def _depth(node: Operands, left: Extents, columns: float) -> float:
    is_as_read = not node.may_be_reshaped or (len(left) == len(node.result) and left[-2] == node.result[-2])
    return left[-1] if is_as_read else math.prod(left) * columns / math.prod(node.result)


def _bias_flops(further_inputs: list[Extents], result: Extents, channels: float) -> float:
    return math.prod(result) if (channels,) in further_inputs else 0


def _attention(node: Operands) -> Arithmetic:
    """Two products around a softmax. Over a cache, only the part that is filled is read."""
    query, key = node.inputs[0], node.inputs[3 if node.op == "sdpa_with_kv_cache" else 1]
    is_sequence_second = node.op in _SEQUENCE_SECOND or "et_vk" in node.target
    keys = key[1 if is_sequence_second and not any(node.setting("is_seq_at_dim_2", 14) or ()) else -2]
    scores = math.prod(query[:-1]) * keys
    return Arithmetic(scores * (query[-1] + node.result[-1]), 6 * scores, node.op in _SEQUENCE_SECOND)


def _recurrent(node: Operands) -> Arithmetic:
    """Each weight matrix is used once for each step of each sequence."""
    sequence = node.inputs[0]
    states = 2 if "lstm" in node.op else 1
    matrices = [weight for weight in node.inputs[1 + states :] if len(weight) == 2]
    steps = math.prod(sequence[:-1])
    return Arithmetic(steps * sum(map(math.prod, matrices)), 2 * steps * sum(own[0] for own in matrices))


def _pooling(node: Operands) -> Arithmetic:
    window = None if "adaptive" in node.op else node.setting("kernel_size", _WINDOW_ARGUMENT)
    if not window:
        return _reduction(node)
    dimensions = 3 if "3d" in node.op else 2 if "2d" in node.op else 1
    return Arithmetic(0, math.prod(node.result) * math.prod((window * dimensions)[:dimensions]))


def _reduction(node: Operands) -> Arithmetic:
    return Arithmetic(
        0, math.prod(node.inputs[0]) * (3 if kind_of(node.op).startswith(("var", "std")) else 1)
    )


_RULES = {
    Category.CONVOLUTION: _convolution,
    Category.MATRIX: _product,
    Category.ATTENTION: _attention,
    Category.RECURRENT: _recurrent,
    Category.POOLING: _pooling,
    Category.REDUCTION: _reduction,
}
