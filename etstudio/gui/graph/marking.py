"""Which boxes stand for the selection, and where the camera and the arrow keys go from them."""

from collections.abc import Collection

import numpy as np

from etstudio.analysis.selection import Selection
from etstudio.gui.graph.camera import LEGIBLE_ZOOM, Camera
from etstudio.layout.grouping import GroupKind
from etstudio.layout.opening import is_selected
from etstudio.layout.outline import Group
from etstudio.layout.scene import BoxKind, Scene
from etstudio.model.columns import NONE, Flags, Ints, distinct, ints


def selection_of(scene: Scene, box: int) -> Selection:
    """Only what was chosen: the kernels and instructions that go with it are left to fill in."""
    item, nodes = scene.items[box], tuple(sorted(scene.nodes(box)))
    if isinstance(item, Group) and item.key.kind == GroupKind.PARTITION:
        return Selection("instructions", nodes, (item.key.owner,))
    if isinstance(item, Group) and item.key.kind == GroupKind.MODULE:
        return Selection("module", nodes, module=item.key.name)
    return Selection("nodes", nodes) if nodes else Selection()


def selected_boxes(scene: Scene, selection: Selection) -> tuple[Flags, Flags]:
    """The outermost boxes that are selected, and the closed groups that hold other selected nodes."""
    selected, rest = np.zeros(len(scene), bool), set(selection.nodes)
    if selection.kind != "nodes" or len(rest) > 1:
        for group, box in scene.box_of_group.items():  # Outer groups come first.
            if box and not rest.isdisjoint(group.nodes) and _stands_for(group, selection):
                selected[box] = True
                rest.difference_update(group.nodes)
    others = scene.boxes_with(ints(list(rest)))
    return selected | (others & (scene.kind == BoxKind.NODE)), others & (scene.kind == BoxKind.CLOSED)


def boxes_of_modules(scene: Scene, paths: Collection[str]) -> Flags:
    flags = np.zeros(len(scene), bool)
    if paths:
        flags[[box for group, box in scene.box_of_group.items() if group.key.name in paths]] = True
    return flags


def lit_boxes(scene: Scene, nodes: Flags) -> Flags:
    """Those with any of these nodes, the ports next to them, and all open groups."""
    lit = scene.boxes_with(np.flatnonzero(nodes))
    inner = np.flatnonzero(lit)
    while len(inner := distinct(scene.parent[inner[inner > 0]])):
        lit[inner] = True
    source, target = scene.link_source[scene.link_target >= 0], scene.link_target[scene.link_target >= 0]
    is_port = scene.kind == BoxKind.PORT
    lit[np.concatenate([source[is_port[source] & lit[target]], target[is_port[target] & lit[source]]])] = True
    return lit


def looking_at(scene: Scene, boxes: Ints, lead: int, camera: Camera) -> Camera:
    """The boxes with as much around them as stays legible; only `lead` if they lie too far apart."""
    whole, own = scene.rects[0].tolist(), scene.bounds(boxes).tolist()
    holder = scene.rects[max(scene.parent[lead], 0)].tolist()
    across = [min(holder[0], own[0]), own[1], max(holder[2], own[2]), own[3]]
    fitting = (rect for rect in (whole, across, own) if camera.fitting_zoom(rect) >= LEGIBLE_ZOOM)
    rect = next(fitting, scene.rects[lead].tolist())
    return camera.framing(rect, LEGIBLE_ZOOM, max(camera.zoom, 1)).filled_by(whole)


def largest_closed_box(scene: Scene) -> int:
    """Where most of the model is, to start from with no selection; the root if all is open."""
    closed = np.flatnonzero(scene.kind == BoxKind.CLOSED).tolist()
    return int(max(closed, key=lambda box: len(scene.nodes(box)), default=0))


def neighbour(scene: Scene, box: int, dx: int, dy: int) -> int:
    """The nearest node or closed group in a direction; NONE if there is none."""
    left, top, right, bottom = scene.rects.T
    across, down = (left + right - left[box] - right[box]) / 2, top - top[box]
    if dy:
        is_ahead, cost = down * dy > 0, np.abs(down) + np.abs(across) / 2
    else:
        is_ahead = (left >= right[box]) if dx > 0 else (right <= left[box])
        cost = np.abs(across) + 4 * np.maximum(np.maximum(down, top[box] - bottom), 0)
    candidates = np.flatnonzero(is_ahead & np.isin(scene.kind, (BoxKind.NODE, BoxKind.CLOSED)))
    return int(candidates[cost[candidates].argmin()]) if len(candidates) else NONE


def _stands_for(group: Group, selection: Selection) -> bool:
    if group.key.kind in (GroupKind.MODULE, GroupKind.PARTITION):
        return is_selected(group, selection)
    return len(group.nodes) == len(selection.nodes) and set(group.nodes) == set(selection.nodes)
