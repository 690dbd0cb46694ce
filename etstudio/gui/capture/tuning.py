"""Tune…: the capture dialog, for a model whose variants are exported, measured and ranked."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from etstudio.capture.monitor import Monitor
from etstudio.capture.pythons import check_python
from etstudio.capture.tuning.request import TuneRequest
from etstudio.capture.tuning.session import tune
from etstudio.gui.capture.dialog import CaptureDialog, Job
from etstudio.util.escaping import command_line


class TuneDialog(CaptureDialog):
    tuned = Signal(Path)  # the folder of the variants; after Cancel, of those that were measured

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, is_tuning=True)
        self.setWindowTitle("Tune")
        self.start_button.setText("Tune")

    def _job_from_form(self) -> Job:
        request = self.form.tune_request()
        request.check()
        check_python(request.capture.python, request.capture.model)
        assert request.capture.output
        capture = replace(request.capture, output=request.default_folder(request.capture.output / "tuned"))
        return partial(self._tune, replace(request, capture=capture))

    def _tune(self, request: TuneRequest, monitor: Monitor) -> None:
        monitor.log(f"$ {command_line(request.command)}")
        self._post(self._show_variants, tune(request, monitor).root)

    def _show_variants(self, root: Path) -> None:
        self._end(f"Saved in {root}")
        self.accept()
        self.tuned.emit(root)
