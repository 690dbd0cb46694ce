import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QMenu

from etstudio.analysis.selection import select_events, select_module, select_nodes
from etstudio.analysis.timing import RunChoice
from etstudio.gui.graph.targets import BoxPart, Target
from etstudio.layout.scene import BoxKind
from etstudio.presentation.colours import LIGHT
from tests.support import DUMP, PROGRAM, RECORD

LEFT = Qt.MouseButton.LeftButton


def test_the_first_screen_is_legible_and_open_just_to_the_hottest_node(use):
    user = use("llama_xnnpack", size=(520, 380))
    hottest = int(np.nanargmax(user.state.timing.typical_nodes))
    box = user.node_box(hottest)
    assert user.pane.width() == 520
    assert user.sees(box)
    assert user.canvas.marks.selected.nonzero()[0].tolist() == [box]
    assert user.fill(box) == LIGHT.heat[-1]
    assert [user.is_open(f"layers.{layer}") for layer in range(4)] == [False, True, False, False]


def test_a_record_alone_starts_at_the_node_with_most_work(use):
    user = use("llama_xnnpack", RECORD, size=(520, 380))
    (node,) = user.state.selection.nodes
    assert user.graph.module[node] == "model.lm_head" and user.sees(user.node_box(node))


def test_the_graph_follows_the_selection_and_closes_what_it_had_opened(use):
    user = use("llama_xnnpack")
    node = user.graph.modules["model.model.layers.3.mlp.down_proj"][-1]
    user.select(select_nodes(user.state.method, [node]))
    assert user.sees(user.node_box(node))
    assert not user.is_open("layers.1")

    user.select(select_module(user.state.method, "model.model.layers.2"))
    assert user.canvas.marks.selected.nonzero()[0].tolist() == [user.module_box("layers.2")]
    assert user.canvas.marks.identical.sum() == 3
    assert user.is_open("layers.2")
    assert not user.is_open("layers.2.self_attn")


def test_a_click_selects_a_node_or_its_partition_and_moves_nothing(use):
    user = use("convnet_xnnpack")
    method, camera = user.state.method, user.canvas.camera
    user.click(user.point(user.node_box(0)))
    assert user.state.selection == select_nodes(method, [0])
    assert user.state.selection.kernels
    user.click(user.point(user.node_box(2)), Qt.KeyboardModifier.ControlModifier)
    assert user.state.selection.nodes == (0, 2)
    user.click(user.point(user.node_box(3), -20, 28))
    assert user.state.selection == select_events(method, [method.links.partition[3]])
    user.click(QPoint(3, 400))
    assert not user.state.selection
    assert user.canvas.camera == camera


def test_a_module_is_selected_by_a_click_and_opens_in_place(use, qtbot):
    user = use("mobilenet_xnnpack")
    box = user.module_box("conv_stem.conv_3x3")
    path, point = user.scene.group(box).key.name, user.point(box)
    user.click(point)
    assert user.state.selection == select_module(user.state.method, path)
    assert user.figure(box).startswith(user.state.time_format.text(user.state.timing.typical_modules[path]))
    qtbot.mouseDClick(user.canvas, LEFT, pos=point)
    user.wait()
    assert user.is_open(path)
    assert user.point(user.module_box(path)).y() == point.y()
    user.click(user.point(user.module_box(path), 10, 14))
    assert not user.is_open(path)


def test_a_program_alone_shows_partitions_that_open(use):
    user = use("convnet_xnnpack", PROGRAM, DUMP)
    user.press(Qt.Key.Key_C)
    group, box = next(pair for pair in user.scene.box_of_group.items() if pair[0].key.owner == 2)
    assert user.figure(box).startswith(user.state.time_format.text(user.state.timing.typical_instructions[2]))
    user.click(user.point(box))
    assert user.state.selection == select_events(user.state.method, [2])
    user.press(Qt.Key.Key_Return)
    assert user.scene.kind[user.scene.box_of_node[group.nodes]].tolist() == [BoxKind.NODE] * len(group.nodes)


def test_an_inserted_kernel_points_at_its_partition(use):
    user = use("convnet_xnnpack")
    method = user.state.method
    kernel = int(method.kernels.inserted.argmax())
    user.select(select_events(method, kernels=[kernel]))
    nodes = method.instructions.nodes[method.kernels.instruction[kernel]]
    assert sorted(user.scene.node[user.canvas.marks.holding]) == sorted(nodes)
    assert not user.canvas.marks.selected.any()


def test_keys_walk_close_and_expand(use):
    user = use("mobilenet_xnnpack")
    (start,) = user.state.selection.nodes
    user.press(Qt.Key.Key_Down)
    assert user.state.selection.nodes == (start + 1,)
    user.press(Qt.Key.Key_Backspace)
    assert user.state.selection.module.endswith("first_conv")
    assert not user.is_open("first_conv")
    user.press(Qt.Key.Key_E)
    assert (user.scene.kind == BoxKind.NODE).sum() == len(user.graph)
    user.press(Qt.Key.Key_0)
    assert user.canvas.camera.shows(user.canvas.whole)
    user.press(Qt.Key.Key_F)
    assert user.sees(user.module_box("first_conv"))
    user.press(Qt.Key.Key_C)
    assert (user.scene.kind == BoxKind.OPEN).sum() == 1


def test_drag_wheel_and_minimap_move_the_view_and_select_nothing(use, qtbot):
    user = use("llama_xnnpack")
    selection, box = user.state.selection, user.explorer.cursor_box
    start = user.point(box)
    qtbot.mousePress(user.canvas, LEFT, pos=start)
    qtbot.mouseMove(user.canvas, start + QPoint(30, 50))
    qtbot.mouseRelease(user.canvas, LEFT, pos=start + QPoint(30, 50))
    assert user.point(box) == start + QPoint(30, 50)

    at, zoom = QPointF(user.point(box)), user.canvas.camera.zoom
    buttons = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.ControlModifier)
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, 120), *buttons, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(user.canvas, wheel)
    assert user.canvas.camera.zoom > zoom
    assert (user.point(box) - at.toPoint()).manhattanLength() <= 1

    qtbot.mouseClick(user.explorer.minimap, LEFT, pos=QPoint(20, 2))
    assert abs(user.canvas.camera.view[1]) < 1
    assert user.state.selection is selection

    camera = user.canvas.camera
    user.state.choose_runs(RunChoice(skip=5))
    user.wait()
    assert user.canvas.camera == camera


def test_the_trail_names_the_modules_above_the_view(use):
    user = use("llama_xnnpack", size=(520, 380))
    user.click(QPoint(500 - user.explorer.minimap.width(), 10))
    assert user.state.selection.module == "model.model.layers.1.self_attn"


def test_the_menu_copies_a_source_location_and_the_tooltip_explains(use):
    user = use("convnet_xnnpack")
    box, source = user.node_box(1), user.graph.source[1]
    point = user.point(box)
    QApplication.sendEvent(user.canvas, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point))
    (menu,) = user.explorer.findChildren(QMenu)
    next(action for action in menu.actions() if action.text() == "Copy source location").trigger()
    menu.close()
    assert QApplication.clipboard().text() == f"{source.file}:{source.line}"
    assert f"Fused into {user.graph.name[0]}" in user.explorer.annotations.tooltip(
        user.canvas.drawing, Target(box, BoxPart.BOX)
    )
