"""The whole Python API. Heavy imports wait for the first call, so that the command line starts fast."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etstudio.util.errors import InputError
from etstudio.util.garbage_collection import no_collection

if TYPE_CHECKING:
    from etstudio import comparison
    from etstudio.analysis.timing import RunChoice
    from etstudio.model import profile


class Profile:
    """What `load` returns."""

    def __init__(self, linked: "profile.Profile", choice: "RunChoice") -> None:
        self._linked, self._choice = linked, choice

    @no_collection()
    def to_dict(self) -> dict[str, Any]:
        """The same as `etstudio report --format json`."""
        from etstudio.reports.json.profile import profile_document

        return profile_document(self._linked, self._choice)

    @no_collection()
    def table(self, name: str, method: str | None = None) -> list[dict[str, Any]]:
        """One of the JSON's lists as flat records, of one method or of all."""
        from etstudio.reports.json.tables import profile_table

        return profile_table(self._linked, self._choice, name, method)


class Comparison:
    """What `compare` returns."""

    def __init__(self, compared: "comparison.Comparison") -> None:
        self._compared = compared

    @no_collection()
    def to_dict(self) -> dict[str, Any]:
        """The same as `etstudio diff --format json`."""
        from etstudio.reports.json.diff import comparison_document

        return comparison_document(self._compared)

    @no_collection()
    def table(self, name: str, method: str | None = None) -> list[dict[str, Any]]:
        """One of the JSON's lists as flat records, of one method or of all."""
        from etstudio.reports.json.diff import comparison_table

        return comparison_table(self._compared, name, method)


@no_collection()
def load(
    *paths: str | os.PathLike[str], unit: str | None = None, skip: int | None = None, pool: bool = False
) -> Profile:
    """Open a record, a program and dumps, or folders and zips of them. Raises InputError."""
    from etstudio.analysis.timing import RunChoice, check_choice
    from etstudio.loading.opening import open_profile

    if skip is not None and skip < 0:
        raise InputError(f"skip is {skip}: it counts runs, so it cannot be negative.")
    linked = open_profile([Path(path) for path in paths], unit=unit, pool=pool)
    check_choice(linked, RunChoice(skip))
    return Profile(linked, RunChoice(skip))


@no_collection()
def compare(a: Profile, b: Profile) -> Comparison:
    """What changed from `a` to `b`. Raises InputError if they cannot be compared."""
    from etstudio.comparison import compare_profiles
    from etstudio.loading.other_side import with_each_others_export

    return Comparison(compare_profiles(*with_each_others_export(a._linked, b._linked), a._choice, b._choice))
