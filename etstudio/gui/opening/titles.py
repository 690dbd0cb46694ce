"""Short names for the open profiles."""

from collections.abc import Mapping
from pathlib import Path

from etstudio.gui.opening.additions import main_kinds
from etstudio.gui.opening.requests import Loaded, demo_source
from etstudio.model.inputs import FileKind
from etstudio.model.sides import Side


def side_titles(sides: Mapping[Side, Loaded]) -> dict[Side, str]:
    """For two sides, the part of their paths that tells them apart."""
    paths = {side: _leading_path(loaded).absolute() for side, loaded in sides.items()}
    titles = {side: "/".join(path.parts[-2:]) for side, path in paths.items()}
    if len(paths) == 2:
        a, b = paths["a"], paths["b"]
        pairs = zip(reversed(a.parent.parts), reversed(b.parent.parts), strict=False)
        names = next((pair for pair in pairs if pair[0] != pair[1]), (a.name, b.name))
        titles = {"a": names[0], "b": names[1]}
    for side, loaded in sides.items():
        if loaded.source == demo_source():
            titles[side] = "Demo"
        if loaded.is_outdated:
            titles[side] += " (before)"
    return titles


def file_names(loaded: Loaded) -> list[str]:
    return [str(file.path) for file in loaded.profile.files if main_kinds([file]) or file.named]


def _leading_path(loaded: Loaded) -> Path:
    """The bundle or the dump, or else the record or the program."""
    if bundle := loaded.profile.bundle:
        return bundle.path
    return max(loaded.files, key=lambda file: (file.kind == FileKind.DUMP, bool(main_kinds([file])))).path
