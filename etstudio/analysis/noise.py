"""How far a series of times can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import Floats, Ints
from etstudio.model.profile import Method

ENOUGH_RUNS = 5
_MOST_LIFT = 1.25
_MOST_MARGIN = 0.15
_MOST_STALLED = 0.25  # of a run
_MOST_RUNS = 256  # More tell no more, and cost time.

# Student's t for 95%, by 1 / degrees of freedom, in which it is nearly linear.
_INVERSE_FREEDOM = (0, 1 / 30, 1 / 10, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1)
_STUDENT_T = (1.960, 2.042, 2.228, 2.571, 2.776, 3.182, 4.303, 12.706)


@dataclass(frozen=True)
class Level:
    """Where each of several series of ticks lies."""

    runs: int
    typical: Floats  # the mean of the middle half
    fastest: Floats
    floor: Floats  # the mean of the fastest quarter, which a busy device moves least
    margin: Floats  # half the 95% interval of `typical`; infinite with one run


class Stalls(NamedTuple):
    median: float  # of the runs
    calm: float  # the sum of their parts' medians


def level_of(ticks: Ints) -> Level:
    """`ticks` is runs by series, in the order the runs happened."""
    runs, quarter = len(ticks), len(ticks) // 4
    ordered = np.sort(ticks, axis=0).astype(np.float64)
    middle = ordered[quarter : runs - quarter]
    margin = _margin(np.clip(ticks, middle[0], middle[-1]), len(middle))
    return Level(runs, middle.mean(axis=0), ordered[0], ordered[: max(quarter, 1)].mean(axis=0), margin)


def is_noisy(latencies: Ints) -> bool:
    """Whether the typical runs lie far above the fastest, or scatter widely. A few slow runs do neither."""
    if len(latencies) < 2 * ENOUGH_RUNS:
        return False
    level = level_of(latencies[:, None])
    scatters = len(latencies) >= 4 * ENOUGH_RUNS and level.margin[0] > _MOST_MARGIN * level.typical[0]
    return bool(level.typical[0] > _MOST_LIFT * level.floor[0] or scatters)


def stalls_in(method: Method, runs: Ints) -> Stalls | None:
    """A core that is shared all along slows each run alike, but in another place each time."""
    runs, centres = runs[:: len(runs) // _MOST_RUNS + 1], method.cost_centres
    # Branches move time too.
    if len(runs) < 2 * ENOUGH_RUNS or (centres.ran[runs] != centres.ran[runs[0]]).any():
        return None
    stalls = Stalls(
        float(np.median(method.runs.ticks[runs])), float(np.median(centres.ticks[runs], axis=0).sum())
    )
    return stalls if stalls.calm < (1 - _MOST_STALLED) * stalls.median else None


def unstalled_ticks(method: Method, runs: Ints) -> int:
    """A run made of each part's fastest time."""
    return int(method.cost_centres.ticks[runs].min(axis=0).sum())


def _margin(clipped: Floats, kept: int) -> Floats:
    """Yuen's interval for a trimmed mean, widened where neighbouring runs are alike and so tell less."""
    if kept < 2:
        return np.full(clipped.shape[1], np.inf)
    centred = clipped - clipped.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    likeness = np.clip((centred[1:] * centred[:-1]).sum(axis=0) / np.maximum(squares, 1e-9), 0, 0.9)
    variance = squares / (kept * (kept - 1)) * (1 + likeness) / (1 - likeness)
    margin: Floats = np.interp(1 / (kept - 1), _INVERSE_FREEDOM, _STUDENT_T) * np.sqrt(variance)
    return margin
