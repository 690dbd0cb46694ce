"""Histories and bundles in the window."""

import json
import shutil

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLabel, QMenu

from tests.gui.driving import LEFT, answer, drop, open_dialog, settle, trigger, wait_until
from tests.support import FIXTURES


def numbers(window):
    return [window.state.history.place_of(profile) + 1 for profile in window.state.profiles.values()]


def test_a_folder_of_bundles_opens_on_its_step_and_any_two_compare(window, tmp_path, monkeypatch):
    folder = shutil.copytree(FIXTURES / "history", tmp_path / "history")
    (folder / "empty.etprofile").touch()
    drop(window, folder)
    views = window.workspace.visible_views()
    plots, table = views["History"], views["Profiles"].table
    assert (numbers(window), table.lit_rows()) == ([6, 7], [6])
    assert "layers.5: weight 3×3 → 11×11" in plots.headline.text()
    assert "empty.etprofile" in plots.warning.text()

    viewport = next(iter(plots.plots.values())).viewport()
    QTest.mouseClick(viewport, LEFT, pos=plots.pixel_of(8).toPoint())
    settle(window)
    assert numbers(window) == [8, 9]
    QTest.mouseClick(viewport, LEFT, Qt.KeyboardModifier.ShiftModifier, plots.pixel_of(1).toPoint())
    settle(window)
    assert (numbers(window), table.lit_rows()) == ([2, 9], [1, 8])
    for row, keys in ((2, Qt.KeyboardModifier.NoModifier), (0, Qt.KeyboardModifier.ControlModifier)):
        table.view.scrollTo(index := table.model.index_of(row))
        QTest.mouseClick(table.view.viewport(), LEFT, keys, table.view.visualRect(index).center())
        settle(window)
    trigger(window, "reload")
    assert numbers(window) == [1, 3]

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "h.json"), ""))
    (menu := window.findChild(QMenu, "report_menu")).aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == "History as JSON…").trigger()
    wait_until((tmp_path / "h.json").exists)
    assert len(json.loads((tmp_path / "h.json").read_text())["points"]) == 10
    trigger(window, "keep_b")
    assert "History" not in window.workspace.offered_tabs()
    assert window.windowTitle() == "commit 3 – etstudio"
    assert "Processor" in window.raise_tab("Overview").page.toPlainText()


def test_save_as_says_what_it_holds_and_the_bundle_opens(window, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "run.etprofile"), ""))
    trigger(window, "open_demo")
    typical = window.state.timing.typical
    trigger(window, "save_as")
    dialog = open_dialog(window)
    assert "no weights" in dialog.findChild(QLabel, "message").text()
    assert dialog.findChild(QLabel, "source_names").text() == "demo_model.py"
    dialog.findChild(QCheckBox, "sources").click()
    answer(window, "Save…")
    wait_until((tmp_path / "run.etprofile").exists)
    drop(window, tmp_path / "run.etprofile")
    assert window.state.profile.bundle
    assert window.state.timing.typical == typical
    assert not window.raise_tab("Source").locate.isVisible()
