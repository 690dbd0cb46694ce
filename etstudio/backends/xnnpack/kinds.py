"""XNNPACK's kernel names, and the operators that each kind of kernel can run."""

import re
from functools import cache
from typing import NamedTuple

from etstudio.model.operators import CHOOSE_QPARAMS, DEQUANTIZE, QUANTIZE, REMOVABLE

CONVERT, TRANSPOSE, PACK = "convert", "permute_copy", "pack"
TABLE = "lookup"  # An integer sigmoid, tanh or the like, for which XNNPACK has no name.
LOGGED_TABLE = "Invalid Unary Op"
MATRIX = frozenset({"linear", "addmm", "mm", "bmm", "matmul"})
CONVOLUTIONS = frozenset({"convolution", "conv1d", "conv2d"})
HEAVY = MATRIX | CONVOLUTIONS
BATCH_NORMS = frozenset({"_native_batch_norm_legit_no_training", "native_batch_norm", "batch_norm"})
CLAMPS = frozenset({"clamp", "relu", "hardtanh"})
CASTS = frozenset({"_to_copy", "_to_dim_order_copy"})
POOLS = frozenset({"avg_pool2d", "max_pool2d", "max_pool2d_with_indices"})
RESHAPES = frozenset({"view_copy", "unsqueeze_copy", "squeeze_copy"})

_UNARY = {
    "Abs": "abs", "Ceiling": "ceil", "Cosine": "cos", "ELU": "elu", "Exp": "exp", "Floor": "floor",
    "GELU": "gelu", "ApproxGELU": "gelu", "HardSwish": "hardswish", "LeakyReLU": "leaky_relu", "Log": "log",
    "Negate": "neg", "Reciprocal Square Root": "rsqrt", "Sigmoid": "sigmoid", "Sine": "sin",
    "Square Root": "sqrt", "TanH": "tanh", "Square": "pow", "Clamp": "clamp",
}  # fmt: skip
_BINARY = {
    "Add": "add", "Subtract": "sub", "Multiply": "mul", "Divide": "div", "Maximum": "maximum",
    "Minimum": "minimum", "PReLU": "prelu",
}  # fmt: skip
_OTHERS = {
    "Convolution": "convolution", "Deconvolution": "convolution", "Fully Connected": "linear",
    "Dynamic Fully Connected": "linear", "Batch Matrix Multiply": "bmm", "Softmax": "_softmax",
    "Constant Pad": "constant_pad_nd", "Transpose": TRANSPOSE, "Convert": CONVERT, "Pack LH": PACK,
    "Copy": "copy", "Slice": "slice_copy", "Static Reshape": "view_copy", "Static Expand Dims": "view_copy",
    "Fuse Dims": "view_copy", "Split Dims": "view_copy", "Mean": "mean", "Mean Squared": "mean", "Sum": "sum",
    "Global Average Pooling": "mean", "Average Pooling": "avg_pool2d", "Max Pooling": "max_pool2d",
    "ArgMax Pooling": "max", "Resize Bilinear": "upsample_bilinear2d",
    "Scaled Dot-Product Attention": "scaled_dot_product_attention",
    "Unary Elementwise": "unary", LOGGED_TABLE: TABLE, "Binary Elementwise": "binary",
}  # fmt: skip


def _folded(title: str) -> str:
    """Releases differ in case and spacing: "Leaky ReLU", "LeakyReLU"."""
    return title.replace(" ", "").lower()


_OP_OF_TITLE = {_folded(title): op for title, op in (_UNARY | _BINARY | _OTHERS).items()}

# By a kernel's operator: what else it can run. Convolutions of size 1 run as matrix products.
_ALSO_RUNS = {
    "convolution": CONVOLUTIONS | BATCH_NORMS,
    "linear": HEAVY | BATCH_NORMS,
    "bmm": MATRIX,
    "clamp": CLAMPS,
    "pow": {"mul"},
    "prelu": {"_prelu_kernel"},
    "mean": {"avg_pool2d", "_adaptive_avg_pool2d"},
    "avg_pool2d": {"mean", "_adaptive_avg_pool2d"},
    "max_pool2d": {"max_pool2d_with_indices", "max", "amax"},
    "view_copy": RESHAPES,
    "copy": {"cat", "clone", "_clone_dim_order", "slice_copy", *RESHAPES},
    "clone": {"_clone_dim_order"},
    "scaled_dot_product_attention": {"_softmax"},
    CONVERT: QUANTIZE | DEQUANTIZE | CASTS,
    "unary": {*_UNARY.values(), *CLAMPS, *QUANTIZE, *DEQUANTIZE, CONVERT},
    TABLE: {*_UNARY.values(), *CLAMPS},
    "binary": set(_BINARY.values()),
}
_SUPPORTED = {*_OP_OF_TITLE.values(), *CHOOSE_QPARAMS}.union(*_ALSO_RUNS.values()) - {"sum", "copy"}
_NAME = re.compile(r"([^(#]+?)(?: \(([^()]*)\)([^#]*))? #\d+")


class Kernel(NamedTuple):
    title: str
    variant: str
    op: str  # "" for a kind that is not known here
    precision: str  # "quantized", "f16", "f32" or ""


def is_kernel_name(name: str) -> bool:
    parts = _NAME.fullmatch(name)
    return bool(parts and _folded(parts[1]) in _OP_OF_TITLE)


@cache
def parse_kernel(name: str) -> Kernel:
    """Such as "Convolution (NHWC, F32) IGEMM #1"."""
    parts = _NAME.fullmatch(name) if len(name) < 200 else None
    if not parts:
        return Kernel(name, "", "", "")
    types = parts[2].split(", ") if parts[2] else []
    variant = ", ".join([*types, *(parts[3] or "").split()])
    op = _OP_OF_TITLE.get(_folded(parts[1]), "")
    if op == TABLE:
        return Kernel("Lookup Table", variant, op, "quantized")
    return Kernel(parts[1], variant, op, _precision(types))


@cache
def runs(kernel_op: str, op: str) -> bool:
    return kernel_op == op or op in _ALSO_RUNS.get(kernel_op, ())


def is_supported(op: str, target: str) -> bool:
    return op in _SUPPORTED and not target.endswith(".Scalar")


def may_be_inserted(kernel_op: str) -> bool:
    return kernel_op in (TRANSPOSE, CONVERT, PACK) or kernel_op in REMOVABLE


def _precision(types: list[str]) -> str:
    if any(own.startswith(("Q", "PQ")) or own in ("X8", "S8", "U8") for own in types):
        return "quantized"
    if "BF16" in types:
        return ""
    return next(
        (
            name
            for name, own in (("f16", "16"), ("f32", "32"))
            if {f"F{own}", f"PF{own}", f"X{own}"} & {*types}
        ),
        "",
    )
