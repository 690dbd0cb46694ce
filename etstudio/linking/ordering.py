"""The order of each partition's nodes, and the nodes whose place in it stays in doubt."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from etstudio.linking.export_order import ExportOrder
from etstudio.model.graph import Graph
from etstudio.model.operators import family, importance
from etstudio.model.record import RecordedMethod

Misfit = Callable[[int, list[int]], float]  # how badly an instruction's events fit its nodes in this order
_Orders = dict[int, list[int]]  # by instruction

_LEAST_FITTING = 0.9  # of the partitions, for the rest to count as exceptions to a way of ordering
_MOST_RIVALS = 4000  # of one handle; more are all in doubt


def order_partitions(
    record: RecordedMethod,
    partitions: _Orders,
    order: ExportOrder,
    misfit: Misfit,
    unsettled: Collection[int],
) -> tuple[_Orders, set[int]]:
    """An order counts only if it gives the recorded list of handles. Partitions with none are left out."""
    graph, handle = record.graph, record.graph.handle.tolist()
    repeating = [i for i, nodes in partitions.items() if len({handle[node] for node in nodes}) < len(nodes)]
    orders, doubtful = dict[int, list[int]](), set[int]()
    if repeating:
        stable = order.when_cut(partitions)
        ways = [stable, {index: order.sorted_again(nodes) for index, nodes in stable.items()}]
        fitting = [
            {i: nodes for i, nodes in way.items() if _is_listed(record.partitions.get(i, []), nodes, handle)}
            for way in ways
        ]
        most = max(len(way) for way in fitting)
        best = [way for way in fitting if len(way) == most >= _LEAST_FITTING * len(partitions)]
        best = _by_events(graph, best, misfit)
        orders = best[0] if best else {}
        for way in best[1:]:
            pairs = (pair for i in orders for pair in zip(orders[i], way.get(i, orders[i]), strict=False))
            doubtful.update(one for one, other in pairs if one != other)
    for index in (index for index in repeating if index not in orders):
        doubtful |= _rivals(record, partitions[index])
    for pieces in (record.nodes_of_handle[own] for own in unsettled):
        if rivals := _rivals(record, pieces):
            # One in the wrong partition shifts all that follow it. Products are counted, and stay right.
            counts = Counter(graph.op[node] for node in pieces)
            doubtful |= rivals | {
                n for n in pieces if counts[graph.op[n]] > 1 and importance(graph.op[n]) < 2
            }
    return orders, doubtful


def order_operators(graph: Graph, nodes: _Orders, operators: Iterable[int], places: list[int]) -> _Orders:
    """Gives the `operators` that share a handle and a target their nodes in the order of `places`."""
    alike: dict[tuple[int, str], list[int]] = {}
    for index in sorted(operators):
        node = nodes[index][0]
        alike.setdefault((int(graph.handle[node]), graph.target[node]), []).append(index)
    return {
        index: own
        for indices in alike.values()
        for index, own in zip(
            indices, sorted((nodes[i] for i in indices), key=lambda own: places[own[0]]), strict=True
        )
    }


def _is_listed(listed: list[int], nodes: list[int], handle: list[int]) -> bool:
    """The list also names each result that is taken from a node with several."""
    rest = iter(listed)
    return all(handle[node] in rest for node in nodes)


def _by_events(graph: Graph, ways: list[_Orders], misfit: Misfit) -> list[_Orders]:
    """The ways that the kernels agree with best."""
    if len(ways) < 2:
        return ways
    one, other = ways
    telling = [
        index
        for index in one.keys() & other.keys()
        if [graph.op[node] for node in one[index]] != [graph.op[node] for node in other[index]]
    ]
    costs = [sum(misfit(index, way[index]) for index in telling) for way in ways]
    return [way for way, cost in zip(ways, costs, strict=True) if cost == min(costs)]


def _rivals(record: RecordedMethod, nodes: Iterable[int]) -> set[int]:
    """Those that share handle and operator with another of them that could run before or after."""
    graph, groups = record.graph, dict[int, dict[str, list[int]]]()
    for node in nodes:
        groups.setdefault(int(graph.handle[node]), {}).setdefault(family(graph.op[node]), []).append(node)
    return {
        node
        for handle, kinds in groups.items()
        if any(len(own) > 1 for own in kinds.values())
        for node in _unordered(graph, record.nodes_of_handle.get(handle, []), kinds)
    }


def _unordered(graph: Graph, pieces: list[int], kinds: Mapping[str, list[int]]) -> set[int]:
    if len(pieces) > _MOST_RIVALS:
        return {node for own in kinds.values() if len(own) > 1 for node in own}
    bit = {node: 1 << place for place, node in enumerate(pieces)}
    before, after = dict(bit), dict(bit)
    makers = {n: [m for m in graph.values.producer[graph.inputs[n]].tolist() if m in bit] for n in pieces}
    for node in pieces:
        for maker in makers[node]:
            before[node] |= before[maker]
    for node in reversed(pieces):
        for maker in makers[node]:
            after[maker] |= after[node]
    masks = [(own, sum(bit.get(node, 0) for node in own)) for own in kinds.values()]
    return {n for own, mask in masks for n in own if n in bit and mask & ~(before[n] | after[n])}
