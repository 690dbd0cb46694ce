"""Capture…: traces a model with progress, the log and Cancel. It runs only what is typed into its form."""

import queue
import threading
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QPlainTextEdit, QProgressBar, QWidget

from etstudio.capture.folders import unused_folder
from etstudio.capture.models import model_stem
from etstudio.capture.monitor import Cancelled, Monitor
from etstudio.capture.pythons import check_python
from etstudio.capture.request import CaptureRequest
from etstudio.capture.results import Results
from etstudio.capture.session import capture, needs_python
from etstudio.gui.capture.form import CaptureForm
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.text import code_font
from etstudio.util.errors import CaptureError, InputError
from etstudio.util.escaping import command_line

_Button = QDialogButtonBox.StandardButton
_REFRESH_MS = 200  # Painting takes the processor from what is being timed.

Job = Callable[[Monitor], None]  # runs in the thread, and posts its result


class CaptureDialog(QDialog):
    """The work is in other processes. A thread waits for them, and posts what it hears to a queue."""

    captured = Signal(list, list)  # the paths of A, and of B if there is one

    def __init__(self, parent: QWidget | None = None, is_tuning: bool = False) -> None:
        super().__init__(parent)
        load_form(self, "capture.ui")
        self._fields = child(self, QWidget, "form")
        self.form = CaptureForm(self._fields, is_tuning)
        self.status, self.log = child(self, QLabel, "status"), child(self, QPlainTextEdit, "log")
        self.log.setFont(code_font())
        self.log.setMinimumHeight(120)
        self.progress = child(self, QProgressBar, "progress")
        self.progress.setFixedHeight(6)
        buttons = child(self, QDialogButtonBox, "buttons")
        self.start_button, self.cancel_button = buttons.button(_Button.Ok), buttons.button(_Button.Cancel)
        self._close_button = buttons.button(_Button.Close)
        self.start_button.setText("Capture")
        buttons.accepted.connect(self._start_from_form)
        buttons.rejected.connect(self.reject)
        self._posted: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._take_posted)
        self._thread: threading.Thread | None = None
        self._monitor = Monitor()
        self._fractions: dict[str, float] = {}
        self._last: tuple[CaptureRequest, list[Path]] | None = None
        self._show_state("")
        self.resize(680, 520)

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def repeat(self) -> None:
        """Capture the last request again, with its result as A. Before any capture, only show the form."""
        self.show()
        self.raise_()
        if self._last and not self.is_running:
            self._start(partial(self._capture, *self._last))

    def stop(self) -> None:
        """Cancel, and wait until nothing is left running."""
        self.form.devices.stop()
        if self._thread:
            self._monitor.cancelled.set()
            self._thread.join()
            self._thread, self._posted = None, queue.SimpleQueue()
            self._end("Cancelled.")

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.form.refresh_lists()

    def reject(self) -> None:
        """Cancel, Escape and the close box stop a capture first, and close the dialog the next time."""
        if self.is_running:
            self._monitor.cancelled.set()
            self.status.setText("Cancelling…")
        else:
            super().reject()

    def _start_from_form(self) -> None:
        try:
            job = self._job_from_form()
        except InputError as error:
            self._show_state(str(error), is_problem=True)
        else:
            self.form.remember()
            self._start(job)

    def _job_from_form(self) -> Job:
        request = self.form.request()
        if not request.is_config and needs_python(request):
            check_python(request.python, request.model)
        return partial(self._capture, request, [])

    def _start(self, job: Job) -> None:
        self.log.clear()
        self._fractions = {}
        self._monitor = Monitor(
            progress=partial(self._post, self._show_progress),
            note=partial(self._post, self._show_note),
            log=partial(self._post, self.log.appendPlainText),
        )
        self._thread = threading.Thread(target=self._work, args=(job, self._monitor))
        self._thread.start()
        self._timer.start()
        self.progress.setRange(0, 0)
        self._show_state("Starting…")

    def _capture(self, request: CaptureRequest, earlier: list[Path], monitor: Monitor) -> None:
        assert request.output
        run = replace(request, output=unused_folder(request.output / model_stem(request.model)))
        monitor.log(f"$ {command_line(run.command)}")
        outcome = capture(run, monitor)
        problems = [f"{name}: {error}" for name, error in outcome.failures.items()]
        self._post(self._finish, request, earlier, Results(outcome).to_open, "\n".join(problems))

    def _work(self, job: Job, monitor: Monitor) -> None:
        try:
            job(monitor)
        except Cancelled:
            self._post(self._end, "Cancelled.")
        except (CaptureError, InputError, OSError) as error:
            self._post(self._end, str(error), True)
        except Exception:
            monitor.log(traceback.format_exc())
            self._post(self._end, "Internal error. Please report it, with the log below.", True)

    def _post(self, function: Callable[..., None], *arguments: object) -> None:
        self._posted.put(partial(function, *arguments))

    def _take_posted(self) -> None:
        for _ in range(min(self._posted.qsize(), self.log.maximumBlockCount())):
            self._posted.get()()

    def _show_note(self, note: str) -> None:
        self.log.appendPlainText(self.form.naming_fields(note))

    def _show_progress(self, subject: str, step: str, fraction: float | None) -> None:
        if not self._monitor.cancelled.is_set():
            self.status.setText(f"{subject}: {step}")
        if fraction is None:
            self._fractions = {}
        else:
            self._fractions[subject] = fraction
        done = sum(self._fractions.values()) / max(len(self._fractions), 1)
        self.progress.setRange(0, 100 if done else 0)
        self.progress.setValue(round(100 * done))

    def _finish(
        self,
        request: CaptureRequest,
        earlier: list[Path],
        found: tuple[list[Path], list[Path]],
        problems: str,
    ) -> None:
        a, b = found
        self._end(
            problems or f"Saved in {' and '.join(str(paths[0]) for paths in found if paths)}", bool(problems)
        )
        if not problems:
            self._last = request, a
            self.accept()
        if a:
            self.captured.emit(*((earlier, a) if earlier and not b else found))

    def _end(self, text: str, is_problem: bool = False) -> None:
        if self._thread:
            self._thread.join()
        self._thread = None
        self._timer.stop()
        self._show_state(text, is_problem)

    def _show_state(self, text: str, is_problem: bool = False) -> None:
        running = self.is_running
        self.status.setText(self.form.naming_fields(text) if is_problem else text)
        self.status.setVisible(bool(text))
        self.status.setProperty("role", "warning" if is_problem else "")
        self.status.style().polish(self.status)
        self.progress.setVisible(running)
        self.cancel_button.setVisible(running)
        self._close_button.setVisible(not running)
        for widget in (self._fields, self.start_button):
            widget.setEnabled(not running)
        (self.cancel_button if running else self.form.texts["model"]).setFocus()
