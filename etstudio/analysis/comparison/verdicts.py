"""Whether a change in time is real. docs/comparing.md has the rules and how often they err."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import Flags, Floats, Ints

ENOUGH_RUNS = 5
SAME_WITHIN = 1.05  # One build's quiet traces differ by 3%.
_DRIFT = 1.02  # What the whole interval must clear.
_BEYOND_NOISE = 1.2

# Student's t for 95%, by 1 / degrees of freedom, in which it is nearly linear.
_INVERSE_FREEDOM = (0, 1 / 30, 1 / 10, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1)
_STUDENT_T = (1.960, 2.042, 2.228, 2.571, 2.776, 3.182, 4.303, 12.706)


class Verdict(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    SAME = "same"
    NOISY = "noisy"
    ONLY_A = "only_a"
    ONLY_B = "only_b"
    UNKNOWN = "unknown"  # a side has no time for it


class SpeedUp(NamedTuple):
    """A's typical latency over B's, with its 95% confidence interval if both have several runs."""

    factor: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Level:
    """Where each of several series of ticks lies."""

    runs: int
    typical: Floats  # the mean of the middle half
    fastest: Floats
    floor: Floats  # the mean of the fastest quarter, which a busy device moves least
    margin: Floats  # half the 95% interval of `typical`; infinite with one run


def level_of(ticks: Ints) -> Level:
    """`ticks` is runs by series, in the order the runs happened."""
    runs, quarter = len(ticks), len(ticks) // 4
    ordered = np.sort(ticks, axis=0).astype(np.float64)
    middle = ordered[quarter : runs - quarter]
    margin = _margin(np.clip(ticks, middle[0], middle[-1]), len(middle))
    return Level(runs, middle.mean(axis=0), ordered[0], ordered[: max(quarter, 1)].mean(axis=0), margin)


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


def judge(a: Level, b: Level, resolution: float | Floats = 0.0) -> list[Verdict]:
    """For each series. A difference up to `resolution`, in ticks, is none."""
    too_small = np.abs(b.typical - a.typical) <= resolution
    is_close = (a.typical <= SAME_WITHIN * b.typical) & (b.typical <= SAME_WITHIN * a.typical)
    is_same = too_small | (is_close & (min(a.runs, b.runs) >= ENOUGH_RUNS))
    verdicts = (Verdict.SAME, Verdict.SLOWER, Verdict.FASTER, Verdict.NOISY)
    return [verdicts[at] for at in np.select([is_same, _is_slower(a, b), _is_slower(b, a)], [0, 1, 2], 3)]


def _is_slower(a: Level, b: Level) -> Flags:
    is_clear = b.typical - _DRIFT * a.typical > np.hypot(a.margin, b.margin)
    # A busy neighbour lifts the middle and leaves the floor; a slower build lifts both.
    floor_follows = (b.floor > SAME_WITHIN * a.floor) & (b.floor - a.floor > (b.typical - a.typical) / 2)
    is_measured = (b.typical > SAME_WITHIN * a.typical) & is_clear & floor_follows
    return (b.fastest > _BEYOND_NOISE * a.typical) | (is_measured & (min(a.runs, b.runs) >= ENOUGH_RUNS))


def speed_up(a: Level, b: Level) -> SpeedUp | None:
    """Of the first series; None if a side took no time at all."""
    time_a, time_b = float(a.typical[0]), float(b.typical[0])
    if not time_a or not time_b:
        return None
    factor, log_margin = time_a / time_b, float(np.hypot(a.margin[0] / time_a, b.margin[0] / time_b))
    if log_margin > np.log(1000):
        return SpeedUp(factor, None, None)
    return SpeedUp(factor, factor / float(np.exp(log_margin)), factor * float(np.exp(log_margin)))
