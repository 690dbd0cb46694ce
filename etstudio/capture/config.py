"""The config files of Arm's SME2 kit, as experiments and the pairs of them to compare."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from etstudio.capture.android import is_for_android
from etstudio.capture.config_file import ComparedSide, Config, Entry, decode_config
from etstudio.capture.experiment import Experiment
from etstudio.capture.models import model_file
from etstudio.capture.paths import expanded, naming_refusals
from etstudio.capture.request import CaptureRequest, check_affinity
from etstudio.util.errors import InputError

_FOLDER_NAME = re.compile(r'[^/\\:*?"<>|\x00-\x1f]+')
_SME2_STATE = re.compile(r"sme2[_-](on|off)(?![a-z])", re.IGNORECASE)
_SME2_OFF = re.compile(r"(sme2[_-])off", re.IGNORECASE)


class ExperimentPair(NamedTuple):
    a: Experiment
    b: Experiment
    label: str = ""


@dataclass(frozen=True)
class Batch:
    """All that one command captures."""

    root: Path
    experiments: list[Experiment]
    pairs: list[ExperimentPair]  # With --only, one side may be of an earlier command.
    notices: tuple[str, ...] = ()  # what was asked for and has no effect


def read_config(request: CaptureRequest) -> Batch:
    file = Path(request.model)
    config, notices = decode_config(file)
    with naming_refusals(request.model):
        model = _located(config.model, file)
        requests = [
            _request_of(entry, request, _located(entry.model, file) if entry.model else model, file)
            for entry in config.experiments
        ]
    on_android = any(each.names_device and not each.ssh for each in requests)
    root = request.output or expanded(
        config.output_root or model.parent / ("android" if on_android else "results")
    )
    experiments = {}
    for entry, each in zip(config.experiments, requests, strict=True):
        notices += _unused_settings(entry, each, request)
        for threads in entry.thread_counts:
            name = f"{entry.name}_t{threads}"
            experiments[entry.name, threads] = Experiment(
                name,
                root / f"{model_file(each.model).stem}_{name}",
                replace(each, threads=threads),
                tuple(entry.extra_args),
                logs_kernels=entry.mode == "xnntrace",
            )
    _check_names(config, request, file)
    chosen = [each for (name, _), each in experiments.items() if not request.only or name in request.only]
    pairs = _pairs(config, experiments, file)
    kept = [pair for pair in pairs if pair.a in chosen or pair.b in chosen]
    return Batch(root, chosen, kept, tuple(f"{file.name}: {notice}" for notice in notices))


def _located(path: str, config: Path) -> Path:
    """The kit's paths start at the working directory, which is meant to be some folder above the config."""
    named = expanded(path)
    candidates = (start / named for start in (Path(), *config.absolute().parents))
    return next((each for each in candidates if model_file(str(each)).is_file()), named)


def _request_of(entry: Entry, request: CaptureRequest, model: Path, file: Path) -> CaptureRequest:
    """Options on the command line win over the config's."""
    named = None if request.builtin_runner else entry.runner_path or entry.quiet_runner
    runner = request.runner or (_located(named, file) if named else None)
    on_device = request.names_device or bool(runner and runner.is_file() and is_for_android(runner))
    is_builtin = request.uses_builtin_runner and not runner
    named_state = _SME2_STATE.search(entry.name)  # The kit has a runner for each; this one is switched.
    if entry.cpu_affinity:
        check_affinity(entry.cpu_affinity)
    return replace(
        request,
        model=str(model),
        runner=runner,
        adb=on_device and not request.ssh,
        cpu_affinity=entry.cpu_affinity if on_device else None,
        sme=(named_state[1].lower() if named_state else request.sme) if is_builtin else None,
        runs=1 if entry.mode == "xnntrace" else request.runs or entry.runs,
        warmup=entry.warmup if request.warmup is None else request.warmup,
    )


def _unused_settings(entry: Entry, request: CaptureRequest, asked: CaptureRequest) -> Iterator[str]:
    if asked.sme and request.runner:
        yield f"--sme is ignored for {entry.name}, which has a runner. Add --builtin-runner to replace it."
    elif asked.sme not in (None, "both", request.sme):
        yield f"--sme is ignored for {entry.name}, whose name says {request.sme}."
    if entry.cpu_affinity and not request.cpu_affinity:
        yield f"the cpu_affinity of {entry.name} is ignored. It is for a device."
    if entry.extra_args and not request.runner:
        yield f"the extra_args of {entry.name} are ignored. They are for a runner_path."
    if request.runner and entry.runner_path and entry.quiet_runner not in (None, entry.runner_path):
        yield f"the quiet_runner of {entry.name} is ignored. Its runner_path is used."


def _check_names(config: Config, request: CaptureRequest, file: Path) -> None:
    counts = Counter(
        f"{entry.name}_t{n}".casefold() for entry in config.experiments for n in entry.thread_counts
    )
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{file}: {repeated[0]} is there twice. Give each experiment its own name.")
    names = [entry.name for entry in config.experiments]
    if unfit := [name for name in names if not _FOLDER_NAME.fullmatch(name)]:
        raise InputError(
            f"{file}: the experiment {unfit[0]!r} cannot name a folder. Use letters, digits and _."
        )
    if unknown := [name for name in request.only if name not in names]:
        raise InputError(f"{file}: no experiment {unknown[0]} for --only. It has: {', '.join(names)}.")


def _pairs(
    config: Config, experiments: dict[tuple[str, int], Experiment], file: Path
) -> list[ExperimentPair]:
    def experiment_of(side: ComparedSide) -> Experiment:
        if (side.experiment, side.threads) not in experiments:
            known = ", ".join(each.name for each in experiments.values())
            raise InputError(
                f"{file}: compare_pairs names {side.experiment}_t{side.threads}. It has: {known}."
            )
        return experiments[side.experiment, side.threads]

    compared = config.analysis.compare_pairs
    pairs = [
        ExperimentPair(experiment_of(each.baseline), experiment_of(each.candidate), each.label)
        for each in compared
    ]
    by_lower_name = {(name.lower(), threads): each for (name, threads), each in experiments.items()}
    for (name, threads), a in by_lower_name.items():
        b = by_lower_name.get((_SME2_OFF.sub(r"\1on", name), threads))
        # The kit sets the two kernel logs side by side even where it is given pairs.
        if (
            b
            and b is not a
            and (not compared or a.logs_kernels)
            and (a, b) not in [pair[:2] for pair in pairs]
        ):
            pairs.append(ExperimentPair(a, b))
    return pairs
