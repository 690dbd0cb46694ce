import numpy as np
import pytest

from etstudio.analysis.noise import is_noisy, level_of
from etstudio.comparison.verdicts import Verdict, judge, speed_up
from tests.benchmarks.verdict_rates import DEVICES, latencies, verdict_shares

QUIET = np.random.default_rng(0).normal(1e6, 1e4, 30)


def level(ticks):
    return level_of(np.asarray(ticks, np.int64)[:, None])


def verdict(a, b):
    return judge(level(a), level(b))[0]


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        (QUIET * 1.03, "same"),
        (np.where(np.arange(30) % 7, QUIET, 5e6), "same"),
        (QUIET * 1.08, "slower"),
        (QUIET * np.where(np.arange(30) < 8, 1.1, 1.85), "noisy"),
        (QUIET * np.linspace(1.25, 9, 30), "slower"),
        (QUIET[:3] * 1.1, "noisy"),
        (QUIET[:1] * 2, "slower"),
    ],
)
def test_verdicts_and_their_mirror_images(b, expected):
    assert verdict(QUIET, b) == expected
    assert verdict(b, QUIET) == expected.replace("slower", "faster")


def test_a_difference_within_the_clocks_step_is_none():
    assert judge(level([1000] * 9), level([2000] * 9), resolution=1000) == [Verdict.SAME]


def test_the_interval_holds_the_true_speed_up_about_95_times_in_100():
    random = np.random.default_rng(1)
    found = [
        speed_up(*(level(random.lognormal(np.log(t), 0.05, 30)) for t in (2e6, 1e6))) for _ in range(500)
    ]
    assert 0.93 <= np.mean([low <= 2 <= high for _, low, high in found]) <= 0.99


def test_one_run_has_no_interval_and_a_stopped_clock_no_speed_up():
    assert speed_up(level([200]), level([100, 100])) == (2, None, None)
    assert speed_up(level([0] * 9), level([100] * 9)) is None


def test_error_rates_on_real_traces():
    for device in ("quiet", "drifting"):
        shares = verdict_shares(DEVICES[device], 1, trials=1000)
        assert shares[Verdict.SLOWER] + shares[Verdict.FASTER] < 0.01
    assert verdict_shares(DEVICES["quiet"], 1.1, trials=1000)[Verdict.SLOWER] > 0.95


def test_a_busy_device_is_noisy_and_a_few_slow_runs_are_not():
    assert is_noisy(latencies("stack_base", "noisy.etdp"))
    assert not is_noisy(latencies("stack_base", "run.etdp"))
    assert not is_noisy(latencies("mobilenet_int8", "run.etdp"))
