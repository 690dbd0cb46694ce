"""Findings on how the runs differ from one another, and on the cost of measuring them."""

from typing import NamedTuple

import numpy as np

from etstudio.analysis.cost_centres import CentreKind
from etstudio.analysis.findings.finding import LEAST_SHARE, Case, Finding
from etstudio.analysis.noise import is_noisy, stalls_in
from etstudio.analysis.selection import select_culprits
from etstudio.model.columns import Floats, Ints, distinct
from etstudio.model.phases import PREFILL
from etstudio.model.profile import Part
from etstudio.util.units import count_text, first_few, percent_text

_FIRST_RUN_FACTOR = 2.0
_LEAST_LATER_RUNS, _LEAST_LATER_IN_GROUP = 3, 2
_FIRST_RUN_CULPRITS = 0.8  # of its excess
_DOMINANT_SHARE = 0.25
_CALMING = "Let the device cool, close other programs, pin the process to one kind of core, and trace again."

_LEAST_TREND_RUNS = 12
_MOST_TREND_RUNS = 256  # More tell no more, and cost time.
_LEAST_CORRELATION = 0.7
_LEAST_GROWTH = 1.2
_MOST_JUMP = 0.8  # of the rise, between two quarters of the runs: one jump is no growth
_LEAST_OF_LARGEST_RISE = 0.1
_MOST_DRIFT = 1.15  # of the rest, while those grow


class Rise(NamedTuple):
    centres: Ints
    early_ticks: float  # of those cost centres together, in the first quarter of the runs
    late_ticks: float


def slow_first_run(case: Case) -> Finding | None:
    """Silent where the first run may have had a larger input, as a prefill does."""
    timing, runs = case.timing, case.method.runs
    is_first = runs.ordinal[timing.runs] == 0
    firsts, later = timing.runs[is_first], timing.runs[~is_first]
    least = _LEAST_LATER_IN_GROUP if timing.group else _LEAST_LATER_RUNS
    if case.sizes_may_vary or not len(firsts) or len(later) < least:
        return None
    first, steady = float(runs.ticks[firsts].mean()), float(np.median(runs.ticks[later]))
    stands_out = first > _FIRST_RUN_FACTOR * steady > 0 and first > np.percentile(runs.ticks[later], 90)
    ran = case.method.cost_centres.ran
    if not stands_out or not (ran[later] == ran[firsts[0]]).all(axis=1).any():  # It took a branch of its own.
        return None
    ticks, time = (first - steady) * len(firsts) / len(timing.runs), case.time_format.text
    return Finding(
        "slow-first-run",
        "Slow first run",
        f"The first run took {time(first)}, {first / steady:.1f} times as long as the later ones, "
        f"which adds {time(ticks)} to the mean of {count_text(len(timing.runs), 'run')}.",
        f"{'Run' if case.method.graph_source else 'Unless its input was larger, run'} the model once before "
        "users wait for it, and skip that run when you measure.",
        ticks,
        select_culprits(case.method, _slower_centres(case, firsts)),
        run=int(firsts[0]),
    )


def noisy_device(case: Case) -> Finding | None:
    """Judged without the nodes that grow."""
    runs, latencies, time = case.timing.counted_runs, case.timing.latencies, case.time_format.text
    if not is_noisy(latencies):
        return _stalls_in_every_run(case)
    if growth := _growth(case):
        grown = case.method.cost_centres.ticks[np.ix_(runs, growth.centres)].sum(axis=1)
        if not is_noisy(latencies - grown + int(growth.early_ticks)):
            return None
    fastest, median = float(latencies.min()), float(np.median(latencies))
    return Finding(
        "noisy-device",
        "Runs vary widely" if case.sizes_may_vary else "Noisy device",
        f"Of {count_text(len(runs), case.timing.noun)}, the median took {time(median)} and the fastest "
        f"{time(fastest)}, so up to {percent_text(median - fastest, median)} of these times may be noise.",
        f"Check that the inputs had one size. {_CALMING}" if case.sizes_may_vary else _CALMING,
        median - fastest,
        run=int(runs[latencies.argmax()]),
    )


def _stalls_in_every_run(case: Case) -> Finding | None:
    if (stalls := stalls_in(case.method, case.timing.runs)) is None:
        return None
    (median, calm), time = stalls, case.time_format.text
    return Finding(
        "noisy-device",
        "Noisy device",
        f"The median run took {time(median)}, but its parts' medians add up to {time(calm)}: stalls in "
        f"changing places make up {percent_text(median - calm, median)} of these times.",
        _CALMING,
        median - calm,
    )


def tracing_overhead(case: Case) -> Finding | None:
    """The framework, and the wrapper around each operator's own event."""
    timing, calls = case.timing, case.method.calls
    is_wrapped = np.isin(calls.run, timing.typical_runs) & (calls.inner_ticks >= 0)
    wrappers = (calls.ticks[is_wrapped] - calls.inner_ticks[is_wrapped]).sum() / max(timing.typical_count, 1)
    ticks = timing.typical_accounting[Part.FRAMEWORK] + float(wrappers)
    steps = {centre.instruction for centre in case.centres.values() if centre.kind != CentreKind.FRAMEWORK}
    if not steps or case.share(ticks) < _DOMINANT_SHARE:
        return None
    return Finding(
        "tracing-overhead",
        "Tracing overhead dominates",
        f"The runtime and its tracer spend {case.cost(ticks)} around {count_text(len(steps), 'instruction')} "
        "rather than in them.",
        "Measure latency with a build that has no event tracer, and use this trace to compare operators.",
        ticks,
    )


def growing_nodes(case: Case) -> Finding | None:
    growth, time = _growth(case), case.time_format.text
    if growth is None:
        return None
    ops = list(dict.fromkeys(case.centres[at].op for at in growth.centres.tolist()))
    noun = "node" if (case.method.cost_centres.node[growth.centres] >= 0).all() else "operator"
    return Finding(
        "growing-nodes",
        "Nodes grow from run to run",
        f"The time of {count_text(len(growth.centres), noun)} ({first_few(ops, 3)}) "
        f"rises from {time(growth.early_ticks)} to {time(growth.late_ticks)} over "
        f"{_span_text(case)} while the rest stay flat, as attention does over a cache.",
        "This is not noise: profile at the longest context that you will serve.",
        growth.late_ticks - growth.early_ticks,
        select_culprits(case.method, growth.centres),
        run=int(case.timing.runs[_places(case).argmax()]),
    )


def _places(case: Case) -> Ints:
    """Of each run in its generation, or else in its dump."""
    phases = case.method.phases
    return (phases.place if phases else case.method.runs.ordinal)[case.timing.runs]


def _span_text(case: Case) -> str:
    count = len(distinct(_places(case))) if case.method.phases else len(case.timing.runs)
    return count_text(count, case.timing.noun)


def _slower_centres(case: Case, runs: Ints) -> list[int]:
    """The fewest cost centres that hold most of what these runs took beyond a typical one."""
    excess = np.maximum(case.method.cost_centres.ticks[runs].mean(axis=0) - case.timing.typical_centres, 0)
    order = np.argsort(-excess, kind="stable")
    centres: list[int] = order[
        : np.searchsorted(excess[order].cumsum(), _FIRST_RUN_CULPRITS * excess.sum()) + 1
    ].tolist()
    return centres


def _growth(case: Case) -> Rise | None:
    """Operators whose share of the run rises steadily with the run's place in its generation or dump."""
    method, is_warm = case.method, case.method.runs.ordinal[case.timing.runs] > 0
    runs, places = case.timing.runs[is_warm], _places(case)[is_warm]
    if len(distinct(places)) < _LEAST_TREND_RUNS or case.timing.group_title == PREFILL:
        return None
    runs = runs[np.argsort(places, kind="stable")][:: len(runs) // _MOST_TREND_RUNS + 1]
    centres = np.array([at for at, centre in case.centres.items() if centre.op], np.int64)
    ticks, latencies = method.cost_centres.ticks[np.ix_(runs, centres)], method.runs.ticks[runs]
    levels = _quarters(ticks)
    rise = levels[-1] - levels[0]
    rises = (levels[-1] > _LEAST_GROWTH * levels[0]) & (np.diff(levels, axis=0) < _MOST_JUMP * rise).all(
        axis=0
    )
    rises[rises] = _trend(ticks[:, rises] / np.maximum(latencies, 1)[:, None]) >= _LEAST_CORRELATION
    # Among thousands, some rise by chance.
    rises &= rise >= _LEAST_OF_LARGEST_RISE * rise[rises].max(initial=0)
    grown = ticks[:, rises].sum(axis=1)
    (first, *_, last), (rest_first, *_, rest_last) = _quarters(grown), _quarters(latencies - grown)
    if case.share(last - first) < LEAST_SHARE or rest_last > _MOST_DRIFT * rest_first:
        return None
    return Rise(centres[rises], float(first), float(last))


def _quarters(ticks: Ints) -> Floats:
    """The lower median of each, which never lies halfway up a jump."""
    return np.array(
        [np.quantile(part, 0.5, axis=0, method="lower") for part in np.array_split(ticks, 4)], float
    )


def _trend(series: Floats) -> Floats:
    """Spearman's rank correlation of each column with its order."""
    count = len(series)
    ranks = series.argsort(axis=0).argsort(axis=0)
    trend: Floats = 1 - 6 * ((ranks - np.arange(count)[:, None]) ** 2).sum(axis=0) / (count * (count**2 - 1))
    return trend
