"""Builds the built-in runner against ExecuTorch's published wheel, and packs it with its libraries."""

import os
import shlex
import sys
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from etstudio.capture.failures import RunnerError
from etstudio.capture.folders import scratch_in
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import run_to_end
from etstudio.capture.runner_packages import (
    EXECUTORCH_VERSION,
    LOADERS,
    RUNNER_NAME,
    SOURCES,
    compiler_cure,
    find_compiler,
)
from etstudio.util.errors import CaptureError

_WHEEL_LIBRARIES = tuple(
    f"executorch{part}"
    for part in ("", "_etdump", "_threadpool", "_kernels_optimized", "_kernels_quantized", "_backend_xnnpack")
)
_SYSTEM_LIBRARIES = (
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "libgcc_s.so.1",
    "libstdc++.so.6",
)


def build_package(architecture: str, target: Path, monitor: Monitor) -> None:
    if not (compiler := find_compiler(architecture)):
        raise CaptureError(
            f"the runner for {architecture} cannot be built here. {compiler_cure(architecture)}"
        )
    subject = f"runner for {architecture}"
    target.parent.mkdir(parents=True, exist_ok=True)  # It must outlast another build that fails.
    with scratch_in(target.parent) as scratch:
        monitor.progress(subject, f"downloading ExecuTorch {EXECUTORCH_VERSION}", None)
        wheel = _unpacked_wheel(architecture, scratch, monitor)
        monitor.progress(subject, "compiling", None)
        _run(_compile_command(compiler, wheel, scratch / RUNNER_NAME), monitor, "the compiler failed")
        files = {
            RUNNER_NAME: scratch / RUNNER_NAME,
            "LICENSE.executorch": next(scratch.glob("*/licenses/LICENSE")),
        }
        files |= {f"lib{name}.so": wheel / f"lib/lib{name}.so" for name in _WHEEL_LIBRARIES}
        for name in (LOADERS[architecture], *_SYSTEM_LIBRARIES):
            files[name] = Path(
                _run([compiler, f"-print-file-name={name}"], monitor, f"{name} is missing")[-1]
            )
        monitor.progress(subject, "packing", None)
        _pack(files, scratch / target.name)
        (scratch / target.name).replace(target)
    monitor.progress(subject, "built", 1)


def _unpacked_wheel(architecture: str, scratch: Path, monitor: Monitor) -> Path:
    """Its C++ libraries are the same for every Python."""
    platform = ["--platform", f"manylinux_2_28_{architecture}", "--python-version", "3.11"]
    download = ["download", "--no-deps", "--only-binary=:all:", *platform, "--dest", str(scratch)]
    command = [sys.executable, "-m", "pip", *download, f"executorch=={EXECUTORCH_VERSION}"]
    _run(command, monitor, "pip could not download ExecuTorch's wheel")
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        parts = ("executorch/include/", "executorch/lib/", "executorch-")
        wheel.extractall(scratch, [name for name in wheel.namelist() if name.startswith(parts)])
    return scratch / "executorch"


def _compile_command(compiler: str, wheel: Path, output: Path) -> list[str]:
    """Kernels and backends register themselves, so the linker must keep libraries that nothing calls."""
    return [
        compiler,
        *("-std=c++17", "-O1", "-s", "-Wall", "-Wextra", *shlex.split(os.environ.get("CXXFLAGS", ""))),
        *("-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_EVENT_TRACER_ENABLED"),
        *("-isystem", str(wheel / "include")),
        *("-isystem", str(wheel / "include/executorch/runtime/core/portable_type/c10")),
        *map(str, sorted(SOURCES.glob("*.cpp"))),
        *(f"-L{wheel / 'lib'}", "-Wl,--no-as-needed", *(f"-l{name}" for name in _WHEEL_LIBRARIES)),
        *("-o", str(output)),
    ]


def _pack(files: dict[str, Path], target: Path) -> None:
    """With no dates or owners, so that the same files have the same checksum."""
    with tarfile.open(target, "w:xz", format=tarfile.USTAR_FORMAT) as archive:
        for name, path in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = path.stat().st_size, 0o755
            with path.open("rb") as file:
                archive.addfile(member, file)


def _run(command: Sequence[str], monitor: Monitor, failure: str) -> list[str]:
    log: list[str] = []
    if run_to_end(command, monitor, log, None):
        raise RunnerError(f"{failure}. See the log.", log)
    return log
