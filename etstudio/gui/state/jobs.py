"""Long work, done in a worker process while the window stays alive."""

from collections.abc import Callable
from typing import Any, NamedTuple

import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, QSocketNotifier, QTimer

from etstudio.util import workers
from etstudio.util.workers import Call, Reply, Worker, WorkerError

# A superseded job gets this long to end by itself, which saves starting a new process.
_GRACE_MS = 150
_POLL_MS = 500


class _Job(NamedTuple):
    call: Call
    on_result: Callable[[Any], object]
    on_error: Callable[[Exception], object]
    on_progress: Callable[[str, float], object] | None
    timeout_s: float | None


class JobRunner(QObject):
    """Runs one job at a time, in a process that starts with the first job and dies with the runner."""

    def __init__(self, parent: QObject | None = None, worker: Worker | None = None) -> None:
        super().__init__(parent)
        self._worker = worker or Worker()
        self._job: _Job | None = None
        self._is_submitted = False
        self._notifiers: list[QSocketNotifier] = []
        self._deadline = QTimer(self, singleShot=True)
        self._deadline.timeout.connect(self._on_deadline)
        # On Windows, a process that dies while it starts leaves its channel open and silent.
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._receive)
        stop = self._worker.stop
        self.destroyed.connect(lambda: stop())

    @classmethod
    def named(cls, name: str) -> "JobRunner":
        """The application's one runner of that name, whose process may have been started early."""
        application = QCoreApplication.instance()
        runner = application.findChild(cls, name) if application else None
        if runner is None:
            runner = cls(application, workers.take_early(name))
            runner.setObjectName(name)
        return runner

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def run(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        on_result: Callable[[Any], object],
        on_error: Callable[[Exception], object],
        on_progress: Callable[[str, float], object] | None = None,
        timeout_s: float | None = None,
    ) -> None:
        """Call a module-level function. The job before it is dropped, and none of its callbacks is called.

        With `on_progress`, the function gets a keyword argument `progress(text, fraction)`. `on_error`
        gets an InputError as it was raised, and a WorkerError for a crash, a timeout or anything else.
        """
        call = Call(function, arguments, on_progress is not None)
        self._job = _Job(call, on_result, on_error, on_progress, timeout_s)
        self._is_submitted = False
        if self._worker.call and self._notifiers:
            self._deadline.start(_GRACE_MS)
        else:
            self._submit(self._job)

    def cancel(self) -> None:
        """Drop the job, and kill the process if it is at work."""
        self._job = None
        if self._worker.call:
            self.close()

    def close(self) -> None:
        """Drop the job and end the process. A later job starts a new one."""
        self._job = None
        self._stop_listening()
        self._worker.stop()

    def _submit(self, job: _Job) -> None:
        self._stop_listening()
        if self._worker.call != job.call:  # Else it was submitted early, before there was a window.
            if self._worker.call:
                self._worker.stop()
            self._worker.submit(job.call)
        self._is_submitted = True
        self._listen(QSocketNotifier.Type.Read, self._receive)
        self._listen(QSocketNotifier.Type.Write, self._send)
        self._poll.start()
        if job.timeout_s is not None:
            self._deadline.start(round(job.timeout_s * 1000))

    def _listen(self, kind: QSocketNotifier.Type, slot: Callable[[], None]) -> None:
        if self._worker.channel:
            notifier = QSocketNotifier(self._worker.channel.fileno(), kind, self)
            notifier.activated.connect(slot)
            self._notifiers.append(notifier)

    def _stop_listening(self) -> None:
        self._deadline.stop()
        self._poll.stop()
        while self._notifiers:
            notifier = self._notifiers.pop()
            notifier.setEnabled(False)
            notifier.deleteLater()

    def _send(self) -> None:
        self._notifiers[-1].setEnabled(self._worker.send_some())

    def _receive(self) -> None:
        reply = self._worker.receive_some()
        if reply is None:
            return
        if reply.kind != "progress":
            self._finish(reply)
        elif self._job and self._is_submitted and self._job.on_progress:
            _call_back(self._job.on_progress, *reply.value)

    def _on_deadline(self) -> None:
        limit_s = self._job.timeout_s if self._job else None
        self._stop_listening()
        self._worker.stop()
        self._finish(Reply("error", WorkerError(f"The worker process did not answer within {limit_s} s.")))

    def _finish(self, reply: Reply) -> None:
        self._stop_listening()
        if self._job and not self._is_submitted:
            self._submit(self._job)
        elif self._job:
            job, self._job = self._job, None
            _call_back(job.on_result if reply.kind == "result" else job.on_error, reply.value)


def _call_back(callback: Callable[..., object], *values: object) -> None:
    """A shared runner can outlive the widget that asked."""
    if shiboken6.isValid(getattr(callback, "__self__", None)):
        callback(*values)
