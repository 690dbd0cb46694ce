import multiprocessing
import operator
import os
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QObject
from shiboken6 import delete

from etstudio.gui.state.jobs import JobRunner
from etstudio.util import workers
from tests.gui import sample_jobs


@pytest.fixture
def runner():
    runner = JobRunner()
    yield runner
    runner.close()


@pytest.fixture
def outcome(qtbot, runner):
    def run(function, *arguments, on=runner, **options):
        outcomes = []
        on.run(function, *arguments, on_result=outcomes.append, on_error=outcomes.append, **options)
        qtbot.waitUntil(lambda: bool(outcomes), timeout=60_000)
        assert not on.is_busy
        return outcomes[0]

    return run


def never(value):
    raise AssertionError(f"a dropped job answered {value}")


def test_one_process_gives_results_progress_and_errors(outcome):
    pid, steps = outcome(os.getpid), []
    assert pid != os.getpid()
    assert outcome(sample_jobs.count_to, 2, on_progress=lambda *step: steps.append(step)) == 2
    assert steps == [("step 0", 0), ("step 1", 0.5)]
    question = outcome(sample_jobs.ask)
    assert (str(question), question.options[0].label, question.can_pool) == ("Which?", "one", True)
    fault = outcome(operator.truediv, 1, 0)
    assert isinstance(fault, workers.WorkerError) and "ZeroDivisionError" in fault.details
    assert outcome(os.getpid) == pid


def test_large_arrays_travel_both_ways(outcome):
    array = np.arange(3_000_000)
    result = outcome(sample_jobs.doubled, array)
    assert np.array_equal(result["twice"], array * 2) and result["twice"].flags.aligned
    assert (result["few"].tolist(), result["none"].tolist()) == ([0, 1, 2], [])


def test_a_crash_or_a_hang_is_an_error_and_the_next_job_runs(outcome):
    assert "crashed" in str(outcome(os._exit, 1))
    assert "0.2 s" in str(outcome(sample_jobs.pid_after, 600, timeout_s=0.2))
    assert outcome(abs, -1) == 1


def test_a_crash_is_seen_although_the_channel_stays_open(outcome, monkeypatch):
    ours, theirs = socket.socketpair()
    monkeypatch.setattr(socket, "socketpair", lambda: (ours, theirs))
    with theirs.dup():
        assert "crashed" in str(outcome(os._exit, 1))


def test_a_worker_that_died_while_idle_is_replaced(qtbot, outcome):
    psutil.Process(outcome(os.getpid)).kill()
    qtbot.waitUntil(lambda: not multiprocessing.active_children())
    assert outcome(abs, -1) == 1


@pytest.mark.parametrize("seconds", [0, 600])
def test_a_new_job_supersedes_the_running_one(runner, outcome, seconds):
    runner.run(sample_jobs.pid_after, seconds, on_result=never, on_error=never)
    assert outcome(abs, -2) == 2


def test_cancelling_or_deleting_the_owner_kills_the_process():
    owner = QObject()
    runner = JobRunner(owner)
    for end in (runner.cancel, lambda: delete(owner)):
        runner.run(sample_jobs.pid_after, 600, on_result=never, on_error=never)
        assert multiprocessing.active_children()
        end()
        assert not multiprocessing.active_children()


def test_a_call_submitted_early_is_taken_over(outcome):
    workers.start_early("early").submit(workers.Call(sample_jobs.pid_after, (0,)))
    (process,) = multiprocessing.active_children()
    assert outcome(sample_jobs.pid_after, 0, on=JobRunner.named("early")) == process.pid


def test_a_busy_worker_dies_with_a_killed_parent():
    script = (
        "import os, time; from etstudio.util.workers import *\n"
        "worker = Worker(); worker.submit(Call(os.getpid, ()))\n"
        "while not (reply := worker.receive_some()): time.sleep(0.01)\n"
        "worker.submit(Call(time.sleep, (600,))); print(reply.value, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([worker], timeout=1)
    assert not alive or worker.status() == psutil.STATUS_ZOMBIE
