"""Tells apart the experiments under one folder: captures, and the SME2 kit's flat or nested results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from etstudio.model.inputs import MODEL_KINDS, FileKind, InputFile
from etstudio.readers.manifest import MANIFEST
from etstudio.util.errors import Option
from etstudio.util.sorting import natural_key

# The kit names every file <model>_<experiment>_t<threads>, plus one of these endings.
_KIT_FILE = re.compile(r"(.+_t\d+)(\.etdump|_xnntrace\.log)")
KERNEL_LOG_NAME = "xnntrace.log"
_TRACE_MARK = re.compile(r"[_-](xnntrace|xnnlog|trace)(?=[_-]|$)")


@dataclass(frozen=True)
class _Experiment:
    place: Path  # its folder, or its files' common stem
    files: list[InputFile]
    is_whole_folder: bool = False


def experiment_options(folder: Path, files: Sequence[InputFile]) -> tuple[Option, ...]:
    """One option for each experiment among the files under `folder`, if there are several."""
    by_folder: dict[Path, list[InputFile]] = {}
    for file in files:
        by_folder.setdefault(file.path.parent, []).append(file)
    traced = [place for place, inside in by_folder.items() if any(map(_is_result, inside))]
    outer = {parent for place in traced for parent in place.parents}
    found = [each for place in traced for each in _split(place, by_folder[place], place not in outer)]
    if len(found) < 2:
        return ()
    options = [Option(_label(each, folder), _paths(each, by_folder, found)) for each in found]
    return tuple(sorted(options, key=lambda option: natural_key(option.label)))


def timed_name(name: str) -> str:
    """Logging slows a runner, so the kernel log of `sme2_on` comes from another, such as `sme2_on_trace`."""
    return _TRACE_MARK.sub("", name)


def _is_result(file: InputFile) -> bool:
    return file.kind in (FileKind.DUMP, MANIFEST.name) or _is_kernel_log(file)


def _is_kernel_log(file: InputFile) -> bool:
    return file.kind != FileKind.DUMP and file.path.name.endswith(KERNEL_LOG_NAME)


def _split(place: Path, inside: list[InputFile], is_leaf: bool) -> list[_Experiment]:
    """The experiments that lie directly in one folder."""
    results = list(filter(_is_result, inside))
    is_capture = any(file.kind == MANIFEST.name for file in results)
    is_kit = not is_capture and any(_KIT_FILE.fullmatch(file.path.name) for file in results)
    if is_capture or (is_leaf and not is_kit):
        return [_Experiment(place, results, is_leaf)]
    by_stem: dict[str, list[InputFile]] = {}
    for file in results:
        match = _KIT_FILE.fullmatch(file.path.name)
        by_stem.setdefault(match[1] if match else file.path.name, []).append(file)
    return [_Experiment(place / stem, members) for stem, members in by_stem.items()]


def _label(experiment: _Experiment, folder: Path) -> str:
    place = experiment.place
    return folder.resolve().name if place == folder else place.relative_to(folder).as_posix()


def _paths(
    experiment: _Experiment, by_folder: dict[Path, list[InputFile]], others: list[_Experiment]
) -> tuple[Path, ...]:
    extra = [*_model_files(experiment, by_folder), *_kernel_log_of_logging_run(experiment, others)]
    if experiment.is_whole_folder:
        return (experiment.place, *(path for path in extra if path.parent != experiment.place))
    return (*(file.path for file in experiment.files), *extra)


def _model_files(experiment: _Experiment, by_folder: dict[Path, list[InputFile]]) -> list[Path]:
    """Of each kind, the nearest one; among several, the one whose name starts the experiment's."""
    first = experiment.files[0].path
    # A capture is whole: a record further up belongs to something else.
    is_capture = any(file.kind == MANIFEST.name for file in experiment.files)
    places = [first.parent] if is_capture else first.parents
    paths = []
    for kind in MODEL_KINDS:
        levels = ([file.path for file in by_folder.get(place, []) if file.kind == kind] for place in places)
        nearest = next(filter(None, levels), [])
        fitting = [path for path in nearest if len(nearest) == 1 or first.name.startswith(path.stem)]
        paths += sorted(fitting, key=lambda path: len(path.stem))[-1:]
    if not is_capture:
        exported = {path.parent for path in paths}
        every = (file for files in by_folder.values() for file in files if file.kind == FileKind.ESTIMATES)
        paths += [file.path for file in every if not exported.isdisjoint(file.path.parents)]
    return paths


def _kernel_log_of_logging_run(experiment: _Experiment, others: list[_Experiment]) -> list[Path]:
    if any(map(_is_kernel_log, experiment.files)):
        return []
    loggers = [other for other in others if timed_name(other.place.name) == experiment.place.name]
    logs = [file.path for logger in loggers for file in logger.files if _is_kernel_log(file)]
    return logs if len(logs) == 1 else []
