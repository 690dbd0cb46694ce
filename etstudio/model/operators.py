"""The one table of operators, by bare name: "add", "_softmax". Names are looked up whole."""

import re
from enum import Flag, StrEnum, auto
from functools import cache
from typing import NamedTuple


class Category(StrEnum):
    """What kind of work an operator does."""

    CONVOLUTION = "Convolution"
    MATRIX = "Matrix multiply"
    ATTENTION = "Attention"
    NORMALIZATION = "Normalization"
    POOLING = "Pooling"
    ACTIVATION = "Activation"
    ELEMENTWISE = "Elementwise"
    REDUCTION = "Reduction"
    DATA_MOVEMENT = "Data movement"
    RESIZE = "Resize"
    QUANTIZATION = "Quantization"
    EMBEDDING = "Embedding"
    RECURRENT = "Recurrent"
    SIZES = "Sizes and checks"
    CONTROL_FLOW = "Control flow"
    OTHER = "Other"


class _Trait(Flag):
    NONE = 0
    REMOVABLE = auto()  # Export or a backend may remove it without changing the result.
    KEEPS_VALUES = auto()  # Its output is its input's numbers, in the same order.
    VIEW = auto()  # On the CPU it is no instruction.
    EMITTED = auto()  # The emitter may add it: a buffer's write-back, a loop's index, a scalar made a tensor.
    QUANTIZES = auto()
    DEQUANTIZES = auto()
    CHOOSES_QPARAMS = auto()
    HOLDS_GRAPHS = auto()


class _Entry(NamedTuple):
    """The category also covers private, in-place, copying and quantized forms; the rest, exact names only."""

    category: Category
    names: str
    traits: _Trait = _Trait.NONE
    family: str = ""  # the operator that a pass after the record may put it in place of
    kind: str = ""  # what a comparison calls it, where that is not its own name


_RENAMES = _Trait.REMOVABLE | _Trait.KEEPS_VALUES

_TABLE = (
    _Entry(Category.CONVOLUTION, """convolution conv conv1d conv3d conv_transpose1d conv_transpose2d
        conv_transpose3d conv_with_clamp deconvolution depthwise_conv1d transpose_conv2d
        transposed_convolution"""),
    _Entry(Category.CONVOLUTION, "conv2d depthwise_conv2d", family="convolution"),

    _Entry(Category.MATRIX, """addbmm addmv baddbmm batch_matmul bmm dot einsum fully_connected int_mm
        mixed_linear mixed_mm mv outer weight_int4pack_mm weight_int8pack_mm"""),
    _Entry(Category.MATRIX, "addmm linear mm", family="addmm", kind="linear"),
    _Entry(Category.MATRIX, "matmul", kind="bmm"),
    _Entry(Category.MATRIX, " ".join(f"_linear_8bit_act_{n}bit_weight" for n in range(1, 9)), kind="linear"),

    _Entry(Category.ATTENTION, """custom_quantized_sdpa custom_sdpa native_multi_head_attention
        scaled_dot_product_attention scaled_dot_product_flash_attention_for_cpu sdpa sdpa_with_kv_cache"""),

    _Entry(Category.NORMALIZATION, """batch_norm fused_rms_norm group_norm instance_norm layer_norm
        local_response_norm native_batch_norm native_batch_norm_legit native_batch_norm_legit_no_training
        native_group_norm native_layer_norm rms_norm"""),

    _Entry(Category.POOLING, """adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
        adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d avg_pool1d avg_pool2d avg_pool3d
        max_pool1d max_pool2d max_pool2d_with_indices max_pool3d max_pool3d_with_indices"""),

    _Entry(Category.ACTIVATION, """celu clamp clamp_max clamp_min elu gelu glu hardshrink hardsigmoid
        hardswish leaky_relu log_sigmoid log_softmax mish prelu relu relu6 safe_softmax selu sigmoid silu
        softplus softshrink tanh threshold"""),
    _Entry(Category.ACTIVATION, "hardtanh", kind="clamp"),
    _Entry(Category.ACTIVATION, "softmax", family="_softmax"),

    _Entry(Category.ELEMENTWISE, """abs acos acosh add addcdiv addcmul apply_rotary_emb asin asinh atan atan2
        atanh bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor ceil cos
        cosh div eq erf exp expm1 floor floor_divide fmod ge gt isinf isnan le lerp log log10 log1p log2
        logical_and logical_not logical_or logical_xor logit lt masked_fill maximum minimum mul ne neg pow
        reciprocal remainder rope round rsqrt rsub sign sin sinh sqrt square squared_difference sub tan tril
        triu trunc where"""),

    _Entry(Category.REDUCTION, """all amax amin any argmax argmin cdist_forward cumprod cumsum
        linalg_vector_norm logsumexp max mean min nonzero pdist_forward prod sort std sum topk var
        var_mean"""),

    _Entry(Category.DATA_MOVEMENT, """arange as_strided cat chunk concatenate contiguous diagonal fill flatten
        flip full_like gather im2col index index_add index_put index_select masked_scatter masked_select
        narrow ones ones_like pack permute pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d
        reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d replication_pad3d roll
        scatter scatter_add select_scatter slice_scatter split split_with_sizes stack t unbind unfold
        update_cache update_cache_with_indices view_as_real zeros zeros_like"""),
    _Entry(Category.DATA_MOVEMENT, "view view_copy", _RENAMES | _Trait.VIEW),
    _Entry(Category.DATA_MOVEMENT, "et_view", family="view_copy"),
    _Entry(Category.DATA_MOVEMENT, "reshape _unsafe_view", _Trait.KEEPS_VALUES),
    _Entry(Category.DATA_MOVEMENT, "alias_copy detach_copy squeeze_copy unsqueeze_copy", _RENAMES),
    _Entry(Category.DATA_MOVEMENT, "clone _clone_dim_order", _RENAMES, family="clone"),
    _Entry(Category.DATA_MOVEMENT, "_to_copy _to_dim_order_copy", _RENAMES, family="_to_copy"),
    _Entry(Category.DATA_MOVEMENT, "expand_copy lift_fresh_copy slice_copy", _Trait.REMOVABLE),
    _Entry(Category.DATA_MOVEMENT, "copy empty et_copy_index full scalar_tensor select_copy", _Trait.EMITTED),
    _Entry(Category.DATA_MOVEMENT, "_empty_dim_order", family="empty"),
    _Entry(Category.DATA_MOVEMENT, "constant_pad_nd pad", family="constant_pad_nd", kind="pad"),
    _Entry(Category.DATA_MOVEMENT, "transpose", family="permute_copy"),

    _Entry(Category.RESIZE, """grid_sampler_2d grid_sampler_3d interpolate resize upsample_bicubic2d
        upsample_bilinear2d upsample_bilinear2d_aa upsample_linear1d upsample_nearest1d upsample_nearest2d
        upsample_nearest3d upsample_nearest_exact2d upsample_trilinear3d"""),

    _Entry(Category.QUANTIZATION, "choose_qparams_per_token choose_qparams_symmetric convert requantize"),
    _Entry(Category.QUANTIZATION, """quantize_affine quantize_per_channel quantize_per_channel_group
        quantize_per_tensor quantize_per_token""", _Trait.QUANTIZES),
    _Entry(Category.QUANTIZATION, """dequantize_affine dequantize_per_channel dequantize_per_channel_group
        dequantize_per_tensor dequantize_per_token""", _Trait.DEQUANTIZES),
    _Entry(Category.QUANTIZATION, """choose_qparams choose_qparams_affine
        choose_qparams_per_token_asymmetric""", _Trait.CHOOSES_QPARAMS),

    _Entry(Category.EMBEDDING, "embedding embedding_2bit embedding_4bit embedding_byte", family="embedding"),
    _Entry(Category.EMBEDDING, " ".join(f"_embedding_{n}bit" for n in range(1, 9)), kind="embedding"),
    _Entry(Category.EMBEDDING, "embedding_bag"),

    _Entry(Category.RECURRENT, "gru gru_cell lstm lstm_cell rnn_relu rnn_tanh"),

    _Entry(Category.SIZES, """assert_async assert_scalar assert_tensor_metadata floordiv local_scalar_dense
        mod sym_constrain_range sym_constrain_range_for_size sym_float sym_int sym_max sym_min sym_not
        sym_numel sym_stride truediv"""),
    _Entry(Category.SIZES, "sym_size", _Trait.REMOVABLE | _Trait.EMITTED),

    _Entry(Category.CONTROL_FLOW, "cond map_impl scan while_loop", _Trait.HOLDS_GRAPHS),
    _Entry(Category.CONTROL_FLOW, "map"),

    _Entry(Category.OTHER, "dropout", _Trait.REMOVABLE),
)  # fmt: skip

_LONGEST_NAME = 200  # A longer name is no known operator's, and would be slow to take apart.
_MOST_WORDS = 8
_FORM = re.compile(r"_*(?:quantized_)?(.*?)(?:_nchw|_nhwc|_per_tensor|_copy|_out)*_*")
_SPELLING = re.compile(
    r"_*(?:native_)?(.*?)(?:_legit|_no_training|_with_indices|_per_tensor|_per_channel|_copy)*_*"
)
_HEAVY = (Category.CONVOLUTION, Category.MATRIX, Category.ATTENTION)


def _stem(pattern: re.Pattern[str], op: str) -> str:
    match = pattern.fullmatch(op) if len(op) <= _LONGEST_NAME else None
    return match[1] if match else op


def _having(trait: _Trait) -> frozenset[str]:
    return frozenset(op for op, entry in _ENTRIES.items() if trait in entry.traits)


_ENTRIES = {op: entry for entry in _TABLE for op in entry.names.split()}
_CATEGORIES = {_stem(_FORM, op): entry.category for op, entry in _ENTRIES.items()}
_UNLISTED = _Entry(Category.OTHER, "")

REMOVABLE = _having(_Trait.REMOVABLE)
KEEPS_VALUES = _having(_Trait.KEEPS_VALUES)
VIEWS = _having(_Trait.VIEW)
EMITTED = _having(_Trait.EMITTED)
QUANTIZE = _having(_Trait.QUANTIZES)
DEQUANTIZE = _having(_Trait.DEQUANTIZES)
CHOOSE_QPARAMS = _having(_Trait.CHOOSES_QPARAMS)
QUANTIZATION = QUANTIZE | DEQUANTIZE | CHOOSE_QPARAMS
CONTROL_FLOW = _having(_Trait.HOLDS_GRAPHS)


@cache
def category_of(op: str) -> Category:
    return _CATEGORIES.get(_stem(_FORM, op), Category.OTHER)


@cache
def family(op: str) -> str:
    """One name for the operators that may stand for each other, in-place and quantized forms among them."""
    plain = op.removeprefix("quantized_")
    plain = plain if plain.endswith("__") else plain.removesuffix("_")
    return _ENTRIES.get(plain, _UNLISTED).family or plain


@cache
def kind_of(op: str) -> str:
    """One name for the operators that do the same job in any lowering, such as linear, addmm and mm."""
    if category_of(op) == Category.CONVOLUTION:
        return "convolution"
    bare = _stem(_SPELLING, family(op)) or op
    return _ENTRIES.get(bare, _UNLISTED).kind or bare


@cache
def importance(op: str) -> int:
    """0 for the plumbing that comes and goes with a lowering, 2 for convolutions and products, else 1."""
    return 0 if is_plumbing(op) else 2 if category_of(op) in _HEAVY else 1


def leading_operator(name: str) -> str:
    """The operator that a shader's or a node's name starts with, or "": "mean" for "mean2d_float"."""
    words = name[:_LONGEST_NAME].split("_")
    starts = ("_".join(words[:count]) for count in range(min(len(words), _MOST_WORDS), 0, -1))
    spellings = (own for start in starts for own in (start, re.sub(r"[123]d$", "", start)))
    return next((op for op in spellings if _stem(_FORM, op) in _CATEGORIES), "")


def is_quantization(op: str) -> bool:
    return category_of(op) == Category.QUANTIZATION


def is_plumbing(op: str) -> bool:
    """It moves, converts or measures data and computes nothing."""
    return category_of(op) in (Category.DATA_MOVEMENT, Category.QUANTIZATION, Category.SIZES)


def is_conversion(op: str) -> bool:
    """Quantizes or dequantizes its first input."""
    return op.startswith(("quantize_", "dequantize_"))


def is_bookkeeping(target: str) -> bool:
    """Sizes and assertions, which need no kernel."""
    return target.startswith(("_operator.", "math.", "torch.sym_", "aten.sym_", "aten._assert"))
