"""Traces with ExecuTorch's Python runtime, in one process that stays loaded between rounds."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from etstudio.capture.environment import find_python, standalone_script, this_machine
from etstudio.capture.experiment import DEBUG_BUFFER_NAME, DUMP_NAME, Tracer
from etstudio.capture.failures import (
    FULL_DEBUG_BUFFER,
    NO_TRACER_IN_WHEEL,
    UNLOGGABLE_TYPE,
    RunnerError,
    diagnosis,
)
from etstudio.capture.inputs import InputTensor
from etstudio.capture.models import PROGRAM_NAME
from etstudio.capture.probing import PROBE, PROBE_RUNS
from etstudio.capture.processes import Child
from etstudio.capture.processors import this_processor
from etstudio.model.columns import ints
from etstudio.model.dtypes import tensor_bytes
from etstudio.model.program import Opcode, Plan
from etstudio.readers.files import naming
from etstudio.readers.manifest import Round
from etstudio.readers.outputs import Outputs, output_name
from etstudio.readers.tensor_log import read_tensor_log
from etstudio.util.errors import InputError

_ALIGNMENT_BYTES = 64
_LOOP_GROWTH = 16
_LARGEST_DEBUG_BYTES = 2**32


class PythonTracer(Tracer):
    _child: Child | None = None
    _debug_bytes = 0
    _runs_done = 0  # warm-up included

    def start(self) -> None:
        if self.experiment.logs_kernels:
            raise InputError(
                "the Python runtime logs no microkernels. Give it a runner built with XNN_LOG_LEVEL=5."
            )
        if self.request.tensors:
            self._debug_bytes = logged_bytes(self.model.plan) * (self.warmup + self.runs)
        self._launch()

    def wait_until_ready(self) -> None:
        ready = next(self._answers())
        self.threads, self.versions, self.device = ready["threads"], ready["versions"], this_machine()
        self.processor, self.runtime = this_processor(), f"ExecuTorch {self.versions['executorch']} in Python"

    def run_round(self, runs: int, on_progress: Callable[[int], None]) -> None:
        runs_before, mark = self._runs_done, len(self.log)
        try:
            self._run(self.warmup - min(self.warmup, runs_before), lambda _: None)
            self._run(runs, on_progress)
        except RunnerError:
            is_full = any(FULL_DEBUG_BUFFER in line for line in self.log[mark:])
            if not is_full or self._debug_bytes >= _LARGEST_DEBUG_BYTES:
                raise
            # A loop logs on each turn, and the program does not say how many it will take.
            self._debug_bytes = min(self._debug_bytes * _LOOP_GROWTH, _LARGEST_DEBUG_BYTES)
            self._restart(runs_before)
            self.run_round(runs, on_progress)

    def finish(self) -> None:
        self._ask(None)
        next(self._answers())
        if any(
            UNLOGGABLE_TYPE in line for line in self.log
        ):  # The runtime goes on, and writes a broken dump.
            raise diagnosis("the Python runtime", 0, self.log)
        self.outputs, *self.held_out_outputs = map(_read_outputs, self._outputs_files)
        self.dumps = {DUMP_NAME: Round(self.warmup, self.runs)}
        dump, buffer = self.stage / DUMP_NAME, self.stage / DEBUG_BUFFER_NAME
        if dump.exists() and buffer.exists():
            with naming(dump):
                os.truncate(buffer, read_tensor_log(dump.read_bytes()).buffer_bytes)

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def no_dump_cause(self) -> str:
        return NO_TRACER_IN_WHEEL

    @property
    def _held_out_calls(self) -> list[list[Any]]:
        return self.model.held_out.calls if self.model.held_out else []

    @property
    def _outputs_files(self) -> list[Path]:
        """Of the first run, and of each held-out call."""
        count = 1 + len(self._held_out_calls)
        return [self.stage.with_name(f"{self.stage.name}-outputs-{at}.npz") for at in range(count)]

    def _launch(self) -> None:
        job = self.stage.with_suffix(".json")
        job.write_text(json.dumps(self._job()), encoding="utf-8")
        command = [find_python(self.request.python), standalone_script("trace_program.py"), str(job)]
        self._child = Child(command, self.monitor, self.log)

    def _restart(self, runs: int) -> None:
        self.close()
        self.log.clear()
        self._runs_done = 0
        self._launch()
        self.wait_until_ready()
        self._run(runs, lambda _: None)

    def _job(self) -> dict[str, Any]:
        arrays: list[Any] = []

        def described(value: object) -> dict[str, Any]:
            if not isinstance(value, InputTensor):
                return {"value": value}
            arrays.append(value.stored)
            return {
                "array": f"arr_{len(arrays) - 1}",
                "dtype": value.spec.dtype,
                "dim_order": value.spec.dim_order,
            }

        calls = [list(map(described, call)) for call in self.model.feed.calls]
        held_out = [list(map(described, call)) for call in self._held_out_calls]
        np.savez(self.stage.with_suffix(".npz"), *arrays)
        return {
            "program": str(self.model.folder / PROGRAM_NAME),
            "data": self.model.data and str(self.model.data),
            "method": self.model.plan.name,
            "imports": self.request.imports,
            "threads": self.request.threads,
            "arrays": str(self.stage.with_suffix(".npz")),
            "calls": calls,
            "held_out": held_out,
            "dump": str(self.stage / DUMP_NAME),
            "outputs": list(map(str, self._outputs_files)),
            "debug_buffer": str(self.stage / DEBUG_BUFFER_NAME),
            "debug_bytes": self._debug_bytes,
            "probe": self.probes
            and {"program": str(PROBE), "dump": str(self.probe_dump), "runs": PROBE_RUNS},
        }

    def _run(self, runs: int, on_progress: Callable[[int], None]) -> None:
        if runs:
            self._ask(runs)
            for answer in self._answers():
                on_progress(answer["done"])
                if answer["done"] == runs:
                    break
        self._runs_done += runs

    def _ask(self, runs: int | None) -> None:
        assert self._child
        self._child.send(runs)

    def _answers(self) -> Iterator[dict[str, Any]]:
        """The script ends only when told to, so running out of them is a failure."""
        assert self._child
        yield from self._child.messages(self.request.timeout)
        raise diagnosis("the Python runtime", self._child.wait(), self.log)


def _read_outputs(file: Path) -> Outputs:
    with np.load(file, allow_pickle=False) as outputs:
        return {output_name(int(position)): array for position, array in outputs.items()}


def logged_bytes(plan: Plan) -> int:
    """The most that a run logs, loops aside: kernels' results, partitions' arguments, and outputs."""
    values, arguments = plan.values, plan.arguments
    is_kernel = (plan.opcode == Opcode.KERNEL) & (arguments.counts > 0)
    results = arguments.items[arguments.offsets[1:][is_kernel] - 1]
    logged = ints(
        np.concatenate(
            [results, arguments.gather(np.flatnonzero(plan.opcode == Opcode.DELEGATE)), plan.outputs]
        )
    )
    logged = ints(np.concatenate([logged, values.members.gather(logged)]))
    logged = logged[(logged >= 0) & values.is_tensor[logged]]
    return int(tensor_bytes(values.dtype, values.sizes)[logged].sum()) + _ALIGNMENT_BYTES * (len(logged) + 1)
