"""Whether a change in time is real. docs/comparing.md has the rules and how often they err."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from etstudio.analysis.noise import ENOUGH_RUNS, Level, stalls_in, unstalled_ticks
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Flags, Floats

SAME_WITHIN = 1.05  # One build's quiet traces differ by 3%.
_DRIFT = 1.02  # What the whole interval must clear.
_BEYOND_NOISE = 1.2
_BEYOND_STALLS = 1.5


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


def judge(a: Level, b: Level, resolution: float | Floats = 0.0, is_disturbed: bool = False) -> list[Verdict]:
    """For each series. A difference up to `resolution`, in ticks, is none.

    On a device that `is_disturbed`, only a change beyond all noise counts.
    """
    has_runs = min(a.runs, b.runs) >= ENOUGH_RUNS
    is_close = (a.typical <= SAME_WITHIN * b.typical) & (b.typical <= SAME_WITHIN * a.typical)
    is_same = (np.abs(b.typical - a.typical) <= resolution) | (is_close & has_runs)
    is_slower, is_faster = (
        (new.fastest > _BEYOND_NOISE * old.typical) | (_has_risen(old, new) & (has_runs and not is_disturbed))
        for old, new in ((a, b), (b, a))
    )
    verdicts = (Verdict.SAME, Verdict.SLOWER, Verdict.FASTER, Verdict.NOISY)
    return [verdicts[at] for at in np.select([is_same, is_slower, is_faster], [0, 1, 2], 3)]


def outlasts_stalls(slow: Timing, fast: Timing) -> bool:
    """With stalls in all of the slow side's runs, even its fastest run says nothing. Its parts still do."""
    if stalls_in(slow.method, slow.runs) is None:
        return True
    least = min(float(np.sqrt(slow.typical / fast.typical)), _BEYOND_STALLS)
    return unstalled_ticks(slow.method, slow.runs) > least * unstalled_ticks(fast.method, fast.runs)


def _has_risen(a: Level, b: Level) -> Flags:
    is_clear = b.typical - _DRIFT * a.typical > np.hypot(a.margin, b.margin)
    # A busy neighbour lifts the middle and leaves the floor; a slower build lifts both.
    floor_rise = np.minimum(b.floor - a.floor, b.fastest - a.fastest)
    floor_follows = (b.floor > SAME_WITHIN * a.floor) & (floor_rise > (b.typical - a.typical) / 2)
    return (b.typical > SAME_WITHIN * a.typical) & is_clear & floor_follows


def speed_up(a: Level, b: Level) -> SpeedUp | None:
    """Of the first series; None if a side took no time at all."""
    time_a, time_b = float(a.typical[0]), float(b.typical[0])
    if not time_a or not time_b:
        return None
    factor, log_margin = time_a / time_b, float(np.hypot(a.margin[0] / time_a, b.margin[0] / time_b))
    if log_margin > np.log(1000):
        return SpeedUp(factor, None, None)
    return SpeedUp(factor, factor / float(np.exp(log_margin)), factor * float(np.exp(log_margin)))
