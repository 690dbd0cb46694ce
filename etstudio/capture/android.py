"""An Android device behind adb. Each capture works in a new folder there, so no dump can be stale."""

import os
import re
import secrets
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

from etstudio.capture.failures import RunnerError, known_cause
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import run_to_end
from etstudio.capture.processors import processor_in
from etstudio.readers.manifest import Processor
from etstudio.util.errors import CaptureError

_TEMPORARY = "/data/local/tmp"
_KIT_FOLDER = f"{_TEMPORARY}/executorch"  # where users of the SME2 kit keep libc++_shared.so
_QUERY_TIMEOUT_S, _CLEANUP_TIMEOUT_S = 60, 10
_PROPERTIES = {"model": "ro.product.model", "soc": "ro.soc.model", "android": "ro.build.version.release"}
# Old devices' shells return no status, so the command prints it.
_ENDED = re.compile(r"etstudio: process (\d+) ended with (\d+)")
_CURES = {
    "unauthorized": "Unlock it and allow USB debugging from this computer.",
    "offline": "Reconnect it, or run `adb reconnect`.",
    "no": "Give your user access to it with a udev rule.",  # "no permissions (...)"
}


def is_for_android(runner: Path) -> bool:
    with runner.open("rb") as file:
        head = file.read(4096)
    return head.startswith(b"\x7fELF") and b"/system/bin/linker" in head


class Android:
    def __init__(self, serial: str | None, address: str | None, monitor: Monitor) -> None:
        self._monitor, self._adb = monitor, [_find_adb()]
        if address:
            address = self._connect(address)
        self._serial = self._choose(serial or address or os.environ.get("ANDROID_SERIAL"))
        self._adb += ["-s", self._serial]
        self._folder = f"{_TEMPORARY}/etstudio-{secrets.token_hex(6)}"
        self._placed: dict[Path, str] = {}

    def describe(self) -> dict[str, str]:
        lines = self._query(
            "shell", "; ".join(f'echo "{key}=$(getprop {name})"' for key, name in _PROPERTIES.items())
        )
        found = (line.strip().partition("=") for line in lines)
        return {"serial": self._serial} | {
            key: value for key, _, value in found if key in _PROPERTIES and value
        }

    def processor(self) -> Processor | None:
        return processor_in("\n".join(self._query("shell", "cat /proc/cpuinfo; true")))

    def place_runner(self, runner: Path, log: list[str]) -> str:
        """With the shared libraries that lie beside it."""
        if runner not in self._placed:
            name = f"./runner-{len(self._placed)}"
            self._shell(f"mkdir -p {self._folder}/{name}", log)
            for file in (runner, *sorted(runner.parent.glob("*.so"))):
                self._push(file, f"{name}/{'executor_runner' if file == runner else file.name}", log)
            self._shell(f"chmod 755 {self._folder}/{name}/executor_runner", log)
            self._placed[runner] = f"{name}/executor_runner"
        return self._placed[runner]

    def place(self, file: Path, log: list[str]) -> str:
        if file not in self._placed:
            name = f"{len(self._placed)}-{file.name}"
            self._push(file, name, log)
            self._placed[file] = name
        return self._placed[file]

    def run(self, command: Sequence[str], log: list[str], timeout_s: int | None, logs_kernels: bool) -> int:
        runner = next(word for word in command if word in self._placed.values())
        libraries = f"{self._folder}/{runner.rpartition('/')[0]}:{_KIT_FOLDER}"
        script = (
            f"cd {self._folder} || exit; LD_LIBRARY_PATH={libraries} {shlex.join(command)} & echo $! >pid; "
            'wait $!; echo "etstudio: process $! ended with $?"; rm pid'
        )
        earlier_kernels = self._clear_kernel_log() if logs_kernels else set()
        mark = len(log)
        try:
            run_to_end([*self._adb, "shell", script], self._monitor, log, timeout_s)
        finally:
            ended = _ENDED.search("\n".join(log[mark:]))
            if not ended:  # Ending adb here need not end the runner there.
                self._tidy(f"test -f {self._folder}/pid && kill -9 $(cat {self._folder}/pid)")
        if not ended:
            raise RunnerError(
                known_cause(log[mark:]) or "the device went away during a run. Reconnect it.", log
            )
        status = int(ended[2])
        if logs_kernels:
            log += [
                line for line in self._query("logcat", "-d", "-s", "XNNPACK") if line not in earlier_kernels
            ]
        if status:
            is_own = re.compile(rf"[ (]{ended[1]}[ )]").search
            log += filter(is_own, self._query("logcat", "-d", "-s", "ExecuTorch"))
        return status

    def fetch(self, name: str, target: Path, log: list[str]) -> None:
        remote = f"{self._folder}/{name}"
        if "present" in self._query("shell", f"if test -f {shlex.quote(remote)}; then echo present; fi"):
            self._call(["pull", remote, str(target)], log)
            self._shell(f"rm {shlex.quote(remote)}", log)

    def close(self) -> None:
        self._tidy(f"rm -rf {self._folder}")

    def _clear_kernel_log(self) -> set[str]:
        """The lines that remain, as some devices refuse to clear it. Each has its time and process."""
        with suppress(RunnerError):
            self._query("logcat", "-c")
        return set(self._query("logcat", "-d", "-s", "XNNPACK"))

    def _tidy(self, script: str) -> None:
        """Also after Cancel, and when the device is gone."""
        with suppress(CaptureError):
            uncancelled = replace(self._monitor, cancelled=Event())
            run_to_end([*self._adb, "shell", script], uncancelled, [], _CLEANUP_TIMEOUT_S)

    def _connect(self, address: str) -> str:
        """The device's serial, which has a port even if `address` has none."""
        answer = self._query("connect", address)
        if not (connected := re.search(r"connected to (.+)", "\n".join(answer))):  # adb exits with 0 anyway.
            raise RunnerError(
                f"adb cannot connect to {address}. Turn on wireless debugging there, and pair it.", answer
            )
        return connected[1].strip()

    def _choose(self, serial: str | None) -> str:
        states = dict(re.findall(r"^(.+)\t(\w+)", "\n".join(self._query("devices")), re.MULTILINE))
        if serial and serial not in states:
            raise CaptureError(f"adb lists no device {serial}. It lists: {', '.join(states) or 'none'}.")
        if not states:
            raise CaptureError("no Android device is connected. Plug one in, and turn on USB debugging.")
        ready = [each for each, state in states.items() if state == "device"]
        if not serial and len(ready) > 1:
            raise CaptureError(
                f"several devices are connected: {', '.join(ready)}. Choose one with --serial."
            )
        if not serial and ready and len(states) > 1:
            others = ", ".join(each for each in states if each not in ready)
            self._monitor.note(f"using {ready[0]}. Not ready: {others}.")
        serial = serial or next(iter(ready or states))
        if (state := states[serial]) != "device":
            condition = "closed to this user" if state == "no" else state
            raise CaptureError(
                f"device {serial} is {condition}. {_CURES.get(state, 'Wait until Android is up.')}"
            )
        return serial

    def _push(self, file: Path, name: str, log: list[str]) -> None:
        self._call(["push", str(file.absolute()), f"{self._folder}/{name.removeprefix('./')}"], log)

    def _shell(self, script: str, log: list[str]) -> None:
        self._call(["shell", script], log, _QUERY_TIMEOUT_S)

    def _query(self, *words: str) -> list[str]:
        """What adb prints."""
        log: list[str] = []
        self._call(words, log, _QUERY_TIMEOUT_S)
        return log[1:]

    def _call(self, words: Sequence[str], log: list[str], timeout_s: int | None = None) -> None:
        mark = len(log)
        if run_to_end([*self._adb, *words], self._monitor, log, timeout_s):
            raise RunnerError(known_cause(log[mark:]) or f"`adb {words[0]}` failed. See the log.", log)


def _find_adb() -> str:
    tools = [
        Path(sdk, "platform-tools")
        for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT")
        if (sdk := os.environ.get(name))
    ]
    if adb := shutil.which("adb", path=os.pathsep.join([os.environ.get("PATH", ""), *map(str, tools)])):
        return adb
    raise CaptureError("adb is not on the PATH. Install Android's platform tools, or set ANDROID_HOME.")
