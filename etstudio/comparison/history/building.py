"""From a folder to its history."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from etstudio.analysis.timing import RunChoice
from etstudio.comparison.history.points import Order, Point, Work, in_order, point_of, timings_of
from etstudio.comparison.history.shifts import Shift, shifts_in
from etstudio.comparison.history.steps import (
    Quantity,
    Step,
    clearest_pair,
    latency_blame,
    latency_step,
    memory_blame,
    size_blame,
    size_steps,
)
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.setups import setup_differences
from etstudio.loading.opening import open_profile
from etstudio.loading.series import series_in
from etstudio.model.profile import Notice, Profile
from etstudio.util.errors import InputError
from etstudio.util.frozen import frozen
from etstudio.util.progress import Progress, report_step
from etstudio.util.units import UNIT_TITLES, Unit

_Opener = Callable[[Path], Profile]


@frozen
class History:
    folder: Path
    points: list[Point]  # the oldest first
    order: Order
    unit: Unit
    works: list[Work]  # the newest point's main one first
    steps: list[Step]  # by the point that they reach
    strays: dict[Work, list[int]]  # points that stand apart, and are no step
    unconfirmed: dict[Work, list[int]]  # the newest points, if they may be the start of a step
    setup_changes: dict[int, list[str]]  # by the first point of each new set-up
    notices: list[Notice]

    @property
    def unit_assumed(self) -> bool:
        return all(point.unit_assumed for point in self.points)

    def place_of(self, profile: Profile) -> int | None:
        return next((at for at, point in enumerate(self.points) if profile.paths[:1] == (point.path,)), None)


def history_of(
    folder: Path,
    choice: RunChoice,
    method: str | None = None,
    unit: str | None = None,
    pool: bool = False,
    progress: Progress | None = None,
) -> History:
    """A profile that cannot be opened is left out, with a warning. Raises InputError."""
    opened = lru_cache(maxsize=2)(partial(_open, unit=unit, pool=pool))
    paths, points, problems = series_in(folder), [], []
    for done, path in enumerate(paths):
        report_step(progress, f"Reading {path.name}", done, len(paths))
        try:
            points.append(point_of(path, opened(path), choice, method))
        except InputError as error:
            problems.append(str(error))
    points, order = in_order(points)
    common = next((point.unit for point in reversed(points) if point.unit), None) or "ns"
    for point in points:
        if point.unit and point.unit != common:
            problems.append(f"{point.path}: it counts {UNIT_TITLES[point.unit]}, unlike the newest.")
    points = [point for point in points if point.unit in (None, common)]
    if len(points) < 2:
        cause = problems[0] if problems else "Put a bundle or a capture of each commit in one folder."
        raise InputError(f"{folder}: it holds fewer than two profiles, so it is no history. {cause}")
    works = list(dict.fromkeys(work for point in reversed(points) for work in point.latencies))
    if (method or choice != RunChoice()) and not works:
        raise InputError(
            f"{folder}: none of its profiles has the runs that were asked for. Check the options."
        )
    notices = [Notice("left-out", f"{problem} It is left out.") for problem in problems]
    history = History(folder, points, order, common, works, [], {}, {}, dict(_setup_changes(points)), notices)
    for work in works:
        _add_latency_steps(history, work, choice, opened)
    _add_size_steps(history, method, opened)
    history.steps.sort(key=lambda step: step.after)
    return history


def _open(path: Path, unit: str | None, pool: bool) -> Profile:
    profile = open_profile([path], unit=unit, pool=pool)
    if profile.is_mismatched:
        raise InputError(f"{path}: its files are not of one export.")
    return profile


def _add_latency_steps(history: History, work: Work, choice: RunChoice, opened: _Opener) -> None:
    points = history.points
    latencies = {at: point.latencies[work] for at, point in enumerate(points) if work in point.latencies}
    found = shifts_in([own.calm for own in latencies.values()], [own.is_noisy for own in latencies.values()])
    place = list(latencies)
    history.strays[work] = [place[at] for at in found.strays]
    history.unconfirmed[work] = [place[at] for at in found.unconfirmed]
    for shift in (Shift(*([place[at] for at in side] for side in own)) for own in found.lasting):
        if step := latency_step(work, shift, latencies):
            if changes := _differences(points[step.before], points[step.after]):
                step = step._replace(setup_changes=tuple(changes))
            sides = (opened(points[at].path) for at in clearest_pair(shift, latencies, step.is_of_calm_runs))
            a, b = (timings_of(profile, choice, work.method)[work] for profile in sides)
            history.steps.append(
                step._replace(blame=latency_blame(step, MethodComparison(a, b, history.unit)))
            )


def _add_size_steps(history: History, method: str | None, opened: _Opener) -> None:
    points = history.points
    steps = [
        *size_steps(Quantity.SIZE, points, lambda point: point.program_bytes),
        *size_steps(Quantity.MEMORY, points, lambda point: point.planned_bytes),
    ]
    for step in sorted(steps, key=lambda step: step.after):  # so that each profile is opened once
        a, b = opened(points[step.before].path), opened(points[step.after].path)
        blame = size_blame(a, b) if step.quantity == Quantity.SIZE else memory_blame(step, a, b, method)
        history.steps.append(step._replace(blame=blame))


def _setup_changes(points: list[Point]) -> Iterator[tuple[int, list[str]]]:
    captures = [at for at, point in enumerate(points) if point.manifest]
    for before, after in pairwise(captures):
        if changes := _differences(points[before], points[after]):
            yield after, changes


def _differences(a: Point, b: Point) -> list[str]:
    return setup_differences(a.manifest, b.manifest, "{} → {}") if a.manifest and b.manifest else []
