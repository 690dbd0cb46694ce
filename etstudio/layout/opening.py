"""Which groups to open."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from etstudio.analysis.selection import Selection
from etstudio.layout.grouping import GraphGrouping, GroupKind
from etstudio.layout.outline import Group, Outline
from etstudio.model.columns import Floats, Ints
from etstudio.model.profile import NodeStatus

_ALL_OPEN_NODES = 40
_ALL_OPEN_FLAT_NODES = 2000
_FEWEST_BOXES = 6
_MOST_REVEALED_NODES = 12


@dataclass(frozen=True)
class Opening:
    """The open groups. It can stand for all of them, which are not known until they are opened."""

    is_all: bool = False
    flipped: frozenset[Group] = frozenset()
    revealed: frozenset[Group] = frozenset()  # for the selection's sake, and closed again when it moves on

    def __contains__(self, group: object) -> bool:
        return group in self.revealed or (group in self.flipped) != self.is_all

    def setting(self, groups: Iterable[Group], is_open: bool) -> "Opening":
        """The user's own choice, which also keeps what was revealed."""
        flipped = self.flipped - self.revealed if self.is_all else self.flipped | self.revealed
        return Opening(
            self.is_all, flipped.difference(groups) if is_open == self.is_all else flipped.union(groups)
        )

    def revealing(self, outline: Outline, selection: Selection, nodes: list[int]) -> "Opening":
        """Open around these nodes, down to the group that is itself selected."""
        groups, own = set(), replace(self, revealed=frozenset())
        for node in nodes:
            for group in outline.holders(node):
                if not (is_selected(group, selection) and _is_opaque(outline, group)):
                    groups.add(group)
                if is_selected(group, selection):
                    break
        return replace(self, revealed=frozenset(g for g in groups if g not in own and g is not outline.root))


def first_opening(outline: Outline) -> Opening:
    """A small graph whole; else enough of a large one that there is something to see."""
    limit = _ALL_OPEN_FLAT_NODES if outline.grouping == GraphGrouping.FLAT else _ALL_OPEN_NODES
    if len(outline.root.nodes) <= limit:
        return Opening(True, frozenset(g for g in outline.subgroups(outline.root) if _is_opaque(outline, g)))
    opened: set[Group] = set()
    boxes = len(outline.children(outline.root))
    closed = [group for group in outline.subgroups(outline.root) if not _is_opaque(outline, group)]
    while closed and boxes < _FEWEST_BOXES:
        largest = max(closed, key=lambda group: len(group.nodes))
        opened.add(largest)
        boxes += len(outline.children(largest)) - 1
        closed = [group for group in closed if group is not largest] + outline.subgroups(largest)
    return Opening(flipped=frozenset(opened))


def groups_under(outline: Outline, group: Group) -> Iterator[Group]:
    for inner in outline.subgroups(group):
        yield inner
        yield from groups_under(outline, inner)


def leading_nodes(nodes: Ints, ticks: Floats | None) -> list[int]:
    """The nodes worth going to, hottest first: all of a few, and one of many."""
    if ticks is not None:
        nodes = nodes[np.argsort(-np.nan_to_num(ticks[nodes], nan=-1), kind="stable")]
    ranked: list[int] = nodes.tolist()
    return ranked if len(ranked) <= _MOST_REVEALED_NODES else ranked[:1]


def is_selected(group: Group, selection: Selection) -> bool:
    """Whether the group is the selected module or partition, or lies in the selected module."""
    kind, name, owner = group.key
    if kind == GroupKind.PARTITION:
        return owner in selection.instructions
    is_module = kind == GroupKind.MODULE and bool(selection.module)
    return is_module and f"{name}.".startswith(f"{selection.module}.")


def _is_opaque(outline: Outline, group: Group) -> bool:
    """A partition that is timed only as a whole says more closed than open."""
    if group.key.kind != GroupKind.PARTITION:
        return False
    statuses = set(outline.method.links.status[group.nodes].tolist())
    return NodeStatus.IN_PARTITION in statuses and NodeStatus.TIMED not in statuses
