"""A device driven through its shell. Each capture works in a new folder there, so no dump is stale."""

import re
import secrets
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

from etstudio.capture.failures import RunnerError, known_cause
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import run_to_end
from etstudio.capture.processors import processor_in
from etstudio.capture.request import names_clusters
from etstudio.capture.runner_packages import Package, load_package
from etstudio.capture.sensors import SENSING_SCRIPT, Sensors
from etstudio.readers.manifest import Processor
from etstudio.util.errors import CaptureError

QUERY_TIMEOUT_S, _CLEANUP_TIMEOUT_S = 60, 10
# Old devices' shells return no status, so the command prints it.
_ENDED = re.compile(r"etstudio: process (\d+) ended with (\d+)")
_FACT = re.compile(r"etstudio: (\w+)=(.+)")
_CHECKSUM = re.compile(r"([0-9a-f]{64}) +(\S+)")


class Device(ABC):
    _library_folders: tuple[str, ...] = ()  # searched after a runner's own

    def __init__(self, home: str, scratch: Path, monitor: Monitor) -> None:
        """`home` is the device's folder for etstudio, and `scratch` one on this machine."""
        self._home, self._scratch, self._monitor = home, scratch, monitor
        self._folder = f"{home}/etstudio-{secrets.token_hex(6)}"
        self._placed: dict[Path, str] = {}
        self._masks: dict[str, int] = {}

    @abstractmethod
    def describe(self) -> dict[str, str]: ...

    @abstractmethod
    def fetch(self, name: str, target: Path, log: list[str]) -> None: ...

    @abstractmethod
    def _shell_command(self, script: str) -> list[str]:
        """What runs it there."""

    @abstractmethod
    def _push(self, file: Path, remote: str, log: list[str]) -> None:
        """Makes the folders that are missing."""

    @abstractmethod
    def _failure(self, status: int, log: list[str], mark: int) -> RunnerError:
        """Of a command whose output starts at `log[mark]`."""

    def processor(self) -> Processor | None:
        return processor_in("\n".join(self._ask("cat /proc/cpuinfo; true")))

    def sense(self) -> Sensors:
        """Its hundreds of lines stay out of the log."""
        return Sensors(self._ask(SENSING_SCRIPT, Monitor(cancelled=self._monitor.cancelled)))

    def cores(self, affinity: str | None) -> int:
        """As a mask; 0 for any."""
        if affinity and affinity not in self._masks:
            is_named = names_clusters(affinity)
            self._masks[affinity] = self.sense().cluster_mask(affinity) if is_named else int(affinity, 16)
        return self._masks[affinity] if affinity else 0

    def place_runner(self, runner: Path, log: list[str]) -> str:
        """With the shared libraries that lie beside it."""
        if runner not in self._placed:
            name = f"runner-{len(self._placed)}"
            for file in (runner, *sorted(runner.parent.glob("*.so"))):
                remote = f"{self._folder}/{name}/{'executor_runner' if file == runner else file.name}"
                self._push(file, remote, log)
            self._ask(f"chmod 755 {shlex.quote(self._folder)}/{name}/executor_runner")
            self._placed[runner] = f"./{name}/executor_runner"
        return self._placed[runner]

    def place_builtin_runner(self) -> tuple[Package, list[str]]:
        """It stays on the device, and is sent again only if a checksum differs."""
        facts = self._facts(system="uname -s", architecture="uname -m")
        package = load_package(facts.get("system", "unknown"), facts.get("architecture", "unknown"))
        folder = f"{self._home}/etstudio-runner-{package.sha256[:16]}"
        kept, new = shlex.quote(folder), shlex.quote(f"{self._folder}/runner")
        listing = self._ask(f"cd {kept} 2>/dev/null && sha256sum {shlex.join(package.checksums)}; true")
        if {found[2]: found[1] for found in map(_CHECKSUM.fullmatch, listing) if found} != package.checksums:
            (self._scratch / "runner.tar").write_bytes(package.tar)
            self._push(self._scratch / "runner.tar", f"{self._folder}/runner/runner.tar", [])
            self._ask(f"cd {new} && tar -xof runner.tar && rm -rf runner.tar {kept} && mv {new} {kept}")
        # The device's own LD_PRELOAD would name libraries for another loader.
        return package, ["env", "-i", *package.command(folder)]

    def place(self, file: Path, log: list[str]) -> str:
        if file not in self._placed:
            name = f"{len(self._placed)}-{file.name}"
            self._push(file, f"{self._folder}/{name}", log)
            self._placed[file] = name
        return self._placed[file]

    def run(self, command: Sequence[str], log: list[str], timeout_s: int | None, logs_kernels: bool) -> int:
        return self._run(command, log, timeout_s)[1]

    def close(self) -> None:
        self._tidy(f"rm -rf {shlex.quote(self._folder)}")

    def _run(self, command: Sequence[str], log: list[str], timeout_s: int | None) -> tuple[int, int]:
        """Its process id and exit status."""
        folder = shlex.quote(self._folder)
        beside = [f"{self._folder}/{word.split('/')[1]}" for word in command if self._is_runner(word)]
        libraries = f"LD_LIBRARY_PATH={shlex.quote(':'.join([*beside, *self._library_folders]))} " * bool(
            beside
        )
        script = (
            f"mkdir -p {folder} && cd {folder} || exit; {libraries}{shlex.join(command)} & echo $! >pid; "
            'wait $!; echo "etstudio: process $! ended with $?"; rm pid'
        )
        mark = len(log)
        try:
            run_to_end(self._shell_command(script), self._monitor, log, timeout_s)
        finally:
            ended = _ENDED.search("\n".join(log[mark:]))
            if not ended:  # Ending adb or ssh here need not end the runner there.
                self._tidy(f"test -f {folder}/pid && kill -9 $(cat {folder}/pid)")
        if not ended:
            raise RunnerError(
                known_cause(log[mark:]) or "the device went away during a run. Reconnect it.", log
            )
        return int(ended[1]), int(ended[2])

    def _is_runner(self, word: str) -> bool:
        return word.startswith("./") and word in self._placed.values()

    def _facts(self, **commands: str) -> dict[str, str]:
        """What each prints, if anything. They are marked, since a login may print more."""
        lines = self._ask("; ".join(f'echo "etstudio: {key}=$({own})"' for key, own in commands.items()))
        return {found[1]: found[2] for line in lines if (found := _FACT.search(line.rstrip()))}

    def _ask(self, script: str, monitor: Monitor | None = None) -> list[str]:
        """What it prints."""
        log: list[str] = []
        if status := run_to_end(self._shell_command(script), monitor or self._monitor, log, QUERY_TIMEOUT_S):
            raise self._failure(status, log, 0)
        return log[1:]

    def _tidy(self, script: str) -> None:
        """Also after Cancel, and when the device is gone."""
        with suppress(CaptureError):
            uncancelled = replace(self._monitor, cancelled=Event())
            run_to_end(self._shell_command(script), uncancelled, [], _CLEANUP_TIMEOUT_S)
