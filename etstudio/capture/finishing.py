"""Turns what a tracer left into a whole capture folder: checked, with its model, log and manifest."""

from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from etstudio.capture.experiment import Tracer
from etstudio.capture.failures import RunnerError
from etstudio.capture.folders import publish, sha256_of, share
from etstudio.capture.models import PROGRAM_NAME
from etstudio.capture.probing import ceilings_in
from etstudio.loading.captures import sampled_hashes
from etstudio.loading.experiments import KERNEL_LOG_NAME
from etstudio.loading.opening import open_profile
from etstudio.readers import limits
from etstudio.readers.held_out import HELD_OUT_NAME
from etstudio.readers.manifest import MANIFEST_NAME, Manifest, Revision
from etstudio.readers.outputs import OUTPUTS_NAME
from etstudio.util.errors import InputError
from etstudio.version import __version__


def finish_capture(tracer: Tracer, command: list[str], revision: Revision | None = None) -> None:
    stage, experiment, feed = tracer.stage, tracer.experiment, tracer.model.feed
    for file in tracer.model.files:
        share(file, stage)
    for name, made in tracer.dumps.items():
        _validate(tracer, name, made.warmup_runs + made.runs)
    log_name = KERNEL_LOG_NAME if tracer.experiment.logs_kernels else "run.log"
    (stage / log_name).write_text("".join(f"{line}\n" for line in tracer.log), "utf-8", errors="replace")
    _write_outputs(tracer)
    if tracer.model.held_out and tracer.held_out_outputs:
        np.savez(stage / HELD_OUT_NAME, **tracer.model.held_out.arrays(tracer.held_out_outputs))
    files = sorted(stage.iterdir())
    manifest = Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        command=list(map(_as_utf8, command)),
        method=tracer.model.plan.name,
        threads=tracer.threads,
        inputs=feed.shapes,
        inputs_sha256=tracer.inputs_sha256,
        tensors=tracer.request.tensors,
        dumps=tracer.dumps,
        versions={"etstudio": __version__, **tracer.versions},
        device=tracer.device,
        sha256={file.name: sha256_of(file) for file in files},
        sizes={file.name: file.stat().st_size for file in files},
        sampled_sha256=sampled_hashes(files),
        label=_as_utf8(experiment.label or experiment.name),
        revision=revision,
        processor=tracer.processor,
        runtime=_as_utf8(tracer.runtime),
        prompt_pieces=list(feed.prompt_pieces),
        new_tokens=len(feed.calls) - len(feed.prompt_pieces) if feed.prompt_pieces else 0,
        ceilings=ceilings_in(tracer.probe_dump) if tracer.probe_dump.exists() else None,
        refusals=tracer.model.refusals,
        sme=tracer.sme,
        untraced=tracer.untraced,
    )
    (stage / MANIFEST_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    publish(stage, experiment.folder)


def _write_outputs(tracer: Tracer) -> None:
    outputs: dict[str, Any] = tracer.outputs
    header_bytes = 256  # more than numpy writes for an array
    size = sum(array.nbytes + header_bytes for array in outputs.values())
    if len(outputs) > limits.OUTPUTS or size > limits.OUTPUT_BYTES:
        tracer.monitor.note(f"{tracer.experiment.name}: its outputs are too large to keep.")
    elif outputs:
        np.savez(tracer.stage / OUTPUTS_NAME, **outputs)


def _as_utf8(text: str) -> str:
    """A file's name need not be."""
    return text.encode(errors="replace").decode()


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
