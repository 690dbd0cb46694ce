"""Imports the user's files and kernels. Like all in this folder, it needs Python 3.10 and no etstudio."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

_WHEEL_KERNELS = (
    "kernels/quantized/*quantized_ops_aot_lib.*",
    "extension/llm/custom_ops/*custom_ops_aot_lib.*",
)


def import_file(path: Path) -> ModuleType:
    """Under its own name, with its folder and the working one on the path, as if it were run."""
    sys.path[:0] = [str(path.resolve().parent), str(Path.cwd())]
    spec = importlib.util.spec_from_file_location(path.stem, path.resolve())
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module


def import_kernels(names: list[str]) -> None:
    """The wheel's quantized and LLM kernels, then the user's modules, files and shared libraries."""
    import executorch.runtime
    import torch

    # The libraries alone: the modules that wrap them take seconds to import.
    root = Path(executorch.runtime.__file__).parents[1]
    for pattern in _WHEEL_KERNELS:
        for library in root.glob(pattern):
            try:
                torch.ops.load_library(library)
            except OSError as error:
                print(f"Going on without {library.name}: {error}")
    sys.path.append(str(Path.cwd()))
    for name in names:
        if name.endswith((".so", ".dylib", ".dll")):
            torch.ops.load_library(Path(name).resolve())
        elif name.endswith(".py"):
            import_file(Path(name))
        else:
            importlib.import_module(name)
