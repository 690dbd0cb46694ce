"""A language model in the window."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from etstudio.analysis.generation.steps import StepPart
from etstudio.gui.panels.generation import GenerationPanel
from etstudio.gui.shell.choosers import Choosers
from etstudio.gui.shell.summary_bar import SummaryBar
from etstudio.gui.shell.tabs import TABS
from etstudio.gui.timeline.pane import TimelinePane
from etstudio.loading.opening import open_profile
from etstudio.presentation.timeline.blocks import Standing
from tests.support import files, generating, profile


def click(qtbot, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def test_one_click_turns_every_view_to_the_prefill(state_of, show_view, qtbot):
    state = state_of(generating("ten"))
    bar, buttons = show_view(SummaryBar(state)), show_view(Choosers(state)).groups.buttons
    assert bar.figure.text().endswith(" tokens/s")
    assert (len(state.timing.runs), buttons["decode"].isChecked()) == (70, True)
    click(qtbot, buttons["prefill"])
    assert state.timing.runs.tolist() == list(range(0, 80, 8))
    assert state.shown_run % 8 == 0
    assert [button.isChecked() for button in buttons.values()] == [True, False]
    assert "first token" in bar.caption.text()


def test_a_prefill_in_the_timeline_leads_to_its_group(state_of, show_view):
    state = state_of(generating("ten"))
    pane = show_view(TimelinePane(state))
    (lane,) = pane.view.lanes
    block = int(lane.run_blocks[8])
    assert lane.wording.standings[block] == Standing.OTHER_GROUP
    pane.header.strips[0].block_chosen.emit(lane, block)
    assert (state.group, state.shown_run) == ("prefill", 8)


def test_the_same_click_changes_the_method_where_they_are_separate(state_of, show_view, qtbot):
    state = state_of(open_profile(files("generations", "separate.pte", "separate.etdp")))
    buttons = show_view(Choosers(state)).groups.buttons
    for phase in ("decode", "prefill", "decode"):
        click(qtbot, buttons[phase])
        assert state.method.name == state.group == phase


def test_a_comparison_opens_on_the_group_that_changed(state_of, show_view, qtbot):
    state = state_of(generating("ten"), vs=generating("stretched"))
    bar, buttons = show_view(SummaryBar(state)), show_view(Choosers(state)).groups.buttons
    assert (state.group, bar.verdict.text()) == ("prefill", "▲ B is 2.00× slower")
    click(qtbot, buttons["decode"])
    assert "the same" in bar.verdict.text()
    assert bar.caption.text().endswith("prefill: slower")


def test_a_comparison_draws_the_other_sides_steps_too(state_of, show_view):
    a, b = generating("ten"), profile("llm_8da4w")
    alone = show_view(GenerationPanel(state_of(a))).plot
    assert alone.other_line is None
    state = state_of(a, vs=b)
    state.show_side("b")
    plot = show_view(GenerationPanel(state)).plot
    assert plot.axis("left").labelText == "Time of a step of B"
    positions, ticks = plot.other_line.getData()
    assert list(positions[1:-1]) == list(alone.positions)
    assert np.median(ticks) == pytest.approx(np.median(list(alone.tops.values())[-1]), rel=0.05)


def test_the_tab_is_for_language_models_alone(state_of):
    assert TABS["Generation"].is_offered(state_of("llm_8da4w"))
    assert not TABS["Generation"].is_offered(state_of("llama_xnnpack"))


def test_a_typed_prompt_length_gives_positions_and_a_marked_projection(state_of, show_view, qtbot):
    state = state_of(generating("growing"))
    panel, bar = show_view(GenerationPanel(state), 1200, 220), show_view(SummaryBar(state))
    assert panel.plot.projection is None
    assert "prefill" not in bar.caption.text()
    panel.prompt.selectAll()
    qtbot.keyClicks(panel.prompt, "64")
    qtbot.keyClick(panel.prompt, Qt.Key.Key_Return)
    assert panel.plot.positions.tolist() == list(range(64, 79))
    assert panel.plot.projection.getData()[0].tolist() == [78, 92]
    assert "a step (projected)" in panel.figures.text()
    assert "prefill" in bar.caption.text()


def test_a_click_on_a_part_selects_its_nodes(state_of, show_view, qtbot):
    state = state_of(generating("growing"))
    plot = show_view(GenerationPanel(state), 1200, 300).plot
    inside = QPointF(10, plot.tops[StepPart.ATTENTION][10] / 2)
    at = plot.mapFromScene(plot.getViewBox().mapViewToScene(inside))
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at)
    ops = {state.method.graph.op[node] for node in state.selection.nodes}
    assert "custom_sdpa" in ops
    assert "linear" not in ops
    assert state.shown_run == 11
    assert plot.selection_line.getData()[1][1:-1].tolist() == plot.tops[StepPart.ATTENTION].tolist()
