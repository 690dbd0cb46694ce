"""One frame of a graph: only what is in view, in as much detail as the zoom can show."""

import numpy as np
from PySide6.QtGui import QPainter

from etstudio.gui.graph.blocks import paint_blocks, paint_marks
from etstudio.gui.graph.camera import Camera
from etstudio.gui.graph.surface import QtSurface
from etstudio.layout.captions import GROUP_HEIGHT_PX
from etstudio.layout.placement import LANE
from etstudio.layout.scene import BoxKind, Scene
from etstudio.model.columns import Flags, Floats, Ints, among
from etstudio.presentation.graph_drawing import RADIUS_PX, Drawing, Rect, grown
from etstudio.util.frozen import frozen

_DETAILS_ZOOM = 0.62
_TITLES_ZOOM = 0.42
_EDGES_ZOOM = 0.1
_MOST_DRAWN = 450  # boxes in a frame; beyond that they are blocks of colour
_DIMMED = 0.22


@frozen
class Marks:
    """Flags of boxes."""

    selected: Flags
    holding: Flags  # closed groups with a part of the selection inside
    found: Flags
    identical: Flags
    lit: Flags | None  # all else is dimmed


def paint_graph(painter: QPainter, drawing: Drawing, marks: Marks, camera: Camera, hovered: int) -> None:
    scene, view, zoom = drawing.scene, camera.view, camera.zoom
    boxes = _boxes_in(scene, grown(view, 8))
    if len(boxes) > _MOST_DRAWN or zoom < _EDGES_ZOOM:
        paint_from_afar(painter, drawing, marks, boxes, (scene.rects[boxes] - np.tile(view[:2], 2)) * zoom)
        return
    painter.scale(zoom, zoom)
    painter.translate(-view[0], -view[1])
    surface = QtSurface(painter, view, zoom)
    is_open, links = scene.kind[boxes] == BoxKind.OPEN, _links_in(scene, view)
    drawing.frames(surface, boxes[is_open])

    def draw(chosen: Ints, chosen_links: Ints) -> None:
        solid = chosen[scene.kind[chosen] != BoxKind.OPEN]
        drawing.tints(surface, solid, chosen_links if zoom >= _DETAILS_ZOOM else chosen_links[:0])
        drawing.links(surface, chosen_links, drawing.edge_colour, arrows=zoom >= _TITLES_ZOOM)
        _draw_selected_links(surface, drawing, marks.selected, chosen_links)
        drawing.boxes(surface, solid)
        if zoom >= _TITLES_ZOOM:
            headed = chosen[scene.rects[chosen, 1] > view[1] - GROUP_HEIGHT_PX]
            drawing.words(surface, headed, view, zoom >= _DETAILS_ZOOM)

    if marks.lit is None:
        draw(boxes, links)
    else:
        is_lit = np.append(marks.lit, True)  # The spare last place is for lanes.
        are_lit = is_lit[scene.link_source[links]] & is_lit[scene.link_target[links]]
        painter.setOpacity(_DIMMED)
        draw(boxes[~is_lit[boxes]], links[~are_lit])
        painter.setOpacity(1)
        draw(boxes[is_lit[boxes]], links[are_lit])
    _draw_marks(surface, drawing, marks, boxes, hovered)


def paint_from_afar(painter: QPainter, drawing: Drawing, marks: Marks, boxes: Ints, rects_px: Floats) -> None:
    paint_blocks(painter, drawing, boxes, rects_px, marks.lit)
    paint_marks(painter, rects_px[marks.found[boxes]], drawing.colours.warning)
    paint_marks(painter, rects_px[marks.selected[boxes] | marks.holding[boxes]], drawing.colours.accent)


def _boxes_in(scene: Scene, view: Rect) -> Ints:
    left, top, right, bottom = scene.rects[1:].T
    return np.flatnonzero((top <= view[3]) & (bottom >= view[1]) & (left <= view[2]) & (right >= view[0])) + 1


def _links_in(scene: Scene, view: Rect) -> Ints:
    links = np.flatnonzero((scene.links[:, 1] <= view[3]) & (scene.links[:, 4] >= view[1]))
    ends = scene.links[links][:, [0, 3]]
    return np.compress((ends.min(axis=1) <= view[2]) & (ends.max(axis=1) >= view[0]), links)


def _draw_selected_links(surface: QtSurface, drawing: Drawing, selected: Flags, links: Ints) -> None:
    """The edges into and out of a single selected box, lanes and all."""
    scene, boxes = drawing.scene, np.flatnonzero(selected)
    if len(boxes) != 1:
        return
    box, source, target = boxes[0], scene.link_source[links], scene.link_target[links]
    feeds = among(source, scene.link_source[scene.link_target == box].tolist())
    leads_here = (target == box) | (feeds & (target == LANE) & (scene.links[links, 4] < scene.rects[box, 1]))
    drawing.links(surface, links[(source == box) | leads_here], drawing.colours.accent, 1.6)
    surface.curves(
        scene.direct_links([edge for edge in scene.undrawn if box in edge]), drawing.colours.accent, 1
    )


def _draw_marks(surface: QtSurface, drawing: Drawing, marks: Marks, boxes: Ints, hovered: int) -> None:
    colours, rects = drawing.colours, drawing.scene.rects
    for chosen, distance, colour, width_px, is_dashed in (
        (boxes[boxes == hovered], 0, colours.text, 1, False),
        (boxes[marks.identical[boxes]], 2, colours.muted, 1, True),
        (boxes[marks.found[boxes]], 4, colours.warning, 2, False),
        (boxes[marks.holding[boxes]], 1, colours.accent, 2, True),
        (boxes[marks.selected[boxes]], 1, colours.accent, 2.5, False),
    ):
        for rect in rects[chosen].tolist():
            surface.ring(grown(rect, distance), RADIUS_PX + distance, colour, width_px, is_dashed)
