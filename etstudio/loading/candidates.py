"""Several profiles at once, as a ranking takes them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from etstudio.loading.experiments import timed_name
from etstudio.loading.gathering import gather
from etstudio.loading.opening import open_profile
from etstudio.loading.other_side import with_export_among
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Notice, Profile
from etstudio.readers.files import of_file
from etstudio.readers.manifest import manifest_of
from etstudio.readers.ranking import RANKING_NAME, SavedRanking, read_ranking
from etstudio.util.errors import ChoiceError, Option
from etstudio.util.frozen import frozen
from etstudio.util.progress import Progress, report_step

# The warnings of a saved ranking that no profile can tell again.
_KEPT_WARNINGS = ("one-example", "made-up-inputs", "built-in-inputs", "kept-in-float", "interrupted")


@dataclass(frozen=True)
class Candidate:
    label: str  # "" asks for its capture's label, or else the part of its path that tells it apart
    paths: tuple[Path, ...]
    reason: str = ""  # why there is nothing to open, such as a failed export
    profile: Profile | None = None  # once it is open
    skip: int | None = None  # its own number of warm-up runs

    @property
    def path(self) -> Path | None:
        return self.paths[0] if self.paths else None


@frozen
class Lineup:
    """The first candidate is the baseline."""

    candidates: list[Candidate]
    min_cosine: float | None = None  # of the `tune` that made them
    notices: tuple[Notice, ...] = ()
    pool: bool = False  # as they were opened

    def method_among(self, names: Iterable[str]) -> str | None:
        """The first of these that the baseline has; None for its slowest, which leads all the others."""
        baseline = next(each.profile for each in self.candidates if each.profile)
        name = next(filter(baseline.method, names), None)
        return None if name == baseline.default_method.name else name

    def place_of(self, profile: Profile) -> int | None:
        """Also of a copy in another unit."""
        owns = (each.profile and each.profile.files is profile.files for each in self.candidates)
        return next((at for at, is_own in enumerate(owns) if is_own), None)


def lineup_of(parts: Sequence[Option]) -> Lineup:
    """One candidate for each part. An unnamed folder or zip of several experiments gives one for each."""
    lineups = [
        Lineup([Candidate(label, paths)]) if label or len(paths) > 1 else _lineup_at(paths[0])
        for label, paths in ((part.label, part.paths) for part in parts)
    ]
    return Lineup(
        [candidate for lineup in lineups for candidate in lineup.candidates],
        lineups[0].min_cosine,
        tuple(dict.fromkeys(notice for lineup in lineups for notice in lineup.notices)),
    )


def open_candidates(
    candidates: Sequence[Candidate],
    unit: str | None = None,
    pool: bool = False,
    progress: Progress | None = None,
) -> list[Candidate]:
    """With their profiles, and labels that differ. Raises InputError."""
    opened = []
    for done, candidate in enumerate(candidates):
        if candidate.paths and not candidate.profile and not candidate.reason:
            report_step(
                progress, f"Reading {candidate.label or candidate.paths[0].name}", done, len(candidates)
            )
            candidate = replace(candidate, profile=open_profile(candidate.paths, unit=unit, pool=pool))
        opened.append(candidate)
    files = next((each.profile.files for each in opened if each.profile), ())
    return [
        replace(each, label=label, profile=each.profile and with_export_among(each.profile, files))
        for each, label in zip(opened, _labels(opened), strict=True)
    ]


def without_logging_runs(options: Sequence[Option]) -> list[Option]:
    """Without the experiments that ran only to write another's kernel log."""
    labels = {option.label for option in options}
    return [own for own in options if timed_name(own.label) not in labels - {own.label}]


def _lineup_at(path: Path) -> Lineup:
    options = _experiments_at(path)
    if (path / RANKING_NAME).is_file():
        return _saved_lineup(
            path, of_file(read_ranking)(InputFile(path / RANKING_NAME, "ranking", False)), options
        )
    return Lineup([Candidate(own.label, own.paths) for own in options] or [Candidate("", (path,))])


def _experiments_at(path: Path) -> list[Option]:
    try:
        files = gather([path])
    except ChoiceError as choice:
        return without_logging_runs(choice.options)
    inner = {file.path.parent for file in files if file.kind == FileKind.DUMP} - {path}
    is_saved = (path / RANKING_NAME).is_file()
    return [Option(folder.name, (folder,)) for folder in inner if is_saved]


def _saved_lineup(folder: Path, saved: SavedRanking, options: list[Option]) -> Lineup:
    """Only its own rows: the folder may also hold the variants of an earlier run."""
    paths = {option.label: option.paths for option in options}
    candidates = [
        Candidate(row.label, paths[row.label])
        if row.label in paths and not row.reason
        else Candidate(row.label, (), row.reason or f"Its folder is no longer in {folder.name}.")
        for row in saved.profiles
    ]
    if not any(candidate.paths for candidate in candidates):  # It is of other profiles.
        return Lineup([Candidate(own.label, own.paths) for own in options] or [Candidate("", (folder,))])
    notices = (Notice(own.code, own.message) for own in saved.warnings if own.code in _KEPT_WARNINGS)
    return Lineup(candidates, saved.min_cosine, tuple(notices))


def _labels(candidates: Sequence[Candidate]) -> list[str]:
    """A label that two share gives way to as much of the path as tells them apart."""
    labels = [each.label or _own_label(each) for each in candidates]
    parts = [each.path.absolute().parts if each.path else (each.label,) for each in candidates]
    for label, count in Counter(labels).items():
        alike = [at for at, own in enumerate(labels) if own == label] if count > 1 else []
        for length in range(1, max((len(parts[at]) for at in alike), default=0) + 1):
            tails = ["/".join(parts[at][-length:]) for at in alike]
            if len(set(tails)) == len({parts[at] for at in alike}):
                labels = [tails[alike.index(at)] if at in alike else own for at, own in enumerate(labels)]
                break
    return [
        f"{label} ({labels[:at].count(label) + 1})" if label in labels[:at] else label
        for at, label in enumerate(labels)
    ]


def _own_label(candidate: Candidate) -> str:
    manifest = candidate.profile and manifest_of(candidate.profile)
    path = candidate.paths[0].resolve()
    return (manifest and manifest.label) or (path.name if path.is_dir() else path.stem)
