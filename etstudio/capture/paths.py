"""Paths as a user or a config spells them, which the system may refuse."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etstudio.util.errors import InputError


def expanded(path: str | Path) -> Path:
    """`~name` stays as it is where there is no such user, as in a shell. `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def naming_refusals(source: str) -> Iterator[None]:
    """Even asking whether a file exists fails if its name is too long, or a folder above it is locked."""
    try:
        yield
    except OSError as error:
        where = "" if error.filename in (None, source) else f"{error.filename}: "
        raise InputError(f"{source}: {where}{error.strerror or error}. Check the path.") from error
