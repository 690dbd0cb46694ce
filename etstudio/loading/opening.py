"""The one way from paths to a profile, for the API, the command line and the window alike."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from etstudio.linking.events import pool_events
from etstudio.linking.matching import DumpHint
from etstudio.linking.profile import link_profile
from etstudio.loading.ambiguity import (
    check_one_export,
    pooling_notices,
    without_copies_as_c_arrays,
    without_copies_from_logs,
)
from etstudio.loading.captures import Captures
from etstudio.loading.gathering import check_one_bundle, gather
from etstudio.loading.kinds import DUMP, INPUT_KINDS, PROGRAM, RECORD, has_usual_suffix
from etstudio.model.inputs import PROFILE_KINDS, FileKind, InputFile
from etstudio.model.profile import Profile
from etstudio.readers.archives import keeping_archives_open
from etstudio.readers.files import naming, stamped
from etstudio.readers.manifest import MANIFEST, Manifest
from etstudio.util.errors import InputError
from etstudio.util.progress import Progress, no_progress
from etstudio.util.units import Unit


@keeping_archives_open()
def open_profile(
    paths: Sequence[Path], unit: str | None = None, pool: bool = False, progress: Progress | None = None
) -> Profile:
    """Raises InputError, or ChoiceError if the paths stand for several profiles."""
    if not paths:
        raise InputError("no files given. Name an ETRecord, an ETDump or a program, or a folder of them.")
    if unit not in (None, *get_args(Unit)):
        raise InputError(f"{unit!r} is not a unit. Choose ns, us or cycles.")
    report = progress or no_progress
    files = gather(paths)
    if bundles := [file for file in files if file.kind == FileKind.BUNDLE]:
        return _from_bundle(paths, bundles, files, cast(Unit | None, unit))
    files = without_copies_as_c_arrays(without_copies_from_logs(files))
    check_one_export(files)
    as_found = [stamped(file) for file in files]  # for what is read later, such as tensors
    captures = Captures(files)
    contents = _read_all([file for file in files if file.kind != MANIFEST.name], report) | captures.manifests
    dumps, manifests = DUMP.among(contents), MANIFEST.among(contents)
    of_folder = {file.path.parent: manifest for file, manifest in manifests.items()}
    events = pool_events(list(dumps.values()))
    _check_unrecognised(files, events.logs_tensors)
    report("Linking events to nodes", len(contents) / (len(contents) + 1))
    with naming(next(iter(contents)).path):
        profile = link_profile(
            paths,
            as_found,
            next(iter(RECORD.among(contents).values()), {}),
            next(iter(PROGRAM.among(contents).values()), None),
            events,
            [_hint(file, of_folder.get(file.path.parent)) for file in dumps],
            cast(Unit | None, unit) or _recorded_unit(list(dumps), of_folder),
        )
    profile = _with_side_files(
        profile, {f: own for f, own in contents.items() if f.kind not in PROFILE_KINDS}
    )
    notices = [*profile.notices, *captures.notices()]
    notices += pooling_notices(profile, of_folder, pool or captures.has_unlisted_rounds)
    profile = replace(profile, notices=tuple(notices))
    if events.logs_tensors:
        from etstudio.loading.debug_buffers import with_buffers_checked  # Few dumps log tensors.

        return with_buffers_checked(profile)
    return profile


def _from_bundle(
    paths: Sequence[Path], bundles: Sequence[InputFile], files: Sequence[InputFile], unit: Unit | None
) -> Profile:
    from etstudio.loading.bundles import open_bundle  # Its schema takes a while to build.

    if other := next((file for file in files if file not in bundles), None):
        raise InputError(
            f"{bundles[0].path}: a bundle is a whole profile, so {other.path.name} cannot be added to it. "
            "Open it alone, or compare the two."
        )
    check_one_bundle(paths[0], bundles)
    profile = open_bundle(paths, bundles[0])
    return replace(profile, unit=unit, unit_assumed=False) if unit else profile


def _read_all(files: Sequence[InputFile], report: Progress) -> dict[InputFile, object]:
    """Dumps come first: they need the most memory, and give most of it back."""
    kinds = dict.fromkeys((DUMP, *INPUT_KINDS))
    known = [(file, kind) for kind in kinds for file in files if file.kind == kind.name]
    contents = {}
    for done, (file, kind) in enumerate(known):
        report(f"Reading {file.path.name}", done / (len(known) + 1))
        contents[file] = kind.read(file)
    return contents


def _with_side_files(profile: Profile, contents: dict[InputFile, object]) -> Profile:
    profile = replace(profile, side_files=contents)
    for kind in INPUT_KINDS:
        if kind.add_to and (own := kind.among(contents)):
            profile = kind.add_to(profile, own)
    return profile


def _hint(dump: InputFile, manifest: Manifest | None) -> DumpHint:
    if manifest is None or dump.plain_path.name not in manifest.dumps:
        return DumpHint(dump.plain_path.name)
    return DumpHint(dump.plain_path.name, manifest.method, manifest.warmup_runs[dump.plain_path.name])


def _recorded_unit(dumps: Sequence[InputFile], manifests: dict[Path, Manifest]) -> Unit | None:
    """Known only if every dump is a capture's."""
    found = ((dump, manifests.get(dump.path.parent)) for dump in dumps)
    units = {own.unit if own and dump.plain_path.name in own.dumps else None for dump, own in found}
    return units.pop() if len(units) == 1 else None


def _check_unrecognised(files: Sequence[InputFile], logs_tensors: bool) -> None:
    """A file with no signature can only be a debug buffer."""
    for file in files:
        if file.kind == FileKind.OTHER and (
            has_usual_suffix(file.plain_path) or (file.named and not logs_tensors)
        ):
            raise InputError(
                f"{file.path}: it is not an ETRecord, an ETDump, a program, or a console log that "
                "holds a dump. Check that it is the file that the export or the runner wrote."
            )
    if not any(file.kind in PROFILE_KINDS for file in files):
        first = next((file for file in files if not file.is_stray), files[0])
        advice = next((kind.advice for kind in INPUT_KINDS if kind.name == first.kind), "")
        cure = advice or "Add the ETRecord, ETDump or program that it goes with."
        raise InputError(f"{first.path}: it cannot be opened alone. {cure}")
