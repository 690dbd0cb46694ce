"""A whole laid-out graph, as columns. A box is an index into them: box 0 is the root, and each box comes
after the group that holds it."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from etstudio.layout.captions import Caption, Item, Port, caption
from etstudio.layout.levels import OpenGroup
from etstudio.layout.outline import Group, Outline
from etstudio.layout.placement import LANE, Placement, Size, Sketch
from etstudio.layout.ranks import Edge
from etstudio.model.columns import NONE, Flags, Floats, Ints, ints
from etstudio.util.frozen import frozen

Unfolded = Mapping[Group, OpenGroup]


class BoxKind:
    """Plain numbers: numpy is slow to compare with an enumeration, and a frame does so often."""

    NODE, PORT, CLOSED, OPEN = range(4)


@frozen
class Scene:
    outline: Outline
    items: list[Item]
    kind: Ints  # BoxKind
    parent: Ints
    node: Ints  # of a NODE box
    rects: Floats  # left, top, right, bottom
    links: Floats  # start x, start y, bend y, end x, end y
    link_source: Ints
    link_target: Ints  # LANE where the link goes on
    undrawn: list[Edge]  # too long to route: shown for a selected box alone
    box_of_group: dict[Group, int]

    def __len__(self) -> int:
        return len(self.items)

    def group(self, box: int) -> Group:
        """The group that a box is, or else the one that holds it."""
        item = self.items[box]
        return item if isinstance(item, Group) else self.group(int(self.parent[box]))

    def caption(self, box: int) -> Caption:
        return caption(self.outline, self.items[box], self.group(max(int(self.parent[box]), 0)))

    def nodes(self, box: int) -> list[int]:
        """For a port, the nodes that make its values."""
        item = self.items[box]
        if isinstance(item, Port):
            producers = self.outline.method.graph.values.producer[list(item.values)]
            return [int(node) for node in producers if node != NONE]
        return item.nodes if isinstance(item, Group) else [item]

    def holders(self, box: int) -> list[int]:
        """The open groups around a box, outermost first and without the root."""
        parent = int(self.parent[box])
        return [*self.holders(parent), parent] if parent > 0 else []

    @cached_property
    def box_of_node(self) -> Ints:
        """Its own box, or that of the closed group that it is in; NONE if it is left out."""
        boxes = np.full(len(self.outline.method.graph), NONE)
        for group, box in self.box_of_group.items():
            if self.kind[box] == BoxKind.CLOSED:
                boxes[group.node_column] = box
        own = np.flatnonzero(self.kind == BoxKind.NODE)
        boxes[self.node[own]] = own
        return boxes

    def boxes_with(self, nodes: Ints) -> Flags:
        """The nodes and closed groups that are or hold any of these."""
        flags = np.zeros(len(self) + 1, bool)
        flags[self.box_of_node[nodes]] = True
        return flags[:-1]

    def box_at(self, x: float, y: float, slack: float = 0) -> int:
        """The innermost one; the root if there is none."""
        left, top, right, bottom = self.rects.T
        is_hit = (left <= x + slack) & (right >= x - slack) & (top <= y + slack) & (bottom >= y - slack)
        return int(np.flatnonzero(is_hit).max(initial=0))

    def direct_links(self, edges: list[Edge]) -> Floats:
        """Rows as in `links`, for edges that have no route."""
        source, target = (self.rects[end] for end in ints(edges).reshape(-1, 2).T)
        start_x, end_x = (source[:, 0] + source[:, 2]) / 2, (target[:, 0] + target[:, 2]) / 2
        return np.column_stack([start_x, source[:, 3], source[:, 3], end_x, target[:, 1]])

    def bounds(self, boxes: Ints) -> Floats:
        rects = self.rects[boxes]
        return np.concatenate([rects[:, :2].min(axis=0), rects[:, 2:].max(axis=0)])


def missing_sketches(
    unfolded: Unfolded, placements: Mapping[Sketch, Placement]
) -> tuple[list[Sketch], dict[Sketch, Size]]:
    """The arguments of `place_with_graphviz`: what has no placement yet, and the sizes that it needs."""
    missing = [s for s in dict.fromkeys(each.sketch for each in unfolded.values()) if s not in placements]
    inner = (box for sketch in missing for box in sketch.boxes if isinstance(box, Sketch))
    return missing, {sketch: placements[sketch].size for sketch in inner if sketch in placements}


def compose(outline: Outline, unfolded: Unfolded, placements: Mapping[Sketch, Placement]) -> Scene:
    items: list[Item] = [outline.root]
    box_of_group = {outline.root: 0}
    corner_of = {outline.root: (0.0, 0.0)}
    placed, firsts, undrawn = [], [], []
    groups = list(reversed(list(unfolded)))
    for group in groups:
        level, sketch = unfolded[group]
        placement, first, (x, y) = placements[sketch], len(items), corner_of[group]
        for at, inner in level.subgroups:
            box_of_group[inner] = first + at
            corner_of[inner] = (x + placement.boxes[4 * at], y + placement.boxes[4 * at + 1])
        items += level.items
        placed.append(placement)
        firsts.append(first)
        undrawn += [(first + source, first + target) for source, target in placement.undrawn]

    corners = np.array([corner_of[group] for group in groups])
    holders = ints([box_of_group[group] for group in groups])
    box_counts = [len(placement.boxes) // 4 for placement in placed]
    link_counts = [len(placement.links) // 7 for placement in placed]
    rects = np.frombuffer(b"".join(placement.boxes for placement in placed)).reshape(-1, 4)
    rects = rects + np.repeat(corners[:, [0, 1, 0, 1]], box_counts, axis=0)
    links = np.frombuffer(b"".join(placement.links for placement in placed)).reshape(-1, 7)
    first_of_link, targets = np.repeat(firsts, link_counts), ints(links[:, 6])

    node = ints([item if isinstance(item, int) else NONE for item in items])
    kind = np.where(node == NONE, BoxKind.PORT, BoxKind.NODE)
    kind[list(box_of_group.values())] = BoxKind.CLOSED
    kind[holders] = BoxKind.OPEN
    return Scene(
        outline=outline,
        items=items,
        kind=kind,
        parent=np.concatenate([[NONE], np.repeat(holders, box_counts)]),
        node=node,
        rects=np.asfortranarray(np.vstack([[0, 0, *placed[0].size], rects])),
        links=np.asfortranarray(links[:, :5] + np.repeat(corners[:, [0, 1, 1, 0, 1]], link_counts, axis=0)),
        link_source=ints(links[:, 5]) + first_of_link,
        link_target=np.where(targets == LANE, LANE, targets + first_of_link),
        undrawn=undrawn,
        box_of_group=box_of_group,
    )
