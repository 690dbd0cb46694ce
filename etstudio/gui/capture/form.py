"""The fields of the capture dialog, which show only what goes with the chosen model and place."""

import re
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
    QLabel,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from etstudio.capture.environment import has_own_runtime
from etstudio.capture.pythons import found_environments
from etstudio.capture.request import BACKENDS, CLUSTERS, ETHOS_U_TARGETS, CaptureRequest, precisions_of
from etstudio.capture.ssh import configured_hosts
from etstudio.capture.tuning.request import TuneRequest
from etstudio.gui.capture.devices import DeviceLister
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
_LISTS = ("python", "serial", "ssh", "cpu_affinity")  # texts with values to choose from
_SME_CHOICES = (None, "off", "both")
_TEXTS = (*_FILE_FILTERS, "output", "method", "imports", "prompt", "variants")
_NUMBERS = ("runs", "warmup", "threads", "prompt_tokens", "new_tokens", "input_size", "cool_to")
_SHARED_WITH_TUNING = ("python", "place", "runner", "serial", "ssh", "cpu_affinity", "output")
_NOT_FOR_TUNING = ("vs_row", "backend_row", "method", "inputs_row", "prompt_tokens_row", "tensors")
_FLAG = re.compile(r"(?<= )--([a-z][a-z-]*)(?![\w=])")
_FIELD_OF_FLAG = {"import": "imports", "adb": "place", "ssh": "place", "builtin_runner": "place"}


class RunPlace(IntEnum):
    PYTHON = 0
    RUNNER = 1
    ANDROID = 2
    SSH = 3


class CaptureForm:
    """A hidden row has no effect on the request."""

    def __init__(self, form: QWidget, is_tuning: bool = False) -> None:
        self._is_tuning, self._setting = is_tuning, "capture/tune_form" if is_tuning else "capture/form"
        self.min_cosine = child(form, QDoubleSpinBox, "min_cosine")
        self._form, self._rows = form, child(form, QFormLayout, "rows")
        self.lists = {name: child(form, QComboBox, name) for name in _LISTS}
        self.texts = {name: child(form, QLineEdit, name) for name in _TEXTS if name not in _LISTS}
        self.texts |= {name: field for name, box in self.lists.items() if (field := box.lineEdit())}
        self.numbers = {name: child(form, QSpinBox, name) for name in _NUMBERS}
        self.choices = {name: child(form, QComboBox, name) for name in ("place", "backend", "dtype", "sme")}
        self.choices["backend"].addItems(BACKENDS)
        self.more, self.tensors = child(form, QCheckBox, "more"), child(form, QCheckBox, "tensors")
        if is_tuning:
            self.texts["model"].setPlaceholderText("my_model.py:build or hf:ORG/NAME")
            self.choices["sme"].removeItem(_SME_CHOICES.index("both"))
        python = "optional: another Python" if has_own_runtime() else "a Python"
        self.texts["python"].setPlaceholderText(f"{python} that has executorch and torch")
        self.texts["ssh"].setPlaceholderText("a host, as you give it to ssh")
        self.texts["cpu_affinity"].setPlaceholderText("such as big or 0x80")
        self._offer("cpu_affinity", list(CLUSTERS))
        self.devices = DeviceLister(form)
        self.devices.listed.connect(self._offer_devices)
        for name in (*_FILE_FILTERS, "output"):
            child(form, QPushButton, f"{name}_browse").clicked.connect(partial(self._browse, name))
        self._restore()
        for name in ("model", "vs", "runner"):
            self.texts[name].textChanged.connect(self._show_rows)
        for name in ("place", "backend"):
            self.choices[name].currentIndexChanged.connect(self._show_rows)
        self.choices["place"].currentIndexChanged.connect(self.refresh_lists)
        self.texts["model"].editingFinished.connect(self.refresh_lists)
        self.more.toggled.connect(self._show_rows)
        self._show_rows()

    def refresh_lists(self) -> None:
        self._offer("python", found_environments(self._text("model") or ""))
        if self._is_shown(self.texts["ssh"]):
            self._offer("ssh", configured_hosts())
        if self._is_shown(self.texts["serial"]):
            self.devices.refresh()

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
        if self._is_shown(self.texts["ssh"]) and not text("ssh"):
            raise InputError("Choose a host.")
        place, sme = self.choices["place"].currentIndex(), self.choices["sme"]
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
            builtin_runner=place == RunPlace.RUNNER
            and self._is_shown(self.texts["runner"])
            and not text("runner"),
            adb=place == RunPlace.ANDROID,
            ssh=text("ssh"),
            sme=_SME_CHOICES[sme.currentIndex()] if self._is_shown(sme) and sme.isEnabled() else None,
            cool_to=number("cool_to"),
            serial=text("serial"),
            cpu_affinity=text("cpu_affinity"),
        )

    def tune_request(self) -> TuneRequest:
        variants = (self._text("variants") or "").replace(",", " ").split()
        return TuneRequest(self.request(), tuple(variants), self._path("examples"), self.min_cosine.value())

    def naming_fields(self, message: str) -> str:
        """The message with each of the command line's flags replaced by the label of its field here."""
        special = _FIELD_OF_FLAG | ({"data": "examples"} if self._is_tuning else {})

        def label_of(flag: re.Match[str]) -> str:
            name = flag[1].replace("-", "_")
            if name == "tensors":
                return f"“{self.tensors.text().replace('&', '').partition(' (')[0]}”"
            label = self._form.findChild(QLabel, f"{special.get(name, name)}_label")
            return f"“{label.text().replace('&', '')}”" if label else flag[0]

        return _FLAG.sub(label_of, message)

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
        in_python, exports = place == RunPlace.PYTHON, single and (asked.exports or self._is_tuning)
        on_device = place in (RunPlace.ANDROID, RunPlace.SSH)
        has_own_runner = single and not in_python and bool(self.texts["runner"].text().strip())
        backend = self.choices["backend"].currentText()
        runs = not (exports and in_python and backend in ETHOS_U_TARGETS)
        self._offer_precisions(precisions_of(backend))
        is_shown = {
            "vs_row": single,
            "backend_row": exports,
            "prompt_row": single and asked.is_of_hub,
            "python_row": in_python or exports or not single,
            "runner_row": single and place != RunPlace.PYTHON,
            "serial_row": on_device,
            "sme_row": on_device,
            "runs_row": single and runs,
            "method": more,
            "inputs_row": more and runs,
            "record_row": more and not exports,
            "data_row": more and not exports,
            "imports": more and single and (in_python or exports),
            "prompt_tokens_row": more and single and runs and not has_own_runner,
            "tensors": more and single and runs and not has_own_runner,
            "examples_row": self._is_tuning,
            "variants_row": self._is_tuning,
        } | dict.fromkeys(_NOT_FOR_TUNING if self._is_tuning else (), False)
        for name, shown in is_shown.items():
            if name.endswith("_row"):
                self._rows.setRowVisible(child(self._form, QHBoxLayout, name), shown)
            else:
                self._rows.setRowVisible(child(self._form, QWidget, name), shown)
        for name in ("cpu_affinity", "cpu_affinity_label"):  # A config has its own.
            child(self._form, QWidget, name).setVisible(single and on_device)
        self.lists["serial"].setVisible(place == RunPlace.ANDROID)
        self.lists["ssh"].setVisible(place == RunPlace.SSH)
        device = self.lists["ssh" if place == RunPlace.SSH else "serial"]
        child(self._form, QLabel, "serial_label").setBuddy(device)
        self.choices["sme"].setEnabled(not has_own_runner)  # Only the built-in runner can switch it.

    def _offer(self, name: str, values: list[str]) -> None:
        """What is typed stays."""
        box, typed = self.lists[name], self.texts[name].text()
        if values != [box.itemText(at) for at in range(box.count())]:
            box.clear()
            box.addItems(values)
            box.setCurrentIndex(box.findText(typed))
            box.setEditText(typed)

    def _offer_devices(self, serials: list[str], summary: str) -> None:
        self._offer("serial", serials)
        self.texts["serial"].setPlaceholderText(summary)

    def _offer_precisions(self, precisions: tuple[str, ...]) -> None:
        box = self.choices["dtype"]
        box.setEnabled(len(precisions) > 1)
        if len(precisions) == 1:
            box.setCurrentIndex(box.findText(precisions[0]))

    def _browse(self, name: str) -> None:
        field, title = self.texts[name], child(self._form, QWidget, name).accessibleName()
        if name == "output":
            chosen = QFileDialog.getExistingDirectory(self._form, title, field.text())
        else:
            # A virtual environment's python is a link that must not be followed.
            chosen, _ = QFileDialog.getOpenFileName(
                self._form,
                title,
                field.text(),
                _FILE_FILTERS[name],
                options=QFileDialog.Option.DontResolveSymlinks,
            )
        if chosen:
            field.setText(chosen + ":build" * (name in ("model", "vs") and chosen.endswith(".py")))

    def _is_shown(self, widget: QWidget) -> bool:
        return widget.isVisibleTo(self._form)

    def _text(self, name: str) -> str | None:
        field = self.texts[name]
        text = field.text().strip() if self._is_shown(field) else ""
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
