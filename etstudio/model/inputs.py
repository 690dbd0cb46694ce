"""The files behind a profile."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class FileKind(StrEnum):
    """The kinds that ExecuTorch itself writes. A side file's kind is the name of its `InputKind`."""

    RECORD = "record"
    DUMP = "dump"  # a console log that holds one, too
    PROGRAM = "program"
    WEIGHTS = "weights"
    OTHER = "other"  # no signature: a debug buffer or a stray file


PROFILE_KINDS = (FileKind.RECORD, FileKind.PROGRAM, FileKind.DUMP)  # Any one of them opens alone.
MODEL_KINDS = (FileKind.RECORD, FileKind.PROGRAM, FileKind.WEIGHTS)  # what an export writes


@dataclass(frozen=True)
class InputFile:
    """A file in a zip has the zip's path followed by its own: results.zip/run.etdp."""

    path: Path
    kind: str
    named: bool  # by the user, rather than found in a folder
    archive: Path | None = None
    member: str = ""  # its name in the archive

    @property
    def on_disk(self) -> Path:
        """Itself, or its zip."""
        return self.archive or self.path

    @property
    def is_stray(self) -> bool:
        """Found in a folder, and of no known kind."""
        return not self.named and self.kind == FileKind.OTHER
