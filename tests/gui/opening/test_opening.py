"""The ways into the window."""

import multiprocessing
import os
import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel, QMenu

from etstudio.gui.opening.neighbours import matching_neighbours
from etstudio.gui.opening.recent import recent_files
from etstudio.gui.opening.requests import LOADER
from etstudio.gui.state.jobs import JobRunner
from etstudio.loading.gathering import gather
from etstudio.model.inputs import FileKind, InputFile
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
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, files
from tests.tensor_support import BUFFER, FP32, copy_of

BASE, SLOW = files("stack_base"), files("stack_slow")
(RERUN,) = files("stack_base", "rerun.etdp")


def dumps(window):
    return {side: [file.path.name for file in each.dumps] for side, each in window.state.profiles.items()}


def test_files_dropped_one_after_another_add_up_and_each_says_what_is_missing(window):
    record, program, dump = files("convnet_xnnpack")
    drop(window, dump)
    assert len(window.state.timing.runs) == 10 and not len(window.state.method.graph)
    assert "record (.etrecord) would add the graph" in banner(window, "missing")
    drop(window, record)
    assert len(window.state.timing.runs) == 10 and window.state.selection.nodes
    assert banner(window, "missing") is None
    drop(window, program)
    assert window.state.profile.program is not None
    assert [entry.source.paths for entry in recent_files()] == [(dump, record, program)]


def test_a_drop_during_a_load_adds_to_it(window):
    for path in BASE:
        drop(window, path, wait=False)
    settle(window)
    assert {file.path for file in window.state.profile.files} == set(BASE)


def test_a_headerless_debug_buffer_is_one_more_file(window):
    drop(window, *files("tensors_fp32"))
    drop(window, *files("tensors_fp32", "run.debug.bin"))
    assert len(window.state.profile.files) == 4 and banner(window, "error") is None


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Replace", {"a": ["rerun.etdp"]}),
        ("Add Runs", {"a": [DUMP, "rerun.etdp"]}),
        ("Compare", {"a": [DUMP], "b": ["rerun.etdp"]}),
        ("Cancel", {"a": [DUMP]}),
    ],
)
def test_a_second_dump_asks(window, title, expected):
    drop(window, *BASE)
    drop(window, RERUN)
    answer(window, title)
    assert dumps(window) == expected
    assert all(len(timing.method.graph) for timing in window.state.timings.values())


def test_a_folder_of_several_dumps_asks_for_one_two_or_all(window):
    folder = FIXTURES / "stack_base"
    for second, title, expected in (
        ("Nothing", "Open", {"a": [DUMP]}),
        ("noisy", "Open", {"a": [DUMP], "b": ["noisy.etdp"]}),
        ("Nothing", "Pool", {"a": ["noisy.etdp", "rerun.etdp", DUMP]}),
    ):
        drop(window, folder)
        choose(open_dialog(window), "first", DUMP)
        choose(open_dialog(window), "second", second)
        answer(window, title)
        assert dumps(window) == expected
        trigger(window, "close_profile")


def test_a_folder_added_to_a_record_is_not_pooled_in_silence(window):
    drop(window, BASE[0])
    drop(window, FIXTURES / "stack_base")
    assert button(open_dialog(window), "Pool All")
    assert "Waiting for your choice…" in [label.text() for label in window.statusBar().findChildren(QLabel)]
    answer(window, "Cancel")
    assert dumps(window) == {"a": []}


@pytest.mark.parametrize("name", ["half.etdp", "zero_bytes.etdp", "pointer.etrecord", "absent.etdp"])
def test_a_bad_file_gets_a_message_and_what_was_open_stays(window, name):
    drop(window, *files("convnet_portable", RECORD))
    profile = window.state.profile
    drop(window, FIXTURES / "forms" / name)
    assert name in banner(window, "error")
    assert window.state.profile is profile
    drop(window, *files("convnet_portable", DUMP))
    assert banner(window, "error") is None


def test_a_mismatch_cannot_be_dismissed_and_offers_a_way_out(window):
    drop(window, BASE[0])
    drop(window, *files("convnet_portable", DUMP))
    alarm = window.banners.shown["mismatch"]
    assert alarm.isVisible() and not button(alarm, "×")
    click(alarm, "Alone")
    settle(window)
    assert banner(window, "mismatch") is None and len(window.state.profile.files) == 1


def test_the_right_record_cures_a_mismatch(window):
    drop(window, BASE[0], *files("convnet_portable", DUMP))
    drop(window, *files("convnet_portable", RECORD))
    assert banner(window, "mismatch") is None and window.state.selection.nodes


@pytest.mark.parametrize("by_key", [False, True])
def test_a_load_can_be_cancelled(window, by_key):
    drop(window, *BASE)
    profile = window.state.profile
    drop(window, *files("llama_xnnpack"), wait=False)
    if by_key:
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Escape)
    else:
        click(window.statusBar(), "Cancel")
    assert not window.opener.is_busy and not button(window.statusBar(), "Cancel")
    drop(window, *SLOW, compare=True)
    assert window.state.profiles["a"] is profile


def test_a_loader_that_crashes_names_the_file_and_the_next_load_works(window):
    drop(window, *BASE, wait=False)
    JobRunner.named(LOADER)._worker._process.kill()
    settle(window)
    assert str(BASE[0]) in banner(window, "error") and "crashed" in banner(window, "error")
    drop(window, *BASE)
    assert window.state.profile and banner(window, "error") is None


def test_closing_during_a_load_stops_the_loader(window):
    drop(window, *files("llama_xnnpack"), wait=False)
    working = len(multiprocessing.active_children())
    window.close()
    assert len(multiprocessing.active_children()) == working - 1


def test_a_buffer_chosen_in_the_tensors_tab_outlasts_a_reload(window, tmp_path):
    drop(window, copy_of(FP32, tmp_path / "traced", (RECORD, DUMP)))
    buffer = copy_of(FP32, tmp_path / "elsewhere", (BUFFER,)) / BUFFER
    panel = window.raise_tab("Tensors")
    settle(window)
    assert panel.examination.study.logged.search.buffer is None
    panel.use_buffer(InputFile(buffer, FileKind.OTHER, named=True))
    trigger(window, "reload")
    assert panel.examination.study.logged.search.buffer.path == buffer


def test_the_compare_zone_swap_and_the_side_switch(window):
    drop(window, *BASE)
    drop(window, SLOW[2], compare=True)
    drop(window, SLOW[0], compare=True)
    state = window.state
    assert {file.path for file in state.profiles["b"].files} == {SLOW[0], SLOW[2]}
    assert "slower" in window.summary.verdict.text()
    assert window.windowTitle() == "stack_base against stack_slow – etstudio"
    assert "Changes" in window.workspace.visible_views()
    click(window.choosers, "A  stack_base")
    assert state.side == "a"
    press(window, "Ctrl+T")
    assert state.side == "b"
    click(window.choosers, "Swap")
    settle(window)
    assert "faster" in window.summary.verdict.text()
    trigger(window, "keep_b")
    assert state.comparison is None and state.profile.paths == tuple(BASE)
    assert "Changes" not in window.workspace.offered_tabs()


def test_file_open_recent_files_and_the_demo(window, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, BASE)), ""))
    press(window, "Ctrl+O")
    press(window, "Ctrl+W")
    assert window.state.profile is None
    click(window.welcome, "Open the demo")
    settle(window)
    assert len(window.state.method.partitions) > 2 and window.windowTitle() == "Demo – etstudio"
    menu = window.findChild(QMenu, "recent_menu")
    menu.aboutToShow.emit()
    assert len(recent_files()) == 1
    menu.actions()[0].trigger()
    settle(window)
    assert window.state.profile.paths == tuple(BASE)


@pytest.fixture
def mixed_folder(tmp_path):
    for name, source in {
        "mine.etdp": files("convnet_xnnpack", DUMP),
        "mine.etrecord": files("stack_base", RECORD),
        "mine.pte": files("stack_base", PROGRAM),
        "broken.etdp": files("forms", "half.etdp"),
        "right.bin": files("convnet_xnnpack", RECORD),
    }.items():
        shutil.copy(*source, tmp_path / name)
    return tmp_path


def test_only_neighbours_that_fit_are_offered(window, mixed_folder):
    drop(window, mixed_folder / "mine.etdp")
    wait_until(lambda: button(window, "Add right.bin"))
    assert not button(window, "mine.")
    click(window, "Add right.bin")
    settle(window)
    assert len(window.state.method.graph) and not window.state.profile.is_mismatched
    assert [file.path.name for file in matching_neighbours(gather([mixed_folder / "mine.etrecord"]))] == [
        "mine.pte"
    ]


def test_watching_reloads_and_offers_the_version_before(window, tmp_path):
    for path in BASE:
        shutil.copy(path, tmp_path)
    drop(window, tmp_path)
    trigger(window, "watch")
    before = window.state.profile
    os.truncate(tmp_path / DUMP, 500)
    assert "truncated" in wait_until(lambda: banner(window, "error"))
    assert window.state.profile is before
    for path in (*files("convnet_portable", RECORD), BASE[2]):
        shutil.copy(path, tmp_path)
    wait_until(lambda: banner(window, "mismatch"))
    for path in SLOW:
        shutil.copy(path, tmp_path)
    wait_until(lambda: banner(window, "reloaded"))
    click(window, "Version Before")
    settle(window)
    assert window.state.profiles["a"] is before and window.state.method_comparison.verdict == "slower"
    press(window, "F5")
    assert window.state.profiles["a"] is before
