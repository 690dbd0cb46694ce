"""The steps of an export. Needs Python 3.10 and no etstudio.

The script that `tune` leaves is made of these very functions, so they use nothing else from this folder.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only


@dataclass
class Build:
    """Each step takes it further: from a model, to an exported program, to an ExecuTorch one."""

    model: Any
    inputs: Any  # the example, as (args, kwargs)
    dynamic_shapes: Any = None
    constant_methods: dict[str, Any] | None = None
    calibration: list[list[Any]] = field(default_factory=list)  # each example's tensors
    program: Any = None


def with_tensors(inputs: Any, tensors: Sequence[Any]) -> Any:
    """The example's (args, kwargs), holding other tensors in the same layouts."""
    remaining = iter(tensors)

    def swapped(old: Any) -> Any:
        new = torch.as_tensor(next(remaining)).to(old.dtype)
        return torch.empty_like(old).copy_(new) if new.shape == old.shape else new

    return tree_map_only(torch.Tensor, swapped, inputs)


def halve(build: Build) -> None:
    build.model = build.model.half()
    build.inputs = tree_map_only(
        torch.Tensor, lambda t: t.half() if t.is_floating_point() else t, build.inputs
    )


def take_channels_last(build: Build) -> None:
    """The app must then hand over its images in NHWC order."""
    build.inputs = tree_map_only(
        torch.Tensor,
        lambda t: t.to(memory_format=torch.channels_last) if t.ndim == 4 and t.is_floating_point() else t,
        build.inputs,
    )


def quantize_embeddings(build: Build) -> None:
    """8 bits, with a scale for each row. The runtime needs ExecuTorch's quantized kernels."""
    from torchao.quantization import IntxWeightOnlyConfig, PerAxis, quantize_

    for module in build.model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.padding_idx = None  # Only training heeds it, and the quantized kernel has none.
    config = IntxWeightOnlyConfig(weight_dtype=torch.int8, granularity=PerAxis(0))
    quantize_(build.model, config, lambda module, _: isinstance(module, torch.nn.Embedding))


def make_linear(build: Build) -> None:
    """GPT-2's `Conv1D` is a linear layer with its weight transposed, which no quantizer knows."""
    for name, old in list(build.model.named_modules()):
        if (type(old).__module__, type(old).__name__) == ("transformers.pytorch_utils", "Conv1D"):
            new = torch.nn.Linear(*old.weight.shape, device="meta")
            new.weight, new.bias = torch.nn.Parameter(old.weight.T.contiguous()), old.bias
            build.model.set_submodule(name, new)


def takes_4_bits(module: Any) -> bool:
    return isinstance(module, torch.nn.Linear) and module.in_features % 32 == 0


def quantize_8da4w(build: Build, keep_float: Sequence[str] = ()) -> None:
    """Linear layers get 4-bit weights in groups of 32, and 8-bit activations scaled as they run."""
    from torchao.quantization import Int8DynamicActivationIntxWeightConfig, PerGroup, quantize_

    config = Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=PerGroup(32))
    quantize_(build.model, config, lambda module, name: takes_4_bits(module) and name not in keep_float)


def export(build: Build) -> None:
    build.program = torch.export.export(build.model, *build.inputs, dynamic_shapes=build.dynamic_shapes)


def layer_of(node: Any) -> str:
    """The path of the innermost module that the node is in."""
    return str([("", None), *node.meta.get("nn_module_stack", {}).values()][-1][0])


def sparing_integers(transform: Any, module: Any) -> Any:
    """The quantizer makes each added or multiplied scalar a float, which ruins indices such as BERT's."""
    results = {node: node.meta.get("val") for node in module.graph.nodes}
    spared = {
        n: n.args for n, t in results.items() if isinstance(t, torch.Tensor) and not t.is_floating_point()
    }
    module = transform(module)
    for node, args in spared.items():
        node.args = args
    module.recompile()
    return module


def int8_quantizer(is_dynamic: bool, keep_float: Sequence[str] = ()) -> Any:
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer

    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=is_dynamic)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer().set_global(config)
    quantizer.transform_for_annotation = partial(sparing_integers, quantizer.transform_for_annotation)
    return quantizer.set_filter_function(lambda node: layer_of(node) not in keep_float)


def calibrated(build: Build, quantizer: Any) -> Any:
    from torchao.quantization.pt2e.quantize_pt2e import prepare_pt2e

    observed = prepare_pt2e(build.program.module(check_guards=False), quantizer)
    examples = [with_tensors(build.inputs, tensors) for tensors in build.calibration]
    for args, kwargs in examples or [build.inputs]:
        observed(*args, **kwargs)
    return observed


def quantize_with(build: Build, quantizer: Any) -> None:
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e

    build.model = convert_pt2e(calibrated(build, quantizer))
    export(build)


def quantize_int8(build: Build, is_dynamic: bool, keep_float: Sequence[str] = ()) -> None:
    """Weights get a scale for each channel. Activations are scaled as they run, or else by calibration."""
    quantize_with(build, int8_quantizer(is_dynamic, keep_float))


@cache  # Layers share their mask, and converting it is slow.
def additive_mask(mask: Any, dtype: Any) -> Any:
    return (1 - mask.to(dtype)) * (torch.finfo(dtype).min / 2) if mask.dtype == torch.bool else mask


def product(a: Any, b: Any) -> Any:
    """`a @ b` would copy both on the CPU, to broadcast them."""
    if a.ndim < 3 or a.shape[:-2] != b.shape[:-2]:
        return a @ b
    return torch.bmm(a.flatten(0, -3), b.flatten(0, -3)).view(*a.shape[:-1], b.size(-1))


def plain_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if enable_gqa:
        key, value = (t.repeat_interleave(query.size(-3) // t.size(-3), -3) for t in (key, value))
    scores = product(query * (query.size(-1) ** -0.5 if scale is None else scale), key.transpose(-2, -1))
    if is_causal:
        attn_mask = torch.arange(query.size(-2))[:, None] >= torch.arange(key.size(-2))
    if attn_mask is not None:
        scores = scores + additive_mask(attn_mask, scores.dtype)
    return product(scores.softmax(-1), value)


def drop_attention_guard(build: Build) -> None:
    """A row that is masked throughout no longer gives zeros. The check for one is slow."""
    attention = torch.ops.aten.scaled_dot_product_attention.default
    build.program = build.program.run_decompositions({attention: plain_attention})


def lower_with(build: Build, partitioners: list[Any], fuses_quantized: bool = False) -> None:
    import executorch.kernels.quantized  # noqa: F401  For quantized operators that no backend takes.
    from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower

    edge = to_edge_transform_and_lower(
        build.program,
        partitioner=partitioners,
        constant_methods=build.constant_methods,
        generate_etrecord=True,
    )
    build.program = edge.to_executorch(
        ExecutorchBackendConfig(do_quant_fusion_and_const_prop=fuses_quantized)
    )


def lower_to_xnnpack(build: Build, fuses_quantized: bool = False) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    lower_with(build, [XnnpackPartitioner()], fuses_quantized)
