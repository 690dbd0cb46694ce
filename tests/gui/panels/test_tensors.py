import math
import os
import shutil

import pytest
from PySide6.QtCore import QPointF, Qt

from etstudio.analysis.selection import select_named
from etstudio.gui.panels.tensors import TensorsPanel
from etstudio.gui.shell.summary_bar import SummaryBar
from etstudio.loading.opening import open_profile
from tests.gui.conftest import WAIT_MS
from tests.support import DUMP, RECORD
from tests.tensor_support import BUFFER, FP32, INT8, captured, copy_of, numbers, overwrite

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def panel_of(state_of, show_view):
    return lambda *arguments, **options: show_view(TensorsPanel(state_of(*arguments, **options)), 620, 440)


def selected_ops(state, side):
    return [state.timings[side].method.graph.op[node] for node in state.selections[side].nodes]


def test_without_tensors_it_says_how_to_get_them(panel_of):
    assert "Capture with tensors" in panel_of("convnet_portable").message.text()


def test_the_first_nan_is_named_and_selected_and_the_histogram_follows(panel_of, qtbot, tmp_path):
    overwrite(copy_of(FP32, tmp_path), FP32, "add", [math.nan])
    panel = panel_of(open_profile([tmp_path]))
    assert panel.headline.text() == "The first NaN is in aten_add_tensor."
    qtbot.mouseClick(panel.show_button, LEFT)
    assert (selected_ops(panel.state, "a"), panel.histogram.summary.nans) == (["add"], 1)
    panel.state.select(select_named(panel.state.method, "body"))
    assert [panel.tensors[row].name for row in panel.table.lit_rows()] == ["aten_convolution_default_1"]
    assert panel.histogram.summary.max == numbers(FP32, "body").max()


def test_a_point_of_the_comparison_selects_on_both_sides(panel_of, qtbot):
    panel = panel_of(FP32, vs=INT8)
    assert panel.headline.text().startswith("B’s result is close: cosine 0.9999")
    assert [panel.tensors[row].name for row in panel.table.lit_rows()] == ["result 0"]
    plot, row = panel.order_plot, len(panel.tensors) - 2
    at = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(row, panel.pairs[row].metrics.sqnr_db)))
    qtbot.mouseClick(plot.viewport(), LEFT, pos=at)
    assert (selected_ops(panel.state, "a"), selected_ops(panel.state, "b")) == (["addmm"], ["linear"])
    of_b = [pair.metrics for pair in panel.pairs.values()]
    panel.state.show_side("a")
    qtbot.waitUntil(panel.is_drawn, timeout=WAIT_MS)
    assert (len(panel.tensors), [pair.metrics for pair in panel.pairs.values()]) == (12, of_b)


def test_it_opens_on_the_culprit_with_a_drawn_over_b(panel_of):
    panel = panel_of("accuracy_culprit/fp32", vs="accuracy_culprit/int8_portable")
    assert "begins in layers.2 (addmm, report_models.py:43)" in panel.explanation.text()
    view, drawn = panel.table.view, panel.histogram.overlay
    assert panel.table.lit_rows() == [panel.marked]
    assert view.viewport().rect().contains(view.visualRect(view.currentIndex()).center())
    assert (panel.state.method.graph.module[panel.state.selection.nodes[0]], drawn.a.sum()) == (
        "layers.2",
        128,
    )


def test_the_summary_gives_the_result_and_no_inflated_time(state_of, show_view):
    bar = show_view(SummaryBar(state_of("accuracy_culprit/fp32", vs="accuracy_culprit/int8")))
    assert (bar.figure.text(), bar.verdict.text()) == ("Cosine 0.84160", "B’s result is ruined")
    assert show_view(SummaryBar(state_of(FP32))).figure.text() == "Tensors logged"


def test_kept_outputs_are_shown_without_tensors(panel_of, tmp_path):
    a, b = (captured("convnet_portable", tmp_path / str(x), [[1.0, 2.0]], [[x, 1.0]]) for x in (1.0, -1.0))
    panel = panel_of(open_profile([a]), vs=open_profile([b]))
    assert (panel.table.lit_rows(), panel.histogram_title.text()) == ([1], "Values of result 1")
    assert "capture both with their tensors" in panel.explanation.text()
    panel.table.rows_chosen.emit([0])
    assert panel.histogram.overlay.a.tolist() == panel.histogram.overlay.b.tolist()


def test_it_asks_which_buffer(panel_of, qtbot, tmp_path):
    copy_of(FP32, tmp_path)
    shutil.copyfile(tmp_path / BUFFER, tmp_path / "debug_1.bin")
    (tmp_path / BUFFER).rename(tmp_path / "debug_2.bin")
    panel = panel_of(open_profile([tmp_path / RECORD, tmp_path / DUMP]))
    assert ("several debug buffers" in panel.warning.text(), len(panel.tensors)) == (True, 12)
    panel.buffer_menu.actions()[1].trigger()
    qtbot.waitUntil(panel.is_drawn, timeout=WAIT_MS)
    assert (panel.warning.isVisible(), panel.state.profile.paths[-1].name) == (False, "debug_2.bin")
    assert panel.headline.text().startswith("No NaN in the 12 tensors")


def test_files_that_change_after_opening_give_a_message(panel_of, qtbot, tmp_path):
    loaded = open_profile([copy_of(FP32, tmp_path)])
    os.truncate(tmp_path / BUFFER, 10)
    panel = panel_of(loaded)
    assert f"{BUFFER}: it has changed or gone" in panel.message.text()
    assert "too short" in panel_of(open_profile([tmp_path])).warning.text()
    (tmp_path / DUMP).unlink()
    panel.state.show_profiles(loaded)
    qtbot.waitUntil(panel.is_drawn, timeout=WAIT_MS)
    assert f"{DUMP}: it has changed or gone" in panel.message.text()


def test_a_row_left_from_another_profile_selects_nothing(state_of, show_view):
    panel = show_view(TensorsPanel(state_of("stack_base")))
    before = panel.state.selection
    panel.table.rows_chosen.emit([0])
    assert panel.state.selection == before
