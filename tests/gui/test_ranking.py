import gc
import json
import weakref
from itertools import combinations

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMenu

from tests.gui.driving import LEFT, answer, choose, drop, settle, trigger, wait_until
from tests.ranking_support import capture, tuned
from tests.support import FIXTURES

CONVNETS = [FIXTURES / f"convnet_{name}" for name in ("portable", "xnnpack", "fp16")]
RANKING_TABS = {"Ranking", "Trade-offs", "Layers"}


def shown(window):
    return [profile.paths[0].name for profile in window.state.profiles.values()]


def labels(window):
    return list(window.raise_tab("Ranking").table.model.columns[0].values)


def click_row(window, table, row):
    at = table.view.visualRect(table.model.index_of(row)).center()
    QTest.mouseClick(table.view.viewport(), LEFT, pos=at)
    settle(window)


def test_a_tuned_folder_opens_on_the_choice_and_each_view_changes_b(window, tmp_path):
    drop(window, tuned(tmp_path))
    views = window.workspace.visible_views()
    ranking, plot, layers = views["Ranking"], views["Trade-offs"].plot, views["Layers"]
    assert shown(window) == ["fp32", "dynamic"]
    assert ranking.headline.text().startswith("dynamic is the fastest that reaches cosine 0.99")
    assert ranking.warning.text() == "Accuracy rests on one example."

    click_row(window, ranking.table, 2)
    assert (shown(window), window.windowTitle()) == (["fp32", "a_static"], "fp32 against a_static – etstudio")
    QTest.keyClick(ranking.table.view, Qt.Key.Key_Down)
    assert ranking.warning.text() == "fp16: No kernel takes <b>Half</b>."
    assert shown(window) == ["fp32", "a_static"]

    assert [point.mark.legend for point in plot.points] == ["● unbeaten", "★ best", "✕ inexact"]
    boxes = [box for _, box, _ in plot.name_boxes()]
    assert len(boxes) == 3
    assert not any(a.intersects(b) for a, b in combinations(boxes, 2))
    QTest.mouseClick(plot.viewport(), LEFT, pos=plot.pixel_of(plot.points[1].x, plot.points[1].y).toPoint())
    settle(window)
    assert (shown(window), ranking.table.lit_rows()) == (["fp32", "dynamic"], [1])

    click_row(window, layers.table, 1)
    modules = {window.state.method.graph.module[node] for node in window.state.selection.nodes}
    assert modules == {layers.layers[1].title}
    click_row(window, ranking.table, 0)
    assert (window.state.side, layers.table.lit_rows()) == ("a", [1])

    choose(ranking, "limit", "Cosine ≥ 0.9999")
    assert ranking.headline.text().startswith("fp32 is the fastest that reaches cosine 0.9999")
    trigger(window, "reload")
    assert (shown(window), window.state.lineup.min_cosine) == (["fp32", "dynamic"], 0.9999)
    trigger(window, "keep_b")
    assert not RANKING_TABS & set(window.workspace.offered_tabs())


def test_dropped_folders_are_ranked_added_to_and_saved(window, tmp_path, monkeypatch):
    drop(window, *CONVNETS[:2])
    assert set(window.workspace.visible_views()) >= RANKING_TABS
    drop(window, CONVNETS[2], compare=True)
    assert labels(window) == [folder.name for folder in CONVNETS]
    assert shown(window) == ["convnet_portable", "convnet_fp16"]
    target = tmp_path / "ranking.json"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(target), ""))
    menu = window.findChild(QMenu, "report_menu")
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == "Ranking as JSON…").trigger()
    wait_until(target.exists)
    assert [row["label"] for row in json.loads(target.read_text())["profiles"]] == labels(window)
    never_shown = weakref.ref(window.state.lineup.candidates[1].profile)
    drop(window, CONVNETS[0])
    gc.collect()
    assert (window.state.lineup, never_shown()) == (None, None)


def test_a_folder_of_experiments_can_be_ranked(window, tmp_path):
    for threads, case in ((1, "stack_slow"), (2, "stack_base")):
        capture(tmp_path / f"t{threads}", case)
    drop(window, tmp_path)
    answer(window, "Rank All")
    assert labels(window) == ["t1", "t2"]
