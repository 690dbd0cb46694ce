"""Writes that leave no half file and harm no old one."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etstudio.util.errors import InputError

STANDARD_OUTPUT = Path("-")

_OPEN_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a temporary path, whose content becomes that of `target` if the block succeeds.

    A file keeps its mode, and a link stays a link. A pipe, a device and STANDARD_OUTPUT are written to.
    """
    try:
        with _streaming(target) if is_stream(target) else _renaming(target) as temporary:
            yield temporary
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror}). Choose another place.") from error


def save_text(target: Path, text: str | bytes) -> None:
    with replacing(target) as temporary:
        temporary.write_bytes(text.encode(errors="replace") if isinstance(text, str) else text)


def is_stream(target: Path) -> bool:
    is_special = target.exists() and not target.is_file()
    return target == STANDARD_OUTPUT or is_special or bool(_OPEN_DESCRIPTOR.fullmatch(target.as_posix()))


@contextmanager
def _renaming(target: Path) -> Iterator[Path]:
    real = Path(os.path.realpath(target))
    temporary = real.parent / f".{os.getpid()}.{real.name[:50]}"
    try:
        if os.path.lexists(real):
            os.close(os.open(real, os.O_WRONLY))  # Renaming alone would ignore a write protection.
            _create_like(temporary, real.stat())
        yield temporary
        temporary.replace(real)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _create_like(path: Path, old: os.stat_result) -> None:
    path.touch()
    if sys.platform != "win32":
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(path, old.st_uid, old.st_gid)
    with suppress(PermissionError):  # Some file systems have no modes.
        path.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def _streaming(target: Path) -> Iterator[Path]:
    import tempfile  # Most runs write no stream.

    with tempfile.TemporaryDirectory() as folder:
        yield (temporary := Path(folder, "output"))
        if target == STANDARD_OUTPUT:
            sys.stdout.buffer.write(temporary.read_bytes())
        else:
            with suppress(BrokenPipeError), target.open("ab") as stream:
                stream.write(temporary.read_bytes())
