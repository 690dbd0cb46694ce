"""A side that is only dumps is most often another trace of the other side's program."""

from collections.abc import Sequence
from dataclasses import replace

from etstudio.loading.opening import open_profile
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Notice, Profile

_EXPORT_KINDS = (FileKind.RECORD, FileKind.PROGRAM)


def with_each_others_export(a: Profile, b: Profile) -> tuple[Profile, Profile]:
    return with_export_among(a, b.files), with_export_among(b, a.files)


def with_export_among(profile: Profile, others: Sequence[InputFile]) -> Profile:
    """With the record and program among `others`, if it has neither of its own and its dumps fit them."""
    export = [file.path for file in others if file.kind in _EXPORT_KINDS]
    if not export or any(file.kind in _EXPORT_KINDS for file in profile.files):
        return profile
    if profile.bundle or any(file.kind == FileKind.BUNDLE for file in others):  # One cannot be linked again.
        return profile
    unit = None if profile.unit_assumed else profile.unit
    estimates = [file.path for file in others if file.kind == FileKind.ESTIMATES]
    linked = open_profile([*profile.paths, *export, *estimates], unit=unit, pool=True)
    if linked.is_mismatched:
        return profile
    names = " and ".join(path.name for path in export)
    message = f"It is read with the other side's {names}. If it ran another export, add that export's files."
    return replace(linked, notices=(*linked.notices, Notice("borrowed-files", message)))
