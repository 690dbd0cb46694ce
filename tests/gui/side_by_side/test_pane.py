from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QHelpEvent, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from etstudio.analysis.selection import select_events, select_module, select_named, select_nodes
from etstudio.analysis.timing import RunChoice
from etstudio.gui.side_by_side.pane import SideBySidePane
from etstudio.gui.state.view_state import ViewState
from etstudio.presentation.colours import DARK
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind
from tests.support import DUMP, PROGRAM, RECORD, profile

Key, Modifier = Qt.Key, Qt.KeyboardModifier
HEADING, TRANSPOSE, CAPTION, CONVOLUTION, RELU = range(5)  # convnet_xnnpack's first rows


@pytest.fixture
def pane_of(state_of, show_view):
    def make(*files, height=800, **more):
        return show_view(SideBySidePane(state_of(*files, **more)), 440, height)

    return make


def click(pane, row, column, modifier=Modifier.NoModifier):
    assert in_sight(pane, row)
    QTest.mouseClick(
        pane.view.viewport(), Qt.MouseButton.LeftButton, modifier, pane.view.point_of(row, column)
    )


def in_sight(pane, row):
    point = pane.view.point_of(row, RIGHT)
    return pane.view.viewport().rect().contains(point) and pane.view.place_at(point) == (row, RIGHT)


def lit_rows(pane):
    return np.flatnonzero(pane.view.scene.lit.any(axis=1)).tolist()


def selected_ops(pane):
    return [pane.state.method.graph.op[node] for node in pane.state.selection.nodes]


def choose_from_menu(pane, row, column, title):
    point = pane.view.point_of(row, column)
    QApplication.sendEvent(
        pane.view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point)
    )
    menu = next(menu for menu in pane.findChildren(QMenu) if menu.isVisible())
    next(action for action in menu.actions() if action.text() == title).trigger()
    menu.close()


def test_clicks_select_nodes_kernels_partitions_and_source_lines(pane_of):
    pane = pane_of("convnet_xnnpack")
    method = pane.state.method
    click(pane, RELU, LEFT)
    assert pane.state.selection == select_named(method, "aten_relu_default")
    click(pane, TRANSPOSE, RIGHT)
    assert pane.state.selection == select_events(method, kernels=[0])
    click(pane, CONVOLUTION, RIGHT, Modifier.ShiftModifier)
    assert pane.state.selection.kernels == (0, 1)
    click(pane, CAPTION, LEFT)
    assert (pane.state.selection.kind, selected_ops(pane)) == ("nodes", ["convolution", "relu"])
    click(pane, HEADING, LEFT)
    assert pane.state.selection == select_events(method, [0])
    assert lit_rows(pane) == [0, 1, 3, 4, 5, 6]


def test_keys_step_over_source_lines_and_keep_to_their_column(pane_of):
    pane = pane_of("convnet_xnnpack", height=220)
    for key in (Key.Key_Home, Key.Key_Left, Key.Key_Down):
        QTest.keyClick(pane.view, key)
    assert pane.state.selection.kernels == (0,)
    QTest.keyClick(pane.view, Key.Key_Down)
    assert selected_ops(pane) == ["convolution"]
    QTest.keyClick(pane.view, Key.Key_Right)
    assert selected_ops(pane) == ["convolution", "relu"]
    for _ in range(2):
        QTest.keyClick(pane.view, Key.Key_Down, Modifier.ControlModifier)
    assert pane.state.selection.instructions == (2,)
    for key in (Key.Key_PageDown, Key.Key_End, Key.Key_PageUp, Key.Key_Up):
        before = pane.view.scene.cursor
        QTest.keyClick(pane.view, key)
        assert pane.view.scene.cursor != before and in_sight(pane, pane.view.scene.cursor[0])
    assert pane.view.accessibleDescription()


def test_a_selection_from_elsewhere_is_lit_in_sight_among_its_neighbours(pane_of):
    pane = pane_of("llama_xnnpack", height=460)
    method = pane.state.method
    for node in range(0, len(method.graph), 17):
        pane.state.select(select_nodes(method, [node]))
        row = next(
            row
            for row in lit_rows(pane)
            if pane.view.scene.lit[row, LEFT] and pane.alignment.rows.is_cells[row]
        )
        assert pane.alignment.rows[row].left.number == node and in_sight(pane, row)
        assert (
            sum(
                in_sight(pane, near)
                for near in range(max(row - 12, 0), min(row + 12, len(pane.alignment.rows)))
            )
            > 8
        )
    pane.state.select(select_module(method, "model.model.layers.2"))
    assert pane.view.scene.cursor[0] in lit_rows(pane) and in_sight(pane, pane.view.scene.cursor[0])


def test_the_heading_stays_on_top_and_can_be_clicked_there(pane_of):
    pane = pane_of("mobilenet_xnnpack")
    pane.view.verticalScrollBar().setValue(2000)
    QTest.mouseClick(
        pane.view.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(90, pane.view.scene.header_px + 9)
    )
    assert pane.state.selection == select_events(pane.state.method, [0])
    assert pane.view.verticalScrollBar().value() == 2000


def test_other_runs_and_colours_change_the_picture_but_not_the_place(pane_of):
    pane = pane_of("llama_xnnpack", height=460)
    pane.view.verticalScrollBar().setValue(700)
    typical = np.nansum(pane.alignment.ticks[RIGHT])
    pane.state.choose_runs(RunChoice(span=(0, 1)))
    pane.state.set_colours(DARK)
    assert np.nansum(pane.alignment.ticks[RIGHT]) > 10 * typical  # the slow first run
    assert pane.view.verticalScrollBar().value() == 700 and lit_rows(pane)
    assert pane.view.viewport().grab().toImage().pixelColor(1, 200).name() == DARK.canvas


def test_a_fold_opens_on_a_click_and_for_a_node_inside(pane_of):
    pane = pane_of("mobilenet_int8")
    rows = pane.alignment.rows
    first, *_, last = np.flatnonzero(rows.kind == AlignedRowKind.FOLD).tolist()
    assert not in_sight(pane, first + 1)
    click(pane, first, LEFT)
    assert in_sight(pane, first + 1)
    QTest.keyClick(pane.view, Key.Key_Space)
    assert not pane.view.scene.geometry.open_folds
    pane.state.select(select_nodes(pane.state.method, [rows[last + 1].left.number]))
    assert in_sight(pane, last + 1)


def test_the_menu_copies_and_remembers_hiding_source_lines(pane_of):
    pane = pane_of("convnet_xnnpack")
    click(pane, CONVOLUTION, LEFT)
    for title, copied in (
        ("Copy name", "Convolution (NHWC, F32) IGEMM #1"),
        ("Copy source location", "models.py:18"),
        ("Copy selected rows", "20.8 µs  NHWC, F32, IGEMM  18%"),
    ):
        choose_from_menu(pane, CONVOLUTION, RIGHT, title)
        assert QGuiApplication.clipboard().text().endswith(copied)
    choose_from_menu(pane, CONVOLUTION, RIGHT, "Show source lines")
    assert not in_sight(pane, CAPTION) and not in_sight(pane_of("convnet_xnnpack"), CAPTION)


def test_a_name_from_a_file_stays_text(pane_of):
    opened = profile("convnet_xnnpack")
    method = opened.default_method
    graph = replace(method.graph, op=["=1+1"] * len(method.graph), module=["<b>x"] * len(method.graph))
    pane = pane_of(replace(opened, methods=(replace(method, graph=graph),)))
    point = pane.view.point_of(CONVOLUTION, LEFT)
    QApplication.sendEvent(pane.view.viewport(), QHelpEvent(QEvent.Type.ToolTip, point, point))
    tooltip = QTextDocument()
    tooltip.setHtml(QToolTip.text())
    QToolTip.hideText()
    assert "in <b>x" in tooltip.toPlainText()
    click(pane, CONVOLUTION, LEFT)
    choose_from_menu(pane, CONVOLUTION, LEFT, "Copy selected rows")
    assert QGuiApplication.clipboard().text().startswith("'=1+1")


def test_a_comparison_opens_on_its_largest_change_and_a_click_selects_both_sides(pane_of):
    pane = pane_of("stack_base", vs="stack_slow", height=300)
    row = pane.view.scene.cursor[0]
    assert all(in_sight(pane, near) for near in (row - 1, row, row + 1))
    assert pane.alignment.line(row - 1).detail == "layers.5"
    click(pane, row + 2, LEFT)
    for side, timing in pane.state.timings.items():
        assert pane.state.selections[side] == select_named(timing.method, "aten_relu_default_5")
    pane.state.select(select_module(pane.state.timings["a"].method, "layers.0"), side="a")
    assert pane.view.scene.lit[lit_rows(pane)[0]].all() and in_sight(pane, lit_rows(pane)[0])


def test_unrelated_models_get_no_table_of_changes(pane_of):
    pane = pane_of("llama_xnnpack", vs="stack_base")
    assert pane.note.text() == "This is B alone: A is of another model."
    assert pane.alignment.deltas is None


@pytest.mark.parametrize("vs", [None, "convnet_portable"])
@pytest.mark.parametrize("names", [(), (RECORD,), (PROGRAM,), (DUMP,)])
def test_it_paints_from_end_to_end_at_any_size(pane_of, names, vs):
    pane = pane_of("convnet_xnnpack", *names, vs=vs)
    for size in ((60, 70), (400, 300), (1600, 1200)):
        pane.resize(*size)
        for key in (Key.Key_Home, Key.Key_PageDown, Key.Key_End):
            QTest.keyClick(pane.view, key)
            image = pane.view.viewport().grab().toImage()
    assert len({image.pixel(1300, y) for y in range(300)}) > 3


def test_with_nothing_open_it_says_so(show_view):
    pane = show_view(SideBySidePane(ViewState()))
    assert "Open a profile" in pane.note.text() and not pane.view.isVisible()
    pane.state.show_profiles(profile("convnet_xnnpack"))
    assert pane.view.isVisible() and not pane.note.isVisible()
    pane.state.clear()
    assert "Open a profile" in pane.note.text() and pane.view.scene is None
