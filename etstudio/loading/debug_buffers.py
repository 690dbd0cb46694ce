"""Finds a dump's debug buffer: a file that was named, the dump's own console log, or a file beside it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from etstudio.loading.buffer_fit import Fit, check_fit
from etstudio.loading.kinds import has_usual_suffix
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Notice, Profile
from etstudio.readers.console_log import embedded_files
from etstudio.readers.etdump import is_dump
from etstudio.readers.files import opened, stamped
from etstudio.readers.flatbuffer import Buffer
from etstudio.readers.input_kind import HEAD_BYTES
from etstudio.readers.tensor_log import TensorLog, read_tensor_log
from etstudio.util.errors import ChangedFileError, InputError

NOTICE_CODE = "debug-buffer"

_EMBEDDED_NAME = "debug_buffer.bin"
_TELLING_NAME = re.compile(r"debug|buffer|tensor", re.IGNORECASE)
_TEXT_SUFFIXES = (".log", ".txt", ".json", ".csv", ".md", ".py", ".html")
_MOST_NEIGHBOURS = 2000


class BufferSearch(NamedTuple):
    """A buffer, a problem, or a buffer with a doubt. If several files fit, they are the options."""

    buffer: InputFile | None = None  # the dump itself, if that is a console log that holds it
    problem: str = ""
    options: tuple[InputFile, ...] = ()


def tensor_log_of(dump: InputFile) -> TensorLog:
    with opened(dump) as data:
        return read_tensor_log(data)


@contextmanager
def opened_buffer(buffer: InputFile) -> Iterator[Buffer]:
    with opened(buffer) as data:
        yield _embedded(data) if buffer.kind == FileKind.DUMP else data


def find_buffer(profile: Profile, dump: InputFile, log: TensorLog) -> BufferSearch:
    """The surest kind of candidate decides, so that a wrong file is reported rather than passed over."""
    for candidates, needs_proof in _candidates(profile, dump):
        fits = {file: _fit(file, dump, log) for file in candidates}
        fitting = [
            file for file, fit in fits.items() if not fit.problem and (fit.is_confirmed or not needs_proof)
        ]
        if len(fitting) == 1:
            return BufferSearch(fitting[0], fits[fitting[0]].doubt)
        if fitting:
            names = ", ".join(file.path.name for file in fitting)
            problem = (
                f"{dump.path}: several debug buffers fit it ({names}). Name the right one with the files."
            )
            return BufferSearch(None, problem, tuple(fitting))
        is_of_another_dump = len(profile.dumps) > 1 and all(file.named for file in candidates)
        if candidates and not needs_proof and not is_of_another_dump:
            return BufferSearch(None, fits[candidates[0]].problem)
    return BufferSearch(
        None,
        f"{dump.path}: it logs tensors, but their debug buffer was not found. "
        f"Name it with the files, or put it beside the dump as {dump.path.stem}.debug.bin.",
    )


def with_buffers_checked(profile: Profile) -> Profile:
    """With a warning for each dump whose tensors cannot be shown or trusted.

    A buffer that lies beside a dump joins the files, so that it is not read once it is overwritten.
    """
    files, problems = {file.path: file for file in profile.files}, []
    for dump in profile.dumps:
        try:
            if (log := tensor_log_of(dump)).buffer_bytes:
                search = find_buffer(profile, dump, log)
                problems.append(search.problem)
                if search.buffer:
                    files.setdefault(search.buffer.path, stamped(search.buffer))
        except InputError as error:
            problems.append(str(error))
    notices = [notice for notice in profile.notices if notice.code != NOTICE_CODE]
    notices += [Notice(NOTICE_CODE, problem) for problem in dict.fromkeys(problems) if problem]
    return replace(profile, files=tuple(files.values()), notices=tuple(notices))


def with_buffer(profile: Profile, buffer: InputFile) -> Profile:
    """The profile as if this buffer, and no other, had been named with its files."""
    dropped = {buffer.path, *(file.path for file in _binaries(profile) if file.named)}
    chosen = replace(
        profile,
        paths=(*(path for path in profile.paths if path not in dropped), buffer.path),
        files=(
            *(file for file in profile.files if file.path not in dropped),
            stamped(replace(buffer, named=True)),
        ),
    )
    return with_buffers_checked(chosen)


def _candidates(profile: Profile, dump: InputFile) -> Iterator[tuple[list[InputFile], bool]]:
    """Groups of files, surest first, and whether their content must prove them."""
    named = [file for file in _binaries(profile) if file.named]
    namesakes = [file for file in named if _is_namesake(file.plain_path, dump.plain_path)]
    yield namesakes if len(profile.dumps) > 1 and namesakes else named, False
    with opened(dump) as data:
        is_embedded = bool(_embedded(data))
    yield [dump] if is_embedded else [], False
    neighbours = _neighbours(dump)
    found = {
        file.path: file for file in (*neighbours, *_binaries(profile)) if _may_be_buffer(file.plain_path)
    }
    yield [file for file in found.values() if _is_namesake(file.plain_path, dump.plain_path)], False
    others = [file.path for file in (*neighbours, *profile.dumps) if file.path.suffix in (".etdp", ".etdump")]
    free = [file for path, file in found.items() if not any(_is_namesake(path, other) for other in others)]
    yield [file for file in free if _TELLING_NAME.search(file.path.name)], False
    yield [file for file in free if file.path != dump.path], True


def _binaries(profile: Profile) -> list[InputFile]:
    return [file for file in profile.files_of(FileKind.OTHER) if _may_be_buffer(file.plain_path)]


def _neighbours(dump: InputFile) -> list[InputFile]:
    paths = []
    if dump.archive is None:
        with suppress(OSError):
            paths = [path for path in islice(dump.path.parent.iterdir(), _MOST_NEIGHBOURS) if path.is_file()]
    return [InputFile(path, FileKind.OTHER, named=False) for path in sorted(paths)]


def _may_be_buffer(path: Path) -> bool:
    return not (
        has_usual_suffix(path)
        or path.suffix.lower() in (*_TEXT_SUFFIXES, ".ptd", ".zip", ".gz", ".tgz", ".tar")
    )


def _is_namesake(buffer: Path, dump: Path) -> bool:
    """run.debug.bin or run.bin, for run.etdp."""
    rest = buffer.name.removeprefix(f"{dump.stem}.")
    is_near = buffer.parent == dump.parent and buffer != dump
    return is_near and rest != buffer.name and (rest == "bin" or bool(_TELLING_NAME.match(rest)))


def _embedded(dump: Buffer) -> bytes:
    return b"" if is_dump(bytes(dump[:HEAD_BYTES])) else embedded_files(dump).get(_EMBEDDED_NAME, b"")


def _fit(buffer: InputFile, dump: InputFile, log: TensorLog) -> Fit:
    try:
        with opened_buffer(buffer) as data:
            fit = check_fit(log, data, "its dump" if buffer == dump else dump.path.name)
    except ChangedFileError:
        raise
    except InputError as error:
        return Fit(str(error))
    name = f"{buffer.path}{f' ({_EMBEDDED_NAME} in it)' if buffer == dump else ''}"
    return fit._replace(
        problem=fit.problem and f"{name}: {fit.problem}", doubt=fit.doubt and f"{name}: {fit.doubt}"
    )
