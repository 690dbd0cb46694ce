"""From the paths that the user gave to the files that they stand for."""

import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

from etstudio.loading.experiments import experiment_options
from etstudio.loading.kinds import ZIP_SIGNATURES, has_usual_suffix, kind_of_file
from etstudio.model.inputs import PROFILE_KINDS, FileKind, InputFile
from etstudio.readers.files import naming, open_member
from etstudio.readers.input_kind import HEAD_BYTES
from etstudio.util.errors import ChoiceError, FormatError, InputError

_DEEPEST_FOLDER = 3
_MOST_FILES_A_LEVEL = 5000


def gather(paths: Sequence[Path]) -> list[InputFile]:
    """Each file once, with its kind. Raises ChoiceError for a folder of several experiments."""
    files: dict[str, InputFile] = {}
    for path in paths:
        for file in _files_at(path):
            identity = os.path.realpath(file.path)
            if file.named or identity not in files:
                files[identity] = file
    return list(files.values())


def _files_at(path: Path) -> list[InputFile]:
    with naming(path):
        if path.is_dir():
            return _choose(path, _folder_levels(path))
        if path.is_file():
            file = _on_disk(path, named=True)
            return _in_zip(path, path) if file.kind == FileKind.OTHER and _is_zip(path) else [file]
        archive = next((parent for parent in path.parents if parent.is_file()), None)
        if archive is not None and _is_zip(archive):
            return _in_zip(archive, path)
        raise FormatError(
            "it is no regular file. Save it as one." if path.exists() else "no such file or folder."
        )


def _choose(folder: Path, levels: Iterable[list[InputFile]]) -> list[InputFile]:
    """The shallowest files of each kind: what lies below a folder's own dump is another profile."""
    found: list[InputFile] = []
    for level in levels:
        settled = {file.kind for file in found} & set(PROFILE_KINDS)
        found += [file for file in level if file.kind not in settled]
        if any(file.kind == FileKind.DUMP for file in found):
            break
    if not any(file.kind in PROFILE_KINDS for file in found):
        raise FormatError(
            "it holds no ETRecord, ETDump or program. Name the files, or the folder they are in."
        )
    if options := experiment_options(folder, found):
        names = ", ".join(option.label for option in options)
        message = (
            f"{folder}: it holds {len(options)} experiments ({names}). Open one, or compare two with --vs."
        )
        raise ChoiceError(message, options)
    return found


def _folder_levels(top: Path) -> Iterator[list[InputFile]]:
    folders = [top]
    for _ in range(_DEEPEST_FOLDER + 1):
        readable = (folder for folder in folders if folder == top or os.access(folder, os.R_OK | os.X_OK))
        listed = (entry for folder in readable for entry in folder.iterdir() if not _is_hidden(entry.name))
        entries = sorted(islice(listed, _MOST_FILES_A_LEVEL))
        files = (entry for entry in entries if entry.is_file())
        yield [
            _on_disk(own, named=False) for own in files if has_usual_suffix(own) or os.access(own, os.R_OK)
        ]
        folders = [entry for entry in entries if entry.is_dir()]


def _on_disk(path: Path, named: bool) -> InputFile:
    file = InputFile(path, FileKind.OTHER, named)
    with naming(path), path.open("rb") as stream:
        return replace(file, kind=kind_of_file(file, stream.read(HEAD_BYTES), path.stat().st_size))


def _in_zip(archive: Path, path: Path) -> list[InputFile]:
    """The member at `path`, or the members under it."""
    with naming(archive), zipfile.ZipFile(archive) as opened:
        levels: dict[int, list[tuple[Path, str]]] = {}
        for name in sorted(opened.namelist()):
            steps = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
            own = archive.joinpath(*steps)
            if (
                not name.endswith(("/", "\\"))
                and not any(map(_is_hidden, steps))
                and own.is_relative_to(path)
            ):
                levels.setdefault(len(own.parts) - len(path.parts), []).append((own, name))

        def member(own: Path, name: str) -> InputFile:
            file = InputFile(own, FileKind.OTHER, own == path, archive, name)
            with naming(own), open_member(opened, name) as stream:
                return replace(
                    file, kind=kind_of_file(file, stream.read(HEAD_BYTES), opened.getinfo(name).file_size)
                )

        if 0 in levels:
            return [member(*levels[0][0])]
        if not levels and path != archive:
            raise InputError(f"{path}: no such file in the zip.")
        shallowest_first = (levels[depth][:_MOST_FILES_A_LEVEL] for depth in sorted(levels))
        return _choose(path, ([member(*entry) for entry in level] for level in shallowest_first))


def _is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in ZIP_SIGNATURES


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
