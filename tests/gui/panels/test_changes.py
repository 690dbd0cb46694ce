"""The Changes and Verdict panels, and the selection that joins A to B."""

import pytest
from PySide6.QtCore import QPointF, Qt

from etstudio.analysis.selection import select_module
from etstudio.gui.panels.changes import ChangesPanel
from etstudio.gui.panels.verdict import VerdictPanel
from etstudio.gui.state.view_state import ViewState
from tests.gui.table_support import click_row
from tests.support import PROGRAM


def modules(state, side):
    return {state.timings[side].method.graph.module[node] for node in state.selections[side].nodes}


def lit_titles(panel):
    return [panel.changes[row].title for row in panel.table.lit_rows()]


def click_change(qtbot, panel, title):
    click_row(qtbot, panel.table, [change.title for change in panel.changes].index(title))


def test_the_first_screen_names_the_largest_change_and_its_cause(state_of, show_view):
    panel = show_view(ChangesPanel(state_of("stack_base", vs="stack_slow")), 340, 400)
    assert not panel.outcome.isVisible()  # The summary bar says it.
    assert "layers.5" in panel.culprit.text()
    assert "3×3 → 11×11" in panel.culprit.text()
    assert lit_titles(panel) == ["layers.5"]
    assert panel.width() == 340


def test_a_row_selects_its_layer_on_both_sides_and_follows_either(qtbot, state_of, show_view):
    state = state_of("edits/base", vs="edits/added")
    panel = show_view(ChangesPanel(state), 340, 800)
    click_change(qtbot, panel, "features.4")
    assert (modules(state, "a"), modules(state, "b")) == ({"features.2"}, {"features.4"})
    state.select(select_module(state.timings["a"].method, "features.4"), side="a")
    assert (modules(state, "b"), lit_titles(panel)) == ({"features.6"}, ["features.6"])


def test_rows_regroup_and_a_category_selects_all_of_it(qtbot, state_of, show_view):
    state = state_of("convnet_portable", vs="convnet_xnnpack")
    panel = show_view(ChangesPanel(state), 340, 600)
    for _ in ("operator", "category"):
        qtbot.keyClick(panel.grouping_box, Qt.Key.Key_Down)
    assert lit_titles(panel) == ["Convolution"]
    click_change(qtbot, panel, "Reduction")
    click_change(qtbot, panel, "Convolution")
    assert modules(state, "a") == {"stem", "body"}


@pytest.mark.parametrize(
    ("sides", "names", "words"),
    [
        (("stack_base", "llama_xnnpack"), (), "different models"),
        (("stack_base", "stack_slow"), (PROGRAM,), "no times to compare"),
        (("stack_base", None), (), "second profile"),
    ],
)
def test_panels_say_why_they_have_no_rows(state_of, show_view, sides, names, words):
    state = state_of(sides[0], *names, vs=sides[1])
    assert show_view(ChangesPanel(state)).changes == []
    verdict = show_view(VerdictPanel(state))
    assert words in verdict.message.text()
    assert not verdict.waterfall.isVisible()


def test_panels_open_on_an_empty_window_and_survive_closing_the_files(state_of, show_view):
    for state in (ViewState(), state_of("stack_base", vs="stack_slow")):
        changes, verdict = show_view(ChangesPanel(state)), show_view(VerdictPanel(state))
        state.clear()
        assert changes.changes == verdict.waterfall.steps == []


def test_the_waterfall_selects_by_mouse_and_keys(qtbot, state_of, show_view):
    state = state_of("llama_portable", vs="llama_xnnpack")
    waterfall = show_view(VerdictPanel(state), 1300, 240).waterfall
    steps = waterfall.steps
    first, second = [at for at, step in enumerate(steps) if step.change and step.change.module][:2]
    assert (steps[0].end, steps[-1].end) == (state.timings["a"].typical, state.timings["b"].typical)
    qtbot.mouseClick(
        waterfall, Qt.MouseButton.LeftButton, pos=waterfall.row_box(first, len(steps)).center().toPoint()
    )
    assert modules(state, "a") == modules(state, "b") == {steps[first].change.module}
    qtbot.keyClick(waterfall, Qt.Key.Key_Down)
    assert waterfall.lit_steps() == [second]
    for _ in range(second):
        qtbot.keyClick(waterfall, Qt.Key.Key_Up)
    assert [steps[at].title for at in waterfall.lit_steps()] == ["Delegate overhead (XNNPACK)"]


def test_a_far_outlier_is_set_apart_and_a_click_shows_its_run(qtbot, state_of, show_view):
    state = state_of("llama_portable", vs="llama_xnnpack")
    panel = show_view(VerdictPanel(state), 1300, 240)
    assert panel.verdict.text() == "Faster"
    plot = panel.runs_plot
    warmup = next(dots for dots in plot.dots if dots.side == "b" and "warm-up" in dots.remark)
    assert warmup.x[0] < plot.viewRange()[0][1] < state.timings["b"].latencies[0]
    at = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(warmup.x[0], warmup.y[0])))
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert state.shown_runs["b"] == 0
