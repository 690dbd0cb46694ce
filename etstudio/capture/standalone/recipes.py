"""Which steps make a variant, and saving what they made. Needs Python 3.10 and no etstudio."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import accelerators
import numpy as np
import recipe_steps as steps
import torch
from partitioner_reasons import partitioner_reasons
from torch.utils._pytree import tree_leaves

Step = partial[None]  # takes a Build; its other arguments are keywords with literal values


@dataclass
class Recipe:
    """etstudio's `Variant`, for a backend."""

    backend: str
    precision: str
    rewrites: list[str]
    keep_float: list[str] = field(default_factory=list)  # paths of modules
    folder: str = "."  # for the files that a compiler leaves


def steps_of(recipe: Recipe) -> Iterator[Step]:
    yield from model_steps(recipe)
    yield partial(steps.export)
    if recipe.precision in ("int8", "int8-dynamic"):
        yield _quantizing(recipe)
    if "no-guard" in recipe.rewrites:  # After the quantizer, which would round scores and mask to one scale.
        yield partial(steps.drop_attention_guard)
    yield _lowering(recipe)


def model_steps(recipe: Recipe) -> Iterator[Step]:
    """Those before the export."""
    if recipe.precision == "fp16":
        yield partial(steps.halve)
    elif recipe.precision != "fp32":
        yield partial(steps.make_linear)
    if "channels-last" in recipe.rewrites:
        yield partial(steps.take_channels_last)
    if "embeddings" in recipe.rewrites:
        yield partial(steps.quantize_embeddings)
    if recipe.precision == "8da4w":
        yield partial(steps.quantize_8da4w, **_kept(recipe))


def _quantizing(recipe: Recipe) -> Step:
    if recipe.backend.startswith(accelerators.ETHOS_U):
        return partial(accelerators.quantize_for_ethos_u, target=recipe.backend)
    return partial(steps.quantize_int8, is_dynamic=recipe.precision == "int8-dynamic", **_kept(recipe))


def _lowering(recipe: Recipe) -> Step:
    options = {"fuses_quantized": True} if "embeddings" in recipe.rewrites else {}
    if recipe.backend == "xnnpack":
        return partial(steps.lower_to_xnnpack, **options)
    if recipe.backend == "vulkan":
        return partial(accelerators.lower_to_vulkan, **options)
    if recipe.backend == "openvino":
        return partial(accelerators.lower_to_openvino, **options)
    if recipe.backend.startswith(accelerators.ETHOS_U):
        return partial(accelerators.lower_to_ethos_u, target=recipe.backend, folder=recipe.folder, **options)
    return partial(steps.lower_with, partitioners=[], **options)


def _kept(recipe: Recipe) -> dict[str, Any]:
    return {"keep_float": recipe.keep_float} if recipe.keep_float else {}


def make(build: Any, recipe: Recipe, program: Path, record: Path) -> None:
    with torch.no_grad(), partitioner_reasons() as reasons:
        for step in steps_of(recipe):
            step(build)
    program.with_name("refusals.json").write_text(json.dumps(reasons), encoding="utf-8")
    with program.open("wb") as output:
        build.program.write_to_file(output)
    try:
        build.program.get_etrecord().save(str(record))
    except Exception as error:  # ExecuTorch runs graphs that it cannot record, such as those with torch.map.
        record.unlink(missing_ok=True)
        print(f"The ETRecord cannot be saved: {error!r}")


def arrays_of(values: Any) -> list[Any]:
    """Of the tensors among them. numpy has no bf16, and f32 holds it exactly."""
    tensors = [leaf.detach().cpu() for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]
    return [np.array((t.float() if t.dtype == torch.bfloat16 else t).numpy(), order="C") for t in tensors]
