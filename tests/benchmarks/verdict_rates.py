"""How often a method's verdict errs. Run: python -m tests.benchmarks.verdict_rates

Each trial draws A and B from two different real dumps of one build, in blocks of consecutive runs, so that
drift and bursts survive. B is then scaled by a known factor; at 1, `slower` or `faster` is a false alarm.
"""

from collections import Counter
from itertools import permutations

import numpy as np

from etstudio.analysis.noise import level_of
from etstudio.comparison.verdicts import Verdict, judge
from tests.support import profile

TRIALS = 10_000  # for each ordered pair of dumps
BLOCK = 5
BUSY = "noisy.etdp"


def both_ways(case, *dumps):
    return [(case, a, b) for a, b in permutations(dumps, 2)]


DEVICES = {
    "quiet": both_ways("stack_base", "run.etdp", "rerun.etdp"),
    "drifting": both_ways("stack_slow", "run.etdp", "rerun.etdp"),
    "busy": [
        pair
        for case in ("stack_base", "stack_slow")
        for calm in ("run.etdp", "rerun.etdp")
        for pair in both_ways(case, calm, BUSY)
    ],
}


def latencies(case, dump):
    return profile(case, dump).default_method.runs.ticks


def resampled(ticks, runs, trials, random):
    """Runs by trials. A block that passes the dump's end goes on at its start, so all runs weigh alike."""
    starts = random.integers(len(ticks), size=(-(-runs // BLOCK), 1, trials))
    return ticks[(starts + np.arange(BLOCK)[:, None]).reshape(-1, trials)[:runs] % len(ticks)]


def verdict_shares(pairs, factor, runs=30, trials=TRIALS, needs_calm_run=False):
    """With `needs_calm_run`, of the trials in which each side drew a run within 5% of its dump's best."""
    random, counts = np.random.default_rng(0), Counter()
    for case, *dumps in pairs:
        ticks_a, ticks_b = (latencies(case, dump) for dump in dumps)
        a, b = (resampled(ticks, runs, trials, random) for ticks in (ticks_a, ticks_b))
        if needs_calm_run:
            is_calm = (a.min(axis=0) < 1.05 * ticks_a.min()) & (b.min(axis=0) < 1.05 * ticks_b.min())
            a, b = a[:, is_calm], b[:, is_calm]
        counts.update(judge(level_of(a), level_of(np.rint(b * factor).astype(np.int64))))
    return {verdict: counts[verdict] / counts.total() for verdict in Verdict}


def main():
    shown = (Verdict.SLOWER, Verdict.FASTER, Verdict.SAME, Verdict.NOISY)
    print(f"| Device | Runs | B's true change | {' | '.join(f'`{verdict}`' for verdict in shown)} |")
    print("|---|---:|---:|" + "---:|" * len(shown))
    devices = [(device, pairs, False) for device, pairs in DEVICES.items()]
    for device, pairs, needs_calm_run in [*devices, ("busy, with a calm run", DEVICES["busy"], True)]:
        for runs, factor in ((30, 1), (10, 1), (30, 1.1), (30, 1.5)):
            shares = verdict_shares(pairs, factor, runs, needs_calm_run=needs_calm_run)
            cells = " | ".join(f"{shares[verdict]:.1%}" for verdict in shown)
            print(f"| {device} | {runs} | {f'+{factor - 1:.0%}' if factor > 1 else 'none'} | {cells} |")


if __name__ == "__main__":
    main()
