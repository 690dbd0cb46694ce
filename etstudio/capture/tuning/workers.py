"""The user's Pythons that hold the model. Lowering keeps one core busy, so several work at once."""

import os
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from textwrap import shorten
from typing import Any, TypeVar

from etstudio.capture.exporting import Exporter
from etstudio.capture.failures import RunnerError, known_cause
from etstudio.capture.monitor import Monitor
from etstudio.capture.tuning.request import TuneRequest

_MOST_WORKERS = 4
_WEIGHT_BYTES_AT_ONCE = 2**30  # An export holds about ten copies of them.
_LONGEST_REASON = 200

Item = TypeVar("Item")


class Workers:
    """One starts when there is work and none is idle, so one that crashes is replaced."""

    def __init__(self, request: TuneRequest, scratch: Path, monitor: Monitor) -> None:
        self._request, self._scratch, self._monitor = request, scratch, monitor
        self._started: list[Exporter] = []
        self._idle: queue.SimpleQueue[Exporter] = queue.SimpleQueue()
        self._cores = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        )
        self._count = min(self._cores, _MOST_WORKERS)

    def allow_for(self, weight_bytes: int) -> None:
        self._count = max(min(self._count, _WEIGHT_BYTES_AT_ONCE // max(weight_bytes, 1)), 1)

    def each(self, work: Callable[[Item], None], items: Sequence[Item]) -> None:
        with ThreadPoolExecutor(self._count) as threads:
            list(threads.map(work, items))

    def ask(self, method: str, **keywords: object) -> Any:
        """Calls that method of standalone/tuning_worker.py. Raises RunnerError if it fails."""
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = self._start()
        mark = len(worker.log)
        worker.child.send([method, keywords])
        try:
            answer = next(worker.answers(), None)
        except RunnerError:  # It timed out, and would go on taking the processor.
            self._started.remove(worker)
            worker.close()
            raise
        if answer is None:
            raise worker.failure()
        self._idle.put(worker)
        if "failure" in answer:
            reason = known_cause([answer["failure"]]) or shorten(answer["failure"], _LONGEST_REASON) + "."
            raise RunnerError(reason, worker.log[mark:])
        return answer["result"]

    def close(self) -> None:
        while self._started:
            self._started.pop().close()

    def _start(self) -> Exporter:
        data = self._request.data
        job = {"data": data and str(data), "threads": self._cores // self._count}
        # The others would only repeat what the first said.
        monitor = replace(Monitor(), log=self._monitor.log, cancelled=self._monitor.cancelled)
        folder = Path(mkdtemp(dir=self._scratch))
        worker = Exporter(
            "tuning_worker.py",
            job,
            self._request.capture,
            folder,
            monitor if self._started else self._monitor,
        )
        self._started.append(worker)
        return worker
