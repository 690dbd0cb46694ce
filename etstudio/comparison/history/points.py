"""What a history keeps of each profile: a few numbers, so that hundreds fit in memory."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from etstudio.analysis.noise import ENOUGH_RUNS, is_noisy, stalls_in, unstalled_ticks
from etstudio.analysis.profile_labels import short_commit
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison.footprint import file_sizes, planned_bytes
from etstudio.model.profile import Profile
from etstudio.readers.manifest import Manifest, manifest_of
from etstudio.util.frozen import frozen
from etstudio.util.units import Unit


class Order(StrEnum):
    COMMITTED = "committed"
    CAPTURED = "captured"
    NAME = "name"


class Work(NamedTuple):
    """One group of a method's runs."""

    method: str
    group: str = ""

    @property
    def title(self) -> str:
        return self.method if self.group in ("", self.method) else f"{self.method}, {self.group}"


class Latency(NamedTuple):
    typical: float
    low: float  # with `high`, the ends of the middle half of the runs
    high: float
    calm: float  # a run made of each part's fastest time, which a busy machine moves least
    runs: int
    is_noisy: bool  # or of too few runs to tell


@frozen
class Point:
    path: Path
    manifest: Manifest | None
    unit: Unit | None  # None with no dump
    unit_assumed: bool
    latencies: dict[Work, Latency]  # the main one first
    program_bytes: int | None  # with its .ptd files
    planned_bytes: int | None

    @property
    def name(self) -> str:
        return self.path.stem if self.path.suffix in (".etprofile", ".zip") else self.path.name

    @property
    def commit(self) -> str:
        return short_commit(self.manifest.revision) if self.manifest and self.manifest.revision else ""

    @property
    def label(self) -> str:
        return (self.manifest and self.manifest.label) or self.name

    @property
    def committed(self) -> str:
        return self.manifest.revision.committed if self.manifest and self.manifest.revision else ""

    @property
    def captured(self) -> str:
        return self.manifest.created if self.manifest else ""


def point_of(path: Path, profile: Profile, choice: RunChoice, method: str | None) -> Point:
    main = profile.method(method) if method else profile.default_method
    sizes = file_sizes(profile)
    return Point(
        path,
        manifest_of(profile),
        profile.unit if profile.dumps else None,
        profile.unit_assumed,
        {work: _latency(timing) for work, timing in timings_of(profile, choice, method).items()},
        sizes.total if sizes else None,
        planned_bytes(main) if main else None,
    )


def timings_of(profile: Profile, choice: RunChoice, method: str | None) -> dict[Work, Timing]:
    """Those that took any time, with the main one first."""
    methods = sorted(profile.methods, key=lambda own: own is not profile.default_method)
    timings = (Timing(own, choice) for own in methods if method in (None, own.name) and not own.is_constant)
    groups = (group for timing in timings for group in timing.by_group() if len(group.runs) and group.typical)
    return {Work(group.method.name, group.group_title): group for group in groups}


def in_order(points: list[Point]) -> tuple[list[Point], Order]:
    """By the first of commit date, capture date and name that all have. `points` come in order of name."""
    captured = [_seconds(point.captured) for point in points]
    committed = [_seconds(point.committed) for point in points]
    for order, dates in ((Order.COMMITTED, committed), (Order.CAPTURED, captured)):
        if None not in dates:
            places = sorted(range(len(points)), key=lambda at: (dates[at] or 0, captured[at] or 0))
            return [points[at] for at in places], order
    return points, Order.NAME


def _latency(timing: Timing) -> Latency:
    ticks, method = np.sort(timing.latencies), timing.method
    quarter, pieces = len(ticks) // 4, len(timing.runs) / len(ticks)  # A prefill may take several runs.
    return Latency(
        timing.typical,
        float(ticks[quarter]),
        float(ticks[-1 - quarter]),
        unstalled_ticks(method, timing.runs) * pieces or timing.typical,
        len(ticks),
        len(ticks) < ENOUGH_RUNS or is_noisy(timing.latencies) or stalls_in(method, timing.runs) is not None,
    )


def _seconds(date: str) -> float | None:
    try:
        return datetime.fromisoformat(date).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
