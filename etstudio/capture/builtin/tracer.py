"""Traces with the built-in runner. A round is two processes: one with the tracer, and one without."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from etstudio.capture.builtin.calls import read_outputs, write_calls
from etstudio.capture.builtin.launcher import Flags, Launcher, Measured
from etstudio.capture.experiment import DEBUG_BUFFER_NAME, DUMP_NAME, Experiment, Tracer
from etstudio.capture.failures import UNLOGGABLE_TYPE, RunnerError, diagnosis
from etstudio.capture.inputs import InputTensor
from etstudio.capture.models import PROGRAM_NAME, Model
from etstudio.capture.monitor import Monitor
from etstudio.capture.probing import PROBE, PROBE_RUNS
from etstudio.capture.runner_packages import EXECUTORCH_VERSION, RUNNER_NAME
from etstudio.readers.manifest import Round, Untraced
from etstudio.readers.method_interface import Scalar
from etstudio.readers.outputs import Outputs
from etstudio.util.errors import CaptureError, InputError

_PROBE_S = 2  # A slow board would take minutes over all its runs.


class BuiltinTracer(Tracer):
    def __init__(
        self, experiment: Experiment, model: Model, stage: Path, monitor: Monitor, launcher: Launcher
    ) -> None:
        super().__init__(experiment, model, stage, monitor)
        self._launcher, self._host = launcher, launcher.host
        self._setup: Flags = {}
        self._job: Flags = {}
        self._untraced: list[Measured] = []
        # A generation cannot be split between processes, and a capture has one file of tensors.
        self.indivisible_runs = self.runs if self.request.tensors else len(model.feed.calls)

    def start(self) -> None:
        if self.experiment.logs_kernels:
            raise InputError(
                "the built-in runner logs no microkernels. Give it a runner built with XNN_LOG_LEVEL=5."
            )
        request, model, host = self.request, self.model, self._host
        if request.sme == "on":
            self._launcher.require_sme()
        self._describe()
        cores = host.cores(request.cpu_affinity)
        self._setup = {"threads": request.threads, "cores": cores and f"{cores:x}", "sme": request.sme}
        self._job = {
            **self._setup,
            "program": host.place(model.folder / PROGRAM_NAME, self.log),
            "data": model.data and host.place(model.data, self.log),
            "method": model.plan.name,
            "inputs": self._placed(model.feed.calls, "inputs"),
        }

    def run_round(self, runs: int, on_progress: Callable[[int], None]) -> None:
        name = DUMP_NAME if runs == self.runs else f"run-{len(self.dumps) + 1}.etdp"
        timed = {**self._job, "warmup": self.warmup, "runs": runs}
        written = {
            "dump": self._remote(name),
            "outputs": not self.dumps and self._remote("outputs"),
            "tensors": self.request.tensors and self._remote(DEBUG_BUFFER_NAME),
        }
        self.threads = self._launcher.measure(timed | written, self.log, self.request.timeout).threads
        if self.request.tensors:
            if any(UNLOGGABLE_TYPE in line for line in self.log):  # It goes on, and writes a broken dump.
                raise diagnosis("the built-in runner", 0, self.log)
            self._fetch(DEBUG_BUFFER_NAME, self.stage / DEBUG_BUFFER_NAME)
        else:
            self._untraced.append(self._launcher.measure(timed, self.log, self.request.timeout))
        self._fetch(name, self.stage / name)
        if not self.dumps:
            (self.outputs,) = self._fetch_outputs()
        self.dumps[name] = Round(self.warmup, runs)
        on_progress(runs)

    def finish(self) -> None:
        if rounds := self._untraced:
            self.untraced = Untraced(
                load_ns=sorted(each.load_ns for each in rounds)[len(rounds) // 2],
                peak_resident_bytes=max(each.peak_resident_bytes for each in rounds) or None,
                run_ns=[ns for each in rounds for ns in each.run_ns],
            )
        if held_out := self.model.held_out:
            flags = {"inputs": self._placed(held_out.calls, "held-out"), "outputs": self._remote("outputs")}
            self._launcher.run({**self._job, **flags, "afresh": True}, self.log, self.request.timeout)
            self.held_out_outputs = self._fetch_outputs()
        if self.probes:
            with suppress(CaptureError):  # That costs only the ceilings.
                self._probe()

    def no_dump_cause(self) -> str:
        return "the built-in runner succeeded, but a file that it wrote is missing. Check the free space."

    def _describe(self) -> None:
        launcher, processor = self._launcher, self._launcher.processor
        self.device, self.runtime = self._host.describe(), f"ExecuTorch {EXECUTORCH_VERSION} in {RUNNER_NAME}"
        if self.request.cpu_affinity:
            self.device["cpu_affinity"] = self.request.cpu_affinity
        self.versions = {
            "executorch": EXECUTORCH_VERSION,
            "runner": RUNNER_NAME,
            "runner_sha256": launcher.package.sha256,
        }
        self.sme = self.request.sme != "off" if launcher.has_sme else None
        if processor and processor.features and self.sme is False:  # No kernel is chosen by what is hidden.
            processor = replace(
                processor, features=[f for f in processor.features if not f.startswith("sme")]
            )
        self.processor = processor

    def _probe(self) -> None:
        log: list[str] = []
        flags = {"runs": PROBE_RUNS, "seconds": _PROBE_S, "dump": self._remote("probe")}
        self._launcher.run(
            {**self._setup, **flags, "program": self._host.place(PROBE, log)}, log, self.request.timeout
        )
        self._host.fetch(self._remote("probe"), self.probe_dump, log)

    def _remote(self, name: str) -> str:
        """Experiments share the folder that the runner works in."""
        return f"{self.stage.name}-{name}"

    def _placed(self, calls: Sequence[Sequence[InputTensor | Scalar]], name: str) -> str:
        file = self.stage.with_name(f"{self.stage.name}-{name}.bin")
        write_calls(calls, file)
        return self._host.place(file, self.log)

    def _fetch(self, name: str, target: Path) -> None:
        self._host.fetch(self._remote(name), target, self.log)
        if not target.exists():
            raise RunnerError(self.no_dump_cause(), self.log)

    def _fetch_outputs(self) -> list[Outputs]:
        file = self.stage.with_suffix(".outputs")
        file.unlink(missing_ok=True)
        self._fetch("outputs", file)
        return read_outputs(file)
