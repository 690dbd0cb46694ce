"""The files that were opened lately."""

import os
from pathlib import Path

import msgspec

from etstudio.gui.opening.requests import Source, demo_source
from etstudio.gui.state import settings

_SETTING = "files/recent"
_KEPT = 10


class Recent(msgspec.Struct, frozen=True):
    paths: tuple[str, ...]
    pool: bool = False

    @property
    def source(self) -> Source:
        return Source(tuple(map(Path, self.paths)), self.pool)

    @property
    def title(self) -> str:
        first, *others = self.source.paths
        return ", ".join(
            [str(first).replace(f"{Path.home()}{os.sep}", f"~{os.sep}", 1), *(p.name for p in others)]
        )


def recent_files() -> list[Recent]:
    return [entry for entry in settings.read(_SETTING, list[Recent], []) if entry.paths]


def remember(source: Source) -> None:
    """Files that were added one by one make one entry."""
    if source != demo_source():
        new = Recent(tuple(str(path.absolute()) for path in source.paths), source.pool)
        others = [old for old in recent_files() if not set(old.paths) <= set(new.paths)]
        settings.write(_SETTING, [new, *others][:_KEPT])


def forget_recent() -> None:
    settings.forget(_SETTING)


def last_folder() -> str:
    return next((str(entry.source.paths[0].parent) for entry in recent_files()), "")
