"""One graph to explore: which groups are open, what is marked, and where the camera goes."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from etstudio.analysis.selection import Selection, select_events, touched_partitions
from etstudio.gui.graph import marking
from etstudio.gui.graph.annotations import Annotations
from etstudio.gui.graph.camera import LEGIBLE_ZOOM
from etstudio.gui.graph.canvas import GraphCanvas
from etstudio.gui.graph.layouter import Layouter
from etstudio.gui.graph.minimap import Minimap
from etstudio.gui.graph.painting import Marks
from etstudio.gui.graph.targets import BoxPart, Target
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.widgets.layouts import gapless
from etstudio.layout.grouping import GraphGrouping
from etstudio.layout.levels import Levels
from etstudio.layout.opening import Opening, first_opening, leading_nodes
from etstudio.layout.outline import Group, outline_of
from etstudio.layout.scene import BoxKind, Scene
from etstudio.model.columns import NONE, Flags, Ints, ints
from etstudio.presentation.graph_drawing import Point

_MARK_WITHIN_MS = 100


class GraphExplorer(QWidget):
    """`show_graph` and `show_only` are each to be followed by `show_selection`, which lays the graph out."""

    chose = Signal(object)  # a Selection, as `marking.selection_of` gives it
    redrawn = Signal()

    def __init__(self, runner: JobRunner, parent: QWidget) -> None:
        super().__init__(parent)
        self.canvas, self.minimap = GraphCanvas(self._describe, self), Minimap(self)
        self.layouter = Layouter(runner, self)
        self.scene: Scene | None = None
        self.annotations: Annotations | None = None
        self.selection = self._pointed_at = Selection()
        self.cursor_box = NONE  # where keys start from
        self._levels: Levels | None = None
        self._shown: Flags | None = None
        self._opening = Opening()
        self._leads: list[int] = []
        self._found = ints()
        self._is_tracing = False
        self._has_changed = False  # whether the last layout gave a new scene
        self._once_laid_out: Callable[[], None] = self._move_to_selection
        # A selection is marked once it is laid out, which saves painting the old scene, unless that is slow.
        self._unmarked = QTimer(self, singleShot=True, interval=_MARK_WITHIN_MS)
        self._unmarked.timeout.connect(self._mark)

        row = gapless(QHBoxLayout(self))
        row.addWidget(self.canvas, 1)
        row.addWidget(self.minimap)
        self.setFocusProxy(self.canvas)
        self.layouter.finished.connect(self._on_laid_out)
        self.canvas.clicked.connect(self._on_click)
        self.canvas.toggled.connect(self.toggle)
        self.canvas.moved.connect(self._on_move)
        self.minimap.pointed.connect(self.canvas.centre_on)

    @property
    def is_drawn(self) -> bool:
        return not self.layouter.is_busy and not self.canvas.is_gliding

    def clear(self) -> None:
        self.layouter.reset()
        self.scene = self.annotations = self._levels = None
        self.selection = self._pointed_at = Selection()
        self._leads, self.cursor_box = [], NONE
        self._found = ints()
        self.canvas.show_graph(None, None)
        self.minimap.clear()

    def show_graph(
        self, annotations: Annotations, grouping: GraphGrouping, shown: Flags | None = None
    ) -> None:
        self.clear()
        outline = outline_of(annotations.method, grouping)
        self.annotations, self._opening = annotations, first_opening(outline)
        self._levels, self._shown = Levels(outline, shown), shown

    def show_only(self, shown: Flags | None) -> None:
        if self._levels:
            self._levels, self._shown = Levels(self._levels.outline, shown), shown

    def show_annotations(self, annotations: Annotations) -> None:
        self.annotations = annotations
        self._redraw()

    def show_found(self, nodes: Ints) -> None:
        self._found = nodes
        self._mark()

    def show_trace(self, is_tracing: bool) -> None:
        self._is_tracing = is_tracing
        self._mark()

    def show_selection(self, selection: Selection, goes_there: bool) -> None:
        if self._levels is None or self.annotations is None:
            return
        self.selection = selection
        if not selection.nodes:  # A kernel that no node asked for is somewhere in its partition.
            selection = select_events(
                self.annotations.method, touched_partitions(self.annotations.method, selection)
            )
        self._pointed_at, nodes = selection, ints(selection.nodes)
        ticks = self.annotations.timing.typical_nodes if self.annotations.timing else None
        self._leads = leading_nodes(nodes if self._shown is None else nodes[self._shown[nodes]], ticks)
        if not goes_there:
            self._mark()
        else:
            self._unmarked.start()
            outline = self._levels.outline
            opening = (
                self._opening.revealing(outline, selection, self._leads) if self._leads else self._opening
            )
            self._open(opening, self._move_to_selection)

    def choose(self, box: int) -> None:
        if self.scene:
            self.cursor_box = box
            self.chose.emit(marking.selection_of(self.scene, box))

    def toggle(self, box: int) -> None:
        if self.scene and box > 0 and isinstance(group := self.scene.items[box], Group):
            self.set_open([group], self.scene.kind[box] != BoxKind.OPEN, box)

    def set_open(self, groups: Iterable[Group], is_open: bool, box: int) -> None:
        """`box` is a group that keeps its place on screen."""
        if self.scene:
            top_px = self.canvas.camera.to_screen(*self._top_of(box))
            self._open(
                self._opening.setting(groups, is_open), partial(self._keep, self.scene.group(box), top_px)
            )

    def expand_all(self) -> None:
        self._open(Opening(is_all=True), self._move_to_selection)

    def collapse_all(self) -> None:
        self._open(Opening(), self._move_to_selection)

    def fit_all(self) -> None:
        whole = self.canvas.whole
        self.canvas.aim(lambda camera: camera.framing(whole), glides=True)

    def fit_selection(self) -> None:
        boxes = self._selected_boxes()
        if self.scene and len(boxes):
            rect, whole = self.scene.bounds(boxes).tolist(), self.canvas.whole
            self.canvas.aim(lambda camera: camera.framing(rect).filled_by(whole), glides=True)
        else:
            self.fit_all()

    def step(self, dx: int, dy: int) -> None:
        """Select the neighbour in a direction; the first box if nothing is selected."""
        if self.scene:
            start, way = (0, (0, 1)) if self.cursor_box == NONE else (self.cursor_box, (dx, dy))
            if (box := marking.neighbour(self.scene, start, *way)) != NONE:
                self.choose(box)
                self._move_to(ints([box]), box, glides=True)

    def close_holder(self) -> None:
        if self.scene and self.cursor_box != NONE and (holder := int(self.scene.parent[self.cursor_box])) > 0:
            self.choose(holder)
            self.toggle(holder)

    def _open(self, opening: Opening, then: Callable[[], None]) -> None:
        if self._levels:
            self._opening, self._once_laid_out = opening, then
            self.layouter.request(self._levels, opening)

    def _on_laid_out(self, scene: Scene) -> None:
        self._has_changed = scene is not self.scene
        if self._has_changed:
            self.scene, self.cursor_box = scene, NONE
            self._redraw()
        elif self._unmarked.isActive():
            self._mark()
        self._once_laid_out()

    def _redraw(self) -> None:
        if self.scene and self.annotations:
            self.canvas.show_graph(self.annotations.drawing(self.scene), None)
            self._mark()
            self.redrawn.emit()

    def _mark(self) -> None:
        self._unmarked.stop()
        scene, drawing, selection = self.scene, self.canvas.drawing, self.selection
        if scene is None or drawing is None or self.annotations is None:
            return
        selected, holding = marking.selected_boxes(scene, self._pointed_at)
        if not selection.nodes:
            selected, holding = np.zeros_like(selected), selected | holding
        if self.cursor_box == NONE or not selected[self.cursor_box]:
            self.cursor_box = self._lead_box(selected | holding)
        is_one_module = selection.module and self.cursor_box != NONE and selected[self.cursor_box]
        identical = marking.boxes_of_modules(
            scene, set(self.annotations.identical_to(scene.group(self.cursor_box)) if is_one_module else ())
        )
        is_traced = self._is_tracing and selection.nodes
        lit = marking.lit_boxes(scene, scene.outline.flow.traced(selection.nodes)) if is_traced else None
        marks = Marks(selected, holding, scene.boxes_with(self._found), identical & ~selected, lit)
        self.canvas.show_graph(drawing, marks)
        self.minimap.show_graph(drawing, marks)

    def _lead_box(self, marked: Flags) -> int:
        """The marked box that is or holds the hottest selected node."""
        if self.scene is None or not marked.any():
            return NONE
        own = int(self.scene.box_of_node[self._leads[0]]) if self._leads else NONE
        around = [*self.scene.holders(own), own] if own != NONE else []
        return next((box for box in around if marked[box]), int(marked.argmax()))

    def _selected_boxes(self) -> Ints:
        marks = self.canvas.marks
        return np.flatnonzero(marks.selected | marks.holding) if marks else ints()

    def _move_to_selection(self) -> None:
        if self.cursor_box != NONE:
            self._move_to(self._selected_boxes(), self.cursor_box, glides=not self._has_changed)
        elif self.scene and self._has_changed:
            box = marking.largest_closed_box(self.scene)
            self._move_to(ints([box]), box, glides=False)

    def _move_to(self, boxes: Ints, lead: int, glides: bool) -> None:
        """A glide is left out if the boxes can be read already."""
        camera = self.canvas.camera
        if self.scene and not (
            glides and camera.zoom >= LEGIBLE_ZOOM and camera.shows(self.scene.bounds(boxes).tolist())
        ):
            self.canvas.aim(partial(marking.looking_at, self.scene, boxes, lead), glides)

    def _keep(self, group: Group, top_px: Point) -> None:
        if self.scene is None or not (box := self.scene.box_of_group.get(group)):
            return
        if not 0 <= top_px[1] <= self.canvas.height():
            self._move_to(ints([box]), box, glides=False)
        else:
            x_px, y_px = self.canvas.camera.to_screen(*self._top_of(box))
            self.canvas.move_to(self.canvas.camera.panned(x_px - top_px[0], y_px - top_px[1]))
            rect = self.scene.rects[box].tolist()
            self.canvas.aim(lambda camera: camera.nudged_to(rect), glides=True)

    def _top_of(self, box: int) -> Point:
        left, top, right, _ = self.scene.rects[box].tolist() if self.scene else (0, 0, 0, 0)
        return (left + right) / 2, top

    def _on_click(self, target: Target, adds: bool) -> None:
        if self.scene is None or self.canvas.drawing is None:
            return
        if target.part == BoxPart.INSIDE:
            self.chose.emit(Selection())
        elif target.part == BoxPart.PARTITION:
            self.chose.emit(Selection("instructions", (), (int(self.canvas.drawing.partition[target.box]),)))
        elif adds:
            clicked, chosen = set(self.scene.nodes(target.box)), set(self.selection.nodes)
            nodes = chosen - clicked if clicked <= chosen else chosen | clicked
            self.chose.emit(Selection("nodes", tuple(sorted(nodes))) if nodes else Selection())
        else:
            is_port = self.scene.kind[target.box] == BoxKind.PORT
            self.choose(target.box)
            if is_port:  # It stands for a node that is somewhere else.
                self.show_selection(self.selection, goes_there=True)

    def _on_move(self) -> None:
        self.minimap.show_view(self.canvas.camera.view)

    def _describe(self, target: Target) -> str:
        return (
            self.annotations.tooltip(self.canvas.drawing, target)
            if self.annotations and self.canvas.drawing
            else ""
        )
