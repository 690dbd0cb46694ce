from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from etstudio.analysis.selection import select_named
from etstudio.gui.panels.memory import MemoryPanel
from etstudio.presentation.colours import DARK
from tests.support import DUMP, PROGRAM, RECORD, profile

LEFT = Qt.MouseButton.LeftButton
KIB = 1024


@pytest.fixture
def panel_of(state_of, show_view):
    return lambda *arguments, **options: show_view(MemoryPanel(state_of(*arguments, **options)), 620, 440)


def pixel(plot, instruction, offset):
    return plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(instruction, offset)))


def names(table):
    return [table.model.columns[0].text(row) for row in table.model.shown]


def selected_modules(state):
    return {state.method.graph.module[node] for node in state.selection.nodes}


def test_it_opens_at_the_peak_and_says_what_the_plan_leaves_out(panel_of):
    panel = panel_of("convnet_xnnpack")
    assert panel.instruction == panel.arena.peak_instruction == 1
    assert [labels[1].text() for labels in panel.figures][:3] == ["64.1 KiB", "64.0 KiB", "80 B (0.1%)"]
    assert "not total memory: delegates' own memory" in panel.note.text()
    assert len(names(panel.alive_table)) == 4


def test_without_a_program_it_says_what_to_add(panel_of):
    assert "Add the program (.pte)" in panel_of("convnet_xnnpack", RECORD, DUMP).message.text()


def test_a_click_on_a_tensor_selects_its_node_and_lights_it(panel_of, qtbot):
    panel = panel_of("convnet_portable")
    plot = panel.view.arena_plot
    at = pixel(plot, 2.2, 80 * KIB)
    qtbot.mouseMove(plot.viewport(), at)
    qtbot.mouseClick(plot.viewport(), LEFT, pos=at)
    assert (selected_modules(panel.state), panel.instruction) == ({"norm"}, 2)
    assert plot.grab().toImage().pixelColor(at + QPoint(0, 9)).name() == panel.state.colours.accent
    assert "models.py:18" in plot.describe(2.2, 80 * KIB)


def test_a_selection_elsewhere_moves_the_cursor_and_a_row_selects(panel_of, qtbot):
    panel = panel_of("convnet_portable")
    panel.state.select(select_named(panel.state.method, "stem"))
    table = panel.alive_table
    assert (panel.instruction, names(table), len(table.lit_rows())) == (
        0,
        ["aten_convolution_default", "x (input)"],
        2,
    )
    qtbot.mouseClick(panel.peak_button, LEFT)
    qtbot.mouseClick(table.view.viewport(), LEFT, pos=table.view.visualRect(table.model.index_of(0)).center())
    assert (selected_modules(panel.state), panel.instruction) == ({"norm"}, 4)


def test_keys_and_the_wheel_move_both_plots_together(panel_of, qtbot):
    panel = panel_of("llama_portable")
    view, peak = panel.view, panel.instruction
    whole = view.arena_plot.viewRange()
    qtbot.keyClicks(view, "wwa,,")
    at = QPointF(200, 20)
    wheel = QWheelEvent(
        at,
        at,
        QPoint(),
        QPoint(0, 120),
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(view.alive_plot.viewport(), wheel)
    shown = view.arena_plot.viewRange()[0]
    assert view.alive_plot.viewRange()[0] == pytest.approx(shown)
    assert np.ptp(shown) == pytest.approx(np.ptp(whole[0]) / 1.4**3)
    assert panel.instruction == peak - 2
    qtbot.keyClicks(view, "p0")
    assert (panel.instruction, view.arena_plot.viewRange()) == (peak, whole)
    assert pixel(view.alive_plot, 100, 0).x() == pixel(view.arena_plot, 100, 0).x()


def test_a_theme_keeps_the_zoom(panel_of, qtbot):
    panel = panel_of("llama_portable")
    qtbot.keyClicks(panel.view, "ww")
    shown = panel.view.arena_plot.viewRange()
    panel.state.set_colours(DARK)
    assert panel.view.arena_plot.viewRange() == shown


def test_state_is_listed_by_name(panel_of):
    panel = panel_of("llm_8da4w")
    assert [name.rpartition(".")[2] for name in sorted(names(panel.state_table))] == [
        "k_cache (state)",
        "v_cache (state)",
    ]


def test_a_comparison_shows_what_grew_and_selects_it_on_both_sides(panel_of):
    panel = panel_of("stack_base", vs="stack_slow")
    assert [column.text(0) for column in panel.growth_table.model.columns][::4] == ["layers.5", "+112 KiB"]
    assert panel.figures[4][2].text() == "+112 KiB in B"
    panel.growth_table.rows_chosen.emit([0])
    assert [selection.module for selection in panel.state.selections.values()] == ["layers.5"] * 2


def test_every_method_draws_even_one_with_no_arena(panel_of):
    panel = panel_of("llm_8da4w", PROGRAM)
    for method in panel.state.profile.methods:
        panel.state.show_method(method.name)
        assert not panel.grab().isNull()
        assert panel.view.isVisible() != method.is_constant


def test_each_arena_can_be_chosen(panel_of, qtbot):
    loaded = profile("dynamic_cache")
    plan = loaded.default_method.plan
    values = replace(
        plan.values,
        arena=np.append(2, plan.values.arena[1:]),
        arena_offset=np.append(0, plan.values.arena_offset[1:]),
    )
    method = replace(
        loaded.default_method, plan=replace(plan, values=values, arena_bytes=[*plan.arena_bytes, 128])
    )
    panel = panel_of(replace(loaded, methods=(method,)))
    qtbot.keyClick(panel.arena_choice, Qt.Key.Key_Down)
    assert (panel.arena.id, names(panel.alive_table)) == (2, ["state (state)"])


def test_a_hidden_table_of_the_last_profile_selects_nothing(panel_of, qtbot):
    panel = panel_of("convnet_portable")
    panel.state.show_profiles(profile("convnet_xnnpack", DUMP))
    before = panel.state.selection
    qtbot.keyClick(panel.alive_table.view, Qt.Key.Key_Down)
    assert panel.state.selection == before
