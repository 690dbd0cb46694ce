"""The files behind a profile."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class FileKind(StrEnum):
    RECORD = "record"
    DUMP = "dump"  # a console log that holds one, too
    PROGRAM = "program"
    WEIGHTS = "weights"
    MANIFEST = "manifest"
    OTHER = "other"  # no signature: a debug buffer, a log or a stray file


@dataclass(frozen=True)
class InputFile:
    """A file in a zip has the zip's path followed by its own: results.zip/run.etdp."""

    path: Path
    kind: FileKind
    named: bool  # by the user, rather than found in a folder
    archive: Path | None = None
    member: str = ""  # its name in the archive
