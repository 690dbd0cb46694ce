"""Selections across the two sides of a comparison."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from etstudio.analysis.selection import (
    Selection,
    select_centres,
    select_events,
    select_module,
    select_nodes,
    selected_centres,
)
from etstudio.comparison.matching import Matching
from etstudio.comparison.rows import Members
from etstudio.model.columns import NONE, Ints, ints
from etstudio.model.profile import Method
from etstudio.model.sides import Side, opposite


def partner_of(
    selection: Selection, side: Side, matching: Matching, centre_partners: dict[Side, Ints]
) -> Selection:
    own, other = (matching.a, matching.b) if side == "a" else (matching.b, matching.a)
    back = opposite(side)
    if selection.module is not None:
        paths = matching.paths if side == "a" else {b: a for a, b in matching.paths.items()}
        if matching.by_module and selection.module in paths:
            return select_module(other, paths[selection.module])
    centres = _found(centre_partners[side][selected_centres(own, selection)])
    by_node = matching.by_module or not len(centres)
    nodes = _found(matching.node_partners[side][ints(selection.nodes)]) if by_node else ints()
    kernels = other.cost_centres.kernel[centres]
    whole = other.cost_centres.instruction[centres][kernels == NONE].tolist()
    if not set(own.partitions).isdisjoint(selection.instructions):
        if by_node:
            whole += _filled(other, other.links.partition, nodes, matching.node_partners[back])
        else:
            whole += _filled(other, other.cost_centres.instruction, centres, centre_partners[back])
    return _joined(select_nodes(other, nodes), select_events(other, whole, kernels))


def select_members(method: Method, rows: Sequence[Members | None]) -> Selection:
    nodes = [node for row in rows if row for node in row.nodes]
    centres = [centre for row in rows if row and not row.nodes for centre in row.centres]
    return _joined(select_nodes(method, nodes), select_centres(method, centres))


def holder_of(method: Method, selection: Selection) -> Callable[[Members | None], bool]:
    """A test of whether one side of a row holds anything selected."""
    centres, nodes = set(np.flatnonzero(selected_centres(method, selection)).tolist()), set(selection.nodes)
    return lambda row: (
        row is not None and not (centres.isdisjoint(row.centres) and nodes.isdisjoint(row.nodes))
    )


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
