"""The errors that users see. Each message is one line: the file, the cause and the way out."""

from dataclasses import dataclass
from pathlib import Path


class InputError(Exception):
    """A file or an option that cannot be used."""


class FormatError(InputError):
    """Raised by readers, which know no file name: `readers.files.naming` adds it."""


class ChangedFileError(InputError):
    """What a profile left to be read later is no longer in its file."""


@dataclass(frozen=True)
class Option:
    """One profile among several: opening its paths needs no further choice at that level."""

    label: str
    paths: tuple[Path, ...]


class ChoiceError(InputError):
    """The files hold several profiles. The window asks; the command line exits."""

    def __init__(self, message: str, options: tuple[Option, ...] = (), can_pool: bool = False) -> None:
        super().__init__(message)
        self.options = options
        self.can_pool = can_pool


class CaptureError(Exception):
    """A capture that failed. The message names the cause and the cure."""
