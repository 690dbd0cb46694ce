"""Operator names, as graphs, programs and dumps each spell them."""

from functools import cache
from typing import NamedTuple

QUANTIZE = frozenset(
    f"quantize_{how}" for how in ("per_tensor", "per_channel", "per_token", "per_channel_group", "affine")
)
DEQUANTIZE = frozenset(f"de{op}" for op in QUANTIZE)
CHOOSE_QPARAMS = frozenset({"choose_qparams", "choose_qparams_affine", "choose_qparams_per_token_asymmetric"})
QUANTIZATION = QUANTIZE | DEQUANTIZE | CHOOSE_QPARAMS

VIEWS = frozenset({"view_copy", "view"})
# What export or a backend may remove without changing the result.
REMOVABLE = VIEWS | {
    "alias_copy", "clone", "_clone_dim_order", "_to_copy", "_to_dim_order_copy", "detach_copy", "dropout",
    "expand_copy", "lift_fresh_copy", "slice_copy", "squeeze_copy", "unsqueeze_copy", "sym_size",
}  # fmt: skip
CONTROL_FLOW = frozenset({"cond", "map_impl", "while_loop", "scan"})

# Passes that run after a record is taken put one in place of another.
_SAME_WORK = {
    "_clone_dim_order": "clone",
    "_to_dim_order_copy": "_to_copy",
    "_empty_dim_order": "empty",
    "et_view": "view_copy",
    "linear": "addmm",
    "mm": "addmm",
    "embedding_byte": "embedding",
    "embedding_4bit": "embedding",
    "embedding_2bit": "embedding",
    "conv2d": "convolution",
    "depthwise_conv2d": "convolution",
    "transpose": "permute_copy",
    "pad": "constant_pad_nd",
    "softmax": "_softmax",
}
# What the emitter and its passes add: buffer write-backs, loop bookkeeping, scalars made tensors.
_EMITTED = frozenset({"copy", "et_copy_index", "select_copy", "sym_size", "full", "scalar_tensor", "empty"})


class OperatorName(NamedTuple):
    namespace: str  # "" where the dump leaves it out
    op: str
    overload: str

    @property
    def text(self) -> str:
        """As a dump logs it: with a namespace only where that is not ATen's."""
        prefix = "" if self.namespace in ("", "aten") else f"{self.namespace}::"
        return prefix + ".".join(filter(None, self[1:]))

    @property
    def is_aten(self) -> bool:
        return self.namespace in ("", "aten")

    @property
    def may_lack_node(self) -> bool:
        return (
            not self.is_aten or self.op in REMOVABLE or family(self.op) in _EMITTED or self.op in QUANTIZATION
        )


UNNAMED = OperatorName("", "", "")


@cache
def parse_operator(name: str) -> OperatorName:
    """From "native_call_add.out", "llama::custom_sdpa.out" or "aten::add.out"."""
    namespace, _, rest = name.removeprefix("native_call_").rpartition("::")
    op, _, overload = rest.partition(".")
    return OperatorName(namespace, op, overload)


@cache
def family(op: str) -> str:
    """One name for the operators that may stand for each other, in-place and quantized forms among them."""
    plain = op.removeprefix("quantized_")
    plain = plain if plain.endswith("__") else plain.removesuffix("_")
    return _SAME_WORK.get(plain, plain)


def is_bookkeeping(target: str) -> bool:
    """Sizes and assertions, which need no kernel."""
    return target.startswith(("_operator.", "math.", "torch.sym_", "aten.sym_", "aten._assert"))
