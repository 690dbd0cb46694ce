"""The files behind a profile."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from etstudio.util.change_time import change_time


class FileKind(StrEnum):
    """The kinds that every layer knows. A side file's kind is the name of its `InputKind`."""

    RECORD = "record"
    DUMP = "dump"  # a console log that holds one, too
    PROGRAM = "program"
    WEIGHTS = "weights"
    ESTIMATES = "estimates"  # any of the files that an NPU's compiler leaves
    BUNDLE = "bundle"  # our own: a whole profile
    OTHER = "other"  # no signature: a debug buffer or a stray file


PROFILE_KINDS = (FileKind.RECORD, FileKind.PROGRAM, FileKind.DUMP)  # Any one of them opens alone.
MODEL_KINDS = (FileKind.RECORD, FileKind.PROGRAM, FileKind.WEIGHTS)  # what an export writes

Stamp = tuple[int, ...]


def stamp_of(path: Path) -> Stamp:
    """It changes with the file, even if a copy keeps the size and the date. Empty if the file is gone."""
    try:
        status = path.stat()
        return status.st_size, status.st_mtime_ns, change_time(path, status)
    except OSError:
        return ()


@dataclass(frozen=True)
class InputFile:
    """A file in an archive has the archive's path followed by its own: results.zip/run.etdp.

    One file under gzip is its own archive.
    """

    path: Path
    kind: str
    named: bool  # by the user, rather than found in a folder
    archive: Path | None = None
    member: str = ""  # its name in the archive
    stamp: Stamp | None = field(default=None, compare=False)  # as a profile found it; no other is read

    @property
    def plain_path(self) -> Path:
        """As it was before gzip."""
        return (
            self.path.with_suffix("")
            if self.path == self.archive and self.path.suffix == ".gz"
            else self.path
        )

    @property
    def on_disk(self) -> Path:
        """Itself, or its archive."""
        return self.archive or self.path

    @property
    def is_stray(self) -> bool:
        """Found in a folder, and of no known kind."""
        return not self.named and self.kind == FileKind.OTHER
