"""Selections across the two sides of a comparison."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from etstudio.analysis.comparison.matching import Matching
from etstudio.analysis.comparison.rows import Members
from etstudio.analysis.selection import (
    Selection,
    select_events,
    select_homes,
    select_module,
    select_nodes,
    selected_homes,
)
from etstudio.analysis.sides import Side, opposite
from etstudio.model.columns import NONE, Ints, ints
from etstudio.model.profile import Method


def partner_of(
    selection: Selection, side: Side, matching: Matching, home_partners: dict[Side, Ints]
) -> Selection:
    own, other = (matching.a, matching.b) if side == "a" else (matching.b, matching.a)
    back = opposite(side)
    if selection.module is not None:
        paths = matching.paths if side == "a" else {b: a for a, b in matching.paths.items()}
        if matching.by_module and selection.module in paths:
            return select_module(other, paths[selection.module])
    homes = _found(home_partners[side][selected_homes(own, selection)])
    by_node = matching.by_module or not len(homes)
    nodes = _found(matching.node_partners[side][ints(selection.nodes)]) if by_node else ints()
    kernels = other.homes.kernel[homes]
    whole = other.homes.instruction[homes][kernels == NONE].tolist()
    if not set(own.partitions).isdisjoint(selection.instructions):
        if by_node:
            whole += _filled(other, other.links.partition, nodes, matching.node_partners[back])
        else:
            whole += _filled(other, other.homes.instruction, homes, home_partners[back])
    return _joined(select_nodes(other, nodes), select_events(other, whole, kernels))


def select_members(method: Method, rows: Sequence[Members | None]) -> Selection:
    nodes = [node for row in rows if row for node in row.nodes]
    homes = [home for row in rows if row and not row.nodes for home in row.homes]
    return _joined(select_nodes(method, nodes), select_homes(method, homes))


def holder_of(method: Method, selection: Selection) -> Callable[[Members | None], bool]:
    """A test of whether one side of a row holds anything selected."""
    homes, nodes = set(np.flatnonzero(selected_homes(method, selection)).tolist()), set(selection.nodes)
    return lambda row: row is not None and not (homes.isdisjoint(row.homes) and nodes.isdisjoint(row.nodes))


def _found(partners: Ints) -> Ints:
    return ints(partners[partners != NONE])


def _filled(method: Method, instruction_of: Ints, chosen: Ints, partners: Ints) -> list[int]:
    """The partitions in which all that has a partner is chosen."""
    left_out = np.setdiff1d(np.flatnonzero(partners != NONE), chosen)
    filled = set(instruction_of[chosen].tolist()) - set(instruction_of[left_out].tolist())
    return sorted(filled.intersection(method.partitions))


def _joined(nodes: Selection, events: Selection) -> Selection:
    """Both at once; empty if neither holds anything."""
    if not (nodes.nodes or events.instructions or events.kernels):
        return Selection()
    return replace(
        events if events.instructions or not nodes.nodes else nodes,
        nodes=tuple(sorted({*nodes.nodes, *events.nodes})),
        instructions=tuple(sorted({*nodes.instructions, *events.instructions})),
        kernels=tuple(sorted({*nodes.kernels, *events.kernels})),
    )
