"""What more files mean for the profile that is open."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from etstudio.gui.opening.requests import Loaded, Source
from etstudio.model.inputs import MODEL_KINDS, PROFILE_KINDS, FileKind, InputFile
from etstudio.model.profile import Profile


def main_kinds(files: Iterable[InputFile]) -> set[FileKind]:
    return {FileKind(file.kind) for file in files if file.kind in PROFILE_KINDS}


def identify(paths: Sequence[Path]) -> list[InputFile]:
    """A job for the loader, since a folder or a log can be large."""
    from etstudio.loading.gathering import gather

    return gather(paths)


def fresh_files(loaded: Loaded, files: Iterable[InputFile]) -> list[InputFile]:
    """Those that are not open yet."""
    known = {file.path.resolve() for file in loaded.files}
    return [file for file in files if file.path.resolve() not in known]


def with_more(loaded: Loaded, paths: Iterable[Path], pool: bool = False) -> Source:
    return Source(tuple(dict.fromkeys([*loaded.source.paths, *paths])), loaded.source.pool or pool)


def shown_as(loaded: Loaded, profile: Profile) -> Loaded:
    """With the files that `profile` gained and lost. Those that it borrowed stay the other side's."""
    old = loaded.profile
    added = [path for path in profile.paths if path not in old.paths]
    paths = (*(path for path in loaded.source.paths if path in profile.paths), *added)
    files = tuple(file for file in profile.files if file in loaded.files or file.path in added)
    return replace(loaded, source=Source(paths, loaded.source.pool), profile=profile, files=files)


def with_other_model(loaded: Loaded, kinds: set[FileKind], paths: Iterable[Path]) -> Source:
    kept = (
        file.path
        for file in loaded.files
        if file.kind not in kinds and (file.named or file.kind != FileKind.OTHER)
    )
    return Source((*kept, *paths), loaded.source.pool)


def with_other_dumps(loaded: Loaded, paths: Iterable[Path]) -> Source:
    """A debug buffer, a log and a manifest go with the dump that they belong to."""
    kept = (file.path for file in loaded.files if file.kind in (*MODEL_KINDS, FileKind.ESTIMATES))
    return Source((*kept, *paths))
