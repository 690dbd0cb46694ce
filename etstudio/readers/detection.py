"""Tells what a file is by its content."""

import zipfile
from pathlib import Path

from etstudio.errors import FormatError
from etstudio.model.inputs import FileKind, InputFile
from etstudio.readers import limits
from etstudio.readers.etdump import holds_dump, is_dump
from etstudio.readers.files import opened
from etstudio.readers.manifest import is_manifest

HEAD_BYTES = 4096
RECORD_MARKER = "ETRECORD_V0"
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")

_IDENTIFIERS = {b"ET12": FileKind.PROGRAM, b"BP08": FileKind.PROGRAM, b"FT01": FileKind.WEIGHTS}
_USUAL_SUFFIXES = (".etrecord", ".etdp", ".etdump", ".pte", ".bpte")
_ALWAYS_SEARCHED_BYTES = 2**22
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n\x1b"


def detect(file: InputFile, head: bytes, size: int) -> FileKind:
    """The kind of a file that starts with `head`. Raises FormatError for what stands in for a real file."""
    if is_dump(head):
        return FileKind.DUMP
    if head[4:8] in _IDENTIFIERS:
        return _IDENTIFIERS[head[4:8]]
    if head.startswith(ZIP_SIGNATURES):
        return FileKind.RECORD if _is_record(file, head) else FileKind.OTHER
    if is_manifest(head):
        return FileKind.MANIFEST
    if file.named or has_usual_suffix(file.path):
        _refuse_stand_in(head)
    if size and (
        size <= _ALWAYS_SEARCHED_BYTES or (size <= limits.CONSOLE_LOG_BYTES and _is_mostly_text(head))
    ):
        with opened(file) as data:
            if holds_dump(data):
                return FileKind.DUMP
    return FileKind.OTHER


def has_usual_suffix(path: Path) -> bool:
    return path.suffix.lower() in _USUAL_SUFFIXES


def _is_record(file: InputFile, head: bytes) -> bool:
    name_bytes = int.from_bytes(head[26:28], "little")
    if head[30 : 30 + name_bytes] == RECORD_MARKER.encode() or has_usual_suffix(file.path):
        return True
    if file.archive is not None or not zipfile.is_zipfile(file.path):
        return False
    with zipfile.ZipFile(file.path) as archive:
        return RECORD_MARKER in archive.namelist()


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
