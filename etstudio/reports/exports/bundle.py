"""A profile as one small file that can be sent or kept: no weights, inputs, tensor values or folders."""

import hashlib
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import msgspec

from etstudio.comparison.accuracy.held_out import stored_accuracy
from etstudio.loading.bundles import open_bundle
from etstudio.loading.debug_buffers import NOTICE_CODE as BUFFER_NOTICE_CODE
from etstudio.loading.kinds import INPUT_KINDS
from etstudio.loading.source_files import find_source, record_folders
from etstudio.model.inputs import PROFILE_KINDS, FileKind, InputFile
from etstudio.model.profile import Profile
from etstudio.readers.bundle import HEADER_NAME
from etstudio.readers.bundle.columns import ColumnWriter
from etstudio.readers.bundle.stored import (
    COLUMNS_NAME,
    PROFILE_NAME,
    VERSION,
    Header,
    Stacks,
    Stored,
    StoredFile,
)
from etstudio.readers.manifest import Manifest
from etstudio.reports.exports.private_paths import PathRemover, is_installed, short_names
from etstudio.util.errors import InputError
from etstudio.util.saving import replacing
from etstudio.version import __version__


class BundleOptions(NamedTuple):
    with_sources: bool = False  # the model's own files, whole
    with_quotes: bool = True  # the line of code under each frame of a stack trace
    source_folders: tuple[Path, ...] = ()  # to search, besides those of the record


def save_bundle(profile: Profile, target: Path, options: BundleOptions) -> Path:
    """Equal profiles give equal bytes. Raises InputError."""
    with replacing(target) as temporary:
        with zipfile.ZipFile(temporary, "w") as archive:
            for name, data in bundle_members(profile, options).items():
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o644 << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
        try:  # Its files may be gone by the time that someone opens it.
            open_bundle([target], InputFile(temporary, FileKind.BUNDLE, named=True))
        except InputError as error:
            cause = str(error).removeprefix(f"{temporary}: ").partition(". ")[0]
            raise InputError(f"{target}: it is not saved, since it would not open: {cause}.") from error
    return target


def bundle_members(profile: Profile, options: BundleOptions) -> dict[str, bytes]:
    stacks = [Stacks.of(method.graph) for method in profile.methods]
    names = short_names({frame.file for own in stacks for frame in own.frames})
    for own in stacks:
        own.frames[:] = (
            frame._replace(file=names[frame.file], text=frame.text * options.with_quotes)
            for frame in own.frames
        )
    stored = Stored(_bare(profile), list(_stored_files(profile)), stacks, stored_accuracy(profile))
    columns, without_paths = ColumnWriter(), PathRemover(file.path.parent for file in profile.files)
    tree = msgspec.to_builtins(stored, builtin_types=(bytes,), enc_hook=columns.add)
    sources = model_sources(profile, options.source_folders) if options.with_sources else {}
    return {
        HEADER_NAME: msgspec.json.encode(Header(VERSION, __version__)),
        PROFILE_NAME: msgspec.msgpack.encode(without_paths(tree)),
        COLUMNS_NAME: bytes(columns.data),
        **{name: text.encode(errors="replace") for name, text in sources.items()},
    }


def model_sources(profile: Profile, folders: Sequence[Path] = ()) -> dict[str, str]:
    """By their names in a bundle: the files of its stack traces that are unchanged, and not installed."""
    held: dict[str, dict[int, str]] = defaultdict(dict)
    for stack in {stack for method in profile.methods for stack in method.graph.stack}:
        for frame in stack:
            held[frame.file][frame.line] = frame.text
    sources, places = {}, [*folders, *record_folders(profile)]
    for file, name in sorted(short_names(held).items()):
        if not is_installed(file) and (lines := find_source(file, held[file], places).lines):
            steps = [step for step in PureWindowsPath(name).parts if step != ".."]
            sources["/".join(steps)] = "\n".join(lines)
    return sources


def _bare(profile: Profile) -> Profile:
    methods = (
        replace(method, graph=replace(method.graph, stack=[], source=[]), other_graphs=())
        for method in profile.methods
    )
    notices = (notice for notice in profile.notices if notice.code != BUFFER_NOTICE_CODE)
    return replace(profile, paths=(), files=(), side_files={}, methods=tuple(methods), notices=tuple(notices))


def _stored_files(profile: Profile) -> Iterator[StoredFile]:
    kept = {kind.name for kind in INPUT_KINDS if kind.bundled_as}
    for file in profile.files:
        if file.kind in PROFILE_KINDS:
            yield StoredFile(file.plain_path.name, str(file.kind))
    for file, contents in profile.side_files.items():
        if isinstance(contents, Manifest) and not profile.bundle:
            contents = _without_command(contents)
        if file.kind in kept:
            ordered = sorted(contents) if isinstance(contents, set) else contents
            yield StoredFile(file.plain_path.name, str(file.kind), ordered)


def _without_command(manifest: Manifest) -> Manifest:
    """It may hold a prompt, a host and paths. Its digest still tells which captures one command made."""
    digest = hashlib.sha256("\0".join(manifest.command).encode(errors="replace")).hexdigest()
    return msgspec.structs.replace(manifest, command=[digest[:8]])
