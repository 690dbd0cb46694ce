"""Traces one method with ExecuTorch's Python runtime. Needs Python 3.10 and no etstudio.

Its argument is a JSON file that describes the job. It loads the method and then reads its standard
input: a number asks for that many runs, and null for the dump. It stays loaded between rounds, so
that two programs can take turns, and ends if its input closes.
"""

import itertools
import json
import os
import platform
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from messages import tell

_REPORT_EVERY_S = 0.5  # Waking the other process after each run would disturb the next.
# Attention's matrix products run on torch's BLAS, which has a thread pool of its own.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def load_calls(job: dict[str, Any], key: str) -> list[list[Any]]:
    import numpy as np
    import torch

    def value_of(spec: dict[str, Any]) -> Any:
        if "value" in spec:
            return spec["value"]
        tensor = torch.from_numpy(arrays[spec["array"]])
        if spec["dtype"] == "bf16":
            tensor = tensor.view(torch.bfloat16)
        return tensor.permute(np.argsort(spec["dim_order"]).tolist())

    with np.load(job["arrays"], allow_pickle=False) as arrays:
        return [[value_of(spec) for spec in call] for call in job[key]]


def save_outputs(values: list[Any], target: str) -> None:
    """By position. numpy has no bf16, and f32 holds it exactly."""
    import numpy as np
    import torch

    arrays: dict[str, Any] = {}
    for position, value in enumerate(values):
        if isinstance(value, torch.Tensor):
            with suppress(TypeError):  # a type that numpy lacks
                arrays[str(position)] = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
        elif isinstance(value, int | float):
            arrays[str(position)] = np.array(value)
    np.savez(target, **arrays)


def trace_probe(program: str, dump: str, runs: int) -> None:
    from executorch.runtime import Runtime

    with suppress(RuntimeError):  # a runtime without XNNPACK
        probe = Runtime.get().load_program(Path(program), enable_etdump=True, debug_buffer_size=0)
        method = probe.load_method("forward")
        for _ in range(runs):
            method.execute([])
        probe.write_etdump_result_to_file(dump, f"{dump}.bin")


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    if job["threads"]:
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(job["threads"])))
    import torch  # First: without it, executorch's own message misleads.

    # isort: split
    from executorch import version
    from executorch.extension.pybindings import portable_lib
    from executorch.runtime import Runtime
    from user_code import import_kernels

    import_kernels(job["imports"])
    if job["threads"]:
        portable_lib._unsafe_reset_threadpool(job["threads"])
    options = {"data_path": job["data"]} if job["data"] else {}
    program = Runtime.get().load_program(
        Path(job["program"]), enable_etdump=True, debug_buffer_size=job["debug_bytes"], **options
    )
    method = program.load_method(job["method"])
    calls = itertools.cycle(load_calls(job, "calls"))
    tell(
        threads=portable_lib._threadpool_get_thread_count(),
        versions={
            "executorch": version.__version__,
            "torch": torch.__version__,
            "python": platform.python_version(),
        },
    )
    first_outputs = None
    for line in sys.stdin:
        runs = json.loads(line)
        if runs is None:
            program.write_etdump_result_to_file(job["dump"], job["debug_buffer"])
            save_outputs(first_outputs or [], job["outputs"][0])
            for call, target in zip(load_calls(job, "held_out"), job["outputs"][1:], strict=True):
                # Loaded anew, so that a program with state starts from none.
                untraced = Runtime.get().load_program(Path(job["program"]), **options)
                save_outputs(untraced.load_method(job["method"]).execute(call), target)
            if job["probe"]:
                trace_probe(**job["probe"])
            tell(written=True)
            return
        reported = time.monotonic()
        for done in range(1, runs + 1):
            if first_outputs is None:
                first_outputs = method.execute(next(calls))
            else:
                method.execute(next(calls))
            if done == runs or time.monotonic() - reported > _REPORT_EVERY_S:
                tell(done=done)
                reported = time.monotonic()


if __name__ == "__main__":
    main()
