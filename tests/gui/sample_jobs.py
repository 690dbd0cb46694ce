"""Work for test_jobs.py, in a module that a worker imports quickly."""

import os
import time

from etstudio.util.errors import ChoiceError, Option


def count_to(end, progress):
    for step in range(end):
        progress(f"step {step}", step / end)
    return end


def doubled(array):
    return {"twice": array * 2, "few": array[:3], "none": array[:0]}


def ask():
    raise ChoiceError("Which?", (Option("one", ()),), can_pool=True)


def pid_after(seconds):
    time.sleep(seconds)
    return os.getpid()
