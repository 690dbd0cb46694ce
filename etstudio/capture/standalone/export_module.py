"""Exports a torch.nn.Module with its ETRecord. Needs Python 3.10 and no etstudio."""

import argparse
import inspect
from functools import partial
from pathlib import Path
from typing import Any

from user_code import import_file, import_kernels


class BuildError(Exception):
    pass


def build(file: Path, name: str) -> tuple[Any, tuple[Any, ...], dict[str, Any], Any]:
    """The module, its positional and keyword inputs, and its dynamic shapes."""
    import torch

    torch.manual_seed(0)  # Two captures of one file get the same weights and inputs.
    source = import_file(file)
    if not callable(getattr(source, name, None)):
        functions = [key for key, value in vars(source).items() if inspect.isfunction(value)]
        raise BuildError(f"{file.name} has no function {name}. It has: {', '.join(functions) or 'none'}")
    built = getattr(source, name)()
    if not (
        isinstance(built, tuple | list) and len(built) in (2, 3) and isinstance(built[0], torch.nn.Module)
    ):
        raise BuildError(f"{name}() must return a torch.nn.Module and its example inputs")
    module, inputs, dynamic_shapes = built[0].eval(), built[1], built[2] if len(built) == 3 else None
    if isinstance(inputs, dict):
        return module, (), inputs, dynamic_shapes
    return module, tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,), {}, dynamic_shapes


def save_example(inputs: Any, target: Path) -> None:
    import numpy as np
    import torch
    from torch.utils._pytree import tree_leaves

    tensors = [leaf.detach().cpu() for leaf in tree_leaves(inputs) if isinstance(leaf, torch.Tensor)]
    np.savez(target, *((t.float() if t.dtype == torch.bfloat16 else t).numpy() for t in tensors))


def halved(inputs: Any) -> Any:
    import torch
    from torch.utils._pytree import tree_map_only

    return tree_map_only(torch.Tensor, lambda t: t.half() if t.is_floating_point() else t, inputs)


def sparing_integers(transform: Any, module: Any) -> Any:
    """The quantizer makes each added or multiplied scalar a float, which ruins indices such as BERT's."""
    import torch

    results = {node: node.meta.get("val") for node in module.graph.nodes}
    spared = {
        n: n.args for n, t in results.items() if isinstance(t, torch.Tensor) and not t.is_floating_point()
    }
    module = transform(module)
    for node, args in spared.items():
        node.args = args
    module.recompile()
    return module


def quantized(program: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Static int8 with a scale for each channel, calibrated on the example."""
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    quantizer.transform_for_annotation = partial(sparing_integers, quantizer.transform_for_annotation)
    prepared = prepare_pt2e(program.module(), quantizer.set_global(config))
    prepared(*args, **kwargs)
    return convert_pt2e(prepared)


def lowered(program: Any, backend: str) -> Any:
    from executorch.exir import to_edge_transform_and_lower

    partitioners = []
    if backend == "xnnpack":
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        partitioners.append(XnnpackPartitioner())
    return to_edge_transform_and_lower(
        program, partitioner=partitioners, generate_etrecord=True
    ).to_executorch()


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("file", "function", "backend", "dtype", "program", "record", "example"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--import", dest="imports", action="append", default=[])
    job = parser.parse_args()
    import torch  # First: without it, executorch's own message misleads.

    import_kernels(job.imports)
    module, args, kwargs, dynamic_shapes = build(Path(job.file), job.function)
    save_example((args, kwargs), Path(job.example))
    if job.dtype == "fp16":
        module, (args, kwargs) = module.half(), halved((args, kwargs))
    with torch.no_grad():
        program = torch.export.export(module, args, kwargs, dynamic_shapes=dynamic_shapes)
        if job.dtype == "int8":
            program = torch.export.export(
                quantized(program, args, kwargs), args, kwargs, dynamic_shapes=dynamic_shapes
            )
        final = lowered(program, job.backend)
    with Path(job.program).open("wb") as output:
        final.write_to_file(output)
    try:
        final.get_etrecord().save(job.record)
    except Exception as error:  # ExecuTorch runs graphs that it cannot record, such as those with torch.map.
        Path(job.record).unlink(missing_ok=True)
        print(f"The ETRecord cannot be saved: {error!r}")


if __name__ == "__main__":
    main()
