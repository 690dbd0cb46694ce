from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from etstudio.analysis.selection import Selection, select_module
from etstudio.analysis.timing import RunChoice
from etstudio.gui.panels.latency import LatencyPanel
from tests.support import RECORD


def test_the_figures_are_those_of_the_chosen_runs(state_of, show_view):
    state = state_of("llama_xnnpack")
    panel = show_view(LatencyPanel(state), 1300, 220)
    text = state.time_format.text
    assert text(state.timing.execute.median) in panel.figures.text()
    assert panel.histogram_plot.histogram.beyond >= 1  # The cold first run must not flatten the rest.
    state.choose_runs(RunChoice(span=(4, 9)))
    assert panel.method_plot.runs.tolist() == [4, 5, 6, 7, 8]
    assert text(state.timing.execute.max) in panel.figures.text()


def test_it_follows_the_selection(state_of, show_view):
    state = state_of("stack_slow")
    panel = show_view(LatencyPanel(state), 1300, 220)
    state.select(select_module(state.method, "layers.2"))
    stats = state.timing.module_stats["layers.2"]
    assert panel.selection_plot.ticks.sum() == stats.total
    QTest.keyClick(panel.subject, Qt.Key.Key_Down)
    assert state.time_format.text(stats.median) in panel.figures.text()
    state.select(Selection())
    assert not panel.selection_plot.isVisible()
    assert "First run" in panel.figures.text()


def test_a_click_shows_that_run(state_of, show_view):
    state = state_of("stack_base")
    plot = show_view(LatencyPanel(state), 1300, 220).method_plot
    plot.grab()
    at = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(2, state.timing.typical / 2)))
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert state.shown_run == 2
    assert plot.describe(2.2, 0).startswith(f"Run 2: {state.time_format.text(state.method.runs.ticks[2])}")


def test_without_runs_it_says_what_would_fill_it(state_of, show_view):
    panel = show_view(LatencyPanel(state_of("stack_base", RECORD)))
    assert panel.message.isVisible() and ".etdp" in panel.message.text()


def test_a_comparison_shows_both_sides_by_name(state_of, show_view):
    state = state_of("stack_base", vs="stack_slow")
    panel = show_view(LatencyPanel(state), 1300, 220)
    a, b = (state.time_format.text(timing.execute.median) for timing in state.timings.values())
    for shown, other in ("ba", "ab"):
        state.show_side(shown)
        assert f"{a} → {b}" in panel.figures.text() and panel.subject.currentText().endswith("A → B")
        assert panel.method_plot.ticks.tolist() == state.timings[shown].latencies.tolist()
        assert panel.method_plot.other_line.yData[-1] == state.timings[other].latencies[-1]
        assert f"●</span> {shown.upper()}" in panel.legend.text()
