"""Finding the files that a record's stack traces name. The record may be a stranger's, and so its paths."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import decode_source
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from etstudio.model.inputs import FileKind
from etstudio.model.profile import Profile
from etstudio.readers.archives import is_folder_archive, opened_archive
from etstudio.readers.files import naming
from etstudio.util.errors import InputError

LARGEST_BYTES = 2 * 2**20
_MOST_STEPS = 32
# Shares and devices on Windows, and the folders under which Unix mounts any host that is named.
_NETWORK = re.compile(r"[\\/]{2}|[\\/]\?\?[\\/]|/(?:net|afs|smb|network)/", re.IGNORECASE)


class SourceFile(NamedTuple):
    """With no `path` the file is missing; with a path and no `lines` it has changed since the export."""

    path: Path | None = None
    lines: list[str] | None = None


def record_folders(profile: Profile) -> list[Path]:
    """A record's folder and the one above: records are often saved to a project's output folder.

    For a record in an archive, those inside it and those around it.
    """
    places = (
        place for file in profile.files_of(FileKind.RECORD) for place in (file.path, file.archive) if place
    )
    return list(dict.fromkeys(folder for place in places for folder in place.absolute().parents[:2]))


def find_source(recorded: str, held: Mapping[int, str], folders: Sequence[Path]) -> SourceFile:
    """The first candidate that still has the lines that the record holds, by their numbers."""
    changed = SourceFile()
    for path in _candidates(recorded, folders):
        if (lines := _read(path)) is not None:
            if all(0 < number <= len(lines) and text in lines[number - 1] for number, text in held.items()):
                return SourceFile(path, lines)
            changed = changed if changed.path else SourceFile(path)
    return changed


def _candidates(recorded: str, folders: Sequence[Path]) -> Iterator[Path]:
    """The path itself, then each of its tails under each folder, longest first."""
    steps = PureWindowsPath(recorded).parts[-_MOST_STEPS:]  # It splits at both kinds of slash.
    if not recorded.endswith(".py"):
        return
    plain = os.path.normpath(recorded)
    if Path(plain).is_absolute() and not _NETWORK.match(recorded) and not _NETWORK.match(plain):
        yield Path(plain)
    leaves = [at for at, step in enumerate(steps) if step == ".." or PureWindowsPath(step).anchor]
    for folder in folders:
        for first in range(max(leaves, default=-1) + 1, len(steps)):
            path = folder.absolute().joinpath(*steps[first:])
            if _NETWORK.match(str(folder.absolute()) + "/") or not _NETWORK.match(str(path)):
                yield path


def _read(path: Path) -> list[str] | None:
    try:
        archive = next((parent for parent in path.parents if parent.is_file()), None)
        data = _packed_bytes(archive, path) if archive else _file_bytes(path)
        return decode_source(data).split("\n") if 0 < len(data) <= LARGEST_BYTES else None
    except (
        OSError,
        InputError,
        ValueError,
        SyntaxError,
        LookupError,
    ):  # The last three: bad names and encodings.
        return None


def _file_bytes(path: Path) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_BYTES:
        return b""
    with path.open("rb") as file:
        return file.read(status.st_size)


def _packed_bytes(archive: Path, path: Path) -> bytes:
    name = path.relative_to(archive).as_posix()
    with naming(archive):
        if not is_folder_archive(archive):
            return b""
        # `tar c .` starts each name with "./".
        with (
            opened_archive(archive) as opened,
            opened.open(name if name in opened.sizes else f"./{name}") as member,
        ):
            return member.read(LARGEST_BYTES + 1)
