"""What the window is asked to open. Imports nothing heavy: the first load starts before Qt does."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from etstudio.util.frozen import frozen
from etstudio.util.locations import data_path

if TYPE_CHECKING:
    from etstudio.analysis.timing import RunChoice
    from etstudio.comparison.history import History
    from etstudio.loading.candidates import Lineup
    from etstudio.model.inputs import InputFile
    from etstudio.model.profile import Profile
    from etstudio.util.units import Unit

LOADER = "loader"  # the worker's name


@dataclass(frozen=True)
class Source:
    paths: tuple[Path, ...]
    pool: bool = False


@frozen
class Loaded:
    source: Source
    profile: "Profile"
    files: "tuple[InputFile, ...]"  # its own: the profile may also have the other side's record and program
    is_outdated: bool = False  # kept on purpose, although its files have changed


@dataclass(frozen=True)
class OpenRequest:
    """A side that is already loaded is not read again."""

    a: Source | Loaded
    b: Source | Loaded | None = None
    unit: "Unit | None" = None
    clock_hz: float | None = None
    choice: "RunChoice | None" = None
    method: str | None = None
    select: str | None = None
    is_exact: bool = False  # a choice, method or name that does not fit is an error, as the user typed it
    lineup: "Lineup | None" = None  # to rank, beside the two that are shown
    history: "History | None" = None  # that they are points of


def demo_source() -> Source:
    return Source((data_path("resources", "demo"),))


def load_source(
    source: Source,
    unit: str | None,
    other_files: "tuple[InputFile, ...]",
    progress: Callable[[str, float], None],
) -> Loaded:
    """The loader's job. Dumps alone are read with the record and program in `other_files`, if they fit."""
    from etstudio.loading.opening import open_profile

    profile = own = open_profile(source.paths, unit=unit, pool=source.pool, progress=progress)
    if other_files:
        from etstudio.loading.other_side import with_export_among

        profile = with_export_among(own, other_files)
    _ = profile.default_method.graph.is_constant  # It is cached, so it comes along.
    return Loaded(source, profile, own.files)
