"""What lies under the pointer, and the trail of open groups whose headings have scrolled away."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QPainter

from etstudio.gui.graph.camera import Camera
from etstudio.gui.graph.surface import QtSurface, fitted
from etstudio.layout.captions import partition_tag
from etstudio.layout.placement import HEADER_PX
from etstudio.layout.scene import BoxKind
from etstudio.model.columns import NONE
from etstudio.presentation.graph_drawing import (
    CHEVRON_PX,
    FIGURE,
    MARGIN_PX,
    SECOND_LINE_PX,
    SMALL,
    Drawing,
    heading_span,
)

_TRAIL_HEIGHT_PX = 22
_SEPARATOR_PX = 14
_WIDEST_CRUMB_PX = 160


class BoxPart(Enum):
    BOX = auto()
    INSIDE = auto()  # the empty part of an open group
    CHEVRON = auto()
    PARTITION = auto()  # a box's partition tag, or the tint around it
    TRAIL = auto()


class Target(NamedTuple):
    box: int  # 0 for nothing
    part: BoxPart = BoxPart.INSIDE


class _Crumb(NamedTuple):
    box: int
    title: str
    left_px: float
    right_px: float


def target_at(drawing: Drawing, camera: Camera, x_px: float, y_px: float) -> Target:
    if y_px <= _TRAIL_HEIGHT_PX and (crumbs := _trail(drawing, camera)):
        crumb = next((crumb for crumb in crumbs if x_px <= crumb.right_px + _SEPARATOR_PX / 2), crumbs[-1])
        return Target(crumb.box, BoxPart.TRAIL)
    scene, (x, y) = drawing.scene, camera.to_scene(x_px, y_px)
    box = scene.box_at(x, y)
    kind, (left, top, right, _) = scene.kind[box], scene.rects[box].tolist()
    if kind == BoxKind.OPEN:
        if not box or y > top + HEADER_PX:
            near = scene.box_at(x, y, 4)
            return Target(near, BoxPart.PARTITION) if drawing.partition[near] != NONE else Target(box)
        left = heading_span(left, right, camera.view)[0]
    if kind in (BoxKind.OPEN, BoxKind.CLOSED) and x < left + CHEVRON_PX:
        return Target(box, BoxPart.CHEVRON)
    tag = drawing.caption(box).tag
    if (
        tag
        and tag == partition_tag(scene.outline.method, drawing.partition[box])
        and y > top + SECOND_LINE_PX
    ):
        is_on_tag = x > right - MARGIN_PX - fitted(tag, SMALL, int(right - left))[1]
        return Target(box, BoxPart.PARTITION if is_on_tag else BoxPart.BOX)
    return Target(box, BoxPart.BOX)


def paint_trail(painter: QPainter, drawing: Drawing, camera: Camera) -> None:
    crumbs, colours = _trail(drawing, camera), drawing.colours
    if not crumbs:
        return
    surface = QtSurface(painter, (0, 0, camera.width_px, camera.height_px), 1)
    surface.box((-2, -2, camera.width_px + 2, _TRAIL_HEIGHT_PX - 0.5), 0, colours.canvas, colours.border)
    for crumb in crumbs:
        if crumb is not crumbs[0]:
            surface.text("›", FIGURE, colours.muted, (crumb.left_px - _SEPARATOR_PX, crumb.left_px), 15, 0.5)
        surface.text(crumb.title, FIGURE, colours.text, (crumb.left_px, crumb.right_px + 2), 15)


def _trail(drawing: Drawing, camera: Camera) -> list[_Crumb]:
    """The groups around the middle of the view, as far as their headings are above it."""
    scene = drawing.scene
    middle = scene.box_at(camera.x, camera.y)
    around = np.array([*scene.holders(middle), middle])
    is_above = scene.rects[around, 1] + HEADER_PX / 2 < camera.view[1] + _TRAIL_HEIGHT_PX / camera.zoom
    crumbs, left_px = [], float(MARGIN_PX)
    for box in around[is_above & (scene.kind[around] == BoxKind.OPEN) & (around > 0)].tolist():
        title, width_px = fitted(drawing.caption(box).title, FIGURE, _WIDEST_CRUMB_PX)
        crumbs.append(_Crumb(box, title, left_px, left_px + width_px))
        left_px += width_px + _SEPARATOR_PX
    return crumbs
