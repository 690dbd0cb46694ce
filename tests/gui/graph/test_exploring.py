import os
import random
import time

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel

from etstudio.analysis.selection import select_nodes
from etstudio.gui.graph import layouter
from etstudio.gui.graph.pane import GraphPane
from etstudio.gui.graph.targets import BoxPart, Target
from etstudio.layout.grouping import GroupKind
from etstudio.layout.scene import BoxKind
from etstudio.loading.opening import open_profile
from etstudio.model.profile import NodeStatus
from etstudio.presentation.colours import DARK, LIGHT, change_colour
from tests.benchmarks.big_record import write_big_record
from tests.support import DUMP, FIXTURES, RECORD


def offered(button):
    return [action.data() for action in button.choices.actions()]


def test_search_marks_matches_and_steps_through_them(use, qtbot):
    user = use("llama_xnnpack")
    matches = [node for node, op in enumerate(user.graph.op) if op == "bmm"]
    user.pane.focus_search()
    qtbot.keyClicks(user.bar.search, "op:^bmm")
    assert user.canvas.marks.found[user.module_box("layers.3")]
    for modifier, expected in ((Qt.KeyboardModifier.NoModifier, 0), (Qt.KeyboardModifier.ShiftModifier, -1)):
        qtbot.keyClick(user.bar.search, Qt.Key.Key_Return, modifier)
        user.wait()
        assert user.state.selection.nodes == (matches[expected],)
        assert user.sees(user.node_box(matches[expected]))
    qtbot.keyClick(user.bar.search, Qt.Key.Key_Escape)
    assert not user.canvas.marks.found.any()


def test_an_expression_that_never_ends_leaves_the_window_alive(use, monkeypatch):
    user = use("llama_xnnpack")
    user.bar.search.setText(r"op:^(b?m+)+$")
    user.wait()
    expected = [node for node, op in enumerate(user.graph.op) if op in ("bmm", "mm")]
    assert user.pane.finder.matches.tolist() == expected

    monkeypatch.setattr("etstudio.gui.graph.finder.PATIENCE_S", 0.3)
    user.bar.search.setText(r"((.*)*)*!")
    user.wait()
    assert "too slow" in [label.text() for label in user.bar.findChildren(QLabel)]
    assert not user.canvas.marks.found.any()

    user.bar.search.setText("op:^b?mm$")
    assert user.pane.finder.matches.tolist() == expected


def test_nodes_with_no_time_say_why(use):
    user = use("convnet_xnnpack")
    assert user.state.method.links.status[1] == NodeStatus.FUSED
    assert user.figure(user.node_box(1)) == "fused"
    assert user.fill(user.node_box(1)) == LIGHT.canvas


def test_a_partition_with_no_times_inside_takes_heat_as_a_whole(use):
    user = use(open_profile([FIXTURES / "stack_ethos_u" / RECORD, FIXTURES / "forms/synthetic_ethos_u.log"]))
    assert user.bar.colour.choices.current == "work"
    assert user.figure(user.explorer.cursor_box).endswith("FLOP")
    user.pick(user.bar.colour.choices, "time")
    frame = next(
        box for group, box in user.scene.box_of_group.items() if group.key.kind == GroupKind.PARTITION
    )
    node = user.node_box(user.graph.op.index("relu"))
    (partition,) = user.state.method.partitions
    whole = user.state.time_format.text(user.state.timing.typical_instructions[partition])
    assert user.figure(frame).startswith(whole)
    assert user.figure(node) == "in partition"
    palette, shade, _ = user.canvas.drawing.shading
    assert (palette[shade[frame]], palette[shade[node]]) == (LIGHT.heat[-1], LIGHT.canvas)


def test_only_colourings_with_data_are_offered(use):
    work = ["work", "MACs", "bytes moved", "parameters"]
    assert offered(use("convnet_xnnpack", RECORD).bar.colour) == [*work, "backend", "dtype"]
    user = use("convnet_xnnpack")
    assert offered(user.bar.colour) == [
        "time",
        *work,
        "time to save",
        "arithmetic rate",
        "memory rate",
        "stored bytes",
        "memory",
        "backend",
        "dtype",
    ]
    user.pick(user.bar.colour.choices, "memory")
    assert user.figure(user.node_box(user.graph.op.index("native_group_norm"))).startswith("32")


def test_a_comparison_shows_either_side_by_change(use):
    user = use("stack_base", vs="stack_slow")
    for side in ("b", "a"):
        user.state.show_side(side)
        user.wait()
        (node,) = user.state.method.graph.modules["layers.5"]
        assert user.scene.outline.method is user.state.timings[side].method
        assert user.figure(user.node_box(node)).startswith("+7.")
        assert user.fill(user.node_box(node)) == change_colour(LIGHT, 1)


def test_a_modules_change_counts_nodes_that_only_the_other_side_has(use):
    user = use("llama_portable", vs="llama_xnnpack")
    user.press(Qt.Key.Key_C)
    a, b = (user.state.timings[side].typical_modules["model.model"] for side in "ab")
    assert user.figure(user.module_box("model.model")) == user.state.time_format.change(b - a)


def test_accuracy_is_worked_out_when_chosen(use):
    a, b = (open_profile([FIXTURES / case]) for case in ("tensors_fp32", "tensors_int8"))
    user = use(a, vs=b)
    user.pick(user.bar.colour.choices, "accuracy")
    assert user.figure(user.node_box(user.graph.op.index("add"))).endswith(" dB")


def test_filters_leave_nodes_out_and_say_so(use):
    user = use("mobilenet_int8")
    user.press(Qt.Key.Key_E)
    user.press(Qt.Key.Key_N)
    shown = user.scene.node[user.scene.kind == BoxKind.NODE]
    assert {user.graph.op[node] for node in shown} == {"convolution", "hardtanh", "add", "mean", "linear"}
    assert user.pane.note.text().startswith(f"{len(user.graph) - len(shown)} nodes hidden")
    user.press(Qt.Key.Key_N)
    user.press(Qt.Key.Key_H)
    ticks, shown = user.state.timing.typical_nodes, user.scene.node[user.scene.kind == BoxKind.NODE]
    assert ticks[shown].sum() - ticks[shown].min() < 0.8 * np.nansum(ticks) <= ticks[shown].sum()


def test_tracing_dims_what_is_not_connected(use):
    user = use("branching")
    user.select(select_nodes(user.state.method, [user.graph.op.index("addmm")]))
    user.press(Qt.Key.Key_T)
    lit = {user.graph.op[node] for node in user.scene.node[user.canvas.marks.lit] if node >= 0}
    assert lit == {"permute_copy", "addmm", "cond", "sin", "cos", "exp", "mul"}


def test_the_aten_graph_shares_the_selection(use):
    user = use("convnet_portable")
    user.pick(user.bar.beside, "exported_program")
    main, user.explorer = user.explorer, user.pane.beside.explorer
    aten = user.scene.outline.method.graph
    user.click(user.point(user.node_box(aten.op.index("linear"))))
    assert [user.graph.op[node] for node in user.state.selection.nodes] == ["permute_copy", "addmm"]
    user.explorer = main
    user.click(user.point(user.node_box(0)))
    assert [aten.name[node] for node in user.pane.beside.explorer.selection.nodes] == ["conv2d"]


def test_a_dump_alone_says_what_would_give_a_graph(state_of, show_view):
    pane = show_view(GraphPane(state_of("convnet_xnnpack", DUMP)))
    assert pane.placeholder.isVisible()
    assert ".etrecord" in pane.placeholder.text()
    assert not pane.bar.isVisible()


def test_a_flat_graph_opens_in_stretches(use, tmp_path):
    write_big_record(tmp_path / "flat.etrecord", 2400, flat=True)
    user = use(open_profile([tmp_path / "flat.etrecord"]))
    user.select(select_nodes(user.state.method, [1234]))
    assert user.sees(user.node_box(1234))
    assert len(user.scene) < 150


@pytest.mark.parametrize(("fault", "argument"), [(os._exit, 1), (time.sleep, 600)])
def test_a_layout_that_crashes_or_hangs_gives_way_to_a_simple_one(use, monkeypatch, fault, argument):
    run = layouter.JobRunner.run

    def run_fault(runner, *_, on_result, on_error, timeout_s, **__):
        run(runner, fault, argument, on_result=on_result, on_error=on_error, timeout_s=timeout_s)

    monkeypatch.setattr(layouter.JobRunner, "run", run_fault)
    monkeypatch.setattr(layouter, "PATIENCE_S", 30 if fault is os._exit else 0.2)
    user = use("llama_xnnpack")
    assert user.pane.note.isVisible()
    assert "simple layout" in user.pane.note.text()
    assert user.sees(user.node_box(user.state.selection.nodes[0]))


@pytest.mark.parametrize("case", ["llm_8da4w", "branching"])
def test_random_use_raises_nothing(use, qtbot, case):
    user, chance = use(case, size=(520, 400)), random.Random(1)
    canvas, bar = user.canvas, user.bar

    def somewhere():
        return QPoint(chance.randrange(canvas.width()), chance.randrange(canvas.height()))

    def menu_entries():
        return [*bar.commands, *bar.colour.choices.actions(), *bar.group.choices.actions()]

    steps = (
        lambda: qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=somewhere()),
        lambda: qtbot.mouseDClick(canvas, Qt.MouseButton.LeftButton, pos=somewhere()),
        lambda: chance.choice(menu_entries()).trigger(),
        lambda: user.explorer.step(*chance.choice([(0, 1), (0, -1), (1, 0), (-1, 0)])),
        lambda: canvas.zoom(chance.choice([0.05, 0.5, 2, 8])),
        lambda: user.state.select(select_nodes(user.state.method, [chance.randrange(len(user.graph))])),
        lambda: user.state.set_colours(chance.choice([LIGHT, DARK])),
        user.explorer.close_holder,
        lambda: qtbot.wait(10),
    )
    for _ in range(100):
        chance.choice(steps)()
        user.pane.repaint()
        if user.scene:
            target = Target(chance.randrange(len(user.scene)), BoxPart.BOX)
            assert user.explorer.annotations.tooltip(canvas.drawing, target)
    user.wait()
