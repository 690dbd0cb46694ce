"""An Android device behind adb."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from etstudio.capture.devices import QUERY_TIMEOUT_S, Device
from etstudio.capture.failures import RunnerError, known_cause
from etstudio.capture.monitor import Monitor
from etstudio.capture.processes import run_to_end
from etstudio.util.errors import CaptureError

_TEMPORARY = "/data/local/tmp"
_PROPERTIES = {"model": "ro.product.model", "soc": "ro.soc.model", "android": "ro.build.version.release"}
_CURES = {
    "unauthorized": "Unlock it and allow USB debugging from this computer.",
    "offline": "Reconnect it, or run `adb reconnect`.",
    "no": "Give your user access to it with a udev rule.",  # "no permissions (...)"
}


def is_for_android(runner: Path) -> bool:
    with runner.open("rb") as file:
        head = file.read(4096)
    return head.startswith(b"\x7fELF") and b"/system/bin/linker" in head


def connected_devices(monitor: Monitor) -> dict[str, str]:
    """Each one's state, by serial: "device" if it is ready."""
    log: list[str] = []
    if run_to_end([_find_adb(), "devices"], monitor, log, QUERY_TIMEOUT_S):
        raise RunnerError(known_cause(log) or "`adb devices` failed. See the log.", log)
    return dict(re.findall(r"^(.+)\t(\w+)", "\n".join(log[1:]), re.MULTILINE))


class Android(Device):
    _library_folders = (f"{_TEMPORARY}/executorch",)  # where users of the SME2 kit keep libc++_shared.so

    def __init__(self, serial: str | None, address: str | None, scratch: Path, monitor: Monitor) -> None:
        super().__init__(_TEMPORARY, scratch, monitor)
        self._adb = [_find_adb()]
        if address:
            address = self._connect(address)
        self._serial = self._choose(serial or address or os.environ.get("ANDROID_SERIAL"))
        self._adb += ["-s", self._serial]

    def describe(self) -> dict[str, str]:
        return {"serial": self._serial} | self._facts(
            **{key: f"getprop {name}" for key, name in _PROPERTIES.items()}
        )

    def run(self, command: Sequence[str], log: list[str], timeout_s: int | None, logs_kernels: bool) -> int:
        earlier_kernels = self._clear_kernel_log() if logs_kernels else set()
        process, status = self._run(command, log, timeout_s)
        if logs_kernels:
            log += [
                line for line in self._query("logcat", "-d", "-s", "XNNPACK") if line not in earlier_kernels
            ]
        if status:
            is_own = re.compile(rf"[ (]{process}[ )]").search
            log += filter(is_own, self._query("logcat", "-d", "-s", "ExecuTorch"))
        return status

    def fetch(self, name: str, target: Path, log: list[str]) -> None:
        remote = f"{self._folder}/{name}"
        if "present" in self._ask(f"if test -f {shlex.quote(remote)}; then echo present; fi"):
            self._call(["pull", remote, str(target)], log)
            self._ask(f"rm {shlex.quote(remote)}")

    def _clear_kernel_log(self) -> set[str]:
        """The lines that remain, as some devices refuse to clear it. Each has its time and process."""
        with suppress(RunnerError):
            self._query("logcat", "-c")
        return set(self._query("logcat", "-d", "-s", "XNNPACK"))

    def _connect(self, address: str) -> str:
        """The device's serial, which has a port even if `address` has none."""
        answer = self._query("connect", address)
        if not (connected := re.search(r"connected to (.+)", "\n".join(answer))):  # adb exits with 0 anyway.
            raise RunnerError(
                f"adb cannot connect to {address}. Turn on wireless debugging there, and pair it.", answer
            )
        return connected[1].strip()

    def _choose(self, serial: str | None) -> str:
        states = connected_devices(self._monitor)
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

    def _push(self, file: Path, remote: str, log: list[str]) -> None:
        self._call(["push", str(file.absolute()), remote], log)

    def _shell_command(self, script: str) -> list[str]:
        return [*self._adb, "shell", script]

    def _failure(self, status: int, log: list[str], mark: int) -> RunnerError:
        return RunnerError(known_cause(log[mark:]) or "`adb shell` failed. See the log.", log)

    def _query(self, *words: str) -> list[str]:
        """What adb prints."""
        log: list[str] = []
        self._call(words, log, QUERY_TIMEOUT_S)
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
