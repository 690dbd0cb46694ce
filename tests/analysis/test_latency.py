import statistics

import numpy as np
import pytest

from etstudio.analysis.latency import histogram_of, latency_summary, selection_latencies, spread_of
from etstudio.analysis.selection import Selection, select_module
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.presentation.latency import phase_figures, spread_figures
from etstudio.util.units import TimeFormat
from tests.support import RECORD, profile


def summary_of(case, *names, choice=None):
    opened = profile(case, *names)
    return latency_summary(opened, Timing(opened.default_method, choice))


def test_spread_of_a_series_worked_out_on_paper():
    ticks = np.array([1000, *range(101, 119), 10])
    spread = spread_of(np.arange(5, 25), ticks)
    assert (spread.count, spread.min, spread.median, spread.max) == (20, 10, 109.5, 1000)
    assert spread.percentiles == {75: 114, 90: 117, 95: 118, 99: 1000}
    assert spread.trimmed_means == {5: 109.5, 10: 109.5}
    assert spread.deviation == pytest.approx(statistics.stdev(ticks.tolist()))
    assert spread.cv == pytest.approx(spread.deviation / 149.05)
    assert spread.outliers == (5, 24)


def test_one_run_has_no_deviation():
    figures = dict(spread_figures(spread_of(np.array([0]), np.array([1500])), TimeFormat()))
    assert (figures["Median"], figures["Deviation"], figures["CV"]) == ("1.50 µs", "–", "–")


def test_load_first_run_and_steady_state_are_apart():
    opened = profile("llama_xnnpack")
    ticks, outer = opened.default_method.runs.ticks, opened.outer_events
    summary = summary_of("llama_xnnpack")
    assert summary.load == outer.ticks[outer.name.index("Program::load_method")]
    assert summary.first_run == ticks[0] > 20 * summary.steady
    assert summary.steady == np.median(ticks[1:])
    assert 0 in summary.spread.outliers
    execute = Timing(opened.default_method).execute
    assert (summary.spread.median, summary.spread.percentiles[90]) == (execute.median, execute.p90)


def test_skipping_changes_the_spread_but_not_the_first_run():
    whole, rest = summary_of("llama_xnnpack"), summary_of("llama_xnnpack", choice=RunChoice(skip=2))
    assert rest.first_run == whole.first_run > rest.spread.max
    assert rest.spread.count == whole.spread.count - 2


def test_loads_of_several_methods_are_not_passed_off_as_one():
    assert phase_figures(summary_of("two_methods"), TimeFormat())[0][0] == "Load of 2 methods"


def test_no_runs_give_no_summary():
    assert summary_of("stack_base", RECORD) is None


def test_the_selection_has_the_latencies_of_its_module():
    timing = Timing(profile("stack_slow").default_method)
    runs, ticks = selection_latencies(timing, select_module(timing.method, "layers.5"))
    assert runs.tolist() == timing.runs.tolist()
    assert ticks.sum() == timing.module_stats["layers.5"].total
    assert not len(selection_latencies(timing, Selection())[0])


@pytest.mark.parametrize(
    ("ticks", "beyond"), [([37_000, *range(1300, 1320)], 1), ([7], 0), ([0, 0, 0, 0, 9], 0)]
)
def test_a_histogram_counts_every_run(ticks, beyond):
    histogram = histogram_of(np.array(ticks))
    assert (histogram.counts.sum(), histogram.beyond) == (len(ticks) - beyond, beyond)


@pytest.mark.parametrize("ticks", [[129_773_554], [129_773_554, 129_773_555]])
def test_a_histogram_of_equal_runs_is_wide_enough_for_round_ticks(ticks):
    edges = histogram_of(np.array(ticks)).edges
    assert edges[0] < 129e6 < 130e6 < edges[-1]
