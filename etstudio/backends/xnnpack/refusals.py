"""What XNNPACK's partitioner takes. A test holds this against the installed ExecuTorch."""

from collections.abc import Callable
from typing import Any

from etstudio.model.columns import NONE
from etstudio.model.graph import Graph, Shape
from etstudio.model.operators import QUANTIZATION, Category, category_of
from etstudio.model.refusals import Refusal, RefusalKind, no_such_operator

OPERATORS = frozenset(
    [
        "abs",
        "add",
        "addmm",
        "avg_pool2d",
        "bmm",
        "cat",
        "ceil",
        "clamp",
        "clone",
        "constant_pad_nd",
        "convolution",
        "cos",
        "div",
        "exp",
        "floor",
        "gelu",
        "hardswish",
        "hardtanh",
        "leaky_relu",
        "linear",
        "log",
        "max",
        "max_pool2d",
        "maximum",
        "mean",
        "minimum",
        "mm",
        "mul",
        "neg",
        "permute_copy",
        "pow",
        "prelu",
        "relu",
        "rsqrt",
        "sigmoid",
        "sin",
        "slice_copy",
        "sqrt",
        "sub",
        "tanh",
        "unsqueeze_copy",
        "upsample_bilinear2d",
        "view_copy",
        "_clone_dim_order",
        "_native_batch_norm_legit_no_training",
        "_softmax",
        "_to_dim_order_copy",
    ]
)
_INDEXED_POOL = "max_pool2d_with_indices"  # what a refused max_pool2d turns into
# By the overloads' names in a record and in a program.
_ONLY_OVERLOADS = {
    "clamp": ("default", "out"),
    "max": ("dim", "dim_max"),
    "mean": ("dim", "out"),
    "pow": ("Tensor_Scalar", "Tensor_Scalar_out"),
    **dict.fromkeys(("add", "sub", "mul", "div"), ("Tensor", "out")),
}
_FLOATS = ("f32", "f16")

_STATIC_CURE = "Export with fixed sizes, with one method for each size that you need."
_FLOAT_CURE = "Compute them in float32, or once outside the model if they do not depend on its input."


def refusal(graph: Graph, node: int) -> Refusal | None:
    op, overload = graph.op[node], graph.target[node].rpartition(".")[2]
    if op in QUANTIZATION:
        return None
    if op in _ONLY_OVERLOADS and overload not in _ONLY_OVERLOADS[op]:
        if overload.startswith("Scalar") and op != "pow":
            cure = "Give the number as a tensor, or fold it into the weights before it."
            return Refusal(RefusalKind.ARGUMENTS, f"XNNPACK's {op} takes no plain number", cure)
        return no_such_operator("XNNPACK", f"{op}.{overload}")
    if op == "expand_copy" and _keeps_shape(graph, node):
        cure = "These change nothing, and matmul adds them. Use torch.bmm on three dimensions in its place."
        return no_such_operator("XNNPACK", op)._replace(cure=cure)
    if op not in OPERATORS and op != _INDEXED_POOL:
        return no_such_operator("XNNPACK", op)
    return _type_refusal(graph, node) or _argument_refusal(graph, node)


def is_restricted_to_products(graph: Graph, delegated: list[int]) -> bool:
    """As export_llm leaves it without `extended_ops`: quantized linear layers, and nothing else."""
    ops = {graph.op[node] for node in delegated}
    work = {category_of(op) for op in ops} - {Category.QUANTIZATION, Category.DATA_MOVEMENT, Category.SIZES}
    return work <= {Category.MATRIX, Category.CONVOLUTION} and bool(work)


def _keeps_shape(graph: Graph, node: int) -> bool:
    """Only where a product reads the result, if need be through a view."""
    source, result, shapes = graph.inputs.first(node), graph.outputs.first(node), graph.values.shape
    if NONE in (source, result) or shapes[source] != shapes[result]:
        return False
    readers = graph.consumers[result]
    readers += graph.consumers.gather(graph.outputs.gather(readers)).tolist()
    return any(graph.op[reader] == "bmm" for reader in readers)


def _type_refusal(graph: Graph, node: int) -> Refusal | None:
    op, values = graph.op[node], graph.values
    results = graph.outputs[node][: 1 if op in ("max", _INDEXED_POOL) else None]
    types = list(
        dict.fromkeys(values.dtype[v] for v in (*graph.inputs[node], *results) if values.shape[v] is not None)
    )
    if odd := [dtype for dtype in types if dtype not in (*_FLOATS, "")]:
        return Refusal(RefusalKind.TYPE, f"XNNPACK has no {op} for {odd[0]}", _FLOAT_CURE)
    if len(types) > 1 and "norm" not in op:
        return Refusal(RefusalKind.TYPE, f"XNNPACK's {op} cannot mix f32 and f16", "Keep to one float type.")
    if op == "gelu" and types == ["f16"]:
        return Refusal(RefusalKind.TYPE, "XNNPACK has no gelu for f16", "Export in float32, or quantize.")
    return None


def _argument_refusal(graph: Graph, node: int) -> Refusal | None:
    op, first = graph.op[node], graph.inputs.first(node)
    shape = (graph.values.shape[first] if first != NONE else None) or ()
    takes_a_size = any(graph.values.shape[value] is None for value in graph.inputs[node])
    is_dynamic = any(isinstance(size, str) for size in shape)
    has_record = graph.handle[node] > 0  # A program's operators take their settings as values.
    if (takes_a_size and has_record) or (is_dynamic and op in ("slice_copy", "upsample_bilinear2d")):
        return Refusal(RefusalKind.ARGUMENTS, f"XNNPACK's {op} needs fixed sizes", _STATIC_CURE)
    if op == "cat" and has_record and len(set(graph.inputs[node])) < 2:
        cure = "Repeat the tensor in another way, such as by multiplying it with ones."
        return Refusal(RefusalKind.ARGUMENTS, "XNNPACK's cat needs two different tensors", cure)
    if op not in _RULES:
        return None
    try:
        found = _RULES[op](graph.attributes(node), shape)
    except (LookupError, TypeError, ValueError, ArithmeticError):  # A program alone does not tell.
        return None
    return found and Refusal(RefusalKind.ARGUMENTS, f"XNNPACK's {op.strip('_')} {found[0]}", found[1])


Settings = dict[str, Any]
Objection = tuple[str, str] | None  # what the operator needs, and the cure


def _softmax(settings: Settings, shape: Shape) -> Objection:
    is_last = settings["dim"] % len(shape) == len(shape) - 1
    return None if is_last else ("works on the last dimension only", "Move that dimension to the end.")


def _mean(settings: Settings, shape: Shape) -> Objection:
    if len(shape) == 4 and sorted(d % 4 for d in settings["dim"]) == [2, 3] and settings.get("keepdim"):
        return None
    return (
        "only averages the last two of four dimensions, with keepdim",
        "Reshape to four dimensions, and take the mean of the last two with keepdim=True.",
    )


def _average_pool(settings: Settings, _: Shape) -> Objection:
    counts_padding = settings.get("count_include_pad", True) and any(settings.get("padding", ()))
    if counts_padding or settings.get("ceil_mode") or settings.get("divisor_override"):
        return (
            "has no ceil_mode or divisor, and cannot count padding",
            "Pad first with F.pad, and pool with no padding, ceil_mode or divisor.",
        )
    return None


def _unscaled(settings: Settings, _: Shape) -> Objection:
    return None if settings.get("alpha", 1) == 1 else ("takes no alpha", "Multiply by alpha first.")


def _power(settings: Settings, _: Shape) -> Objection:
    is_square = settings["exponent"] == 2 and isinstance(settings["exponent"], int)
    return None if is_square else ("only squares, with the whole number 2", "Write the power as products.")


def _slice(settings: Settings, _: Shape) -> Objection:
    return (
        None if settings.get("step", 1) == 1 else ("takes no step", "Reshape, and then slice with no step.")
    )


def _pad(settings: Settings, _: Shape) -> Objection:
    return None if min(settings["pad"]) >= 0 else ("takes no negative padding", "Crop with a slice.")


def _unsqueeze(settings: Settings, shape: Shape) -> Objection:
    is_last = settings["dim"] in (-1, len(shape))
    return None if is_last else ("only adds a last dimension", "Write it as a view or a reshape.")


def _convolution(_: Settings, shape: Shape) -> Objection:
    return None if len(shape) < 5 else ("has one or two dimensions", "Write it as 2D convolutions.")


def _indexed_pool(_settings: Settings, _: Shape) -> Objection:
    return (
        "returns no indices, and takes no stride above its kernel size",
        "Pool with no indices, and a stride no larger than the kernel.",
    )


_RULES: dict[str, Callable[[Settings, Shape], Objection]] = {
    "_softmax": _softmax,
    "mean": _mean,
    "avg_pool2d": _average_pool,
    "add": _unscaled,
    "sub": _unscaled,
    "pow": _power,
    "slice_copy": _slice,
    "constant_pad_nd": _pad,
    "unsqueeze_copy": _unsqueeze,
    "convolution": _convolution,
    _INDEXED_POOL: _indexed_pool,
}
