"""Where a series of measurements moves to another level, and stays there. docs/history.md has the rules."""

import math
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple

from etstudio.comparison.verdicts import SAME_WITHIN

_LEVEL_POINTS = 5  # that a level is the median of
_QUIET_POINTS, _ANY_POINTS = 2, 3  # that a new level must last for
_SCATTERS = 4  # that a shift must clear
_SCATTER_OF_MEDIAN_GAP = 1.05  # of neighbours, for normal noise


class Shift(NamedTuple):
    old: list[int]  # the last few points on the old level
    new: list[int]  # the first few on the new one


class Shifts(NamedTuple):
    lasting: list[Shift]
    strays: list[int]  # points that are on no level
    unconfirmed: list[int]  # the last points, if they left the level too lately to tell


def shifts_in(values: Sequence[float], is_noisy: Sequence[bool]) -> Shifts:
    logs = [math.log(value) for value in values]
    reach = _reach(logs)
    lasting, strays, level, at = list[Shift](), list[int](), [0][: len(logs)], 1
    while at < len(logs):
        old = _height(logs, level)
        if abs(logs[at] - old) <= reach:
            level.append(at)
        elif len(level) == 1:  # Nothing says that the first point was a level.
            strays.append(level.pop())
            level.append(at)
        else:
            away = _leaving(logs, at, old, reach)
            if new := _settled(logs, away, is_noisy, old, reach):
                while len(level) > 2 and _is_nearer(
                    logs[level[-1]], _height(logs, new), _height(logs, level[:-1])
                ):
                    new.insert(0, level.pop())
                lasting.append(Shift(level[-_LEVEL_POINTS:], new))
                strays += [own for own in range(at, new[-1]) if own not in new]
                level, at = list(new), new[-1]
            elif away[-1] == len(logs) - 1:
                return Shifts(lasting, strays, away)
            else:
                strays.append(at)
        at += 1
    return Shifts(lasting, strays, [])


def _reach(logs: Sequence[float]) -> float:
    """How far a point may lie from its level. In a short series, even most gaps may be steps or strays."""
    gaps = sorted(abs(b - a) for a, b in pairwise(logs)) or [0.0]
    middle, small = gaps[(len(gaps) - 1) // 2], gaps[(len(gaps) - 1) // 3]
    scatter = _SCATTER_OF_MEDIAN_GAP * min(middle, 4 * small)
    return max(math.log(SAME_WITHIN), _SCATTERS * scatter)


def _height(logs: Sequence[float], points: Sequence[int]) -> float:
    return median(logs[at] for at in points[-_LEVEL_POINTS:])


def _leaving(logs: Sequence[float], first: int, old: float, reach: float) -> list[int]:
    """The first few points that stay on that side of the old level."""
    sign = math.copysign(1, logs[first] - old)
    ahead = range(first, min(first + _LEVEL_POINTS, len(logs)))
    return list(takewhile(lambda at: sign * (logs[at] - old) > reach, ahead))


def _settled(
    logs: Sequence[float], away: list[int], is_noisy: Sequence[bool], old: float, reach: float
) -> list[int]:
    """The fewest of them that agree on a new level; empty if none do. Noisy ones need agree only roughly."""

    def agree(a: int, b: int) -> bool:
        rough = min(abs(logs[a] - old), abs(logs[b] - old)) / 2 if is_noisy[a] or is_noisy[b] else 0.0
        return abs(logs[a] - logs[b]) <= max(reach, rough)

    for end in range(_QUIET_POINTS, len(away) + 1):
        near = [at for at in away[:end] if agree(at, away[end - 1])]
        if len(near) >= _ANY_POINTS or sum(not is_noisy[at] for at in near) >= _QUIET_POINTS:
            return near
    return []


def _is_nearer(value: float, first: float, second: float) -> bool:
    return abs(value - first) < abs(value - second)
