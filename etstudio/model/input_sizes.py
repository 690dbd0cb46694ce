"""Which runs had a larger input than the rest. A dump holds no shapes, so only the times can tell.

A larger input slows the same operators in every layer, and leaves views and size arithmetic as they are.
A cold cache or a slow clock slows those too, and a stall slows one place.
"""

import numpy as np

from etstudio.model.columns import Flags, Floats, Ints
from etstudio.model.operators import Category, category_of
from etstudio.model.profile import Method, Part

_MOST_CENTRES, _MOST_USUAL_RUNS = 600, 256  # More tell no more, and cost time.
_LEAST_CENTRES, _LEAST_FIXED = 12, 3
_USUAL_QUANTILE = 0.1  # Most runs may be the larger ones.
_RESPONSIVE_SHARE, _LEAST_RESPONSIVE = 0.15, 8
_LEAST_RISE, _LEAST_FIRST_RISE, _LEAST_BARE_RISE = np.log(1.6), np.log(2.0), np.log(2.0)
_LEAST_STALLED_RISE, _PLAIN_RISE = np.log(2.5), np.log(6.5)


def had_larger_input(method: Method) -> Flags:
    """By run."""
    centres, is_first = method.cost_centres, method.runs.ordinal == 0
    usual = np.quantile(centres.ticks[:: len(is_first) // _MOST_USUAL_RUNS + 1], _USUAL_QUANTILE, axis=0)
    is_fixed, is_timed = _has_fixed_cost(method), (usual > 0) & (centres.part != Part.FRAMEWORK)

    def rises_of(chosen: Flags) -> Floats:
        at = _spread_sample(np.flatnonzero(chosen & is_timed))
        return np.asarray(np.log(np.maximum(centres.ticks[:, at], 1) / usual[at]))

    rises, fixed = rises_of(~is_fixed), rises_of(is_fixed)
    if not rises.shape[1]:
        return np.zeros(len(is_first), bool)
    if rises.shape[1] < _LEAST_CENTRES or fixed.shape[1] < _LEAST_FIXED:
        return _above_a_gap(np.median(rises, axis=1), is_first)
    rises -= np.median(fixed, axis=1)[:, None]
    is_stalled = _is_stalled(centres.ticks, usual)

    # The clearest cases show which operators respond to size. Those then judge every run.
    contrast = np.min([np.quantile(half, 0.9, axis=1) for half in np.array_split(rises, 2, axis=1)], axis=0)
    is_clear = ~is_stalled & (contrast >= max(_LEAST_RISE, contrast[~is_stalled].max(initial=0) / 2))
    is_clear[is_first] = contrast[is_first] >= _LEAST_FIRST_RISE
    if not is_clear.any():
        return np.zeros(len(is_first), bool)
    count = max(int(_RESPONSIVE_SHARE * rises.shape[1]), _LEAST_RESPONSIVE)
    responsive = np.argsort(np.median(rises[is_clear], axis=0))[-count:]
    of_most, of_half = np.quantile(rises[:, responsive], (0.2, 0.5), axis=1)
    # What follows a stall finds the caches cold, which can pass for a slightly larger input.
    least = np.where(is_stalled & ~is_first, _LEAST_STALLED_RISE, _LEAST_RISE)
    return np.asarray((of_most >= least) | (of_half >= _PLAIN_RISE))


def _has_fixed_cost(method: Method) -> Flags:
    """By cost centre. A dump alone leaves these operators unnamed."""
    is_free = [op in ("", "et_view") or category_of(op) == Category.SIZES for op in method.instructions.op]
    centres = method.cost_centres
    return np.asarray(np.array([*is_free, False])[centres.instruction] & (centres.part == Part.OPERATORS))


def _spread_sample(items: Ints) -> Ints:
    """Not at a fixed stride, which could hit the same few operators of every layer."""
    if len(items) <= _MOST_CENTRES:
        return items
    return np.sort(np.random.default_rng(0).choice(items, _MOST_CENTRES, replace=False))


def _is_stalled(ticks: Ints, usual: Floats) -> Flags:
    """Whether one place holds most of what a run took beyond the usual."""
    slowest = ticks.argmax(axis=1)
    excess = ticks[np.arange(len(ticks)), slowest] - usual[slowest]
    return np.asarray(excess > (ticks.sum(axis=1) - usual.sum()) / 2)


def _above_a_gap(rise: Floats, is_first: Flags) -> Flags:
    """For a method of few parts. A first run is cold, so it sets the gap only if no other does."""
    for ordered in (np.sort(rise[~is_first]), np.sort(rise)):
        if (gaps := np.diff(ordered)).max(initial=0) >= _LEAST_BARE_RISE:
            return np.asarray(rise > ordered[gaps.argmax()])
    return np.zeros(len(rise), bool)
