"""The tree of groups that open and close. A group's contents are worked out when first asked for."""

import math
from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import chain, groupby, takewhile

from etstudio.analysis.labels import short_module
from etstudio.layout.flow import Flow
from etstudio.layout.grouping import GraphGrouping, GroupKind, Key, drawing_order, nestings, shared_nesting
from etstudio.model.columns import Ints, ints
from etstudio.model.profile import Method
from etstudio.util.cache import cached_while_held

MOST_BOXES = 150  # in one group: Graphviz slows down sharply above this
_STRETCH_BOXES = 100


@dataclass(eq=False)
class Group:
    key: Key
    nodes: list[int]  # all the way down
    depth: int  # how many keys of its nodes' nestings it stands for
    title: str = ""  # of a module
    is_part: bool = False  # of a module or a partition that is drawn as several groups
    children: "list[Child] | None" = field(default=None, repr=False)

    @cached_property
    def node_column(self) -> Ints:
        """`nodes`, to index with."""
        return ints(self.nodes)

    @cached_property
    def node_set(self) -> frozenset[int]:
        return frozenset(self.nodes)


Child = Group | int  # or a node


@dataclass(eq=False)
class _Piece:
    """Nodes of one key that can be drawn as one box."""

    key: Key | None
    nodes: list[int] = field(default_factory=list)
    followers: set[int] = field(default_factory=set)  # pieces


class Outline:
    """Edges between the children of a group never form a cycle: a module that data leaves and comes back
    to, such as one that is called twice, becomes several groups."""

    def __init__(self, method: Method, grouping: GraphGrouping) -> None:
        self.method, self.grouping = method, grouping
        self.flow = Flow.of(method.graph)
        self._nestings = nestings(method, grouping)
        self.root = self._module_group(drawing_order(method.graph), 0)

    def within(self, group: Group) -> "Outline":
        """The same groups, with this one as the root."""
        inner = copy(self)
        inner.root = group
        return inner

    def children(self, group: Group) -> list[Child]:
        """In topological order."""
        if group.children is None:
            children = self._split(group)
            while len(children) > MOST_BOXES:
                children = _stretches(children, group)
            group.children = children
        return group.children

    def subgroups(self, group: Group) -> list[Group]:
        return [child for child in self.children(group) if isinstance(child, Group)]

    def holders(self, node: int) -> Iterator[Group]:
        """The groups around a node, from the root inwards."""
        group: Group | None = self.root
        while group:
            yield group
            group = next((inner for inner in self.subgroups(group) if node in inner.node_set), None)

    def _split(self, group: Group) -> list[Child]:
        if all(len(self._nestings[node]) == group.depth for node in group.nodes):
            return list(group.nodes)
        pieces = self._pieces(group)
        children = [self._child(piece, group.depth) for piece in pieces]
        if group.is_part or len(pieces) > len({piece.key or piece for piece in pieces}):
            for child in children:
                if isinstance(child, Group):
                    child.is_part = len(child.nodes) < self._node_counts[child.key]
        return children

    @cached_property
    def _node_counts(self) -> Counter[Key]:
        return Counter(chain.from_iterable(self._nestings))

    def _child(self, piece: _Piece, depth: int) -> Child:
        if piece.key and piece.key.kind != GroupKind.MODULE:
            return Group(piece.key, piece.nodes, depth + 1)
        return piece.nodes[0] if len(piece.nodes) == 1 else self._module_group(piece.nodes, depth)

    def _module_group(self, nodes: list[int], depth: int) -> Group:
        """One group for a module and the wrappers around it."""
        shared = shared_nesting([self._nestings[node] for node in nodes])[depth:]
        keys = list(takewhile(lambda key: key.kind == GroupKind.MODULE, shared))
        if not keys:
            return Group(Key(GroupKind.MODULE), nodes, depth)
        title = short_module(keys[0].name) + keys[-1].name.removeprefix(keys[0].name)
        return Group(keys[-1], nodes, depth + len(keys), title)

    def _pieces(self, group: Group) -> list[_Piece]:
        pieces: list[_Piece] = []
        piece_of: dict[int, int] = {}
        latest: dict[Key, int] = {}
        sources, producer, is_ordered = self.flow.sources, self.flow.producer, True
        for key, nodes in self._runs(group):
            producers = {producer[source] for node in nodes for source in sources[node]}
            feeders = {piece_of[node] for node in producers if node in piece_of}
            at = latest.get(key) if key else None
            if at is None or _reaches(pieces, at, feeders - {at}):
                at = len(pieces)
                pieces.append(_Piece(key))
            if key:
                latest[key] = at
            pieces[at].nodes += nodes
            piece_of.update(dict.fromkeys(nodes, at))
            for feeder in feeders - {at}:
                pieces[feeder].followers.add(at)
                is_ordered = is_ordered and feeder < at
        return pieces if is_ordered else _in_order(pieces)

    def _runs(self, group: Group) -> Iterator[tuple[Key | None, list[int]]]:
        """Consecutive nodes of one subgroup; each of the group's own nodes alone."""
        step = slice(group.depth, group.depth + 1)
        for keys, run in groupby(group.nodes, lambda node: self._nestings[node][step]):
            nodes = list(run)
            yield from [(keys[0], nodes)] if keys else ((None, [node]) for node in nodes)


outline_of = cached_while_held(Outline)


def nodes_of(child: Child) -> list[int]:
    return child.nodes if isinstance(child, Group) else [child]


def _reaches(pieces: list[_Piece], start: int, goals: set[int]) -> bool:
    seen, waiting = {start}, [start]
    while goals and waiting:
        followers = pieces[waiting.pop()].followers - seen
        if followers & goals:
            return True
        seen |= followers
        waiting += followers
    return False


def _in_order(pieces: list[_Piece]) -> list[_Piece]:
    # Sorted from the end, so that each piece comes as late as it can: next to what needs it.
    sorter = TopologicalSorter({at: piece.followers for at, piece in enumerate(pieces)})
    sorter.prepare()
    ready: list[int] = []
    backwards = []
    while sorter.is_active():
        for at in sorter.get_ready():
            heappush(ready, -at)
        at = -heappop(ready)
        backwards.append(pieces[at])
        sorter.done(at)
    return backwards[::-1]


def _stretches(children: list[Child], holder: Group) -> list[Child]:
    size = math.ceil(len(children) / math.ceil(len(children) / _STRETCH_BOXES))
    stretches: list[Child] = []
    first = 1
    for start in range(0, len(children), size):
        inner = children[start : start + size]
        nodes = [node for child in inner for node in nodes_of(child)]
        stretch = Group(Key(GroupKind.STRETCH, holder.key.name, holder.key.owner), nodes, holder.depth)
        stretch.title, stretch.children = f"nodes {first:,}–{first + len(nodes) - 1:,}", inner
        stretches.append(stretch)
        first += len(nodes)
    return stretches
