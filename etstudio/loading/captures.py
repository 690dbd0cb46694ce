"""Whether a capture's folder is still as the capture left it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Notice
from etstudio.readers.files import naming, of_file, opened, size_of
from etstudio.readers.flatbuffer import Buffer
from etstudio.readers.manifest import MANIFEST, MANIFEST_NAME, Manifest
from etstudio.util.errors import InputError
from etstudio.util.units import first_few

NOTICE_CODE = "changed-file"

_SAMPLED_OVER_BYTES = 2**24
_SAMPLES, _SAMPLE_BYTES, _END_BYTES = 256, 2**10, 2**20
_ROUND = re.compile(r"run-\d+\.etdp")
_LARGEST_MANIFEST_BYTES = 2**22
_COPYING_S = 60  # A folder's files get later dates than its manifest when it is copied.


class Captures:
    """The manifests among a profile's files. One that cannot be read stops nothing."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        self._files = files
        self.manifests: dict[InputFile, Manifest] = {}
        self._problems: dict[Path, str] = {}  # by folder
        traced = {file.path.parent for file in files if file.kind == FileKind.DUMP}
        for file in files:
            is_suspect = (
                file.is_stray and file.plain_path.name == MANIFEST_NAME and file.path.parent in traced
            )
            if file.kind == MANIFEST.name or (is_suspect and not _is_of_another_tool(file)):
                try:
                    self.manifests[replace(file, kind=MANIFEST.name)] = MANIFEST.read(file)
                except InputError as error:
                    self._problems[file.path.parent] = str(error)

    @property
    def has_unlisted_rounds(self) -> bool:
        """The dumps are one capture's by their names, but its manifest cannot say so."""
        dumps = [file.plain_path for file in self._files if file.kind == FileKind.DUMP]
        return all(dump.parent in self._problems and _ROUND.fullmatch(dump.name) for dump in dumps)

    def notices(self) -> Iterator[Notice]:
        for problem in self._problems.values():
            yield Notice(NOTICE_CODE, f"{problem} Without it, warm-up runs count too, unless you skip them.")
        for own, manifest in self.manifests.items():
            beside = (file for file in self._files if file.path.parent == own.path.parent)
            if changed := [file.path.name for file in beside if _has_changed(file, manifest, own)]:
                yield Notice(
                    NOTICE_CODE,
                    f"In {own.path.parent.absolute().name}, {first_few(changed, 4)} changed after the "
                    "capture, so the times may be of another model or set-up. Capture again.",
                )


def sampled_hashes(paths: Sequence[Path]) -> dict[str, str]:
    """For a manifest: of the files that are too large to hash at each opening."""
    large = (
        InputFile(path, FileKind.OTHER, True) for path in paths if path.stat().st_size > _SAMPLED_OVER_BYTES
    )
    return {file.path.name: of_file(_sampled_sha256)(file) for file in large}


def _sampled_sha256(data: Buffer) -> str:
    """A program starts with its instructions, and a record ends with a checksum of each of its parts."""
    samples = (data[at : at + _SAMPLE_BYTES] for at in range(0, len(data), len(data) // _SAMPLES))
    return _sha256(b"".join([data[:_END_BYTES], *samples, data[-_END_BYTES:]]))


def _sha256(data: Buffer) -> str:
    import hashlib  # It loads OpenSSL, which only a capture's folder needs.

    return hashlib.sha256(data).hexdigest()


def _is_of_another_tool(file: InputFile) -> bool:
    """The SME2 kit, for one, has a manifest.json of its own."""
    try:
        if size_of(file) > _LARGEST_MANIFEST_BYTES:
            return True
        with opened(file) as data:
            written = json.loads(bytes(data))
    except (InputError, ValueError, RecursionError):
        return False
    return isinstance(written, dict) and "capture_manifest" not in written


def _has_changed(file: InputFile, manifest: Manifest, manifest_file: InputFile) -> bool:
    """A large file is only sampled: hashing a gigabyte would take longer than all the rest."""
    name = file.plain_path.name
    if name not in manifest.sha256 or name.endswith(".log"):  # A log's line ends may change in passing.
        return False
    size = size_of(file)
    if size != manifest.sizes.get(name, size):
        return True
    is_large = size > _SAMPLED_OVER_BYTES
    if is_large and file.archive:  # It would be unpacked once more.
        return False
    if is_large and name in manifest.sampled_sha256:
        return of_file(_sampled_sha256)(file) != manifest.sampled_sha256[name]
    if is_large and not _is_far_newer(file, manifest_file):
        return False
    with opened(file) as data:
        return _sha256(data) != manifest.sha256[name]


def _is_far_newer(file: InputFile, other: InputFile) -> bool:
    with naming(file.path):
        return file.on_disk.stat().st_mtime > other.on_disk.stat().st_mtime + _COPYING_S
