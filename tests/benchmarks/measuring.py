"""The one way to time work, and to print a figure beside its target."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

from tests.benchmarks import DONE

CPU_TIME = "ETSTUDIO_BENCH_CPU_TIME"  # a variable, so that it reaches every process
ETSTUDIO = (sys.executable, "-m", "etstudio")


class Cost(NamedTuple):
    seconds: float
    mib: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


class Figure(NamedTuple):
    work: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    basis: str = ""

    @property
    def is_missed(self):
        return not (self.at_least or 0) <= self.value <= (self.at_most or self.value)

    def __str__(self):
        target = f"≤ {self.at_most:.3g}" if self.at_most else f"≥ {self.at_least}" if self.at_least else ""
        verdict = "MISSED" if self.is_missed else "ok" if target else ""
        value = f"{self.value:.{2 if self.value < 10 else 0}f}"
        return f"{self.work:<66}{value:>6} {self.unit:<4}{target:<8}{verdict:<7}{self.basis}".rstrip()


def now_s():
    return time.thread_time() if CPU_TIME in os.environ else time.perf_counter()


def milliseconds(action, *arguments):
    start_s = now_s()
    action(*arguments)
    return 1000 * (now_s() - start_s)


def process_cost(command):
    """Until it prints DONE, or else until it exits. The memory is the peak of its largest process."""
    with tempfile.TemporaryFile("w+") as errors:
        start_s, end_s = time.perf_counter(), None
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors) as process:
            while piece := process.stdout.read1():
                end_s = time.perf_counter() if piece.startswith(DONE.encode()) else end_s
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = (end_s or time.perf_counter()) - start_s
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()}")
    return Cost(usage.ru_utime + usage.ru_stime if CPU_TIME in os.environ else wall_s, usage.ru_maxrss / 1024)


def typical_costs(*commands, rounds=5, average=median):
    """The commands take turns, so that a change in the machine's speed falls on all of them."""
    costs = [[process_cost(command) for command in commands] for _ in range(rounds)]
    return [Cost(*map(average, zip(*own, strict=True))) for own in zip(*costs, strict=True)]


def in_new_process(function, *arguments):
    """Nothing is warm there, and the caller stays small: its peak memory would pass to its children."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
