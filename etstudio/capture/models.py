"""The model of a capture: exported or copied into a scratch folder, so that it cannot change meanwhile."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from etstudio.capture.exporting import export
from etstudio.capture.held_out import HeldOutExamples
from etstudio.capture.inputs import Feed, given_feed, seeded_feed
from etstudio.capture.monitor import Monitor
from etstudio.capture.request import DEFAULT_TOKENS, CaptureRequest, hub_name, module_of
from etstudio.capture.tokens import declares_cache, token_feed
from etstudio.loading.gathering import gather
from etstudio.loading.opening import open_profile
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.program import Plan, Program
from etstudio.readers.files import opened
from etstudio.readers.method_interface import MethodInterface, read_interfaces
from etstudio.readers.program import program_bytes, read_program
from etstudio.util.errors import InputError

PROGRAM_NAME, RECORD_NAME, DATA_NAME = "model.pte", "model.etrecord", "model.ptd"
EXAMPLE_NAME, SCRIPT_NAME, CALIBRATION_NAME = "example.npz", "export.py", "calibration.npz"
_MODEL_CURE = "Name a .pte, FILE.py:FUNCTION, hf:ORG/NAME, a Hugging Face model's folder or a .json config."


@dataclass(frozen=True)
class Model:
    folder: Path
    program: Program
    plan: Plan  # of the method to run
    feed: Feed
    interface: MethodInterface
    held_out: HeldOutExamples | None = None

    @property
    def files(self) -> list[Path]:
        """Those that a capture keeps."""
        names = (PROGRAM_NAME, RECORD_NAME, DATA_NAME, SCRIPT_NAME, CALIBRATION_NAME)
        paths = (self.folder / name for name in names)
        return [path for path in paths if path.exists()] + self.vela_files

    @property
    def vela_files(self) -> list[Path]:
        return sorted(self.folder.glob("vela_*"))

    @property
    def refusals(self) -> dict[str, str]:
        """By node, why the partitioner left it; known only if the model was exported here."""
        file = self.folder / "refusals.json"
        return msgspec.json.decode(file.read_bytes(), type=dict[str, str]) if file.exists() else {}

    @property
    def data(self) -> Path | None:
        return next((path for path in self.files if path.name == DATA_NAME), None)


def model_file(model: str) -> Path:
    module = module_of(model)
    return module[0] if module else Path(hub_name(model) or model)


def model_stem(model: str) -> str:
    """What its folders are called. A dot in a Hugging Face name starts no suffix."""
    return model_file(model).name if hub_name(model) else model_file(model).stem


def check_model_exists(model: str) -> None:
    if name := hub_name(model):
        if name.startswith(("/", ".", "~")) and not Path(name, "config.json").is_file():
            raise InputError(f"{name}: no config.json is there. Name a folder that save_pretrained wrote.")
    elif not model_file(model).is_file():
        raise InputError(f"{model_file(model)}: no such file. {_MODEL_CURE}")


def prepare_model(request: CaptureRequest, folder: Path, monitor: Monitor) -> Model:
    folder.mkdir()
    if module_of(request.model) or hub_name(request.model):
        export(request, folder / PROGRAM_NAME, folder / RECORD_NAME, folder / EXAMPLE_NAME, monitor)
    else:
        _copy(request, folder, monitor)
    return model_in(folder, request, monitor, folder / EXAMPLE_NAME)


def model_in(folder: Path, request: CaptureRequest, monitor: Monitor, example: Path) -> Model:
    with opened(InputFile(folder / PROGRAM_NAME, FileKind.PROGRAM, named=True)) as data:
        program, methods = read_program(data), read_interfaces(data)
    plan = _chosen_plan(program, request, monitor)
    feed = _feed(methods, methods[plan.name], request, example)
    for note in feed.notes:
        monitor.note(f"{model_file(request.model).name}: {note}")
    return Model(folder, program, plan, feed, methods[plan.name])


def _copy(request: CaptureRequest, folder: Path, monitor: Monitor) -> None:
    program = Path(request.model)
    with opened(_of_kind(program, FileKind.PROGRAM, _MODEL_CURE)) as data:
        read_program(data)  # A damaged one is reported under its own name.
        (folder / PROGRAM_NAME).write_bytes(program_bytes(data))  # Runners take no bundles.
    beside = program.with_suffix(".ptd")
    if weights := request.data or (beside if beside.is_file() else None):
        _of_kind(weights, FileKind.WEIGHTS, "Give --data the .ptd that was exported with the program.")
        shutil.copyfile(weights, folder / DATA_NAME)
    if record := find_record(program, request.record, monitor):
        shutil.copyfile(record, folder / RECORD_NAME)


def _of_kind(path: Path, kind: FileKind, cure: str) -> InputFile:
    files = gather([path])
    if [(file.path, file.kind) for file in files] != [(path, kind)]:
        raise InputError(f"{path}: not an ExecuTorch {kind} file. {cure}")
    return files[0]


def find_record(program: Path, named: Path | None, monitor: Monitor) -> Path | None:
    """The named record, or else the first beside the program that is of the same export."""
    if named:
        if not _fits(named, program):
            raise InputError(
                f"{named}: not the ETRecord of {program}. Give --record the one exported with it."
            )
        return named
    stem = program.stem
    for name in (f"{stem}.etrecord", f"{program.name}.etrecord", f"{stem}_etrecord.bin", "etrecord.bin"):
        if (record := program.with_name(name)).is_file():
            try:
                if _fits(record, program):
                    return record
                monitor.note(f"{record} is left out: it is of another export.")
            except InputError as error:
                monitor.note(f"left out {error}")
    monitor.note(
        f"{program.name} has no ETRecord beside it. Name one with --record to see modules and source lines."
    )
    return None


def _fits(record: Path, program: Path) -> bool:
    profile = open_profile([record, program])
    return bool(profile.files_of(FileKind.RECORD)) and not profile.is_mismatched


def _chosen_plan(program: Program, request: CaptureRequest, monitor: Monitor) -> Plan:
    runnable = [name for name, plan in program.plans.items() if len(plan.opcode)]
    name = request.method or next(iter(["forward"] if "forward" in runnable else runnable), None)
    if name not in runnable:
        problem = f"no method {name} to run" if name else "no method to run"
        raise InputError(
            f"{request.model}: {problem}. It has: {', '.join(runnable) or 'only constant ones'}."
        )
    if len(runnable) > 1 and not request.method:
        monitor.note(f"running {name}. Choose another of {', '.join(runnable)} with --method.")
    return program.plans[name]


def _feed(
    methods: dict[str, MethodInterface], method: MethodInterface, request: CaptureRequest, example: Path
) -> Feed:
    if hub_name(request.model) and declares_cache(methods, method) and not request.inputs:
        prompt = given_feed(method, [example])
        if request.runner:
            return replace(prompt, notes=["a runner repeats one call, so every run is the prefill."])
        ids = prompt.tensors[0].values
        return token_feed(methods, method, request.prompt_tokens or ids.shape[1], request.decode_steps, ids)
    if request.generates_tokens:
        return token_feed(methods, method, request.prompt_tokens or DEFAULT_TOKENS, request.decode_steps)
    if request.inputs or example.exists():
        return given_feed(method, request.inputs or [example])
    return seeded_feed(method, declares_cache(methods, method))
