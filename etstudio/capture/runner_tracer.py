"""Traces with an executor_runner. Each round is a new process, with its own warm-up and dump."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from etstudio.backends.xnnpack.kernel_log import is_kernel_log
from etstudio.capture.experiment import DUMP_NAME, Experiment, Tracer
from etstudio.capture.failures import TRACER_OPTIONS, RunnerError, diagnosis
from etstudio.capture.folders import sha256_of
from etstudio.capture.hosts import Host
from etstudio.capture.inputs import InputTensor, feed_of_ones, unpacked
from etstudio.capture.models import PROGRAM_NAME, Model
from etstudio.capture.monitor import Monitor
from etstudio.capture.probing import PROBE, PROBE_RUNS
from etstudio.readers.manifest import Round
from etstudio.readers.method_interface import Scalar
from etstudio.readers.outputs import Outputs, output_name
from etstudio.util.errors import CaptureError, InputError

_THREADS = re.compile(r"Resetting threadpool with num threads = (\d+)")


class RunnerTracer(Tracer):
    def __init__(
        self, experiment: Experiment, model: Model, stage: Path, monitor: Monitor, host: Host
    ) -> None:
        super().__init__(experiment, model, stage, monitor)
        self._host = host
        self._command: list[str] = []
        self._probe_command: list[str] = []
        self._writes_outputs = False

    def start(self) -> None:
        """Flags are passed only when needed, since each release knows more of them."""
        request, model, runner = self.request, self.model, self.request.runner
        assert runner
        self.versions = {"runner": runner.name, "runner_sha256": sha256_of(runner)}
        self.device, self.processor, self.runtime = self._host.describe(), self._host.processor(), runner.name
        binary = runner.read_bytes()
        self._writes_outputs = b"output_file" in binary  # An older one would refuse the flag.
        if request.cpu_affinity:
            self._command = ["taskset", f"{self._host.cores(request.cpu_affinity):x}"]
            self.device["cpu_affinity"] = request.cpu_affinity
        self._command.append(self._host.place_runner(runner, self.log))
        if self.probes and any(name in binary for name in (b"XnnpackBackend", b"xnnpack_backend")):
            self._probe_command = [
                *self._command,
                *[f"--cpu_threads={request.threads}"] * bool(request.threads),
            ]
        flags = {
            "model_path": self._host.place(model.folder / PROGRAM_NAME, self.log),
            "data_path": model.data and self._host.place(model.data, self.log),
            "method_name": model.plan.name != next(iter(model.program.plans)) and model.plan.name,
            "cpu_threads": request.threads,
            "inputs": ",".join(self._host.place(file, self.log) for file in self._timed_inputs()),
        }
        self._command += [f"--{name}={value}" for name, value in flags.items() if value]
        self._command += self.experiment.extra_args

    def run_round(self, runs: int, on_progress: Callable[[int], None]) -> None:
        if self.experiment.logs_kernels:
            self._log_kernels()
        else:
            name = DUMP_NAME if runs == self.runs else f"run-{len(self.dumps) + 1}.etdp"
            written = f"{self.stage.name}-{name}"  # A name that no earlier run has used.
            flags = [f"--num_executions={self.warmup + runs}", f"--etdump_path={written}"]
            if self._writes_outputs and not self.dumps:
                self._run(*flags, f"--output_file={self.stage.name}-output")
                self.outputs = self._fetch_outputs(f"{self.stage.name}-output")
            else:
                self._run(*flags)
            self._host.fetch(written, self.stage / name, self.log)
            if not (self.stage / name).exists():
                raise RunnerError(self.no_dump_cause(), self.log)
            self.dumps[name] = Round(self.warmup, runs)
        on_progress(runs)

    def finish(self) -> None:
        """A probe that fails costs only the ceilings."""
        if self.model.held_out and self._writes_outputs:
            self.held_out_outputs = [
                self._outputs_for(*each) for each in enumerate(self.model.held_out.calls)
            ]
        if self._probe_command:
            log: list[str] = []
            flags = [f"--num_executions={PROBE_RUNS}", f"--etdump_path={self.probe_dump.name}"]
            with suppress(CaptureError):
                command = [*self._probe_command, f"--model_path={self._host.place(PROBE, log)}", *flags]
                if not self._host.run(command, log, self.request.timeout, False):
                    self._host.fetch(self.probe_dump.name, self.probe_dump, log)

    def no_dump_cause(self) -> str:
        return f"the runner succeeded but wrote no dump of its runs. Build it with {TRACER_OPTIONS}."

    def _log_kernels(self) -> None:
        self._run("--num_executions=1")
        if not is_kernel_log("\n".join(self.log).encode(errors="replace")):
            raise RunnerError(
                "the runner logged no microkernel. Build it with -DXNN_LOG_LEVEL=5 in its C and C++ flags, "
                "and export the model for XNNPACK.",
                self.log,
            )

    def _run(self, *flags: str) -> None:
        mark = len(self.log)
        replaced = tuple(flag.partition("=")[0] + "=" for flag in flags)
        command = [*(word for word in self._command if not word.startswith(replaced)), *flags]
        if status := self._host.run(command, self.log, self.request.timeout, self.experiment.logs_kernels):
            raise diagnosis("the runner", status, self.log[mark:])
        if told := _THREADS.search("\n".join(self.log[mark:])):
            self.threads = int(told[1])

    def _outputs_for(self, number: int, call: Sequence[InputTensor | Scalar]) -> Outputs:
        stem = f"{self.stage.name}-held-out-{number}"
        inputs = ",".join(self._host.place(file, self.log) for file in self._write_inputs(call, stem))
        self._run(
            f"--inputs={inputs}", "--num_executions=1", f"--etdump_path={stem}.etdp", f"--output_file={stem}"
        )
        return self._fetch_outputs(stem)

    def _fetch_outputs(self, stem: str) -> Outputs:
        """They are raw, so one of a dynamic shape is kept only if it fills its upper bound."""
        outputs, file = {}, self.stage.with_suffix(".output")
        for spec in self.model.interface.outputs:
            file.write_bytes(b"")
            self._host.fetch(f"{stem}-{spec.position}.bin", file, self.log)
            if (array := unpacked(file.read_bytes(), spec.dtype, spec.sizes, spec.dim_order)) is not None:
                outputs[output_name(spec.position)] = array
        return outputs

    def _timed_inputs(self) -> list[Path]:
        """With none given, the runner fills its tensors with ones."""
        feed = self.model.feed
        if not feed.is_given:
            self.inputs_sha256 = feed_of_ones(feed).sha256
            return []
        return self._write_inputs(feed.calls[0], self.stage.name)

    def _write_inputs(self, call: Sequence[InputTensor | Scalar], stem: str) -> list[Path]:
        """One raw file an input."""
        tensors = (value for value in call if isinstance(value, InputTensor))
        if small := next((t.spec for t in tensors if t.values.shape != t.spec.sizes), None):
            raise InputError(
                f"an executor_runner runs input {small.position} only at its upper bound, {small.text()}. "
                "Give --inputs of that size."
            )
        files = [self.stage.with_name(f"{stem}-input-{at}.bin") for at in range(len(call))]
        for file, value in zip(files, call, strict=True):
            file.write_bytes(
                (value.stored if isinstance(value, InputTensor) else np.array(value or 0)).tobytes()
            )
        return files
