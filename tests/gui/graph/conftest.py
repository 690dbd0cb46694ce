import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from etstudio.gui.graph.pane import GraphPane
from etstudio.layout.scene import BoxKind

WAIT_MS = 60_000


class User:
    """Drives a graph pane with mouse and key events, and reads what it shows."""

    def __init__(self, qtbot, pane):
        self.qtbot, self.pane, self.state = qtbot, pane, pane.state
        self.explorer, self.bar, self.graph = pane.explorer, pane.bar, pane.state.method.graph

    @property
    def canvas(self):
        return self.explorer.canvas

    @property
    def scene(self):
        return self.explorer.scene

    def wait(self):
        self.qtbot.waitUntil(self.pane.is_drawn, timeout=WAIT_MS)

    def select(self, selection):
        self.state.select(selection)
        self.wait()

    def node_box(self, node):
        (box,) = np.flatnonzero(self.scene.node == node)
        return int(box)

    def module_box(self, ending):
        (box,) = (box for group, box in self.scene.box_of_group.items() if group.key.name.endswith(ending))
        return box

    def is_open(self, ending):
        groups = self.scene.box_of_group.items()
        return any(g.key.name.endswith(ending) and self.scene.kind[box] == BoxKind.OPEN for g, box in groups)

    def sees(self, box):
        camera = self.canvas.camera
        return camera.zoom >= 0.8 and camera.shows(self.scene.rects[box])

    def point(self, box, dx=40, dy=10):
        """From the box's top left corner, or for a negative `dx` its top right."""
        left, top, right, _ = self.scene.rects[box]
        x, y = self.canvas.camera.to_screen((left if dx >= 0 else right) + dx, top + dy)
        return QPoint(round(x), round(y))

    def click(self, point, modifier=Qt.KeyboardModifier.NoModifier):
        assert self.canvas.rect().contains(point)
        self.qtbot.mouseClick(self.canvas, Qt.MouseButton.LeftButton, modifier, point)
        self.wait()

    def press(self, key):
        self.pane.activateWindow()
        self.canvas.setFocus()
        self.qtbot.waitUntil(self.canvas.hasFocus, timeout=WAIT_MS)
        self.qtbot.keyClick(self.canvas, key)
        self.wait()

    def pick(self, choices, key):
        next(action for action in choices.actions() if action.data() == key).trigger()
        self.wait()

    def figure(self, box):
        return self.canvas.drawing.colouring.figure(self.scene.items[box])

    def fill(self, box):
        """As painted."""
        return self.canvas.grab().toImage().pixelColor(self.point(box, 4, 19)).name()


@pytest.fixture
def use(qtbot, state_of, show_view):
    def make(case, *names, vs=None, size=(900, 800)):
        return User(qtbot, show_view(GraphPane(state_of(case, *names, vs=vs)), *size))

    return make
