"""The profiles in a folder that keeps one for each commit."""

from contextlib import suppress
from pathlib import Path

from etstudio.loading.gathering import gather
from etstudio.model.inputs import InputFile
from etstudio.readers import limits
from etstudio.readers.bundle import SUFFIX
from etstudio.readers.files import naming
from etstudio.readers.manifest import MANIFEST, MANIFEST_NAME
from etstudio.util.errors import ChoiceError, InputError
from etstudio.util.sorting import natural_key

_FEWEST_POINTS = 3  # Two are a comparison.
_SUFFIXES = (SUFFIX, ".zip")


def series_in(folder: Path) -> list[Path]:
    """The bundles, zips and folders in a folder, by name; or the profiles in a zip. Raises InputError."""
    if not folder.is_dir():
        try:
            gather([folder])
        except ChoiceError as choice:
            return [option.paths[0] for option in choice.options if len(option.paths) == 1]
        return [folder]
    with naming(folder):
        shown = (path for path in folder.iterdir() if not path.name.startswith("."))
        paths = [path for path in shown if path.suffix.lower() in _SUFFIXES or path.is_dir()]
        limits.enforce(len(paths), limits.HISTORY_POINTS, "profiles in a history", "Move the oldest away.")
    return sorted(paths, key=lambda path: natural_key(path.name))


def is_series(folder: Path) -> bool:
    """Whether it plainly is a history: several bundles, or captures of several commits."""
    with suppress(InputError):
        paths = series_in(folder) if folder.is_dir() else []
        bundles = sum(path.suffix.lower() == SUFFIX or any(path.glob(f"*{SUFFIX}")) for path in paths)
        return bundles >= _FEWEST_POINTS or (
            len(paths) >= _FEWEST_POINTS and len(set(map(_commit_of, paths)) - {None}) > 1
        )
    return False


def _commit_of(capture: Path) -> str | None:
    with suppress(InputError, OSError):
        if (path := capture / MANIFEST_NAME).is_file():
            revision = MANIFEST.read(InputFile(path, MANIFEST.name, named=False)).revision
            return revision.commit if revision else None
    return None
