"""The one way from paths to a profile, for the API, the command line and the window alike."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from etstudio.analysis.bulk import no_collection
from etstudio.analysis.choices import check_one_export, pooling_notices, without_copies_from_logs
from etstudio.analysis.timing import RunChoice
from etstudio.errors import InputError
from etstudio.linking.events import Events, pool_events, sort_events
from etstudio.linking.matching import DumpHint
from etstudio.linking.profile import link_profile
from etstudio.model.inputs import PROFILE_KINDS, FileKind, InputFile
from etstudio.model.profile import Profile, Unit
from etstudio.model.program import Program
from etstudio.progress import Progress, no_progress
from etstudio.readers.detection import has_usual_suffix
from etstudio.readers.etdump import read_dump
from etstudio.readers.etrecord import read_record
from etstudio.readers.files import naming, opened
from etstudio.readers.gathering import gather
from etstudio.readers.kernel_log import is_kernel_log
from etstudio.readers.manifest import Manifest, read_manifest
from etstudio.readers.program import read_program


def open_profile(
    paths: Sequence[Path], unit: str | None = None, pool: bool = False, progress: Progress | None = None
) -> Profile:
    """Raises InputError, or ChoiceError if the paths stand for several profiles."""
    if not paths:
        raise InputError("no files given. Name an ETRecord, an ETDump or a program, or a folder of them.")
    if unit not in (None, *get_args(Unit)):
        raise InputError(f"{unit!r} is not a unit. Choose ns, us or cycles.")
    report = progress or no_progress
    files = without_copies_from_logs(gather(paths))
    check_one_export(files)
    of_kind = {kind: [file for file in files if file.kind == kind] for kind in FileKind}
    dumps, manifests = of_kind[FileKind.DUMP], _manifests(of_kind[FileKind.MANIFEST])
    to_read = [file for file in files if file.kind in PROFILE_KINDS]

    def announced(file: InputFile) -> InputFile:
        report(f"Reading {file.path.name}", to_read.index(file) / (len(to_read) + 1))
        return file

    to_read.sort(key=lambda file: PROFILE_KINDS[::-1].index(file.kind))
    with no_collection():
        events = pool_events([_read_events(announced(file)) for file in dumps])
        _check_unrecognised(files, events.logs_tensors)
        program = next((_read_program(announced(file)) for file in of_kind[FileKind.PROGRAM]), None)
        record = next((read_record(announced(file)) for file in of_kind[FileKind.RECORD]), {})
        report("Linking events to nodes", len(to_read) / (len(to_read) + 1))
        hints = [_hint(file, manifests.get(file.path.parent)) for file in dumps]
        with naming(to_read[0].path):
            profile = link_profile(paths, files, record, program, events, hints, cast(Unit | None, unit))
    notices = [*profile.notices, *pooling_notices(profile, manifests, pool)]
    if events.logs_tensors:
        from etstudio.analysis.tensors import buffer_notices  # Few dumps log tensors.

        notices += buffer_notices(profile)
    return replace(profile, notices=tuple(notices))


def check_choice(profile: Profile, choice: RunChoice, method: str | None = None) -> None:
    """Raises InputError for a method that does not exist, or a choice that leaves no run."""
    where = (profile.dumps or profile.files)[0].path
    if method is not None and profile.method(method) is None:
        names = ", ".join(own.name for own in profile.methods if not own.is_constant)
        raise InputError(f"{where}: there is no method {method!r}. Choose one of: {names}.")
    ran = [own for own in profile.methods if len(own.runs) and method in (None, own.name)]
    if ran and not any(len(choice.runs_of(own)) for own in ran):
        most = max(ran, key=lambda own: len(own.runs))
        raise InputError(
            f"{where}: no run is left of the {len(most.runs)} that {most.name} has. Skip fewer, or widen "
            "the range."
        )


def check_not_an_input(output: Path, *profiles: Profile) -> None:
    inputs = (file for profile in profiles for file in profile.files if file.archive or not file.is_stray)
    for path in {file.on_disk for file in inputs}:
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(
                f"{output}: it is one of the files being read. Choose another name for the output."
            )


def _read_events(file: InputFile) -> Events:
    with opened(file) as data:
        trace = read_dump(data)
        del data  # Unmaps the file before the next large step.
        return sort_events(trace)


def _read_program(file: InputFile) -> Program:
    with opened(file) as data:
        return read_program(data)


def _manifests(files: Sequence[InputFile]) -> dict[Path, Manifest]:
    manifests = {}
    for file in files:
        with opened(file) as data:
            manifests[file.path.parent] = read_manifest(data)
    return manifests


def _hint(dump: InputFile, manifest: Manifest | None) -> DumpHint:
    if manifest is None or dump.path.name not in manifest.dumps:
        return DumpHint(dump.path.name)
    return DumpHint(dump.path.name, manifest.method, manifest.warmup_runs[dump.path.name])


def _check_unrecognised(files: Sequence[InputFile], logs_tensors: bool) -> None:
    """A file with no signature can only be a debug buffer or a kernel log."""
    for file in files:
        if file.kind == FileKind.OTHER and (has_usual_suffix(file.path) or (file.named and not logs_tensors)):
            with opened(file) as data:
                if not is_kernel_log(data):
                    raise InputError(
                        f"{file.path}: it is not an ETRecord, an ETDump, a program, or a console log that "
                        "holds a dump. Check that it is the file that the export or the runner wrote."
                    )
    if not any(file.kind in PROFILE_KINDS for file in files):
        raise InputError(
            f"{files[0].path}: it cannot be opened alone. Add the ETRecord, ETDump or program that it goes "
            "with."
        )
