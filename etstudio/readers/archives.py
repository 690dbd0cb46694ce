"""Files that hold other files: zips, tars, and one file under gzip."""

import gzip
import io
import mmap
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from etstudio.model.inputs import Stamp, stamp_of
from etstudio.readers import limits
from etstudio.util.errors import FormatError

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
GZIP_SIGNATURE = b"\x1f\x8b\x08"

_TAR_HEADER_BYTES = 512
_PIECE_BYTES = 2**20


class Archive(NamedTuple):
    sizes: dict[str, int]  # of each file in it, by name
    open: Callable[[str], IO[bytes]]


_in_use: ContextVar[tuple[ExitStack, dict[Path, Archive]] | None] = ContextVar("archives", default=None)


def is_packed(head: bytes) -> bool:
    return head.startswith((*ZIP_SIGNATURES, GZIP_SIGNATURE)) or _is_tar(head)


def is_folder_archive(path: Path) -> bool:
    """A zip or a tar, rather than one compressed file."""
    with _without_gzip(path) as stream:
        head = stream.read(_TAR_HEADER_BYTES)
        return _is_tar(head) or (head.startswith(ZIP_SIGNATURES) and not isinstance(stream, gzip.GzipFile))


@contextmanager
def keeping_archives_open() -> Iterator[tuple[ExitStack, dict[Path, Archive]]]:
    """Else each file that is read costs a pass over its archive's list of files."""
    with ExitStack() as stack:
        if (in_use := _in_use.get()) is None:
            stack.callback(_in_use.reset, _in_use.set(in_use := (stack, {})))
        yield in_use


@contextmanager
def opened_archive(path: Path) -> Iterator[Archive]:
    with keeping_archives_open() as (stack, archives):
        if path not in archives:
            archives[path] = _open(path, stack)
        yield archives[path]


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if name not in archive.NameToInfo:
        raise _lacks(name)
    member = archive.getinfo(name)
    if member.flag_bits & 1:
        raise FormatError("the zip is encrypted. Unpack it first.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # The other methods cannot be unpacked a bounded piece at a time.
        raise FormatError("the zip uses an unusual compression. Unpack it, and zip it again as usual.")
    if not 0 <= member.header_offset < 2**62:
        raise zipfile.BadZipFile("a member lies outside it")
    return archive.open(member)


def unpack(packed: IO[bytes], target: IO[bytes]) -> None:
    """The size that an archive states may be false, so the bytes are counted."""
    while piece := packed.read(_PIECE_BYTES):
        target.write(piece)
        limits.enforce_unpacked(target.tell())
    target.flush()


def _open(path: Path, stack: ExitStack) -> Archive:
    with path.open("rb") as stream:
        is_zip = stream.read(4) in ZIP_SIGNATURES
    if is_zip:
        archive = stack.enter_context(zipfile.ZipFile(path))
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        return Archive(sizes, partial(open_member, archive))
    if is_folder_archive(path):
        return _unpacked_tar(path, stamp_of(path))
    with path.open("rb") as stream:
        stream.seek(-4, os.SEEK_END)
        return Archive({"": int.from_bytes(stream.read(4), "little")}, lambda _: _without_gzip(path))


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _without_gzip(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        is_compressed = stream.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
    return cast(IO[bytes], gzip.open(path)) if is_compressed else path.open("rb")


@lru_cache(maxsize=2)  # A and B
def _unpacked_tar(path: Path, _version: Stamp) -> Archive:
    """Under gzip a file can be reached only from the start, so all are unpacked once and kept."""
    import tarfile  # Few inputs are tars.

    places: dict[str, slice] = {}
    with _without_gzip(path) as packed, tempfile.TemporaryFile() as plain:
        unpack(packed, plain)
        plain.seek(0)
        # Before any reading: on Windows, mapping moves the file's position behind its buffer's back.
        data = memoryview(mmap.mmap(plain.fileno(), 0, access=mmap.ACCESS_READ))
        try:
            with tarfile.open(fileobj=plain, mode="r:") as tar:
                for count, member in enumerate(tar, 1):
                    limits.enforce(count, limits.TAR_MEMBERS, "files in a tar", "Unpack it first.")
                    if member.issparse():
                        raise FormatError("the tar has sparse files. Unpack it first.")
                    if member.isfile():
                        places[member.name] = slice(member.offset_data, member.offset_data + member.size)
                    elif member.islnk() and member.linkname in places:  # Captures share their model so.
                        places[member.name] = places[member.linkname]
        except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
            raise zipfile.BadZipFile(error) from error

    def open_file(name: str) -> IO[bytes]:
        if name not in places:
            raise _lacks(name)
        return io.BufferedReader(_ViewReader(data[places[name]]))

    return Archive({name: len(data[place]) for name, place in places.items()}, open_file)


class _ViewReader(io.RawIOBase):
    """BytesIO would copy it."""

    def __init__(self, view: memoryview) -> None:
        self._rest = view

    def readable(self) -> bool:
        return True

    def readinto(self, target: memoryview) -> int:  # type: ignore[override]
        piece, self._rest = self._rest[: len(target)], self._rest[len(target) :]
        target[: len(piece)] = piece
        return len(piece)


def _lacks(name: str) -> FormatError:
    return FormatError(f"it does not hold {name!r}. Open it again.")
