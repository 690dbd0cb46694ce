"""What the window is asked to open. Imports nothing heavy: the first load starts before Qt does."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from etstudio.locations import data_path
from etstudio.model.bundles import bundle

if TYPE_CHECKING:
    from etstudio.analysis.timing import RunChoice
    from etstudio.model.inputs import InputFile
    from etstudio.model.profile import Profile, Unit

LOADER = "loader"  # the worker's name


@dataclass(frozen=True)
class Source:
    paths: tuple[Path, ...]
    pool: bool = False


@bundle
class Loaded:
    source: Source
    profile: "Profile"
    files: "tuple[InputFile, ...]"  # its own: the profile may also have the other side's record and program
    has_kernel_log: bool
    is_outdated: bool = False  # kept on purpose, although its files have changed


@dataclass(frozen=True)
class Request:
    """A side that is already loaded is not read again."""

    a: Source | Loaded
    b: Source | Loaded | None = None
    unit: "Unit | None" = None
    clock_hz: float | None = None
    choice: "RunChoice | None" = None
    method: str | None = None
    select: str | None = None
    is_exact: bool = False  # a choice, method or name that does not fit is an error, as the user typed it


def demo_source() -> Source:
    return Source((data_path("resources", "demo"),))


def load_source(
    source: Source, unit: str | None, lent: "tuple[InputFile, ...]", progress: Callable[[str, float], None]
) -> Loaded:
    """The loader's job. Dumps alone borrow the record and the program in `lent`, if those fit."""
    from etstudio.analysis.loading import open_profile
    from etstudio.readers.kernel_log import kernel_logs

    profile = own = open_profile(source.paths, unit=unit, pool=source.pool, progress=progress)
    if lent:
        from etstudio.analysis.comparison.borrowing import borrowing_from

        profile = borrowing_from(own, lent)
    _ = profile.default_method.graph.is_constant  # It is cached, so it comes along.
    return Loaded(source, profile, own.files, bool(kernel_logs(own.files)))
