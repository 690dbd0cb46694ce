"""Files that may or may not be one profile: several dumps, records or programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from etstudio.model.inputs import PROFILE_KINDS, FileKind, InputFile
from etstudio.model.profile import Notice, Profile
from etstudio.readers.c_array import is_c_array
from etstudio.readers.etdump import dump_root, is_dump
from etstudio.readers.files import opened
from etstudio.readers.input_kind import HEAD_BYTES
from etstudio.readers.manifest import Manifest
from etstudio.util.errors import ChoiceError, Option
from etstudio.util.units import first_few


def check_one_export(files: Sequence[InputFile]) -> None:
    for kind in (FileKind.RECORD, FileKind.PROGRAM):
        rivals = [file for file in files if file.kind == kind]
        if len(rivals) > 1:
            raise ChoiceError(
                f"{rivals[0].path}: it is one of {len(rivals)} {kind}s ({_names(rivals)}), and a profile "
                "has one. Name the files of one export, and compare another with --vs.",
                _options(rivals, files),
            )


def pooling_notices(profile: Profile, manifests: Mapping[Path, Manifest], pool: bool) -> list[Notice]:
    """Dumps that the user named pool. Those found in a folder may be of different builds."""
    notices = []
    for method in profile.methods:
        dumps = [profile.dumps[dump] for dump in sorted(set(method.runs.dump.tolist()))]
        if len({_capture_of(dump, manifests) for dump in dumps}) < 2:
            continue
        if not pool and not all(dump.named for dump in dumps):
            folder = next(dump for dump in dumps if not dump.named).path.parent
            raise ChoiceError(
                f"{folder}: it holds {len(dumps)} dumps of {method.name} ({_names(dumps)}), which may be of "
                "different builds. Name one, compare two with --vs, or pass --pool.",
                _options(dumps, profile.files),
                can_pool=True,
            )
        notices.append(
            Notice("pooled", f"The runs of {method.name} in {_names(dumps)} are pooled, as if of one build.")
        )
    return notices


def without_copies_from_logs(files: list[InputFile]) -> list[InputFile]:
    """People keep a console log beside the dump that they decoded from it."""
    found = [file for file in files if file.kind == FileKind.DUMP and not file.named]
    logs = [file for file in found if _is_log(file)] if len(found) > 1 else []
    if not logs:
        return files
    decoded = {_content(file) for file in found if file not in logs}
    return [file for file in files if file not in logs or _content(file) not in decoded]


def without_copies_as_c_arrays(files: list[InputFile]) -> list[InputFile]:
    """A firmware's folder holds the program beside the header that was made from it."""
    programs = [file for file in files if file.kind == FileKind.PROGRAM]
    arrays = [file for file in programs if not file.named and _is_c_array(file)] if len(programs) > 1 else []
    return files if len(arrays) == len(programs) else [file for file in files if file not in arrays]


def _is_c_array(file: InputFile) -> bool:
    with opened(file) as data:
        return is_c_array(bytes(data[:HEAD_BYTES]))


def _is_log(file: InputFile) -> bool:
    with opened(file) as data:
        return not is_dump(bytes(data[:20]))


def _content(file: InputFile) -> int:
    with opened(file) as data:
        return hash(bytes(dump_root(data).data))


def _capture_of(dump: InputFile, manifests: Mapping[Path, Manifest]) -> Path:
    """The rounds that one manifest lists are one capture."""
    manifest = manifests.get(dump.path.parent)
    return dump.path.parent if manifest and dump.plain_path.name in manifest.dumps else dump.path


def _options(rivals: Sequence[InputFile], files: Sequence[InputFile]) -> tuple[Option, ...]:
    """Each rival with the other files; of a kind that has several, with those of its own name or folder."""
    others = [file for file in files if file not in rivals and not file.is_stray]
    kinds = [file.kind for file in others if file.kind in PROFILE_KINDS and file.kind != rivals[0].kind]
    return tuple(
        Option(
            label,
            (
                rival.path,
                *(own.path for own in others if kinds.count(own.kind) < 2 or _belongs(own, rival, rivals)),
            ),
        )
        for rival, label in zip(rivals, _labels(rivals), strict=True)
    )


def _belongs(file: InputFile, rival: InputFile, rivals: Sequence[InputFile]) -> bool:
    folders = [each.path.parent for each in rivals]
    if folders.count(file.path.parent) == 1:
        return file.path.parent == rival.path.parent
    is_elsewhere = file.path.parent in folders and file.path.parent != rival.path.parent
    return file.path.stem == rival.path.stem and not is_elsewhere


def _labels(files: Sequence[InputFile]) -> list[str]:
    """With as many of their folders as it takes to tell them apart."""
    parts = [file.path.absolute().parts for file in files]
    depth = 1
    while len({own[-depth:] for own in parts}) < len(set(parts)):
        depth += 1
    return [Path(*own[-depth:]).as_posix() for own in parts]


def _names(files: Sequence[InputFile]) -> str:
    return first_few(_labels(files), 5)
