import random
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QHelpEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QMenu, QToolTip

from etstudio.analysis.selection import select_events, select_module, select_nodes
from etstudio.analysis.timing import RunChoice
from etstudio.gui.timeline.fills import Light
from etstudio.gui.timeline.pane import TimelinePane
from etstudio.gui.timeline.wording import short_forms
from etstudio.loading.opening import open_profile
from etstudio.presentation.colours import DARK
from etstudio.presentation.explanations import INSERTED_EXPLANATION
from etstudio.presentation.timeline.blocks import Standing
from etstudio.presentation.timeline.spans import Track
from tests import dumps
from tests.support import DUMP, FIXTURES, RECORD, profile

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key


@pytest.fixture
def timeline(state_of, show_view):
    return lambda *case, **vs: show_view(TimelinePane(state_of(*case, **vs)), 1300, 220)


def drawn(lane, track, light=None):
    spans = {
        bars.spans.at(place)
        for bars, lights in lane.layers()
        for place in range(len(lights))
        if bars.spans.track == track and light in (None, lights[place])
    }
    return sorted(spans, key=lambda span: span.start)


def widest(lane, track):
    return max(drawn(lane, track), key=lambda span: lane.rect_of(span).width())


def middle(lane, span):
    return lane.rect_of(span).center().toPoint()


def click(pane, lane, span):
    QTest.mouseClick(pane.view.viewport(), LEFT, pos=middle(lane, span))


def drag(widget, start, end, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.mousePress(widget, LEFT, modifier, start)
    QTest.mouseMove(widget, (start + end) / 2)
    QTest.mouseMove(widget, end)
    QTest.mouseRelease(widget, LEFT, modifier, end)


def slot(strip, block):
    return strip.slot_rect(int(block), int(block)).center().toPoint()


def width_ticks(pane):
    left, right = pane.view.shown_range
    return right - left


def test_the_first_screen_is_the_median_run_with_its_hottest_kernel_lit(timeline):
    pane = timeline("stack_slow")
    (lane,), state = pane.view.lanes, pane.state
    assert lane.origin == state.method.runs.start[state.timing.median_run]
    assert lane.rect_of(lane.run).width() > 0.95 * lane.area.width()
    assert lane.wording.label(lane.run)[1].endswith("the median run")
    (lit,) = drawn(lane, Track.KERNELS, Light.ON)
    assert lit == widest(lane, Track.KERNELS)
    corner = lane.rect_of(lit).bottomRight().toPoint() - QPoint(4, 2)
    assert pane.view.grab().toImage().pixelColor(corner) == QColor(state.colours.accent)


def test_a_click_selects_a_kernel_an_instruction_or_a_module_and_nothing_moves(timeline):
    pane = timeline("convnet_xnnpack")
    (lane,), state, shown = pane.view.lanes, pane.state, pane.view.shown_range
    kernel, call, module = (
        widest(lane, track) for track in (Track.KERNELS, Track.INSTRUCTIONS, Track.MODULES)
    )
    click(pane, lane, call)
    assert state.selection == select_events(state.method, instructions=[call.item])
    click(pane, lane, module)
    assert state.selection == select_module(state.method, lane.tracks.name(module))
    assert module in drawn(lane, Track.MODULES, Light.ON)
    click(pane, lane, kernel)
    assert state.selection == select_events(state.method, kernels=[kernel.item])
    assert pane.view.shown_range == pytest.approx(shown)
    QTest.keyClick(pane.view, Key.Key_Escape)
    assert not state.selection


def test_a_selection_from_elsewhere_is_lit_and_brought_into_view(timeline):
    pane = timeline("llama_portable")
    (lane,), state = pane.view.lanes, pane.state
    pane.view.fit(0, lane.run.ticks / 50)
    timed = np.flatnonzero(state.timing.typical_nodes > 0)
    for node in (timed[-1], timed[state.timing.typical_nodes[timed].argmin()], timed[0]):
        state.select(select_nodes(state.method, [node]))
        (lit,) = drawn(lane, Track.INSTRUCTIONS, Light.ON)
        assert lit.item == state.method.links.instruction[node]
        assert lane.rect_of(lit).width() >= 3


def test_a_branch_that_the_shown_run_did_not_take_shows_a_run_that_did(timeline):
    pane = timeline("branching")
    state = pane.state
    centres = state.method.cost_centres
    centre = np.flatnonzero(~centres.ran[state.shown_run] & (centres.node >= 0))[0]
    state.select(select_nodes(state.method, [centres.node[centre]]))
    assert centres.ran[state.shown_run, centre]
    assert drawn(pane.view.lanes[0], Track.INSTRUCTIONS, Light.ON)


def test_a_drag_selects_the_events_in_its_range_and_a_shifted_drag_pans(timeline):
    pane = timeline("convnet_portable")
    (lane,), state = pane.view.lanes, pane.state
    first, second = sorted(sorted(drawn(lane, Track.INSTRUCTIONS), key=lambda s: -s.ticks)[:2])
    drag(pane.view.viewport(), middle(lane, second), middle(lane, first))
    assert state.selection.kind == "range"
    assert state.selection.instructions == tuple(range(first.item, second.item + 1))
    selection, (left, _) = state.selection, pane.view.shown_range
    drag(pane.view.viewport(), QPoint(600, 60), QPoint(500, 60), Qt.KeyboardModifier.ShiftModifier)
    assert pane.view.shown_range[0] == pytest.approx(left + 100 * pane.view.ticks_per_px)
    assert state.selection is selection


def test_the_wheel_zooms_about_the_pointer_within_limits(timeline):
    pane = timeline("convnet_portable")
    (lane,), at = pane.view.lanes, QPointF(400, 60)

    def turn(notches):
        no = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(
            pane.view.viewport(), QWheelEvent(at, at, QPoint(), QPoint(0, 120 * notches), *no)
        )

    tick, before = lane.tick_at(at.x()), width_ticks(pane)
    turn(3)
    assert width_ticks(pane) < before / 2
    turn(200)
    assert width_ticks(pane) == pytest.approx(10)
    assert lane.tick_at(at.x()) == pytest.approx(tick, abs=1)
    turn(-200)
    assert width_ticks(pane) == pytest.approx(lane.tracks.end - lane.tracks.start, rel=0.03)
    assert "Program::load_method" in map(lane.tracks.name, drawn(lane, Track.OUTER))


def test_perfetto_keys(timeline, qtbot):
    pane = timeline("stack_slow")
    view, state, (lane,) = pane.view, pane.state, pane.view.lanes
    whole_run, (hottest,) = view.shown_range, state.selection.kernels
    QTest.keyClick(view, Key.Key_W)
    zoomed = view.shown_range
    assert whole_run[0] < zoomed[0] < zoomed[1] < whole_run[1]
    QTest.keyClick(view, Key.Key_D)
    assert view.shown_range[0] > zoomed[0]
    QTest.keyClick(view, Key.Key_A)
    QTest.keyClick(view, Key.Key_S)
    assert width_ticks(pane) == pytest.approx(whole_run[1] - whole_run[0])

    QTest.keyClick(view, Key.Key_F)
    assert lane.rect_of(widest(lane, Track.KERNELS)).width() > 0.7 * lane.area.width()
    QTest.keyClick(view, Key.Key_F)
    assert view.shown_range == pytest.approx(whole_run)

    QTest.keyClick(view, Key.Key_Period)
    assert state.selection.kernels == (hottest + 1,)
    QTest.keyClick(view, Key.Key_Comma)
    assert state.selection.kernels == (hottest,)
    QTest.keyClick(view, Key.Key_Up)
    assert state.selection.instructions == (state.method.kernels.instruction[hottest],)

    run = state.shown_run
    QTest.keyClick(view, Key.Key_BracketLeft)
    assert (state.shown_run, lane.origin) == (run - 1, state.method.runs.start[run - 1])

    QTest.keyPress(view, Key.Key_W)
    qtbot.waitUntil(lambda: width_ticks(pane) < lane.run.ticks / 3, timeout=60_000)
    QTest.keyRelease(view, Key.Key_W)


@pytest.mark.parametrize(("other", "zooms"), [(QListWidget, True), (QLineEdit, False)])
def test_pointing_at_the_tracks_is_enough_for_their_keys_unless_typing(timeline, qtbot, other, zooms):
    pane = timeline("stack_base")
    pane.layout().addWidget(focused := other())
    focused.show()
    pane.activateWindow()
    focused.setFocus()
    qtbot.waitUntil(focused.hasFocus, timeout=60_000)
    before, window = width_ticks(pane), pane.windowHandle()
    for widget in (focused, pane.view):
        QTest.mouseMove(window, widget.geometry().center())
    QTest.keyClick(window, Key.Key_W)
    assert (width_ticks(pane) < before, pane.view.hasFocus()) == (zooms, zooms)


def test_a_click_in_a_neighbouring_run_shows_it_while_the_picture_stands_still(timeline):
    pane = timeline("stack_slow")
    (lane,), state = pane.view.lanes, pane.state
    run = state.shown_run
    pane.view.pan(-lane.area.width())
    kernel, tick = widest(lane, Track.KERNELS), lane.tick_at(500)
    click(pane, lane, kernel)
    assert (state.shown_run, state.selection.kernels) == (run - 1, (kernel.item,))
    assert lane.tick_at(500) == pytest.approx(tick, abs=1)


def test_dragging_on_the_strip_chooses_runs_and_a_button_goes_back(timeline):
    pane = timeline("stack_base")
    state, strip, blocks = pane.state, pane.header.strips[0], pane.view.lanes[0].run_blocks
    assert not pane.header.all_runs.isVisible()
    drag(strip, slot(strip, blocks[8]), slot(strip, blocks[3]))
    assert state.timing.runs.tolist() == [3, 4, 5, 6, 7, 8]
    assert pane.view.lanes[0].wording.standings[blocks[2]] == Standing.SKIPPED
    assert pane.header.all_runs.text().startswith(f"6 of {len(blocks)} runs")
    QTest.mouseClick(pane.header.all_runs, LEFT)
    assert len(state.timing.runs) == len(blocks)
    assert not pane.header.all_runs.isVisible()


def test_a_drag_over_skipped_runs_alone_changes_nothing(timeline):
    pane = timeline("stack_base")
    pane.state.choose_runs(RunChoice(skip=5))
    strip, blocks = pane.header.strips[0], pane.view.lanes[0].run_blocks
    drag(strip, slot(strip, blocks[0]), slot(strip, blocks[3]))
    assert pane.state.choice == RunChoice(skip=5)


def test_clicking_a_run_of_another_method_switches_to_it(timeline):
    pane = timeline("two_methods")
    state, strip, shown = pane.state, pane.header.strips[0], pane.state.method
    block = np.flatnonzero(pane.view.lanes[0].wording.standings == Standing.OTHER_METHOD)[-1]
    QTest.mouseClick(strip, LEFT, pos=slot(strip, block))
    (lane,) = pane.view.lanes
    assert state.method is not shown
    assert (lane.run.item, state.shown_run) == (block, len(state.method.runs) - 1)

    pane.view.fit_all()
    calls = [span for span in drawn(lane, Track.INSTRUCTIONS) if span.method != lane.lights.method]
    call = max(calls, key=lambda span: span.ticks)
    click(pane, lane, call)
    assert (state.method, state.selection.instructions) == (shown, (call.item,))


def test_two_profiles_share_one_axis_and_light_each_others_partners(timeline):
    pane = timeline("stack_base", vs="stack_slow")
    a, b = pane.view.lanes
    assert a.x_of(a.run.start) == b.x_of(b.run.start)
    assert a.area.bottom() < b.area.top() < b.area.bottom() <= pane.view.height()
    module = next(span for span in drawn(a, Track.MODULES) if a.tracks.name(span).startswith("layers.2"))
    click(pane, a, module)
    lit = [b.tracks.nodes(span) for span in drawn(b, Track.KERNELS, Light.ON)]
    assert {b.timing.method.graph.module[nodes[0]][:8] for nodes in lit} == {"layers.2"}


def test_a_deep_comparison_fits_the_dock(timeline):
    pane = timeline("llama_portable", vs="llama_xnnpack")
    assert pane.view.lanes[1].area.bottom() <= pane.view.height()
    assert all(drawn(lane, Track.MODULES) for lane in pane.view.lanes)


def test_hover_marks_inserted_kernels_and_keeps_names_as_text(timeline):
    opened = profile("convnet_xnnpack")
    method = opened.default_method
    kernels = replace(method.kernels, label=["<b>x"] * len(method.kernels))
    pane = timeline(replace(opened, methods=(replace(method, kernels=kernels),)))
    (lane,) = pane.view.lanes
    inserted = max((s for s in drawn(lane, Track.KERNELS) if kernels.inserted[s.item]), key=lambda s: s.ticks)
    QTest.mouseMove(pane.view.viewport(), middle(lane, inserted))
    QApplication.sendEvent(pane.view.viewport(), QHelpEvent(QEvent.Type.ToolTip, QPoint(), QPoint()))
    QTest.qWait(400)  # A hidden tooltip lingers for 300 ms.
    assert QToolTip.isVisible()
    assert "&lt;b&gt;x" in QToolTip.text()
    assert INSERTED_EXPLANATION in QToolTip.text()
    assert lane.wording.label(inserted)[0] == "+ Transpose"


def test_short_labels_keep_the_number():
    assert short_forms("XNNPACK partition 153")[1:] == ["XNNPACK 153", "#153"]
    assert short_forms("layer.3")[1:] == ["3"]
    assert short_forms("conv_1x1") == ["conv_1x1"]


def test_a_share_is_labelled_as_one_with_what_was_logged(timeline):
    (lane,) = timeline(open_profile([FIXTURES / "forms/synthetic_coreml.etdp"])).view.lanes
    kernel, method = widest(lane, Track.KERNELS), lane.timing.method
    assert lane.wording.label(kernel)[1].startswith("share of the call")
    tooltip = lane.wording.tooltip(kernel)
    assert f"Logged as {method.kernel_calls.raw[kernel.event]:,} ns" in tooltip
    assert all(value in tooltip for value in method.kernels.details[kernel.item].values())


def test_nested_backend_events_get_a_row_each(timeline):
    (lane,) = timeline(open_profile([FIXTURES / "forms/synthetic_ethos_u.log"])).view.lanes
    assert len({span.row for span in drawn(lane, Track.KERNELS)}) == 2


def test_a_failed_run_can_be_looked_at(timeline):
    pane = timeline(open_profile([FIXTURES / "forms/failed_run.etdp"]))
    (lane,), strip = pane.view.lanes, pane.header.strips[0]
    QTest.mouseClick(strip, LEFT, pos=slot(strip, len(pane.state.profile.blocks) - 1))
    assert "failed" in lane.wording.tooltip(widest(lane, Track.METHOD)).lower()


def test_the_menu_copies_a_source_location(timeline):
    pane = timeline("convnet_portable")
    (lane,) = pane.view.lanes
    at = middle(lane, widest(lane, Track.INSTRUCTIONS))
    QApplication.sendEvent(pane.view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at))
    menu = pane.view.findChild(QMenu)
    next(action for action in menu.actions() if "source" in action.text()).trigger()
    menu.close()
    assert "models.py:" in QApplication.clipboard().text()


def test_a_new_theme_keeps_the_view(timeline):
    pane = timeline("stack_base", DUMP)
    pane.view.fit(1000, 9000)
    shown = pane.view.shown_range
    pane.state.set_colours(DARK)
    assert pane.view.shown_range == pytest.approx(shown)
    assert pane.view.grab().toImage().pixelColor(1, 1) == QColor(DARK.canvas)


def test_without_a_dump_it_says_what_would_fill_it(timeline):
    pane = timeline("stack_base", RECORD)
    assert pane.message.isVisible() and ".etdp" in pane.message.text()
    pane.state.show_profiles(profile("stack_base"))
    assert pane.view.isVisible() and not pane.message.isVisible()
    pane.state.clear()
    assert not pane.view.lanes


def test_a_run_shown_while_the_timeline_was_hidden_is_there_when_it_returns(timeline):
    pane = timeline("stack_base")
    pane.hide()
    pane.state.select(select_module(pane.state.method, "layers.1"))
    pane.state.show_run(2)
    pane.show()
    assert pane.view.lanes[0].origin == pane.state.method.runs.start[2]


def test_showing_the_other_side_keeps_the_view(timeline):
    pane = timeline("stack_base", vs="stack_slow")
    pane.view.fit(1000, 9000)
    shown = pane.view.shown_range
    pane.state.show_side("a")
    assert pane.view.shown_range == pytest.approx(shown)


STEPS = [*dumps.operator(0, "add.out", 210, 290), dumps.Event("Method::step", 0, 200, 300)]
SPARSE_DUMPS = {
    "method-level events only": [dumps.load(0, 100), dumps.run(200, 300), dumps.run(400, 550)],
    "holds no run": [dumps.load(0, 100)],
    "no events inside": [dumps.run(0, 100, dumps.delegate(0, 10, 90))],
    "stepped one by one": [("Default", dumps.load(0, 100)[1] + STEPS)],
    "clock never moved": [dumps.run(7, 7, dumps.operator(0, "add.out", 7, 7))] * 3,
}


@pytest.mark.parametrize("reason", SPARSE_DUMPS)
def test_a_dump_with_little_in_it_says_why(timeline, tmp_path, reason):
    pane = timeline(open_profile([dumps.write_dump(tmp_path / "run.etdp", *SPARSE_DUMPS[reason])]))
    (lane,) = pane.view.lanes
    assert drawn(lane, Track.METHOD)
    assert any(reason in row.note for row in lane.tracks.rows)
    wander(pane, 40)


@pytest.mark.parametrize(("case", "vs"), [("two_methods", "two_methods"), ("llm_8da4w", None)])
def test_random_use_raises_nothing_and_stays_near_the_dump(timeline, case, vs):
    pane = timeline(case, vs=vs)
    wander(pane, 120)
    assert 0 < width_ticks(pane) < 3 * (pane.view.lanes[0].tracks.end - pane.view.lanes[0].tracks.start)


def wander(pane, steps):
    """pytest-qt fails the test on any exception in a handler."""
    dice = random.Random(0)
    keys = [Key(ord(key)) for key in "WASDF0,.[]"] + [Key.Key_Up, Key.Key_Down, Key.Key_Left, Key.Key_Escape]
    for _ in range(steps):
        widget = dice.choice([pane.view.viewport(), pane.view.viewport(), pane.header.strips[0]])
        first, second = (
            QPoint(dice.randrange(widget.width()), dice.randrange(1, widget.height())) for _ in "ab"
        )
        match dice.randrange(7):
            case 0:
                drag(widget, first, second)
            case 1:
                QTest.mouseClick(widget, LEFT, pos=first)
            case 2:
                QTest.mouseDClick(widget, LEFT, pos=first)
            case 3:
                QTest.mouseMove(widget, first)
            case 4:
                pane.resize(dice.randrange(300, 900), dice.randrange(90, 300))
            case _:
                QTest.keyClick(widget, dice.choice(keys))
        QApplication.processEvents()


def test_the_faded_neighbours_of_a_compared_run_have_no_labels(timeline):
    pane = timeline("stack_base", vs="stack_slow")
    lane = pane.view.lanes[0]
    starts = np.concatenate([bars.spans.start[lane.labelled(bars)] for bars, _ in lane.layers()])
    assert len(starts) and lane.run.start <= starts.min() and starts.max() < lane.run.end
    assert any(span.start >= lane.run.end for span in drawn(lane, Track.KERNELS))
