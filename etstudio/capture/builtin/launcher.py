"""The built-in runner on one host: starts it, and reads what it reports or why it failed."""

import re
from collections.abc import Mapping
from typing import TypeVar

import msgspec

from etstudio.capture.failures import RunnerError, diagnosis
from etstudio.capture.hosts import Host
from etstudio.capture.processors import processor_in
from etstudio.util.errors import CaptureError
from etstudio.util.units import first_few

_REPORT_MARK = "etstudio-runner: "
_DESCRIBING_TIMEOUT_S = 60
_NAMED_OPERATORS = 4

Flags = Mapping[str, object]  # One with a false value is left out.
_Report = TypeVar("_Report")


class Measured(msgspec.Struct, frozen=True):
    threads: int
    load_ns: int
    peak_resident_bytes: int  # 0 if unknown
    run_ns: list[int]  # after the warm-up


class _Description(msgspec.Struct, frozen=True):
    has_sme: bool


class Launcher:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.package, self._command = host.place_builtin_runner()
        log: list[str] = []
        self.run({"describe": True}, log, _DESCRIBING_TIMEOUT_S)
        self.processor, self.has_sme = processor_in("\n".join(log)), _report(log, _Description).has_sme

    def require_sme(self) -> None:
        if not self.has_sme:
            name = f" ({self.processor.name})" if self.processor else ""
            raise CaptureError(
                f"the processor{name} has no SME, so it cannot be switched on. Capture without SME there."
            )

    def measure(self, flags: Flags, log: list[str], timeout_s: int | None) -> Measured:
        mark = len(log)
        self.run(flags, log, timeout_s)
        return _report(log[mark:], Measured)

    def run(self, flags: Flags, log: list[str], timeout_s: int | None) -> None:
        mark = len(log)
        words = [f"--{name}" + f"={value}" * (value is not True) for name, value in flags.items() if value]
        if status := self.host.run([*self._command, *words], log, timeout_s, False):
            if lack := _what_it_lacks("\n".join(log[mark:])):
                raise RunnerError(lack, log[mark:])
            raise diagnosis("the built-in runner", status, log[mark:])


def _report(log: list[str], kind: type[_Report]) -> _Report:
    line = next((line for line in reversed(log) if _REPORT_MARK in line), "")
    try:
        return msgspec.json.decode(line.partition(_REPORT_MARK)[2], type=kind)
    except msgspec.DecodeError as error:
        raise RunnerError("the built-in runner's report did not arrive whole. Capture again.", log) from error


def _what_it_lacks(log: str) -> str | None:
    if backend := re.search(r"Backend (\S+) is not registered", log):
        return (
            f"the built-in runner has no {backend[1]}. Export for XNNPACK, or name an executor_runner "
            "built with that backend with --runner."
        )
    if operators := list(dict.fromkeys(re.findall(r"Missing operator: (?:\[\d+\] )?(\S+)", log))):
        return (
            f"the built-in runner has no kernel for {first_few(operators, _NAMED_OPERATORS)}. Export without "
            "custom operators, or name an executor_runner that links them with --runner."
        )
    return None
