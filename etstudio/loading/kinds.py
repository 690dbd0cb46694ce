"""The kinds of input. A file's content tells which it is, whatever its name."""

import zipfile
from pathlib import Path
from typing import Any

from etstudio.backends import BACKENDS, read_program_with_blobs
from etstudio.linking.events import Events, sort_events
from etstudio.model.inputs import FileKind, InputFile
from etstudio.readers import limits
from etstudio.readers.archives import ZIP_SIGNATURES, is_packed
from etstudio.readers.bundle import BUNDLE, SUFFIX
from etstudio.readers.c_array import is_c_array
from etstudio.readers.etdump import holds_dump, is_dump, read_dump
from etstudio.readers.etrecord import read_record
from etstudio.readers.files import of_file, opened
from etstudio.readers.held_out import HELD_OUT
from etstudio.readers.input_kind import InputKind
from etstudio.readers.manifest import MANIFEST
from etstudio.readers.outputs import OUTPUTS
from etstudio.readers.weights import WEIGHTS
from etstudio.util.errors import FormatError, InputError

_RECORD_MARKER = "ETRECORD_V0"
_PROGRAM_IDENTIFIERS = (b"ET12", b"BP08")
_USUAL_SUFFIXES = (".etrecord", ".etdp", ".etdump", ".pte", ".bpte", SUFFIX)
_ALWAYS_SEARCHED_BYTES = 2**22
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n\x1b"


def kind_of_file(file: InputFile, head: bytes, size: int) -> str:
    """Of a file that starts with `head`. Raises FormatError for what only stands in for a real file."""
    for kind in INPUT_KINDS:
        if kind.recognises(file, head, size):
            return kind.name
    if file.named or has_usual_suffix(file.plain_path):
        _refuse_stand_in(head)
    return FileKind.OTHER


def is_searched_as_text(path: Path, head: bytes, size: int) -> bool:
    """Whether `kind_of_file` may read all of it."""
    has_signature = is_packed(head) or is_dump(head) or head[4:8] in _PROGRAM_IDENTIFIERS
    return path.suffix in (".log", ".txt") or (_may_be_log(head, size) and not has_signature)


def has_usual_suffix(path: Path) -> bool:
    return path.suffix.lower() in _USUAL_SUFFIXES


def _is_record(file: InputFile, head: bytes, _size: int) -> bool:
    if not head.startswith(ZIP_SIGNATURES):
        return False
    name_bytes = int.from_bytes(head[26:28], "little")
    if head[30 : 30 + name_bytes] == _RECORD_MARKER.encode() or has_usual_suffix(file.plain_path):
        return True
    if file.archive is not None or not zipfile.is_zipfile(file.path):
        return False
    with zipfile.ZipFile(file.path) as archive:
        return _RECORD_MARKER in archive.namelist()


def _is_program(_file: InputFile, head: bytes, _size: int) -> bool:
    return head[4:8] in _PROGRAM_IDENTIFIERS or is_c_array(head)


def _is_dump(file: InputFile, head: bytes, size: int) -> bool:
    """Or a console log that holds one."""
    if is_dump(head) or not size or is_packed(head):
        return is_dump(head)
    try:
        return _may_be_log(head, size) and of_file(holds_dump)(file)
    except InputError:
        if file.named:
            raise
        return False  # A stray file that is over a limit stops nothing.


def _may_be_log(head: bytes, size: int) -> bool:
    return size <= _ALWAYS_SEARCHED_BYTES or (size <= limits.CONSOLE_LOG_BYTES and _is_mostly_text(head))


def _read_events(file: InputFile) -> Events:
    with opened(file) as data:
        trace = read_dump(data)
        del data  # Unmaps the file before the next large step.
        return sort_events(trace)


def _refuse_stand_in(head: bytes) -> None:
    if not head:
        raise FormatError(
            "the file is empty. If it is a dump, check that the runtime was built with the event tracer."
        )
    if b"git-lfs.github.com/spec" in head[:80]:
        raise FormatError("it is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.")
    if head[4:6] in (b"ET", b"BP") and head[6:8].isdigit():
        raise FormatError(
            f"it is a program of format {head[4:8].decode()}, which etstudio cannot read. Export it again."
        )
    if len(head) < 12 and not _is_mostly_text(head):
        raise FormatError(f"it is truncated: only {len(head)} bytes. Copy or make it again.")


def _is_mostly_text(head: bytes) -> bool:
    """Under half is enough: UTF-16 is half zeros, and a board's first output may be noise."""
    return len(head.translate(None, _TEXT_BYTES)) < len(head) * 0.55


RECORD = InputKind(FileKind.RECORD, _is_record, read_record)
PROGRAM = InputKind(FileKind.PROGRAM, _is_program, of_file(read_program_with_blobs))
DUMP = InputKind(FileKind.DUMP, _is_dump, _read_events)

# The first that recognises a file has it, so those with a signature come before those that search a text.
INPUT_KINDS: tuple[InputKind[Any], ...] = (
    PROGRAM,
    BUNDLE,
    WEIGHTS,
    OUTPUTS,
    HELD_OUT,
    RECORD,
    MANIFEST,
    DUMP,
    *(kind for backend in BACKENDS for kind in backend.input_kinds),
)
