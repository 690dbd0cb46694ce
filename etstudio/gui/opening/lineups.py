"""Opening several profiles at once, to rank them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from etstudio.gui.opening.requests import Loaded, OpenRequest, Source
from etstudio.util.errors import InputError, Option

if TYPE_CHECKING:
    from etstudio.loading.candidates import Lineup

_PACKED_SUFFIXES = (".zip", ".etprofile")


class LoadedLineup(NamedTuple):
    lineup: "Lineup"
    a: int  # the candidates to show first
    b: int | None


def names_several(paths: Sequence[Path]) -> bool:
    """For files that hold several profiles: whether the user plainly means them all."""
    from etstudio.readers.ranking import RANKING_NAME

    return len(parts_of(paths)) > 1 or (paths[0] / RANKING_NAME).is_file()


def parts_of(paths: Sequence[Path]) -> tuple[Option, ...]:
    """Folders and zips are a profile each. Loose files go together."""
    if all(path.is_dir() or path.suffix.lower() in _PACKED_SUFFIXES for path in paths):
        return tuple(Option("", (path,)) for path in paths)
    return (Option("", tuple(paths)),)


def parts_among(options: Sequence[Option]) -> tuple[Option, ...]:
    from etstudio.loading.candidates import without_logging_runs

    return tuple(without_logging_runs(options))


def load_lineup(
    parts: Sequence[Option], unit: str | None, pool: bool, progress: Callable[[str, float], None]
) -> LoadedLineup:
    """The loader's job. B is the best, unless that is the baseline."""
    from etstudio.analysis.timing import RunChoice
    from etstudio.comparison.ranking import rank_entries
    from etstudio.loading.candidates import lineup_of, open_candidates

    lineup = lineup_of(parts)
    lineup = replace(lineup, candidates=open_candidates(lineup.candidates, unit, pool, progress), pool=pool)
    ranking = rank_entries(lineup.candidates, RunChoice(), lineup.min_cosine)
    if ranking.baseline is None:
        raise InputError(f"{parts[0].paths[0]}: none of its profiles can be opened. Check the folder.")
    others = (row for row in (*ranking.eligible, *ranking.rows) if row.timing and row is not ranking.baseline)
    b = next(others, None)
    return LoadedLineup(lineup, ranking.rows.index(ranking.baseline), ranking.rows.index(b) if b else None)


def request_for(loaded: LoadedLineup, request: OpenRequest) -> OpenRequest:
    """It keeps the B and the limit of `request`, if it has them."""
    lineup, a, b = loaded
    paths = request.b.source.paths if isinstance(request.b, Loaded) else request.b and request.b.paths
    b = next((at for at, own in enumerate(lineup.candidates) if own.paths == paths and at != a), b)
    if request.lineup and request.lineup.min_cosine is not None:
        lineup = replace(lineup, min_cosine=request.lineup.min_cosine)
    return replace(request, a=as_side(lineup, a), b=None if b is None else as_side(lineup, b), lineup=lineup)


def as_side(lineup: "Lineup", place: int) -> Loaded:
    candidate = lineup.candidates[place]
    assert candidate.profile is not None
    return Loaded(Source(candidate.paths, lineup.pool), candidate.profile, candidate.profile.files)


def label_in(lineup: "Lineup | None", loaded: Loaded) -> str | None:
    place = lineup.place_of(loaded.profile) if lineup else None
    return None if lineup is None or place is None else lineup.candidates[place].label
