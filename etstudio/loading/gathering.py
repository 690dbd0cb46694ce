"""From the paths that the user gave to the files that they stand for."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from etstudio.loading.experiments import experiment_options
from etstudio.loading.kinds import INPUT_KINDS, has_usual_suffix, is_searched_as_text, kind_of_file
from etstudio.model.inputs import PROFILE_KINDS, FileKind, InputFile
from etstudio.readers import limits
from etstudio.readers.archives import is_folder_archive, is_packed, keeping_archives_open, opened_archive
from etstudio.readers.files import naming
from etstudio.readers.input_kind import HEAD_BYTES
from etstudio.util.errors import ChoiceError, FormatError, InputError, Option
from etstudio.util.sorting import natural_key
from etstudio.util.units import first_few

_DEEPEST_FOLDER = 3
_DEEPEST_IN_ARCHIVE = 8  # levels that hold files
_MOST_FILES_A_LEVEL = 5000

_Filter = Callable[[str], bool]  # of files' names


@keeping_archives_open()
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
            return _choose(path, partial(_folder_levels, path))
        if path.is_file():
            file = _on_disk(path, named=True)
            if file.kind != FileKind.OTHER or not _is_packed(path):
                return [file]
            return _in_archive(path, path) if is_folder_archive(path) else [_under_gzip(path, named=True)]
        archive = next((parent for parent in path.parents if parent.is_file()), None)
        if archive is not None and is_folder_archive(archive):
            return _in_archive(archive, path)
        raise FormatError(
            "it is no regular file. Save it as one." if path.exists() else "no such file or folder."
        )


def _choose(folder: Path, levels: Callable[[_Filter], Iterable[list[InputFile]]]) -> list[InputFile]:
    """The shallowest files of each kind: what lies below a folder's own dump is another profile."""
    found: list[InputFile] = []
    for level in levels(lambda _name: True):
        settled = {file.kind for file in found} & set(PROFILE_KINDS)
        found += [file for file in level if file.kind not in settled]
        if any(file.kind == FileKind.DUMP for file in found):
            break
    bundles = [file for file in found if file.kind == FileKind.BUNDLE]
    found = [file for file in found if file.kind != FileKind.BUNDLE]  # Beside its own files, one is a copy.
    if bundles and not any(file.kind in PROFILE_KINDS for file in found):
        check_one_bundle(folder, bundles)
        return bundles
    if not any(file.kind in (*PROFILE_KINDS, FileKind.ESTIMATES) for file in found):
        raise FormatError(
            "it holds no ETRecord, ETDump or program. Name the files, or the folder they are in."
        )
    if options := experiment_options(folder, found):
        names = ", ".join(option.label for option in options)
        message = (
            f"{folder}: it holds {len(options)} experiments ({names}). Open one, or compare two with --vs."
        )
        raise ChoiceError(message, options)
    if {FileKind.RECORD, FileKind.DUMP} <= {file.kind for file in found}:  # The search stopped at the dump.
        below = chain.from_iterable(levels(_is_export_name))
        found += [file for file in below if file.kind == FileKind.ESTIMATES]
    return found


def check_one_bundle(place: Path, bundles: Sequence[InputFile]) -> None:
    if len(bundles) > 1:
        options = sorted(
            (Option(file.plain_path.stem, (file.path,)) for file in bundles),
            key=lambda option: natural_key(option.label),
        )
        raise ChoiceError(
            f"{place}: there are {len(options)} bundles ({first_few([own.label for own in options], 4)}). "
            "Open one, compare two with --vs, or see them all with `etstudio history`.",
            tuple(options),
        )


def _is_export_name(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for kind in INPUT_KINDS for pattern in kind.export_names)


def _folder_levels(top: Path, is_wanted: _Filter) -> Iterator[list[InputFile]]:
    folders = [top]
    for _ in range(_DEEPEST_FOLDER + 1):
        readable = (folder for folder in folders if folder == top or os.access(folder, os.R_OK | os.X_OK))
        listed = (entry for folder in readable for entry in folder.iterdir() if not _is_hidden(entry.name))
        entries = sorted(islice(listed, _MOST_FILES_A_LEVEL))
        yield _files_of_level([entry for entry in entries if is_wanted(entry.name) and entry.is_file()])
        folders = [entry for entry in entries if entry.is_dir()]


def _files_of_level(paths: list[Path]) -> list[InputFile]:
    """A compressed file counts where no plain one is of its kind: beside one, it is an old copy."""
    files = [_on_disk(path, named=False) for path in paths]
    plain_kinds = {file.kind for file in files}
    for at, file in enumerate(files):
        if file.kind == FileKind.OTHER and file.path.suffix == ".gz":
            inner = _stray_under_gzip(file, is_needed=FileKind.DUMP not in plain_kinds)
            files[at] = inner if inner.kind == FileKind.OTHER or inner.kind not in plain_kinds else file
    return files


def _stray_under_gzip(file: InputFile, is_needed: bool) -> InputFile:
    try:
        with naming(file.path):
            return file if is_folder_archive(file.path) else _under_gzip(file.path, named=False)
    except InputError:
        if is_needed and has_usual_suffix(file.path.with_suffix("")):
            raise
        return file


def _on_disk(path: Path, named: bool) -> InputFile:
    file = InputFile(path, FileKind.OTHER, named)
    if not (named or has_usual_suffix(path) or os.access(path, os.R_OK)):
        return file
    with naming(path), path.open("rb") as stream:
        return replace(file, kind=kind_of_file(file, stream.read(HEAD_BYTES), path.stat().st_size))


def _under_gzip(path: Path, named: bool) -> InputFile:
    return next(_recognised([InputFile(path, FileKind.OTHER, named, archive=path)], path))


def _in_archive(archive: Path, path: Path) -> list[InputFile]:
    """The member at `path`, or the members under it."""
    levels: dict[int, list[InputFile]] = {}
    with naming(archive), opened_archive(archive) as opened:
        names = sorted(opened.sizes)
    wanted = path.parts[len(archive.parts) :]
    for name in names:
        steps = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
        if (
            not name.endswith(("/", "\\"))
            and not any(map(_is_hidden, steps))
            and steps[: len(wanted)] == wanted
        ):
            level = levels.setdefault(len(steps) - len(wanted), [])
            if len(level) < _MOST_FILES_A_LEVEL:
                level.append(
                    InputFile(archive.joinpath(*steps), FileKind.OTHER, steps == wanted, archive, name)
                )
    if 0 in levels and wanted:
        return list(_recognised(levels[0][:1], archive))
    if not levels and wanted:
        raise InputError(f"{path}: no such file in the archive.")
    shallowest_first = [levels[depth] for depth in sorted(levels) if depth][: _DEEPEST_IN_ARCHIVE + 1]
    return _choose(path, partial(_archive_levels, archive, shallowest_first))


def _archive_levels(
    archive: Path, levels: list[list[InputFile]], is_wanted: _Filter
) -> Iterator[list[InputFile]]:
    wanted = [[file for file in level if is_wanted(file.path.name)] for level in levels]
    files = _recognised(chain.from_iterable(wanted), archive)
    return (list(islice(files, len(level))) for level in wanted)


def _recognised(members: Iterable[InputFile], archive: Path) -> Iterator[InputFile]:
    """Each with its kind."""
    text_bytes = 0
    for file in members:
        with naming(file.path), opened_archive(archive) as opened:
            with opened.open(file.member) as stream:
                head, size = stream.read(HEAD_BYTES), opened.sizes[file.member]
            text_bytes += size * is_searched_as_text(file.path, head, size)
            limits.enforce_expansion(text_bytes, archive.stat().st_size)
            kind = kind_of_file(file, head, size)
        yield replace(file, kind=kind)


def _is_packed(path: Path) -> bool:
    with path.open("rb") as stream:
        return is_packed(stream.read(HEAD_BYTES))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
