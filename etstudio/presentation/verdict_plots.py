"""What the verdict's plots show: each side's runs, and the steps from A's latency to B's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from etstudio.analysis.groupings import Grouping
from etstudio.analysis.latency import spread_of
from etstudio.analysis.timing import Timing, timing_of
from etstudio.comparison.changes import Change
from etstudio.comparison.methods import MethodComparison
from etstudio.model.columns import Ints
from etstudio.util.units import TimeFormat, count_text


class RunSets(NamedTuple):
    """Runs of a method, by index."""

    steady: Ints
    warmup: Ints  # skipped runs, and a dump's first run if it is an outlier
    outliers: Ints


class WaterfallStep(NamedTuple):
    title: str
    start: float
    end: float
    change: Change | None = None  # None for A, for B and for all the smaller rows together

    def figure(self, time_format: TimeFormat) -> str:
        is_whole = self.change is None and self.start == 0
        return (time_format.text if is_whole else time_format.change)(self.end - self.start)


def run_sets(timing: Timing) -> RunSets:
    runs, spread = timing.counted_runs, spread_of(timing.counted_runs, timing.latencies)
    is_outlier = np.isin(runs, spread.outliers if spread else ())
    is_cold = is_outlier & (timing.method.runs.ordinal[runs] == 0) & (timing.latencies > timing.typical)
    own = unskipped(timing).counted_runs
    warmup = np.union1d(own[timing.choice.skipped(timing.method)[own]], runs[is_cold])
    return RunSets(runs[~is_outlier], warmup, runs[is_outlier & ~is_cold])


def unskipped(timing: Timing) -> Timing:
    """All the runs of its group."""
    return timing_of(timing.method, replace(timing.choice, skip=0, span=None))


def run_ticks(timing: Timing) -> Ints:
    """By run of the method. The first piece of a prefill has the ticks of all its pieces."""
    ticks, own = timing.method.runs.ticks.copy(), unskipped(timing)
    ticks[own.counted_runs] = own.latencies
    return ticks


def waterfall(pair: MethodComparison, grouping: Grouping, most: int) -> list[WaterfallStep]:
    """A's typical latency, at most `most` steps that lead to B's, and B's."""
    changes = [change for change in pair.changes(grouping) if change.delta]
    named = changes if len(changes) <= most else changes[: most - 1]
    steps, level = [], pair.a.typical
    # Rises first, so that the path never dips below zero.
    for change in sorted(named, key=lambda change: change.delta < 0):
        steps.append(WaterfallStep(pair.short_title(change), level, level := level + change.delta, change))
    if rest := len(changes) - len(named):
        steps.append(WaterfallStep(count_text(rest, "other"), level, pair.b.typical))
    return [WaterfallStep("A", 0, pair.a.typical), *steps, WaterfallStep("B", 0, pair.b.typical)]
