"""Where a runner runs."""

import os
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from etstudio.capture.environment import this_machine
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import run_to_end
from etstudio.capture.processors import this_processor
from etstudio.capture.runner_packages import Package, load_package
from etstudio.readers.manifest import Processor


class Host(Protocol):
    def describe(self) -> dict[str, str]: ...

    def processor(self) -> Processor | None: ...

    def cores(self, affinity: str | None) -> int:
        """As a mask; 0 for any."""

    def place_runner(self, runner: Path, log: list[str]) -> str:
        """How a command names the runner."""

    def place_builtin_runner(self) -> tuple[Package, list[str]]:
        """With the words that start it."""

    def place(self, file: Path, log: list[str]) -> str:
        """How a command names the file: relatively, so with no comma in it."""

    def run(self, command: Sequence[str], log: list[str], timeout_s: int | None, logs_kernels: bool) -> int:
        """The exit status."""

    def fetch(self, name: str, target: Path, log: list[str]) -> None:
        """Move here a file that a command wrote, if it did."""


class ThisMachine:
    def __init__(self, scratch: Path, monitor: Monitor) -> None:
        self._scratch, self._monitor = scratch, monitor

    def describe(self) -> dict[str, str]:
        return this_machine()

    def processor(self) -> Processor | None:
        return this_processor()

    def cores(self, affinity: str | None) -> int:
        """Only a device is pinned."""
        return 0

    def place_runner(self, runner: Path, log: list[str]) -> str:
        return str(runner.absolute())

    def place_builtin_runner(self) -> tuple[Package, list[str]]:
        package = load_package(platform.system(), platform.machine())
        package.unpack(self._scratch / "builtin")
        return package, package.command("./builtin")

    def place(self, file: Path, log: list[str]) -> str:
        return os.path.relpath(file, self._scratch)

    def run(self, command: Sequence[str], log: list[str], timeout_s: int | None, logs_kernels: bool) -> int:
        return run_to_end(command, self._monitor, log, timeout_s, self._scratch)

    def fetch(self, name: str, target: Path, log: list[str]) -> None:
        if (self._scratch / name).exists():
            (self._scratch / name).replace(target)
