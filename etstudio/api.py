"""The whole Python API. Heavy imports wait for the first call, so that the command line starts fast."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etstudio.util.errors import InputError
from etstudio.util.garbage_collection import no_collection

if TYPE_CHECKING:
    from etstudio import comparison
    from etstudio.analysis.timing import RunChoice
    from etstudio.comparison import ranking
    from etstudio.model import profile


class _Summarised(ABC):
    """A notebook shows the report's summary, and `print` gives it as text."""

    @abstractmethod
    def _summary(self, format: str) -> str: ...

    @no_collection()
    def _repr_markdown_(self) -> str:
        return self._summary("md")

    @no_collection()
    def __str__(self) -> str:
        return self._summary("text")


class Profile(_Summarised):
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

    def _summary(self, format: str) -> str:
        from etstudio.reports.formats import render_report
        from etstudio.util.units import TimeFormat

        return render_report(self._linked, self._choice, format, TimeFormat(self._linked.unit))


class Comparison(_Summarised):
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

    def _summary(self, format: str) -> str:
        from etstudio.reports.diff_formats import render_diff
        from etstudio.util.units import TimeFormat

        return render_diff(self._compared, format, TimeFormat(self._compared.unit))


class Ranking(_Summarised):
    """What `rank` returns."""

    def __init__(self, ranked: "ranking.Ranking") -> None:
        self._ranked = ranked

    @no_collection()
    def to_dict(self) -> dict[str, Any]:
        """The same as `etstudio rank --format json`."""
        from etstudio.reports.json.rank import ranking_document

        return ranking_document(self._ranked)

    @no_collection()
    def table(self, name: str = "profiles") -> list[dict[str, Any]]:
        """One of the JSON's lists as flat records."""
        from etstudio.reports.json.rank import ranking_table

        return ranking_table(self._ranked, name)

    def _summary(self, format: str) -> str:
        from etstudio.reports.rank_formats import render_ranking
        from etstudio.util.units import TimeFormat

        return render_ranking(self._ranked, format, TimeFormat(self._ranked.unit))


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


@no_collection()
def rank(*profiles: Profile, labels: Sequence[str] | None = None, min_cosine: float | None = None) -> Ranking:
    """The first is the baseline. Raises InputError if they cannot be compared."""
    from etstudio.analysis.timing import RunChoice
    from etstudio.comparison.ranking import rank_entries
    from etstudio.loading.candidates import Candidate, open_candidates

    if len(profiles) < 2 or not all(isinstance(each, Profile) for each in profiles):
        raise InputError("rank takes two profiles or more, each from etstudio.load: rank(a, b, c).")
    if labels is not None and len(labels) != len(profiles):
        raise InputError(f"{len(labels)} labels for {len(profiles)} profiles. Give one for each.")
    if min_cosine is not None and not -1 <= min_cosine <= 1:
        raise InputError(f"min_cosine is {min_cosine}: a cosine lies between -1 and 1.")
    candidates = [
        Candidate(label, each._linked.paths, profile=each._linked, skip=each._choice.skip)
        for each, label in zip(profiles, labels or [""] * len(profiles), strict=True)
    ]
    return Ranking(rank_entries(open_candidates(candidates), RunChoice(), min_cosine))
