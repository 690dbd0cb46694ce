"""Gives each node its instruction and its place there, from the cheapest evidence that settles it."""

from collections.abc import Mapping
from dataclasses import replace

from etstudio.backends.base import Backend
from etstudio.linking.correspondence import corresponding_nodes
from etstudio.linking.export_order import ExportOrder
from etstudio.linking.exported import Exported
from etstudio.linking.nodes import Assignment, Logged, replay
from etstudio.linking.ordering import order_operators, order_partitions
from etstudio.linking.schedule import schedule_of
from etstudio.linking.signatures import Step
from etstudio.model.columns import NONE
from etstudio.model.profile import Link
from etstudio.model.record import RecordedMethod


def assign_nodes(
    exported: Exported, steps: Mapping[int, Step], backends: Mapping[int, Backend], events: Logged
) -> Assignment:
    if (record := exported.record) is None:
        return exported.from_program[1]

    def misfit(index: int, nodes: list[int]) -> float:
        partition = replace(exported.partition(index, nodes), delegate=None)  # A blob fits any order.
        return backends[index].distance(events[index], partition) if index in events else 0

    order = ExportOrder(record.graph)
    schedule = schedule_of(record, steps, backends, order)
    assigned = replay(record, steps, backends, events, exported.partition, schedule.partition)
    if not (events or schedule.partition or schedule.unsettled):
        return assigned  # The order inside a partition tells only which kernel is whose.
    partitions = {index: nodes for index, nodes in assigned.nodes.items() if index in record.partitions}
    orders, doubtful = order_partitions(record, partitions, order, misfit, schedule.unsettled)
    assigned.nodes |= orders
    assigned.doubtful = frozenset(doubtful)
    if shared := [i for i, own in assigned.nodes.items() if schedule.partition.get(own[0]) == NONE]:
        places = order.with_partitions(partitions | orders)
        assigned.nodes |= order_operators(record.graph, assigned.nodes, shared, places)
    if not (doubtful and exported.plan):
        guessed = {node for own in schedule.unsettled for node in record.nodes_of_handle[own]} & doubtful
        assigned.links |= {i: Link.INFERRED for i, own in partitions.items() if not guessed.isdisjoint(own)}
        return assigned

    found = _in_program(exported, record, {int(record.graph.handle[node]) for node in doubtful})
    placed = {node: index for index, own in found.items() for node in own.values()}
    handle = record.graph.handle.tolist()
    owner = {node: index for index, nodes in assigned.nodes.items() for node in nodes}
    refuted = {handle[node] for node, index in placed.items() if owner.get(node) != index}
    kept = {node: owner.get(node, NONE) for node in schedule.partition if handle[node] not in refuted}
    if refuted:
        assigned = replay(record, steps, backends, events, exported.partition, kept | placed)
        assigned.nodes |= {i: own for i, own in orders.items() if set(own) == set(assigned.nodes.get(i, ()))}
    assigned.doubtful = frozenset(doubtful - placed.keys())
    assigned.node_of_operator = found
    return assigned


def _in_program(exported: Exported, record: RecordedMethod, wanted: set[int]) -> dict[int, dict[int, int]]:
    """By instruction, and by operator in its blob: the node of one of the `wanted` handles that it is."""
    program, layout = exported.from_program
    places = {own: (index, at) for index, nodes in layout.nodes.items() for at, own in enumerate(nodes)}
    handles = {
        own: record.operators.get(index, int(program.handle[own])) for own, (index, _) in places.items()
    }
    listed = {index: set(own) for index, own in record.partitions.items()}
    found: dict[int, dict[int, int]] = {}
    for own, node in corresponding_nodes(record, program, handles).items():
        index, at = places[own]
        if handles[own] in wanted and (index in record.operators or handles[own] in listed.get(index, ())):
            found.setdefault(index, {})[at] = node
    return found
