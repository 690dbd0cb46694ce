"""Opens a bundle as the profile that it was made from."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import msgspec

from etstudio.loading.kinds import INPUT_KINDS
from etstudio.model.inputs import PROFILE_KINDS, InputFile
from etstudio.model.profile import Profile
from etstudio.readers import limits
from etstudio.readers.archives import open_member
from etstudio.readers.bundle import HEADER_NAME
from etstudio.readers.bundle.checks import check_profile, check_stacks, check_storage
from etstudio.readers.bundle.columns import ColumnReader
from etstudio.readers.bundle.stored import COLUMNS_NAME, PROFILE_NAME, VERSION, Header, Stored
from etstudio.readers.files import opened_zip, stamped
from etstudio.readers.weights import WEIGHTS
from etstudio.util.errors import FormatError

_CURE = "Copy or save it again."


def open_bundle(paths: Sequence[Path], file: InputFile) -> Profile:
    """Its `files` are the bundle and then, as if inside it, those that it was made from."""
    with opened_zip(file := stamped(file)) as archive:
        try:
            _check_version(msgspec.json.decode(_member(file, archive, HEADER_NAME), type=Header))
            columns = ColumnReader(_member(file, archive, COLUMNS_NAME))
            packed = _member(file, archive, PROFILE_NAME)
            stored = msgspec.msgpack.decode(packed, type=Stored, dec_hook=columns.take)
            return _restored(replace(stored, profile=replace(stored.profile, paths=tuple(paths))), file)
        except (ValueError, TypeError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            raise FormatError(f"the bundle is damaged ({str(error)[:200]}). {_CURE}") from error


def _check_version(header: Header) -> None:
    if header.etprofile > VERSION:
        writer = f", from etstudio {header.written_by[:20]}" if header.written_by else ""
        raise FormatError(
            f"it is a bundle of version {header.etprofile}{writer}, and this etstudio reads up to version "
            f"{VERSION}. Upgrade etstudio."
        )


def _member(file: InputFile, archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.NameToInfo:
        raise FormatError(f"it is not a whole bundle: {name} is missing. {_CURE}")
    size = archive.getinfo(name).file_size
    limits.enforce(size, limits.BUNDLE_PART_BYTES, "bytes (1 GiB) in a part of a bundle")
    most = limits.FREELY_UNPACKED_TEXT_BYTES + limits.TEXT_EXPANSION * file.on_disk.stat().st_size
    limits.enforce(size, most, "unpacked bytes for a bundle of its size", _CURE)
    with open_member(archive, name) as stream:
        return stream.read(size)


def _restored(stored: Stored, bundle: InputFile) -> Profile:
    limits.enforce(len(stored.files), limits.BUNDLED_FILES, "files in a bundle")
    limits.enforce_names(own.name for own in stored.files)
    kept_as = {kind.name: kind.bundled_as for kind in INPUT_KINDS}
    files, side_files = [bundle], dict[InputFile, object]({bundle: stored.accuracy})
    for at, (name, kind, contents) in enumerate(stored.files):
        if kind in PROFILE_KINDS or kept_as.get(kind):  # A later release may know more kinds.
            path = bundle.path / (PureWindowsPath(name).name or kind)
            files.append(InputFile(path, kind, False, bundle.on_disk, f"{at}/{name}", bundle.stamp))
            if kind not in PROFILE_KINDS:
                side_files[files[-1]] = msgspec.convert(contents, kept_as[kind])
    for own in WEIGHTS.among(side_files).values():
        if own.storage:
            check_storage(own.storage)
    methods = []
    for method, stacks in zip(stored.profile.methods, stored.stacks, strict=True):
        check_stacks(stacks)
        methods.append(replace(method, graph=stacks.put_into(method.graph), other_graphs=()))
    profile = replace(stored.profile, files=tuple(files), side_files=side_files, methods=tuple(methods))
    check_profile(profile)
    return profile
