"""Turns what a tracer left into a whole capture folder: checked, with its model, log and manifest."""

from datetime import UTC, datetime

import msgspec

from etstudio.capture.experiment import Tracer
from etstudio.capture.failures import RunnerError
from etstudio.capture.folders import publish, sha256_of, share
from etstudio.capture.models import PROGRAM_NAME
from etstudio.loading.experiments import KERNEL_LOG_NAME
from etstudio.loading.opening import open_profile
from etstudio.readers.manifest import MANIFEST_NAME, Manifest
from etstudio.util.errors import InputError
from etstudio.version import __version__


def finish_capture(tracer: Tracer, command: list[str]) -> None:
    stage = tracer.stage
    for file in tracer.model.files:
        share(file, stage)
    for name, made in tracer.dumps.items():
        _validate(tracer, name, made.warmup_runs + made.runs)
    log_name = KERNEL_LOG_NAME if tracer.experiment.logs_kernels else "run.log"
    (stage / log_name).write_text("".join(f"{line}\n" for line in tracer.log), "utf-8", errors="replace")
    manifest = Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        command=[word.encode(errors="replace").decode() for word in command],
        method=tracer.model.plan.name,
        threads=tracer.threads,
        inputs=tracer.model.feed.shapes,
        inputs_sha256=tracer.inputs_sha256,
        tensors=tracer.request.tensors,
        dumps=tracer.dumps,
        versions={"etstudio": __version__, **tracer.versions},
        device=tracer.device,
        sha256={file.name: sha256_of(file) for file in sorted(stage.iterdir())},
    )
    (stage / MANIFEST_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    publish(stage, tracer.experiment.folder)


def _validate(tracer: Tracer, name: str, expected_runs: int) -> None:
    dump = tracer.stage / name
    if not dump.exists() or not dump.stat().st_size:
        raise RunnerError(tracer.no_dump_cause(), tracer.log)
    try:
        profile = open_profile([tracer.stage / PROGRAM_NAME, dump])
    except InputError as error:
        cause = str(error).removeprefix(f"{dump}: ")
        raise RunnerError(f"the dump that was written cannot be opened: {cause}", tracer.log) from error
    runs = sum(len(method.runs) for method in profile.methods)
    if profile.is_mismatched:
        raise RunnerError(
            "the dump is of another program. Check that the runner heeds --model_path.", tracer.log
        )
    if not runs:
        raise RunnerError(tracer.no_dump_cause(), tracer.log)
    if runs != expected_runs:
        raise RunnerError(
            f"the dump holds {runs} complete runs of {expected_runs}. Check that the runner heeds "
            "--num_executions, and that its ETDump buffer is not full.",
            tracer.log,
        )
