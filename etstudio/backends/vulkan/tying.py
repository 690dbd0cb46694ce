"""Ties a partition's dispatches to its nodes. The record's map is of another graph, so it is never used."""

from collections.abc import Sequence

from etstudio.backends.base import KernelLinks, Partition
from etstudio.backends.vulkan import shaders
from etstudio.backends.vulkan.calls import LAYOUT_CHANGE
from etstudio.backends.vulkan.dispatches import Dispatch
from etstudio.backends.vulkan.fusion import Origins, origins
from etstudio.backends.vulkan.operators import Operators, dispatches_of, operators_of
from etstudio.backends.vulkan.shader_names import pair_by_kind
from etstudio.model.profile import NodeStatus
from etstudio.model.trace import LoggedEvent


def tie(events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
    links = KernelLinks(inserted={at for at, event in enumerate(events) if shaders.is_inserted(event.name)})
    if not partition.nodes:
        return links
    dispatches = dispatches_of(events)
    bare = {at: own.shader for at, own in dispatches.items() if at not in links.inserted}
    operators = _operators(dispatches, partition)
    if operators is None:
        ops = [partition.graph.op[node] for node in partition.nodes]
        links.nodes = {at: [partition.nodes[place]] for at, place in pair_by_kind(bare, ops).items()}
        return links
    found = _origins(operators, partition)
    of_dispatch = operators.of_dispatch or pair_by_kind(bare, operators.graph.op)
    for position, operator in of_dispatch.items():
        if operator in found.inserted:
            links.inserted.add(position)
        elif operator in found.nodes:
            links.nodes[position] = found.nodes[operator]
    if found.is_complete and not partition.is_own_graph:
        links.statuses = dict.fromkeys(found.dropped, NodeStatus.FOLDED)
    return links


def membership(events: Sequence[LoggedEvent], partition: Partition) -> dict[int, bool]:
    operators = _operators(dispatches_of(events), partition)
    if operators is None:
        return {}
    found = _origins(operators, partition)
    strangers = set(partition.nodes) - found.dropped if found.is_complete else ()
    return dict.fromkeys(strangers, False) | {node: True for own in found.nodes.values() for node in own}


def distance(events: Sequence[LoggedEvent], partition: Partition) -> float:
    """Methods with the same operators, such as prefill and decode, differ in their sizes."""
    ran = operators_of(dispatches_of(events), None)
    return len(ran.graph) - len(origins(ran.graph, partition.graph, partition.nodes).nodes) if ran else 0


def exported_nodes(partition: Partition) -> dict[int, int]:
    operators = _operators({}, partition) if partition.nodes else None
    return {at: own[0] for at, own in _origins(operators, partition).nodes.items()} if operators else {}


def _operators(dispatches: dict[int, Dispatch], partition: Partition) -> Operators | None:
    return operators_of(dispatches, partition.delegate.graph if partition.delegate else None)


def _origins(operators: Operators, partition: Partition) -> Origins:
    planned = operators.graph
    if partition.is_own_graph and partition.delegate and planned is partition.delegate.graph:
        inserted = {at for at, target in enumerate(planned.target) if target == LAYOUT_CHANGE}
        return Origins({at: [node] for at, node in enumerate(partition.nodes)}, inserted, set(), True)
    return origins(planned, partition.graph, partition.nodes)
