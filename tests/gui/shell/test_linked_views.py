"""One selection, in every direction, across the real views of the whole window."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from etstudio.gui.timeline.fills import Light
from etstudio.presentation.side_by_side.rows import LEFT as EXPORTED
from etstudio.presentation.side_by_side.rows import RIGHT as RAN
from etstudio.presentation.timeline.spans import Track
from tests.gui.driving import LEFT, PLAIN, drop, settle
from tests.gui.table_support import click_row
from tests.gui.timeline.test_pane import drawn, middle
from tests.support import files


class Views:
    """Clicks in each view, and reads what each has lit."""

    def __init__(self, window):
        self.window, self.method = window, window.state.method
        self.canvas = window.raise_tab("Graph").explorer.canvas
        self.timeline = window.raise_tab("Timeline").view
        self.panel = window.raise_tab("Side by side").view
        self.table = window.raise_tab("Hot spots").table

    def click(self, widget, point):
        assert widget.rect().contains(point)
        QTest.mouseClick(widget, LEFT, PLAIN, point)
        settle(self.window)

    def click_event(self, track, item):
        lane = self.timeline.lanes[0]
        span = next(span for span in drawn(lane, track) if span.item == item and span.start >= lane.origin)
        self.click(self.timeline.viewport(), middle(lane, span))

    def click_box(self, box):
        left, top, right, _ = self.canvas.drawing.scene.rects[box]
        self.canvas.centre_on((left + right) / 2, top)
        self.click(self.canvas, QPoint(*map(round, self.canvas.camera.to_screen(left + 40, top + 10))))

    def boxes_of(self, nodes):
        return np.flatnonzero(np.isin(self.canvas.drawing.scene.node, nodes)).tolist()

    def lit_nodes(self):
        scene = self.canvas.drawing.scene
        return {node for box in np.flatnonzero(self.canvas.marks.selected) for node in scene.nodes(box)}

    def lit_events(self, track, lane=0):
        return {span.item for span in drawn(self.timeline.lanes[lane], track, Light.ON)}

    def lit_rows(self):
        return np.flatnonzero(self.panel.scene.lit.any(axis=1)).tolist()

    def table_rows(self):
        return [index.data() for index in self.table.view.selectionModel().selectedRows()]

    def layer(self, module):
        """Its node and its kernel."""
        node = self.method.graph.module.index(module)
        return node, self.method.kernels_of_node[node][0]

    def assert_all_show(self, module):
        node, kernel = self.layer(module)
        assert node in self.lit_nodes() and len(self.lit_nodes()) <= 2  # with its fused relu
        (box,) = self.boxes_of([node])
        assert self.canvas.camera.shows(self.canvas.drawing.scene.rects[box])
        assert self.lit_events(Track.KERNELS) == {kernel}
        assert self.panel.viewport().rect().contains(self.panel.point_of(self.lit_rows()[0], RAN))
        assert [module in text for text in self.table_rows()] == [True]


@pytest.fixture
def views(window):
    drop(window, *files("stack_slow"))
    return Views(window)


def test_the_first_screen_shows_the_hottest_node_everywhere(views):
    views.assert_all_show("layers.5")


def test_an_event_a_node_a_table_row_and_a_panel_row_each_lead_to_the_others(views):
    views.click_event(Track.KERNELS, views.layer("layers.0")[1])
    views.assert_all_show("layers.0")
    first_row = views.lit_rows()[0]
    views.click_box(*views.boxes_of([views.layer("layers.1")[0]]))
    views.assert_all_show("layers.1")
    assert views.lit_rows()[0] > first_row
    for column in (EXPORTED, RAN):
        views.click_event(Track.KERNELS, views.layer("layers.1")[1])
        views.panel.verticalScrollBar().setValue(0)
        views.click(views.panel.viewport(), views.panel.point_of(first_row, column))
        views.assert_all_show("layers.0")
    views.click(
        views.table.view.viewport(), views.table.view.visualRect(views.table.model.index(0, 0)).center()
    )
    views.assert_all_show("layers.5")


def test_a_partition_leads_to_its_nodes_and_back_to_its_events(qtbot, window):
    drop(window, *files("convnet_xnnpack"))
    views = Views(window)
    first, second, _ = views.method.partitions
    views.click_event(Track.INSTRUCTIONS, second)
    assert views.lit_nodes() == set(views.method.instructions.nodes[second])
    click_row(qtbot, window.raise_tab("Partitions").table, 0)
    settle(window)
    assert views.lit_events(Track.INSTRUCTIONS) == {first}
    assert views.lit_nodes() == set(views.method.instructions.nodes[first])
    views.click_event(Track.INSTRUCTIONS, second)
    views.panel.verticalScrollBar().setValue(0)
    views.click(views.panel.viewport(), views.panel.point_of(0, EXPORTED))
    assert views.lit_events(Track.INSTRUCTIONS) == {first}


def test_a_module_leads_to_its_events(window):
    drop(window, *files("mobilenet_xnnpack"))
    views = Views(window)
    groups = views.canvas.drawing.scene.box_of_group
    group = [group for group in groups if group.key.name in views.method.graph.modules][-1]
    views.click_box(groups[group])
    assert window.state.selection.module == group.key.name
    kernels = set(views.method.kernels_of_node.gather(group.nodes).tolist())
    assert len(kernels) > 1 and views.lit_events(Track.KERNELS) == kernels


def test_a_dragged_range_leads_to_its_nodes(views):
    lane, viewport = views.timeline.lanes[0], views.timeline.viewport()
    layers = [views.layer(f"layers.{number}") for number in (1, 2, 3)]
    start, end = (next(s for s in drawn(lane, Track.KERNELS) if s.item == layers[at][1]) for at in (0, -1))
    QTest.mousePress(viewport, LEFT, PLAIN, middle(lane, start))
    QTest.mouseMove(viewport, middle(lane, end))
    QTest.mouseRelease(viewport, LEFT, PLAIN, middle(lane, end))
    settle(views.window)
    convolutions = {node for node in views.lit_nodes() if views.method.graph.op[node] == "convolution"}
    assert convolutions == {node for node, _ in layers}


def test_an_event_of_a_lights_its_partner_in_b(window):
    drop(window, *files("stack_base"))
    views = Views(window)
    _, kernel_of_a = views.layer("layers.2")
    drop(window, *files("stack_slow"), compare=True)
    views = Views(window)
    views.click_event(Track.KERNELS, kernel_of_a)
    node, kernel = views.layer("layers.2")
    assert views.lit_events(Track.KERNELS, lane=1) == {kernel} and node in views.lit_nodes()
