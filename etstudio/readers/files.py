"""Opens an input, on disk or in an archive, and puts its name on whatever goes wrong."""

import gzip
import mmap
import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TypeVar

from etstudio.model.inputs import InputFile, stamp_of
from etstudio.readers import limits
from etstudio.readers.archives import opened_archive, unpack
from etstudio.readers.flatbuffer import Buffer
from etstudio.util.errors import ChangedFileError, FormatError, InputError

_Contents = TypeVar("_Contents")

# What zipfile and gzip raise for damaged, encrypted and unsupported members.
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
)


class _Mapped(mmap.mmap):
    stream: IO[bytes]

    @classmethod
    def of(cls, stream: IO[bytes]) -> "_Mapped":
        mapped = cls(stream.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.stream = stream
        return mapped


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise InputError(f"{path}: {error}") from error
    except _ARCHIVE_ERRORS as error:
        raise InputError(
            f"{path}: the archive is truncated or damaged ({error}). Copy or save it again."
        ) from error
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror or error}). Check the path and the file."
        ) from error


@contextmanager
def opened(file: InputFile) -> Iterator[Buffer]:
    """The file's bytes, mapped. The map goes with the last view of it, so keep none."""
    with _stream(file) as stream:
        is_empty = os.fstat(stream.fileno()).st_size == 0
        yield b"" if is_empty else _Mapped.of(stream)


def few_bytes(data: Buffer, start: int, nbytes: int) -> bytes:
    """For scattered reads. Through a map, each could bring in megabytes around it."""
    if not isinstance(data, _Mapped):
        return bytes(data[start : start + nbytes])
    data.stream.seek(start)
    return data.stream.read(nbytes)


def of_file(read: Callable[[Buffer], _Contents]) -> Callable[[InputFile], _Contents]:
    """A reader of files, from a reader of bytes."""

    def read_file(file: InputFile) -> _Contents:
        with opened(file) as data:
            return read(data)

    return read_file


@contextmanager
def opened_zip(file: InputFile) -> Iterator[zipfile.ZipFile]:
    with _stream(file) as stream, zipfile.ZipFile(stream) as archive:
        yield archive


def stamped(file: InputFile) -> InputFile:
    """From now on it is read only as long as it stays the same."""
    return replace(file, stamp=stamp_of(file.on_disk))


def size_of(file: InputFile) -> int:
    with naming(file.path):
        if file.archive is None:
            return file.path.stat().st_size
        with opened_archive(file.archive) as archive:
            return archive.sizes.get(file.member, 0)


@contextmanager
def _stream(file: InputFile) -> Iterator[IO[bytes]]:
    with _unchanged(file), naming(file.path):
        if file.archive is None:
            with file.path.open("rb") as stream:
                yield stream
            return
        with opened_archive(file.archive) as archive, tempfile.TemporaryFile() as unpacked:
            with archive.open(file.member) as packed:
                limits.enforce_unpacked(archive.sizes[file.member])
                unpack(packed, unpacked)
            unpacked.seek(0)
            yield unpacked


@contextmanager
def _unchanged(file: InputFile) -> Iterator[None]:
    def check() -> None:
        if file.stamp not in (None, stamp_of(file.on_disk)):
            raise ChangedFileError(
                f"{file.on_disk}: it has changed or gone since it was opened, so the rest of it cannot be "
                "read. Open it again, and keep each version in its own folder."
            )

    check()
    yield
    check()
