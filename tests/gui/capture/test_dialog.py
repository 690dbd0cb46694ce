import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

import etstudio
from etstudio.gui.capture.dialog import CaptureDialog
from etstudio.gui.capture.form import RunPlace
from tests.capture.conftest import device  # noqa: F401
from tests.capture.support import CONVNET, calls_in, hanging, has_ended, script

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the runners are shell scripts")

WAIT_MS = 60_000


@pytest.fixture
def dialog(qtbot, tmp_path):
    dialog = CaptureDialog()
    qtbot.addWidget(dialog)
    dialog.show()
    form = dialog.form
    form.choices["place"].setCurrentIndex(RunPlace.RUNNER)
    for name, path in (
        ("model", CONVNET / "model.pte"),
        ("runner", tmp_path / "runner"),
        ("output", tmp_path),
    ):
        form.texts[name].setText(str(path))
    form.numbers["runs"].setValue(7)
    yield dialog
    dialog.stop()


def start(qtbot, dialog):
    qtbot.mouseClick(dialog.start_button, Qt.MouseButton.LeftButton)


def test_a_capture_opens_and_a_repeat_compares_with_it(qtbot, dialog, tmp_path):
    script(tmp_path / "runner")
    with qtbot.waitSignal(dialog.captured, timeout=WAIT_MS) as first:
        start(qtbot, dialog)
    assert first.args == [[tmp_path / "model-1"], []]
    assert etstudio.load(*first.args[0]).to_dict()["methods"][0]["runs"] == 7
    assert not dialog.isVisible()
    for earlier, later in ((1, 2), (2, 3)):
        with qtbot.waitSignal(dialog.captured, timeout=WAIT_MS) as again:
            dialog.repeat()
        assert again.args == [[tmp_path / f"model-{earlier}"], [tmp_path / f"model-{later}"]]


def test_remembered_fields_run_nothing_until_asked(qtbot, dialog, tmp_path):
    script(tmp_path / "runner")
    with qtbot.waitSignal(dialog.captured, timeout=WAIT_MS):
        start(qtbot, dialog)
    later = CaptureDialog()
    qtbot.addWidget(later)
    later.repeat()
    assert later.form.request() == dialog.form.request()
    assert later.isVisible()
    assert not later.is_running
    assert len(calls_in(tmp_path)) == 1


def test_a_failure_stays_open_with_its_cure_and_log(qtbot, dialog, tmp_path):
    script(tmp_path / "runner", "echo \"<b>ERROR</b>: unknown command line flag 'etdump_path'\"; exit 1")
    with qtbot.assertNotEmitted(dialog.captured):
        start(qtbot, dialog)
        qtbot.waitUntil(lambda: not dialog.is_running, timeout=WAIT_MS)
    assert "EXECUTORCH_ENABLE_EVENT_TRACER" in dialog.status.text()
    assert "<b>ERROR</b>" in dialog.log.toPlainText()
    assert dialog.isVisible()
    dialog.repeat()
    assert not dialog.is_running


def test_a_cure_names_the_dialogs_field_and_not_a_flag(qtbot, dialog, tmp_path):
    script(tmp_path / "runner", "echo 'Backend VulkanBackend is not registered.'; exit 1")
    start(qtbot, dialog)
    qtbot.waitUntil(lambda: not dialog.is_running, timeout=WAIT_MS)
    assert "Use “Runner” with a runner built" in dialog.status.text()
    assert dialog.form.naming_fields("Leave out --tensors, or `pip install --upgrade` it. Give --data.") == (
        "Leave out “Log intermediate tensors”, or `pip install --upgrade` it. Give “Weights”."
    )


@pytest.mark.parametrize("how", ["button", "escape", "stop"])
def test_cancel_ends_every_process(qtbot, dialog, tmp_path, how):
    script(tmp_path / "runner", hanging(tmp_path / "pids"))
    start(qtbot, dialog)
    qtbot.waitUntil(
        lambda: (tmp_path / "pids").exists() and "about to hang" in dialog.log.toPlainText(), timeout=WAIT_MS
    )
    if how == "button":
        qtbot.mouseClick(dialog.cancel_button, Qt.MouseButton.LeftButton)
    elif how == "escape":
        qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    else:
        dialog.stop()
    qtbot.waitUntil(lambda: dialog.status.text() == "Cancelled.", timeout=WAIT_MS)
    qtbot.waitUntil(lambda: all(map(has_ended, (tmp_path / "pids").read_text().split())), timeout=WAIT_MS)
    assert not (tmp_path / "model-1").exists()
    assert dialog.start_button.isEnabled()


def offered(box):
    return [box.itemText(at) for at in range(box.count())]


def test_it_lists_devices_and_hosts_and_offers_sme(qtbot, dialog, device, tmp_path, monkeypatch):  # noqa: F811
    form = dialog.form
    (device / "devices").write_text("one\tdevice\nlocked\tunauthorized\ntwo\tdevice\n")
    form.choices["place"].setCurrentIndex(RunPlace.ANDROID)
    qtbot.waitUntil(lambda: offered(form.lists["serial"]) == ["one", "two"], timeout=WAIT_MS)
    assert form.request().serial is None
    qtbot.keyClick(form.lists["serial"], Qt.Key.Key_Down)
    form.choices["sme"].setCurrentIndex(2)
    assert (form.request().serial, form.request().sme) == ("one", None)
    form.texts["runner"].clear()
    assert form.request().sme == "both"

    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("Host pi *.lan  # mine\n  HostName x\nhost=orin\n")
    form.choices["place"].setCurrentIndex(RunPlace.SSH)
    assert offered(form.lists["ssh"]) == ["pi", "orin"]
    form.lists["ssh"].setCurrentIndex(1)
    form.lists["cpu_affinity"].setCurrentIndex(0)
    request = form.request()
    request.check()
    assert (request.ssh, request.serial, request.adb, request.cpu_affinity) == ("orin", None, False, "big")


def test_it_finds_a_python_and_says_when_it_needs_one(qtbot, dialog, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    for name, packages in ((".venv", ["torch"]), ("venv-et", ["torch", "executorch"])):
        script(tmp_path / name / "bin/python")
        (tmp_path / name / "pyvenv.cfg").write_text("include-system-site-packages = false\n")
        for package in packages:
            (tmp_path / name / f"lib/python3.12/site-packages/{package}-2.dist-info").mkdir(parents=True)
    form = dialog.form
    form.texts["model"].setText(f"{tmp_path}/models/net.py:build")
    form.choices["place"].setCurrentIndex(RunPlace.PYTHON)
    found = [each for each in offered(form.lists["python"]) if str(tmp_path) in each]
    assert found == [f"{tmp_path}/venv-et"]
    for python, expected in (("", "needs a Python"), (f"{tmp_path}/.venv", "has no executorch")):
        form.texts["python"].setText(python)
        start(qtbot, dialog)
        assert expected in dialog.status.text()
        assert not dialog.is_running


def test_an_adb_that_never_answers_ends_with_the_dialog(qtbot, dialog, device, tmp_path):  # noqa: F811
    (device / "adb").write_text(f"#!/bin/sh\n{hanging(tmp_path / 'pids')}\n")
    dialog.form.choices["place"].setCurrentIndex(RunPlace.ANDROID)
    qtbot.waitUntil((tmp_path / "pids").exists, timeout=WAIT_MS)
    dialog.stop()
    pids = (tmp_path / "pids").read_text().split()
    qtbot.waitUntil(lambda: all(map(has_ended, pids)), timeout=WAIT_MS)


def test_hidden_fields_have_no_effect(dialog, device):  # noqa: F811
    form = dialog.form
    form.texts["serial"].setText("phone1")
    form.texts["method"].setText("decode")
    request = form.request()
    assert (request.serial, request.adb, request.method, request.dtype) == (None, False, None, None)
    form.choices["place"].setCurrentIndex(RunPlace.ANDROID)
    form.more.setChecked(True)
    form.texts["model"].setText("net.py:build")
    request = form.request()
    assert (request.serial, request.adb, request.method, request.dtype) == ("phone1", True, "decode", "fp32")
    form.texts["model"].setText("config.json")
    request = form.request()
    assert (request.runner, request.runs, request.adb) == (None, None, True)
    form.choices["place"].setCurrentIndex(RunPlace.PYTHON)
    form.texts["model"].setText("~/model.pte")
    assert Path(form.request().model) == Path.home() / "model.pte"


def test_a_hugging_face_name_brings_its_own_fields(dialog):
    form = dialog.form
    form.texts["prompt"].setText("hello")
    form.numbers["input_size"].setValue(64)
    assert (form.request().prompt, form.request().input_size) == (None, None)
    form.texts["model"].setText("hf:acme/net")
    assert (form.request().prompt, form.request().input_size, form.request().dtype) == ("hello", 64, "fp32")


def test_an_ethos_u_has_one_precision_and_no_runs(dialog):
    form = dialog.form
    form.texts["model"].setText("net.py:build")
    form.choices["place"].setCurrentIndex(RunPlace.PYTHON)
    form.numbers["runs"].setValue(7)
    form.choices["backend"].setCurrentText("ethos-u55-128")
    request = form.request()
    request.check()
    assert (request.backend, request.dtype, request.runs) == ("ethos-u55-128", "int8", None)
