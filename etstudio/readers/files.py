"""Opens an input, on disk or in a zip, and puts its name on whatever goes wrong."""

import mmap
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from etstudio.model.inputs import InputFile
from etstudio.readers import limits
from etstudio.readers.flatbuffer import Buffer
from etstudio.util.errors import FormatError, InputError

_Contents = TypeVar("_Contents")

# What zipfile raises for damaged, encrypted and unsupported members.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise InputError(f"{path}: {error}") from error
    except _ZIP_ERRORS as error:
        raise InputError(
            f"{path}: the zip is truncated or damaged ({error}). Copy or save it again."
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
        yield b"" if is_empty else mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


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


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if name not in archive.NameToInfo:
        raise FormatError(f"it does not hold {name!r}. Open it again.")
    member = archive.getinfo(name)
    if member.flag_bits & 1:
        raise FormatError("the zip is encrypted. Unpack it first.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # The other methods cannot be unpacked a bounded piece at a time.
        raise FormatError("the zip uses an unusual compression. Unpack it, and zip it again as usual.")
    if not 0 <= member.header_offset < 2**62:
        raise zipfile.BadZipFile("a member lies outside it")
    return archive.open(member)


@contextmanager
def _stream(file: InputFile) -> Iterator[IO[bytes]]:
    with naming(file.path):
        if file.archive is None:
            with file.path.open("rb") as stream:
                yield stream
            return
        with zipfile.ZipFile(file.archive) as archive, tempfile.TemporaryFile() as unpacked:
            with open_member(archive, file.member) as packed:
                size = archive.getinfo(file.member).file_size
                limits.enforce(size, limits.ZIPPED_FILE_BYTES, "bytes (4 GiB) for a file inside a zip")
                shutil.copyfileobj(packed, unpacked)
            unpacked.seek(0)
            yield unpacked
