"""What each open group shows: its boxes, its ports and the edges between them."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from etstudio.layout.captions import Item, Port, box_size
from etstudio.layout.grouping import GroupKind
from etstudio.layout.outline import Group, Outline, nodes_of
from etstudio.layout.placement import Size, Sketch
from etstudio.layout.ranks import Edge
from etstudio.model.columns import NONE, Flags
from etstudio.util.frozen import frozen

_MOST_PORTS = 32


@frozen
class GroupContents:
    items: list[Item]  # in topological order
    subgroups: list[tuple[int, Group]]  # with their places in `items`
    sketch: Sketch  # with every subgroup closed
    exports: dict[Group, set[int]]  # the values of each subgroup that are used outside it


class OpenGroup(NamedTuple):
    level: GroupContents
    sketch: Sketch


class Levels:
    """For one outline and one choice of nodes to show."""

    def __init__(self, outline: Outline, shown: Flags | None = None) -> None:
        self.outline = outline
        self._flow = outline.flow if shown is None else outline.flow.bridged(shown)
        self._is_shown = None if shown is None else shown.tolist()
        self._levels: dict[Group, GroupContents] = {}

    def walk(self, opened: Container[Group], top: Group | None = None) -> Iterator[Group]:
        """The open groups that can be seen, outer ones first. Each is worked out on the way, and kept.

        `top` is a group to start from instead of the root. An earlier walk must have passed its holder.
        """
        top = top or self.outline.root
        holders = (level.exports[top] for level in self._levels.values() if top in level.exports)
        found = [(top, set(self._flow.results) if top is self.outline.root else next(holders), 0.0)]
        for group, exports, least_width_px in found:
            if group not in self._levels:
                self._levels[group] = self._level(group, exports, least_width_px)
            level = self._levels[group]
            for at, inner in level.subgroups:
                if inner in opened:
                    found.append((inner, level.exports[inner], _width_px(level.sketch.boxes[at])))
            yield group

    def unfold(self, opened: Container[Group], top: Group | None = None) -> dict[Group, OpenGroup]:
        """The same groups, inner ones first."""
        unfolded: dict[Group, OpenGroup] = {}
        for group in reversed(list(self.walk(opened, top))):
            level = self._levels[group]
            boxes = list(level.sketch.boxes)
            for at, inner in level.subgroups:
                if inner in unfolded:
                    boxes[at] = unfolded[inner].sketch
            unfolded[group] = OpenGroup(level, level.sketch._replace(boxes=tuple(boxes)))
        return unfolded

    def _level(self, group: Group, exports: set[int], least_width_px: float) -> GroupContents:
        sources, producer = self._flow.sources, self._flow.producer
        members = [(child, self._shown(nodes_of(child))) for child in self.outline.children(group)]
        members = [(child, nodes) for child, nodes in members if nodes]
        place = {node: at for at, (_, nodes) in enumerate(members) for node in nodes}
        used: list[set[int]] = [set() for _ in members]
        edges: set[Edge] = set()
        entering: dict[int, list[int]] = {}
        for at, (_, nodes) in enumerate(members):
            for source in dict.fromkeys([source for node in nodes for source in sources[node]]):
                origin = place.get(producer[source], NONE)
                if origin == NONE:
                    entering.setdefault(source, []).append(at)
                elif origin != at:
                    edges.add((origin, at))
                    used[origin].add(source)
        leaving = {
            source: [place[producer[source]]] for source in sorted(exports) if producer[source] in place
        }
        for source, (origin,) in leaving.items():
            used[origin].add(source)

        if group.key.kind == GroupKind.CONTROL_FLOW and len(members) > 1:  # Results come from its branches.
            leaving = {source: list(range(1, len(members))) for source in leaving}

        inputs = self._ports(group, entering, True, 0)
        outputs = self._ports(group, leaving, False, len(members) - 1)
        first, end = len(inputs), len(inputs) + len(members)
        edges = {(source + first, target + first) for source, target in edges}
        edges |= {(port, at + first) for port, places in enumerate(inputs.values()) for at in places}
        edges |= {(at + first, port) for port, places in enumerate(outputs.values(), end) for at in places}
        items: list[Item] = [*inputs, *(child for child, _ in members), *outputs]
        subgroups = [(at, item) for at, item in enumerate(items) if isinstance(item, Group)]
        sizes = tuple(box_size(self.outline, item, group) for item in items)
        sketch = Sketch(sizes, tuple(sorted(edges)), least_width_px)
        return GroupContents(items, subgroups, sketch, {inner: used[at - first] for at, inner in subgroups})

    def _shown(self, nodes: list[int]) -> list[int]:
        return nodes if self._is_shown is None else [node for node in nodes if self._is_shown[node]]

    def _ports(
        self, group: Group, places: dict[int, list[int]], is_input: bool, outer_place: int
    ) -> dict[Port, list[int]]:
        value_count = len(self.outline.method.graph.values)
        places = {source: at for source, at in places.items() if source < value_count}
        if group is not self.outline.root and list(places.values()) == [[outer_place]]:
            return {}  # The edge outside says as much.
        if len(places) > _MOST_PORTS:
            return {Port(tuple(places), is_input): [at for each in places.values() for at in each]}
        return {Port((value,), is_input): at for value, at in places.items()}


def _width_px(box: Size | Sketch) -> float:
    return box.least_width_px if isinstance(box, Sketch) else box[0]
