"""The files beside an incomplete profile that would complete it. Runs in the loader process."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from etstudio.gui.opening.additions import identify
from etstudio.model.inputs import PROFILE_KINDS, InputFile
from etstudio.util.errors import InputError

_FILES_LOOKED_AT = 200
_TRIED_OF_A_KIND = 6


def matching_neighbours(files: Sequence[InputFile]) -> list[InputFile]:
    """At most one of each missing kind. Each has been opened with the others, and fits."""
    nearby = list(_nearby(files[0].path))
    found: list[InputFile] = []
    for kind in PROFILE_KINDS:
        if all(file.kind != kind for file in files):
            candidates = [file for file in nearby if file.kind == kind][:_TRIED_OF_A_KIND]
            if match := next((file for file in candidates if _fit([*files, *found, file])), None):
                found.append(match)
    return found


def _nearby(path: Path) -> Iterator[InputFile]:
    """Files of the same name first, then those written at about the same time."""
    try:
        written = path.stat().st_mtime
        others = [other for other in path.parent.iterdir() if other.is_file() and other != path]
        others.sort(key=lambda other: (other.stem != path.stem, abs(other.stat().st_mtime - written), other))
    except OSError:
        return
    for other in others[:_FILES_LOOKED_AT]:
        with suppress(InputError):
            yield from (file for file in identify([other]) if file.archive is None)


def _fit(files: Sequence[InputFile]) -> bool:
    from etstudio.loading.opening import open_profile  # The window itself never needs the readers.

    try:
        return not open_profile([file.path for file in files]).is_mismatched
    except InputError:
        return False
