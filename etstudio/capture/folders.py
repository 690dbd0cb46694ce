"""Capture folders: a new one appears only when it is whole, and an old one goes only when asked."""

import hashlib
import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from etstudio.readers.files import naming
from etstudio.readers.manifest import MANIFEST_NAME, is_manifest, read_manifest
from etstudio.util.errors import InputError


def unused_folder(stem: Path) -> Path:
    """The first of STEM-1, STEM-2 and so on that does not exist."""
    candidates = (stem.with_name(f"{stem.name}-{number}") for number in itertools.count(1))
    return next(folder for folder in candidates if not folder.exists())


@contextmanager
def reserved(folder: Path, overwrite: bool) -> Iterator[None]:
    """No other capture can take the folder meanwhile. The system frees it even if this one is killed."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Give -o a folder.")
    made = _missing_folders(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = _lock(folder)
    except (BlockingIOError, FileExistsError) as error:
        raise InputError(
            f"{folder}: another capture is being made there. Wait for it, or choose another folder."
        ) from error
    with ExitStack() as cleanup:
        cleanup.callback(_remove_empty, made)
        cleanup.callback(os.close, lock)
        _check_contents(folder, overwrite)
        yield


def _lock(folder: Path) -> int:
    """Held until the descriptor closes."""
    if sys.platform == "win32":
        return os.open(folder / ".capturing", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise
    except OSError:
        pass  # Some network disks have no locks.
    return descriptor


def _missing_folders(folder: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if not each.exists()]


def _remove_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _check_contents(folder: Path, overwrite: bool) -> None:
    if _earlier_files(folder):
        if not overwrite:
            raise InputError(
                f"{folder}: holds an earlier capture. Choose another folder, or add --overwrite."
            )
    elif any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder}: holds other files, and no capture. Choose a new or empty folder.")


@contextmanager
def scratch_in(root: Path) -> Iterator[Path]:
    """On the same disk as the results, so that they are renamed into place. Leaves no empty folder."""
    made = _missing_folders(root)
    try:
        root.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".capturing-", dir=root, ignore_cleanup_errors=True) as scratch:
            yield Path(scratch).absolute()
    except OSError as error:
        raise InputError(
            f"{error.filename or root}: {error.strerror}. Check permissions and free space."
        ) from error
    finally:
        _remove_empty(made)


def share(file: Path, folder: Path) -> None:
    """Experiments on one model each hold it, but take its space once where the disk has hard links."""
    try:
        os.link(file, folder / file.name)
    except OSError:
        shutil.copyfile(file, folder / file.name)


def publish(stage: Path, folder: Path) -> None:
    """Replaces an earlier capture's own files, and no others. Windows refuses to move an open one."""
    folder.mkdir(exist_ok=True)
    new = sorted(stage.iterdir(), key=lambda file: file.name != MANIFEST_NAME)
    with (
        TemporaryDirectory(dir=stage, ignore_cleanup_errors=True) as aside,
        ExitStack() as undo,
    ):
        moves = [(file, Path(aside, file.name)) for file in _earlier_files(folder)]
        for source, target in [*moves, *((file, folder / file.name) for file in new)]:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _earlier_files(folder: Path) -> list[Path]:
    manifest = folder / MANIFEST_NAME
    if not manifest.is_file() or not is_manifest(data := manifest.read_bytes()):
        return []
    with naming(manifest):
        listed = read_manifest(data).sha256
    return [*(file for file in folder.iterdir() if file.name in listed and file != manifest), manifest]
