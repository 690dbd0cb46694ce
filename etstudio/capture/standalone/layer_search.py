"""Finds the fewest layers to keep in float. Needs Python 3.10 and no etstudio.

Lowering takes far too long to try each choice, so the model is quantized once in PyTorch, where each
layer's rounding can be switched off.
"""

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import recipe_steps as steps
import torch
from recipes import Recipe, arrays_of, model_steps
from torch.utils._pytree import tree_leaves

_MARGIN = 0.85  # of the error allowed: the real kernels, and other inputs, differ a little
_MOST_TO_PRUNE = 16

Layers = frozenset[str]


class SwappedWeights:
    """For torchao's quantizers, which replace a module's weight."""

    def __init__(self, build: Any) -> None:
        self._model = build.model
        self._modules = {name: own for name, own in build.model.named_modules() if steps.takes_4_bits(own)}
        self._float = {name: module.weight for name, module in self._modules.items()}
        steps.quantize_8da4w(build)
        self._quantized = {name: module.weight for name, module in self._modules.items()}
        self.layers = list(self._modules)

    def results(self, kept: Layers, inputs: Any) -> Any:
        for name, module in self._modules.items():
            module.weight = (self._float if name in kept else self._quantized)[name]
        return self._model(*inputs[0], **inputs[1])


class SkippedRounding(torch.fx.Interpreter):  # type: ignore[misc]
    """For XNNPACK's quantizer, which puts a pair of quantize and dequantize nodes on each tensor."""

    def __init__(self, build: Any, is_dynamic: bool) -> None:
        from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e

        steps.export(build)
        observed = steps.calibrated(build, steps.int8_quantizer(is_dynamic))
        super().__init__(convert_pt2e(observed, fold_quantize=False))
        nodes = self.graph.nodes
        self._needed_by = {node: Layers(_layers_needing(node)) for node in nodes if _is(node, "dequantize")}
        self.layers = list(dict.fromkeys(steps.layer_of(node) for node in nodes if _is_quantized(node)))
        self._kept = Layers()

    def results(self, kept: Layers, inputs: Any) -> Any:
        self._kept = kept
        return self.run(*tree_leaves(inputs), enable_io_processing=False)

    def run_node(self, node: Any) -> Any:
        if not (_is(node, "quantize") or node in self._needed_by):
            return super().run_node(node)
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        if node not in self._needed_by:
            return partial(node.target, *args, **kwargs)  # Its dequantize nodes decide whether it runs.
        if not isinstance(args[0], partial):  # The model came with integers of its own.
            return node.target(*args, **kwargs)
        if self._needed_by[node] <= self._kept:
            return args[0].args[0]
        return node.target(args[0](), *args[1:], **kwargs)


def _is(node: Any, verb: str) -> bool:
    return str(node.target).startswith(f"quantized_decomposed.{verb}_per_")


def _is_quantized(node: Any) -> bool:
    """In its own right, unlike a view, which only passes on its input's scale."""
    annotation = node.meta.get("quantization_annotation")
    specs = annotation.input_qspec_map.values() if annotation else ()
    return any(hasattr(spec, "dtype") for spec in specs)


def _layers_needing(dequantize: Any) -> Iterator[str]:
    """A tensor is rounded if the layer that makes it, or one that takes it, is quantized."""
    yield from (steps.layer_of(user) for user in dequantize.users if _is_quantized(user))
    node, is_rounded_output = dequantize, False
    while isinstance(node, torch.fx.Node):
        annotation = node.meta.get("quantization_annotation")
        if not (_is(node, "quantize") or _is(node, "dequantize")):
            is_rounded_output |= bool(annotation and annotation.output_qspec)
            if not (annotation and is_rounded_output):
                return
            if _is_quantized(node):
                yield steps.layer_of(node)
                return
        node = node.args[0]


def float_layers(
    build: Any,
    recipe: Recipe,
    examples: list[Any],
    expected: list[Any],
    allowed: float,
    measured: float | None,
    by_tokens: bool,
) -> tuple[list[str] | None, int]:
    """The layers to keep, or None if that would be all; and how many there are.

    An error is 1 − cosine, or with `by_tokens` the share of next tokens that change. `measured` is the
    recipe's own on the device, and corrects the estimates.
    """
    steps.make_linear(build)
    for step in model_steps(replace(recipe, precision="fp32")):
        step(build)
    is_dynamic = recipe.precision == "int8-dynamic"
    model = SwappedWeights(build) if recipe.precision == "8da4w" else SkippedRounding(build, is_dynamic)

    @cache
    def error(kept: Layers) -> float:
        results = [model.results(kept, steps.with_tensors(build.inputs, tensors)) for tensors in examples]
        return (token_error if by_tokens else _error)(expected, [arrays_of(each) for each in results])

    if measured:
        allowed *= min(error(Layers(recipe.keep_float)) / measured, 1)
    kept = fewest(model.layers, error, allowed * _MARGIN)
    return [layer for layer in model.layers if layer in kept] if kept else None, len(model.layers)


def fewest(layers: list[str], error: Callable[[Layers], float], allowed: float) -> Layers:
    """Layers are taken in order of the damage that each does alone, then any that is spare is put back."""
    every = Layers(layers)
    if error(every) > allowed:
        return Layers()
    worst_first = sorted(layers, key=lambda layer: -error(every - {layer}))
    count = bisect.bisect_left(
        range(len(layers)), True, key=lambda n: error(Layers(worst_first[:n])) <= allowed
    )
    kept = Layers(worst_first[:count])
    for layer in reversed(worst_first[:count][-_MOST_TO_PRUNE:]):
        if error(kept - {layer}) <= allowed:
            kept -= {layer}
    return Layers() if kept == every else kept


def token_error(expected: list[Any], results: list[Any]) -> float:
    """The probability that moves to other tokens. A count of changed ones would need many more examples."""
    moved = [
        (torch.as_tensor(a[0]).double().softmax(-1) - torch.as_tensor(b[0]).double().softmax(-1)).abs()
        for a, b in zip(expected, results, strict=True)
    ]
    return float(torch.stack([each.sum(-1).mean() / 2 for each in moved]).mean().nan_to_num(1))


def _error(expected: list[Any], results: list[Any]) -> float:
    """Of the worst result, over all examples. For indices and flags, it is the share that differ."""
    errors = [0.0]
    for pair in zip(zip(*expected, strict=True), zip(*results, strict=True), strict=True):
        a, b = (torch.cat([torch.as_tensor(array).flatten() for array in side]) for side in pair)
        if a.shape != b.shape:
            return math.inf
        if not a.is_floating_point():
            errors.append(float((a != b).double().mean().nan_to_num()))
        elif not torch.equal(a, b):
            cosine = torch.cosine_similarity(a[a.isfinite()].double(), b[a.isfinite()].double(), 0, 1e-30)
            errors.append(1 - float(cosine.nan_to_num(-1)))
    return max(errors)
