"""The fields of the capture dialog, which show only what goes with the chosen model and place."""

from enum import IntEnum
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLocale, QStandardPaths
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from etstudio.capture.environment import bundle_folder
from etstudio.capture.request import BACKENDS, ETHOS_U_TARGETS, CaptureRequest, precisions_of
from etstudio.capture.tuning.request import TuneRequest
from etstudio.gui.state import settings
from etstudio.gui.widgets.forms import child
from etstudio.util.errors import InputError

_MODELS = "Models and configs (*.pte *.bpte *.py *.json);;All files (*)"
_FILE_FILTERS = {
    "model": _MODELS,
    "vs": _MODELS,
    "python": "",
    "runner": "",
    "inputs": "Arrays (*.npy *.npz)",
    "examples": "Arrays (*.npz)",
    "record": "ETRecords (*.etrecord *.bin);;All files (*)",
    "data": "Weights (*.ptd);;All files (*)",
}
_TEXTS = (*_FILE_FILTERS, "output", "serial", "cpu_affinity", "method", "imports", "prompt", "variants")
_NUMBERS = ("runs", "warmup", "threads", "prompt_tokens", "new_tokens", "input_size")
_SHARED_WITH_TUNING = ("python", "place", "runner", "serial", "cpu_affinity", "output")
_NOT_FOR_TUNING = ("vs_row", "backend_row", "method", "inputs_row", "prompt_tokens_row", "tensors")


class RunPlace(IntEnum):
    PYTHON = 0
    RUNNER = 1
    ANDROID = 2


class CaptureForm:
    """A hidden row has no effect on the request."""

    def __init__(self, form: QWidget, is_tuning: bool = False) -> None:
        self._is_tuning, self._setting = is_tuning, "capture/tune_form" if is_tuning else "capture/form"
        self.min_cosine = child(form, QDoubleSpinBox, "min_cosine")
        self._form, self._rows = form, child(form, QFormLayout, "rows")
        self.texts = {name: child(form, QLineEdit, name) for name in _TEXTS}
        self.numbers = {name: child(form, QSpinBox, name) for name in _NUMBERS}
        self.choices = {name: child(form, QComboBox, name) for name in ("place", "backend", "dtype")}
        self.choices["backend"].addItems(BACKENDS)
        self.more, self.tensors = child(form, QCheckBox, "more"), child(form, QCheckBox, "tensors")
        if is_tuning:
            self.texts["model"].setPlaceholderText("my_model.py:build or hf:ORG/NAME")
        if bundle_folder():
            self.texts["python"].setPlaceholderText("a Python that has executorch and torch")
        for name in (*_FILE_FILTERS, "output"):
            child(form, QPushButton, f"{name}_browse").clicked.connect(partial(self._browse, name))
        self._restore()
        for name in ("model", "vs"):
            self.texts[name].textChanged.connect(self._show_rows)
        for name in ("place", "backend"):
            self.choices[name].currentIndexChanged.connect(self._show_rows)
        self.more.toggled.connect(self._show_rows)
        self._show_rows()

    def request(self) -> CaptureRequest:
        """Its `output` is the folder under which the capture gets one of its own."""
        text, path, number = self._text, self._path, self._number
        if not (model := text("model")):
            kinds = (
                "a Python file or hf:ORG/NAME"
                if self._is_tuning
                else "a .pte, a Python file, hf:ORG/NAME or a config"
            )
            raise InputError(f"Choose a model: {kinds}.")
        if not self.texts["runner"].isHidden() and not text("runner"):
            raise InputError("Choose an executor_runner.")
        inputs, exports = path("inputs"), not self.choices["backend"].isHidden()
        return CaptureRequest(
            model,
            vs=text("vs"),
            output=path("output") or _default_output(),
            runs=number("runs"),
            warmup=number("warmup"),
            threads=number("threads"),
            method=text("method"),
            inputs=(inputs,) if inputs else (),
            data=path("data"),
            record=path("record"),
            prompt_tokens=number("prompt_tokens"),
            new_tokens=number("new_tokens") if number("prompt_tokens") else None,
            tensors=self.tensors.isChecked() and not self.tensors.isHidden(),
            backend=self.choices["backend"].currentText() if exports else None,
            dtype=self.choices["dtype"].currentText() if exports else None,
            input_size=number("input_size"),
            prompt=text("prompt"),
            python=text("python"),
            imports=tuple(filter(None, map(str.strip, (text("imports") or "").split(",")))),
            runner=path("runner"),
            adb=not self.texts["cpu_affinity"].isHidden(),
            serial=text("serial"),
            cpu_affinity=text("cpu_affinity"),
        )

    def tune_request(self) -> TuneRequest:
        variants = (self._text("variants") or "").replace(",", " ").split()
        return TuneRequest(self.request(), tuple(variants), self._path("examples"), self.min_cosine.value())

    def remember(self) -> None:
        values: dict[str, str | int] = {name: field.text() for name, field in self.texts.items()}
        values |= {name: field.value() for name, field in self.numbers.items()}
        values |= {name: field.currentIndex() for name, field in self.choices.items()}
        if self._is_tuning:
            values["min_cosine"] = str(self.min_cosine.value())
        settings.write(self._setting, values | {"more": int(self.more.isChecked())})

    def _restore(self) -> None:
        self.texts["output"].setText(str(_default_output()))
        # A first tuning starts from the last capture's Python and device.
        captured = settings.read("capture/form", dict[str, str | int], {})
        shared = {name: captured[name] for name in _SHARED_WITH_TUNING if name in captured}
        for name, value in settings.read(self._setting, dict[str, str | int], shared).items():
            if isinstance(value, str) and name in self.texts:
                self.texts[name].setText(value)
            elif isinstance(value, int) and name in self.numbers and abs(value) < 2**31:
                self.numbers[name].setValue(value)
            elif name in self.choices and value in range(self.choices[name].count()):
                self.choices[name].setCurrentIndex(int(value))
            elif name == "min_cosine":
                self.min_cosine.setValue(QLocale.c().toDouble(str(value))[0] or self.min_cosine.value())
            elif name == "more":
                self.more.setChecked(bool(value))

    def _show_rows(self) -> None:
        asked = CaptureRequest(self.texts["model"].text().strip(), self.texts["vs"].text().strip())
        place, more, single = self.choices["place"].currentIndex(), self.more.isChecked(), not asked.is_config
        in_python, exports = (
            single and place == RunPlace.PYTHON,
            single and (asked.exports or self._is_tuning),
        )
        backend = self.choices["backend"].currentText()
        runs = not (exports and in_python and backend in ETHOS_U_TARGETS)
        self._offer_precisions(precisions_of(backend))
        is_shown = {
            "vs_row": single,
            "backend_row": exports,
            "prompt_row": single and asked.is_of_hub,
            "place": single,
            "python_row": in_python or exports or not single,
            "runner_row": single and place != RunPlace.PYTHON,
            "serial_row": not single or place == RunPlace.ANDROID,
            "runs_row": single and runs,
            "method": more,
            "inputs_row": more and runs,
            "record_row": more and not exports,
            "data_row": more and not exports,
            "imports": more and (in_python or exports),
            "prompt_tokens_row": more and in_python and runs,
            "tensors": more and in_python and runs,
            "examples_row": self._is_tuning,
            "variants_row": self._is_tuning,
        } | dict.fromkeys(_NOT_FOR_TUNING if self._is_tuning else (), False)
        for name, shown in is_shown.items():
            if name.endswith("_row"):
                self._rows.setRowVisible(child(self._form, QHBoxLayout, name), shown)
            else:
                self._rows.setRowVisible(child(self._form, QWidget, name), shown)
        for name in ("cpu_affinity", "cpu_affinity_label"):  # A config has its own.
            child(self._form, QWidget, name).setVisible(single and place == RunPlace.ANDROID)

    def _offer_precisions(self, precisions: tuple[str, ...]) -> None:
        box = self.choices["dtype"]
        box.setEnabled(len(precisions) > 1)
        if len(precisions) == 1:
            box.setCurrentIndex(box.findText(precisions[0]))

    def _browse(self, name: str) -> None:
        field = self.texts[name]
        if name == "output":
            chosen = QFileDialog.getExistingDirectory(self._form, field.accessibleName(), field.text())
        else:
            # A virtual environment's python is a link that must not be followed.
            chosen, _ = QFileDialog.getOpenFileName(
                self._form,
                field.accessibleName(),
                field.text(),
                _FILE_FILTERS[name],
                options=QFileDialog.Option.DontResolveSymlinks,
            )
        if chosen:
            field.setText(chosen + ":build" * (name in ("model", "vs") and chosen.endswith(".py")))

    def _text(self, name: str) -> str | None:
        field = self.texts[name]
        text = "" if field.isHidden() else field.text().strip()
        return str(Path.home()) + text[1:] if text.startswith("~/") else text or None

    def _path(self, name: str) -> Path | None:
        text = self._text(name)
        return Path(text) if text else None

    def _number(self, name: str) -> int | None:
        field = self.numbers[name]
        return None if field.isHidden() or field.value() == field.minimum() else field.value()


def _default_output() -> Path:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(documents, "etstudio captures")
