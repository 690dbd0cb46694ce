"""How a method's latency is spread over its runs. The figures are those of Arm's SME2 kit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from etstudio.analysis.selection import Selection, selected_centres
from etstudio.analysis.statistics import nearest_rank
from etstudio.analysis.timing import Timing, timing_of
from etstudio.analysis.untraced import TracingCost, tracing_cost
from etstudio.model.columns import Floats, Ints, Ragged, ints
from etstudio.model.profile import BlockKind, Profile

PERCENTILES = (75, 90, 95, 99)
TRIMS = (5, 10)
_FENCE_IQRS = 1.5
_PLOTTED_QUARTILES = 2.5  # times the upper quartile
_NARROWEST_HISTOGRAM = 0.02  # of its slowest run. Else equal runs would give an axis of single ticks.


@dataclass(frozen=True)
class Spread:
    """Of one value a run, in ticks."""

    count: int
    min: int
    median: float
    mean: float
    max: int
    deviation: float | None  # of the sample; unknown for one run
    cv: float | None  # deviation over mean
    percentiles: dict[int, int]
    trimmed_means: dict[int, float]  # by the percent of runs dropped at each end, rounded down
    outliers: tuple[int, ...]  # the runs over 1.5 interquartile ranges outside the quartiles


@dataclass(frozen=True)
class LatencySummary:
    """Of several dumps, `load` and `first_run` are means over the dumps."""

    spread: Spread  # of the chosen runs
    load: float | None  # of every method in the dump, which does not tell whose a load is
    loads: int  # how many methods that is
    first_run: float  # of the chosen group, whether or not it is among the chosen runs
    steady: float | None  # the median of the chosen runs, without first and warm-up runs
    tracing: TracingCost | None = None


class Histogram(NamedTuple):
    edges: Floats
    counts: Ints
    beyond: int  # runs off the scale


def latency_summary(profile: Profile, timing: Timing) -> LatencySummary | None:
    """None with no chosen run."""
    spread = spread_of(timing.counted_runs, timing.latencies)
    if spread is None:
        return None
    runs, blocks = timing.method.runs, profile.blocks
    dumps = np.unique(runs.dump[timing.runs])
    is_load = (blocks.kind == BlockKind.LOAD) & np.isin(blocks.dump, dumps)
    loading_dumps = len(np.unique(blocks.dump[is_load]))
    steady = timing.latencies[((runs.ordinal > 0) & ~runs.is_warmup)[timing.counted_runs]]
    every = timing_of(timing.method, replace(timing.choice, skip=0, span=None))
    dump_of_run = runs.dump[every.counted_runs]
    is_first = (np.diff(dump_of_run, prepend=-1) != 0) & np.isin(dump_of_run, dumps)
    return LatencySummary(
        spread=spread,
        load=int(blocks.ticks[is_load].sum()) / loading_dumps if loading_dumps else None,
        loads=int(np.bincount(blocks.dump[is_load]).max(initial=0)),
        first_run=float(every.latencies[is_first].mean()),
        steady=float(np.median(steady)) if len(steady) else None,
        tracing=tracing_cost(profile, timing),
    )


def spread_of(runs: Ints, ticks: Ints) -> Spread | None:
    """`ticks` has one value for each of `runs`."""
    count = len(ticks)
    if not count:
        return None
    ordered = np.sort(ticks)
    low, high = np.percentile(ordered, (25, 75))
    fence = _FENCE_IQRS * (high - low)
    mean = float(ordered.mean())
    deviation = float(ordered.std(ddof=1)) if count > 1 else None
    dropped = {percent: count * percent // 100 for percent in TRIMS}
    return Spread(
        count=count,
        min=int(ordered[0]),
        median=float(np.median(ordered)),
        mean=mean,
        max=int(ordered[-1]),
        deviation=deviation,
        cv=deviation / mean if deviation is not None and mean else None,
        percentiles={percent: int(ordered[nearest_rank(count, percent)]) for percent in PERCENTILES},
        trimmed_means={percent: float(ordered[n : count - n].mean()) for percent, n in dropped.items()},
        outliers=tuple(runs[(ticks < low - fence) | (ticks > high + fence)].tolist()),
    )


def selection_latencies(timing: Timing, selection: Selection) -> tuple[Ints, Ints]:
    """The chosen runs in which anything selected ran, and its ticks in each."""
    centres = np.flatnonzero(selected_centres(timing.method, selection))
    ticks, ran = timing.per_run(Ragged(ints([0, len(centres)]), centres))
    return timing.counted_runs[ran[:, 0]], ticks[ran]


def plotted_top(ticks: Ints) -> int:
    """The slowest run that a plot should reach. A cold run can take 30 times as long as the rest."""
    return int(ticks[ticks <= _PLOTTED_QUARTILES * np.percentile(ticks, 75)].max()) or int(ticks.max())


def histogram_of(ticks: Ints) -> Histogram:
    plotted = ticks[ticks <= plotted_top(ticks)]
    low, high = int(plotted.min()), int(plotted.max())
    margin = max(high * _NARROWEST_HISTOGRAM - (high - low), 0) / 2
    bins = int(np.clip(3 * len(plotted) ** 0.5, 5, 48))
    counts, edges = np.histogram(plotted, bins, (low - margin, high + margin))
    return Histogram(edges, counts, len(ticks) - len(plotted))
