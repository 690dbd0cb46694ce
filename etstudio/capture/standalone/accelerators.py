"""The steps of an export for a GPU, an NPU or OpenVINO. Needs Python 3.10 and no etstudio."""

import importlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recipe_steps import Build, lower_with, quantize_with

ETHOS_U = "ethos-u"

_VELA = "vela"


def import_compiler(backend: str) -> None:
    """ExecuTorch would notice a missing one only after the slow steps."""
    if backend.startswith(ETHOS_U):
        importlib.import_module("ethosu.vela")
    elif backend == "openvino":
        for package in ("openvino", "nncf"):
            importlib.import_module(package)


def lower_to_vulkan(build: Build, fuses_quantized: bool = False) -> None:
    from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner

    options = {"require_dynamic_shapes": build.dynamic_shapes is not None}
    lower_with(build, [VulkanPartitioner(options)], fuses_quantized)


def lower_to_openvino(build: Build, fuses_quantized: bool = False) -> None:
    from executorch.backends.openvino import OpenvinoPartitioner
    from executorch.exir.backend.compile_spec_schema import CompileSpec

    lower_with(build, [OpenvinoPartitioner([CompileSpec("device", b"CPU")])], fuses_quantized)


def quantize_for_ethos_u(build: Build, target: str) -> None:
    from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config

    quantizer = EthosUQuantizer(_ethos_u_spec(target)).set_global(get_symmetric_quantization_config())
    quantize_with(build, quantizer)


def lower_to_ethos_u(build: Build, target: str, folder: str, fuses_quantized: bool = False) -> None:
    """Leaves each partition's files in `folder`, as vela_tag0.tosa, vela_tag0_debug.xml and so on."""
    with _working_in(folder):
        lower_with(build, [_ethos_u_partitioner(target)], fuses_quantized)
        for own in Path(_VELA).glob("*"):
            for file in [*own.glob("out.tosa"), *own.glob("output/out_*")]:
                file.replace(f"{_VELA}_{own.name}{file.name.removeprefix('out')}")
        shutil.rmtree(_VELA, ignore_errors=True)


@contextmanager
def _working_in(folder: str) -> Iterator[None]:
    """Vela's folder must be a relative path: the program stores it, and it may hold no space."""
    before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _ethos_u_spec(target: str) -> Any:
    from executorch.backends.arm.ethosu import EthosUCompileSpec

    return EthosUCompileSpec(target, extra_flags=["--enable-debug-db", "--verbose-performance"])


def _ethos_u_partitioner(target: str) -> Any:
    from executorch.backends.arm.ethosu import EthosUPartitioner
    from executorch.exir.backend.partitioner import Partitioner

    whole = EthosUPartitioner(_ethos_u_spec(target))

    class FolderForEachPartition(Partitioner):  # type: ignore[misc]
        """In one folder, each partition would overwrite the files of the last."""

        ops_to_not_decompose = whole.ops_to_not_decompose
        transform_for_pre_decomposition = whole.transform_for_pre_decomposition

        def partition(self, exported_program: Any) -> Any:
            result = whole.partition(exported_program)
            for tag in result.partition_tags:
                folder = Path(_VELA, tag)
                folder.mkdir(parents=True, exist_ok=True)
                spec = _ethos_u_spec(target)
                spec.dump_intermediate_artifacts_to(folder.as_posix())
                spec.dump_debug_info(spec.DebugMode.TOSA)
                result.partition_tags[tag] = EthosUPartitioner(spec).delegation_spec
            return result

    return FolderForEachPartition()
