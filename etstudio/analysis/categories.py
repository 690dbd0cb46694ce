"""What kind of work an operator does. Names are looked up whole: Convert is no convolution."""

import re
from functools import cache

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

_OPERATORS = {
    CONVOLUTION: """convolution conv conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
        conv_with_clamp deconvolution depthwise_conv1d depthwise_conv2d transpose_conv2d
        transposed_convolution""",
    MATRIX: """addbmm addmm addmv baddbmm batch_matmul bmm dot einsum fully_connected int_mm linear matmul
        mixed_linear mixed_mm mm mv outer weight_int4pack_mm weight_int8pack_mm""",
    ATTENTION: """custom_quantized_sdpa custom_sdpa native_multi_head_attention scaled_dot_product_attention
        scaled_dot_product_flash_attention_for_cpu sdpa sdpa_with_kv_cache""",
    NORMALIZATION: """batch_norm fused_rms_norm group_norm instance_norm layer_norm local_response_norm
        native_batch_norm native_batch_norm_legit native_batch_norm_legit_no_training native_group_norm
        native_layer_norm rms_norm""",
    POOLING: """adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d
        adaptive_max_pool2d adaptive_max_pool3d avg_pool1d avg_pool2d avg_pool3d max_pool1d max_pool2d
        max_pool2d_with_indices max_pool3d max_pool3d_with_indices""",
    ACTIVATION: """celu clamp clamp_max clamp_min elu gelu glu hardshrink hardsigmoid hardswish hardtanh
        leaky_relu log_sigmoid log_softmax mish prelu relu relu6 safe_softmax selu sigmoid silu softmax
        softplus softshrink tanh threshold""",
    ELEMENTWISE: """abs acos acosh add addcdiv addcmul apply_rotary_emb asin asinh atan atan2 atanh
        bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor ceil cos cosh
        div eq erf exp expm1 floor floor_divide fmod ge gt isinf isnan le lerp log log10 log1p log2
        logical_and logical_not logical_or logical_xor logit lt masked_fill maximum minimum mul ne neg pow
        reciprocal remainder rope round rsqrt rsub sign sin sinh sqrt square squared_difference sub tan tril
        triu trunc where""",
    REDUCTION: """all amax amin any argmax argmin cdist_forward cumprod cumsum linalg_vector_norm logsumexp
        max mean min nonzero pdist_forward prod sort std sum topk var var_mean""",
    DATA_MOVEMENT: """alias arange as_strided cat chunk clone clone_dim_order concatenate constant_pad_nd
        contiguous copy detach diagonal empty empty_dim_order et_copy_index et_view expand fill flatten flip
        full full_like gather im2col index index_add index_put index_select lift_fresh masked_scatter
        masked_select narrow ones ones_like pack pad permute pixel_shuffle pixel_unshuffle reflection_pad1d
        reflection_pad2d reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d
        replication_pad3d reshape roll scalar_tensor scatter scatter_add select select_scatter slice
        slice_scatter split split_with_sizes squeeze stack t to to_dim_order transpose unbind unfold
        unsafe_view unsqueeze update_cache update_cache_with_indices view view_as_real zeros zeros_like""",
    RESIZE: """grid_sampler_2d grid_sampler_3d interpolate resize upsample_bicubic2d upsample_bilinear2d
        upsample_bilinear2d_aa upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d
        upsample_nearest_exact2d upsample_trilinear3d""",
    QUANTIZATION: """choose_qparams choose_qparams_affine choose_qparams_per_token
        choose_qparams_per_token_asymmetric choose_qparams_symmetric convert dequantize dequantize_affine
        dequantize_per_channel dequantize_per_channel_group dequantize_per_token quantize quantize_affine
        quantize_per_channel quantize_per_channel_group quantize_per_token requantize""",
    EMBEDDING: "embedding embedding_2bit embedding_4bit embedding_bag embedding_byte",
    RECURRENT: "gru gru_cell lstm lstm_cell rnn_relu rnn_tanh",
    SIZES: """assert_async assert_scalar assert_tensor_metadata floordiv local_scalar_dense mod
        sym_constrain_range sym_constrain_range_for_size sym_float sym_int sym_max sym_min sym_not sym_numel
        sym_size sym_stride truediv""",
    CONTROL_FLOW: "cond map map_impl scan while_loop",
}
_CATEGORY_OF = {op: category for category, ops in _OPERATORS.items() for op in ops.split()}

LONGEST_OP = 200  # A longer name is no known operator's, and would be slow to take apart.
# Private, in-place, copying, quantized and layout-specific forms do the same kind of work.
_VARIANT = re.compile(r"_*(?:quantized_)?(.*?)(?:_nchw|_nhwc|_per_tensor|_copy|_out)*_*")


@cache
def category_of(op: str) -> str:
    """For a bare operator name, such as "add" or "_softmax"."""
    match = _VARIANT.fullmatch(op) if len(op) <= LONGEST_OP else None
    return _CATEGORY_OF.get(match[1] if match else op, OTHER)


def is_quantization(op: str) -> bool:
    return category_of(op) == QUANTIZATION


def is_plumbing(op: str) -> bool:
    """It moves, converts or measures data and computes nothing, so it comes and goes with a lowering."""
    return category_of(op) in (DATA_MOVEMENT, QUANTIZATION, SIZES)


def is_conversion(op: str) -> bool:
    """Quantizes or dequantizes its first input."""
    return op.startswith(("quantize_", "dequantize_"))
