"""The window around the views: choosers, summary, menus, settings and faults."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QLabel,
    QMenu,
    QPlainTextEdit,
    QSpinBox,
    QTreeWidget,
    QWidget,
)  # fmt: skip

import etstudio
from etstudio.analysis.selection import select_events, select_module
from etstudio.analysis.timing import RunChoice
from etstudio.gui.shell.faults import catch_faults
from etstudio.gui.shell.main_window import MainWindow
from etstudio.gui.state import settings
from etstudio.gui.widgets.tables import Table
from etstudio.presentation.colours import DARK, LIGHT
from tests.gui.driving import (
    answer,
    banner,
    button,
    choose,
    click,
    drop,
    open_dialog,
    press,
    settle,
    trigger,
    wait_until,
)  # fmt: skip
from tests.support import DUMP, files

BASE = files("stack_base")


def shown(window, name):
    return window.choosers.findChild(QComboBox, name).currentText()


def menu_entries(window, name):
    menu = window.findChild(QMenu, name)
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions() if action.text()}


def test_the_summary_gives_the_median_and_the_split_of_a_typical_run(window):
    drop(window, *files("llama_xnnpack"))
    (method,) = etstudio.load(*files("llama_xnnpack")).to_dict()["methods"]
    assert window.summary.figure.text() == f"{method['execute']['median'] / 1e6:.2f} ms"
    assert window.summary.caption.text() == "median of 20 runs"
    assert list(window.summary.split.legend) == ["XNNPACK", "CPU operators", "overhead"]
    assert window.summary.split.legend["XNNPACK"].startswith("61%")


def test_unrelated_models_get_no_verdict(window):
    drop(window, *BASE)
    drop(window, *files("branching"), compare=True)
    assert window.summary.verdict.text() == "≠ different models"


def test_the_method_chooser(window):
    drop(window, *files("two_methods"))
    for name, runs in (("encode", 2), ("decode", 6)):
        choose(window, "method", name)
        assert window.state.method.name == name and shown(window, "method") == f"{name}  ({runs} runs)"
        assert window.summary.caption.text() == f"median of {runs} runs"


def test_runs_are_chosen_shown_and_reset(window):
    drop(window, *BASE)
    choose(window, "runs", "all but the first")
    assert window.summary.caption.text() == "median of 29 runs"
    choose(window, "runs", "Choose")
    for name, value in (("first", 5), ("last", 9)):
        open_dialog(window).findChild(QSpinBox, name).setValue(value)
    answer(window, "OK")
    assert window.state.timing.runs.tolist() == [5, 6, 7, 8, 9]
    assert shown(window, "runs").startswith("5 of 30, runs 5 to 9")
    click(window.choosers, "Reset")
    assert window.state.choice == RunChoice() and not button(window.choosers, "Reset")


def test_groups_of_runs_are_offered(window):
    drop(window, *files("llm_8da4w"))
    counts = set()
    for title in ("Prefill", "Decode"):
        click(window.choosers, title)
        counts.add(len(window.state.timing.runs))
    assert counts == {1, 30}


def test_the_unit_says_when_it_is_assumed_and_outlasts_a_reload(window):
    drop(window, *BASE)
    assert shown(window, "unit") == "nanoseconds (assumed)"
    as_nanoseconds = window.summary.figure.text()
    choose(window, "unit", "cycles")
    assert shown(window, "unit") == "cycles" and window.summary.figure.text().endswith("M cycles")
    clock = window.findChild(QDoubleSpinBox, "clock")
    window.activateWindow()
    clock.setFocus()
    wait_until(clock.hasFocus)
    clock.selectAll()
    QTest.keyClicks(clock, "1000\r")
    assert window.summary.figure.text() == as_nanoseconds
    press(window, "F5")
    assert (window.state.profile.unit, window.state.time_format.clock_hz) == ("cycles", 1e9)
    assert clock.text() == "1000 MHz"
    clock.selectAll()
    QTest.keyClicks(clock, "0.032768\r")
    assert round(window.state.time_format.clock_hz) == 32_768


def test_back_forward_and_bookmarks_that_outlast_the_profile(window):
    drop(window, *files("convnet_xnnpack"))
    state = window.state
    visited = [state.selection, select_module(state.method, "stem")]
    visited.append(select_events(state.method, [state.method.partitions[1]]))
    for selection in visited[1:]:
        state.select(selection)
        press(window, "Ctrl+D")
    for keys, step in (("Alt+Left", 1), ("Alt+Left", 0), ("Alt+Left", 0), ("Alt+Right", 1)):
        press(window, keys)
        assert state.selection == visited[step]
    press(window, "Ctrl+W")
    drop(window, *files("convnet_xnnpack"))
    menu_entries(window, "go_menu")
    for entry, selection in zip(menu_entries(window, "bookmarks_menu").values(), visited[1:], strict=True):
        entry.trigger()
        assert state.selection == selection


def test_a_new_bookmark_keeps_those_that_the_open_files_cannot_show(window):
    record, *others = files("convnet_xnnpack")
    state = window.state
    drop(window, record, *others)
    state.select(select_events(state.method, kernels=[0]))
    press(window, "Ctrl+D")
    press(window, "Ctrl+W")
    drop(window, record)
    assert not menu_entries(window, "bookmarks_menu")
    state.select(select_module(state.method, "stem"))
    press(window, "Ctrl+D")
    drop(window, *others)
    assert len(menu_entries(window, "bookmarks_menu")) == 2


@pytest.fixture
def save(window, tmp_path, monkeypatch):
    def save(entry, target=None):
        chosen = []

        def choose_name(_parent, _title, suggestion, _kinds):
            chosen.append(target or tmp_path / Path(suggestion).name)
            return str(chosen[0]), ""

        monkeypatch.setattr(QFileDialog, "getSaveFileName", choose_name)
        entry.trigger()
        wait_until(lambda: not button(window.statusBar(), "Cancel"))
        return chosen[0]

    return save


def test_every_report_export_and_picture_is_in_the_file_menu(window, save, tmp_path):
    drop(window, *BASE)
    drop(window, *files("stack_slow"), compare=True)
    entries = [menu_entries(window, f"{name}_menu").values() for name in ("report", "export", "picture")]
    saved = {path.name: path for menu in entries for path in map(save, menu)}
    assert banner(window, "error") is None and not open_dialog(window)
    assert len(saved) == 10 + 4 + 5 and all(path.is_file() or any(path.iterdir()) for path in saved.values())
    assert all(path.stat().st_size for path in tmp_path.rglob("*.*"))
    a, b = etstudio.load(*BASE), etstudio.load(*files("stack_slow"))
    assert json.loads(saved["report.json"].read_bytes()) == b.to_dict()
    assert json.loads(saved["comparison.json"].read_bytes()) == etstudio.compare(a, b).to_dict()
    assert QImage(saved["whole-window.png"]).size() == window.size()


def start_exports(window, monkeypatch, *targets):
    for target in targets:
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, target=target: (str(target), ""))
        menu_entries(window, "report_menu")["Report as JSON…"].trigger()


def test_exports_wait_their_turn_even_behind_one_that_fails(window, tmp_path, monkeypatch):
    drop(window, *BASE)
    first, lost, last = tmp_path / "1.json", tmp_path / "absent" / "2.json", tmp_path / "3.json"
    start_exports(window, monkeypatch, first, lost, last)
    wait_until(lambda: not button(window.statusBar(), "Cancel"))
    assert json.loads(first.read_bytes()) == json.loads(last.read_bytes()) == etstudio.load(*BASE).to_dict()
    assert "2.json" in banner(window, "error")


def test_quitting_asks_before_it_drops_an_export(window, tmp_path, monkeypatch):
    drop(window, *BASE)
    start_exports(window, monkeypatch, tmp_path / "kept.json")
    assert not window.close()
    answer(window, "Keep Writing")
    wait_until(lambda: not button(window.statusBar(), "Cancel"))
    start_exports(window, monkeypatch, tmp_path / "dropped.json")
    window.close()
    click(open_dialog(window), "Quit Anyway")
    assert not window.isVisible() and [path.name for path in tmp_path.iterdir()] == ["kept.json"]


def test_an_input_is_never_written_over(window, save, tmp_path):
    dump = Path(shutil.copy(BASE[2], tmp_path))
    drop(window, dump)
    save(menu_entries(window, "picture_menu")["Timeline…"], dump)
    assert DUMP in banner(window, "error") and dump.read_bytes() == BASE[2].read_bytes()


def reopened(qtbot, window):
    window.close()
    again = MainWindow()
    qtbot.addWidget(again)
    again.show()
    drop(again, *BASE)
    return again


def test_docks_and_theme_are_remembered_and_can_be_reset(qtbot, window):
    drop(window, *BASE)
    trigger(window, "theme_dark")
    menu_entries(window, "docks_menu")["Timeline"].trigger()
    again = reopened(qtbot, window)
    assert again.state.colours == DARK and "Timeline" not in again.workspace.visible_views()
    trigger(again, "reset_window")
    assert again.state.colours == LIGHT and "Timeline" in again.workspace.visible_views()
    again.close()


@pytest.mark.parametrize("junk", ['"AAAA/w=="', "[1, {}]", "{", '[{"paths": []}]', "\ud800"])
def test_damaged_settings_read_as_their_defaults(qtbot, junk):
    keys = ("window/geometry", "window/docks", "window/theme", "files/recent", "files/bookmarks")
    for key in keys:
        settings._store().setValue(f"v1/{key}", junk)
    with Path(os.environ["ETSTUDIO_SETTINGS"]).open("ab") as file:
        file.write(b"\xff\0[=\n")
    window = MainWindow()
    qtbot.addWidget(window)
    window.show()
    drop(window, *BASE)
    assert len(window.workspace.visible_views()) == 4 and window.state.colours == LIGHT
    window.close()


def test_every_tab_fits_a_small_screen_and_names_its_controls(window):
    drop(window, *files("llama_xnnpack"))
    drop(window, *files("llama_portable"), compare=True)
    nameless = set()
    for name in window.workspace.offered_tabs():
        view = window.raise_tab(name)
        settle(window)
        assert window.isActiveWindow(), f"{name} flashed a widget that had no parent yet"
        assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 700, name
        for part in view.findChildren(QWidget):
            takes_keys = (
                part.isVisible() and part.focusPolicy() & Qt.FocusPolicy.TabFocus and not part.focusProxy()
            )
            if takes_keys and not (part.accessibleName() or part.property("text")):
                nameless.add((name, type(part).__name__))
        for table in view.findChildren(Table):
            assert not (table.isVisible() and table.view.horizontalScrollBar().maximum()), name
    assert not nameless


def test_a_dump_alone_has_no_empty_tab_and_the_centre_gives_up_its_room(window):
    drop(window, *files("convnet_xnnpack"))
    sizes = [dock.size() for dock in window.workspace.docks]
    press(window, "Ctrl+W")
    drop(window, *files("convnet_xnnpack", "run.etdp"))
    assert not {"Graph", "Memory", "Modules", "Source"} & set(window.workspace.offered_tabs())
    assert sum(dock.width() for dock in window.workspace.docks[:2]) > window.width() - 20
    press(window, "F6")
    press(window, "Ctrl+PgDown")
    drop(window, *files("convnet_xnnpack", "model.etrecord"))
    assert "Graph" in window.workspace.visible_views()
    assert [dock.size() for dock in window.workspace.docks] == sizes


def test_long_names_of_the_sides_do_not_widen_the_window(window):
    drop(window, *BASE)
    drop(window, *BASE, compare=True)
    for side in "ab":
        window.choosers.name_side(side, "a_very_long_name_of_a_build" * 2, "")
    settle(window)
    assert window.choosers.minimumSizeHint().width() < 940 < window.choosers.sizeHint().width()


def test_the_keyboard_reaches_every_area_and_tab(window):
    drop(window, *BASE)
    visited = set()
    for _ in range(4):
        press(window, "F6")
        for _ in range(4):
            press(window, "Ctrl+PgDown")
            views = window.workspace.visible_views()
            visited |= {
                name
                for name in views
                if views[name].parent().parent().parent().isAncestorOf(QApplication.focusWidget())
            }
    assert visited == set(window.workspace.offered_tabs())
    press(window, "Ctrl+F")
    assert window.raise_tab("Graph").isAncestorOf(QApplication.focusWidget())


def test_the_help_menu(window):
    press(window, "F1")
    sheet = open_dialog(window).findChild(QTreeWidget)
    titles = {sheet.topLevelItem(row).text(0) for row in range(sheet.topLevelItemCount())}
    assert titles >= {"Window", "Graph", "Timeline", "Side by side"}
    answer(window, "Close")
    trigger(window, "about")
    assert etstudio.__version__ in open_dialog(window).findChild(QLabel, "name").text()
    answer(window, "Licence Notices")
    assert "Graphviz" in open_dialog(window).findChild(QPlainTextEdit).toPlainText()


def test_a_fault_gives_details_to_copy_and_the_profile_stays_open(window, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    catch_faults(window)
    drop(window, *BASE)
    window.state.runs_changed.connect(lambda: 1 / 0)
    choose(window, "runs", "all but the first")
    click(wait_until(lambda: open_dialog(window)), "Copy")
    assert "ZeroDivisionError" in QGuiApplication.clipboard().text()
    answer(window, "Close")
    assert window.state.profile and window.is_drawn()


def test_a_name_from_a_file_stays_text(window, tmp_path):
    drop(window, tmp_path / "<b>x")
    (label,) = window.banners.shown["error"].findChildren(QLabel)
    assert "<b>x" in label.text() and label.textFormat() == Qt.TextFormat.PlainText


def test_commands_and_tabs_follow_what_is_open(window):
    def enabled():
        return {name for name, action in window.menus.bar.actions.items() if action.isEnabled()}

    empty = enabled()
    assert {"open", "capture", "about"} <= empty and not {"reload", "show Graph", "back"} & empty
    drop(window, *BASE)
    alone = enabled()
    assert {"reload", "compare", "show Graph"} <= alone - empty
    drop(window, *files("stack_slow"), compare=True)
    assert enabled() - alone == {"switch_side", "swap", "keep_a", "keep_b", "show Changes", "show Verdict"}
    assert "Changes" in window.workspace.visible_views()
    trigger(window, "keep_a")
    assert "Hot spots" in window.workspace.visible_views() and "show Changes" not in enabled()
    trigger(window, "close_profile")
    assert enabled() == empty


def test_no_two_commands_share_a_key(window):
    keys = [key for key, _title in window.menus.bar.shortcuts()]
    assert {"Ctrl+O", "Ctrl+1", "F1"} <= set(keys) and len(set(keys)) == len(keys)
