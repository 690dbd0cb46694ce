"""Vulkan's operator calls, as a graph in ATen's terms. A blob lists them, and so do the ids of dispatches."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from etstudio.model.builder import GraphBuilder
from etstudio.model.graph import Graph, Shape, ValueKind
from etstudio.readers import limits

MOST_ARGUMENTS = 5_000_000  # in a partition, counting each member of a list
LAYOUT_CHANGE = "aten.clone.default"  # Export drops the model's own clones, and adds these.
_PREPACK = "et_vk.prepack.default"  # uploads a weight once, at load
_LONGEST_LIST = 64


class Tensor(NamedTuple):
    dtype: str
    shape: Shape | None  # None for a symbolic size
    is_weight: bool = False


class Members(NamedTuple):
    refs: Sequence[int]


class Literal(NamedTuple):
    value: object


Value = Tensor | Members | Literal
SIZE = Tensor("", None)


class Call(NamedTuple):
    name: str  # "aten.add.Tensor"
    refs: Sequence[int]  # of its arguments, and last of its result


_CONVOLUTION = "input weight bias stride padding dilation transposed output_padding groups"
_INT8 = "input input_scale input_zero_point weight weight_sums weight_scales"
_INT8_OUT = f"{_INT8} output_scale output_zero_point bias"
_PER_TENSOR = "input scale zero_point quant_min quant_max dtype"

# By Vulkan's names: the ATen operator where that is another, and the names of the arguments.
_SIGNATURES = {
    "convolution conv_with_clamp": ("convolution", f"{_CONVOLUTION} output_min output_max"),
    "q8ta_conv2d q8ta_conv2d_pw q8ta_conv2d_dw conv2d_q8ta_q8csw_q8to conv2d_q8ta_q8csw_q8to_dw": (
        "convolution", f"{_INT8_OUT} kernel_size stride padding dilation groups activation"),
    "q8ta_conv2d_transposed": (
        "convolution", f"{_INT8_OUT} kernel_size stride padding output_padding dilation groups activation"),
    "conv2d_q8ta_q8csw": ("convolution", f"{_INT8} bias kernel_size stride padding dilation groups"),
    "q8ta_linear q8ta_linear_gemv": ("linear", f"{_INT8_OUT} activation"),
    "linear_q8ta_q8csw": ("linear", f"{_INT8} bias"),
    "linear_dq8ca_q4gsw": ("linear", f"{_INT8} group_size bias"),
    "linear_q4gsw": ("linear", "input weight weight_scales group_size bias"),
    "linear_qcs4w linear_q8csw _weight_int8pack_mm": ("linear", "input weight weight_scales bias"),
    "linear_weight_int4": ("linear", "input weight group_size weight_scales inner_k_tiles"),
    "embedding_q4gsw": ("embedding", "weight weight_scales group_size indices is_linear_weight"),
    "q8ta_add add_q8ta_q8ta_q8to": (
        "add", "input other input_scale input_zero_point other_scale other_zero_point output_scale "
        "output_zero_point alpha"),
    "q8ta_relu": ("relu", "input input_scale input_zero_point output_scale output_zero_point"),
    "q8ta_pixel_shuffle": (
        "pixel_shuffle", "input input_scale input_zero_point output_scale output_zero_point upscale_factor"),
    "sdpa": ("scaled_dot_product_attention", "query key value attn_mask scale"),
    "sdpa_with_kv_cache": (
        "", "query key value key_cache value_cache start_pos seq_len attn_mask dropout_p is_causal scale"),
    "custom_sdpa": ("", "query key value start_pos attn_mask dropout_p is_causal scale"),
    "apply_rotary_emb apply_rotary_emb_hf apply_rotary_emb_interleaved": ("apply_rotary_emb", ""),
    "select_as_symint": ("_local_scalar_dense", "self dim index"),
    "rms_norm": ("", "input weight eps"),
    "linear": ("", "input weight bias"),
    "addmm": ("", "self mat1 mat2 beta alpha"),
    "add sub": ("", "self other alpha"),
    "mul div eq ne lt le gt ge": ("", "self other rounding_mode"),
    "pow": ("", "self exponent"),
    "clamp": ("", "self min max"),
    "hardtanh": ("", "self min_val max_val"),
    "gelu": ("", "self approximate"),
    "leaky_relu": ("", "self negative_slope"),
    "_softmax _log_softmax": ("", "self dim half_to_float"),
    "mean sum amax amin argmax argmin": ("", "self dim keepdim dtype"),
    "avg_pool2d": ("", "self kernel_size stride padding ceil_mode count_include_pad divisor_override"),
    "max_pool2d max_pool2d_with_indices": ("", "self kernel_size stride padding dilation ceil_mode"),
    "native_layer_norm": ("", "input normalized_shape weight bias eps"),
    "native_group_norm": ("", "input weight bias N C HxW group eps"),
    "_native_batch_norm_legit_no_training": ("", "input weight bias running_mean running_var momentum eps"),
    "embedding": ("", "weight indices padding_idx scale_grad_by_freq sparse"),
    "view_copy expand_copy": ("", "self size implicit"),
    "permute_copy flip": ("", "self dims"),
    "squeeze_copy unsqueeze_copy sym_size": ("", "self dim"),
    "select_copy index_select gather": ("", "self dim index sparse_grad"),
    "slice_copy": ("", "self dim start end step"),
    "split_with_sizes_copy": ("", "self split_sizes dim"),
    "cat": ("", "tensors dim"),
    "repeat": ("", "self repeats"),
    "constant_pad_nd": ("", "self pad value"),
    "arange": ("", "start end step"),
    "full": ("", "size fill_value"),
    "full_like": ("", "self fill_value"),
    "upsample_nearest2d": ("", "input output_size scale_factors"),
    "upsample_bilinear2d": ("", "input output_size align_corners scale_factors"),
    "pixel_shuffle": ("", "self upscale_factor"),
    "quantize_per_tensor dequantize_per_tensor": ("", _PER_TENSOR),
}  # fmt: skip
_SIGNATURE_OF = {name: own for names, own in _SIGNATURES.items() for name in names.split()}
_ADDED_BY_QUANTIZING = ("input_scale", "input_zero_point", "weight_sums", "weight_scales")
_FOUR_BITS = ("q4gsw", "qcs4w", "int4")


class Operator(NamedTuple):
    op: str  # bare, and ATen's where it has one
    target: str
    parameters: list[str]


@lru_cache(maxsize=1024)
def operator_named(name: str) -> Operator:
    """Sizes are worked out by Python's own operators, which have no namespace."""
    steps = name.split(".")
    own = steps[-2] if len(steps) > 1 else name
    op, parameters = _SIGNATURE_OF.get(own, ("", ""))
    prefix = "_operator." if len(steps) == 1 else "aten." if name.startswith(("sym_", "_")) else ""
    return Operator(op or own, prefix + name, parameters.split())


class CallGraph:
    """A node is named for its place among the calls, and a value for its ref: `add_3` writes `value_17`."""

    def __init__(
        self, calls: Sequence[Call], values: Mapping[int, Value], inputs: Sequence[int] = ()
    ) -> None:
        self._values, self._inputs = values, set(inputs)
        self._builder = GraphBuilder()
        self.value_of_ref: dict[int, int] = {}
        self._weights: dict[int, Tensor] = {}  # those that are stored in another shape than ATen's
        self._arguments = 0
        for index, call in enumerate(calls):
            if call.name == _PREPACK and len(call.refs) == 2:
                self.value_of_ref[call.refs[1]] = self.value(call.refs[0])
            elif call.refs:
                self._add(index, call)

    def finish(self, results: Sequence[int] = ()) -> Graph:
        return self._builder.finish([self.value(ref) for ref in results])

    def value(self, ref: int) -> int:
        if ref not in self.value_of_ref:
            self._declare(ref, ValueKind.INPUT if ref in self._inputs else ValueKind.ACTIVATION)
        return self.value_of_ref[ref]

    def _declare(self, ref: int, kind: ValueKind) -> int:
        own = self._weights.get(ref) or self._values.get(ref)
        tensor = own if isinstance(own, Tensor) else SIZE
        kind = ValueKind.CONSTANT if tensor.is_weight else kind
        self.value_of_ref[ref] = self._builder.add_value(value_name(ref), tensor.dtype, tensor.shape, kind)
        return self.value_of_ref[ref]

    def _add(self, index: int, call: Call) -> None:
        op, target, parameters = operator_named(call.name)
        tensors: dict[str, list[int]] = {}
        literals: dict[str, object] = {}
        for place, ref in enumerate(call.refs[:-1]):
            name = parameters[place] if place < len(parameters) else f"argument {place}"
            if isinstance(own := self._values.get(ref), Literal):
                is_long = isinstance(own.value, list | str) and len(own.value) > _LONGEST_LIST
                if own.value is not None or place < len(parameters):
                    literals[name] = "…" if is_long else own.value
            else:
                tensors[name] = self._tensors(ref)
        results = self._tensors(call.refs[-1])
        if "weight_scales" in tensors:
            self._unpack_weight(call.name, tensors, literals, results)
        in_order = sorted(tensors, key=_ADDED_BY_QUANTIZING.__contains__)
        self._builder.add_node(
            name=f"{op}_{index}",
            op=op,
            target=target,
            inputs=[self.value(ref) for name in in_order for ref in tensors[name]],
            outputs=[self._declare(ref, ValueKind.ACTIVATION) for ref in results],
            literals=literals,
        )

    def _tensors(self, ref: int) -> list[int]:
        own = self._values.get(ref)
        refs = own.refs if isinstance(own, Members) else [ref]
        self._arguments += len(refs)
        limits.enforce(self._arguments, MOST_ARGUMENTS, "arguments in a Vulkan partition")
        return [member for member in refs if not isinstance(self._values.get(member), Literal)]

    def _unpack_weight(
        self, name: str, tensors: dict[str, list[int]], literals: dict[str, object], results: list[int]
    ) -> None:
        """Quantized weights are flattened, padded and packed, so their shape follows from the call's."""
        refs = tensors.get("weight", [])
        stored = self._values.get(refs[0]) if refs else None
        if not isinstance(stored, Tensor):
            return
        read, made, packed = self._sizes(tensors.get("input", [])), self._sizes(results), self._sizes(refs)
        window, groups = literals.get("kernel_size"), literals.get("groups")
        dtype = "qi4" if any(word in name for word in _FOUR_BITS) else "qi8"
        if isinstance(window, list) and isinstance(groups, int) and groups > 0 and len(read) == len(made) > 2:
            literals["transposed"] = "output_padding" in literals
            first, second = (read[-3], made[-3]) if literals["transposed"] else (made[-3], read[-3])
            shape = (first, second // groups, *(size for size in window if isinstance(size, int)))
        elif made and (read or packed):
            shape = (made[-1], read[-1]) if read else (packed[0], made[-1])
        else:
            return
        self._weights[refs[0]] = Tensor(dtype, shape, stored.is_weight)

    def _sizes(self, refs: list[int]) -> list[int]:
        own = self._values.get(refs[0]) if refs else None
        return [int(size) for size in own.shape or ()] if isinstance(own, Tensor) else []


def value_name(ref: int) -> str:
    return f"value_{ref}"
