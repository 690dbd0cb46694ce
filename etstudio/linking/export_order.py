"""The order that export leaves a graph in.

It cuts out the partitions from last to first, and sorts what is left breadth first after each cut. So the
first one cut keeps the model's own order, and all else runs level by level.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

from etstudio.model.columns import NONE
from etstudio.model.graph import Graph, ValueKind

_MOST_REPLAYS = 8  # Each one sorts the whole graph again.


class ExportOrder:
    def __init__(self, graph: Graph) -> None:
        self._graph, self.size = graph, len(graph)

    @cached_property
    def _producer(self) -> list[int]:
        return list(self._graph.values.producer.tolist())

    @cached_property
    def _inputs(self) -> list[list[int]]:
        return self._graph.inputs.tolist()

    @cached_property
    def _outputs(self) -> list[list[int]]:
        return self._graph.outputs.tolist()

    @cached_property
    def by_level(self) -> list[int]:
        """Each node's place, once the graph is sorted and before any partition is cut."""
        return self._places(range(self.size), {})

    def with_partitions(self, partitions: Mapping[int, list[int]]) -> list[int]:
        """Each node's place, once these partitions are cut. Their nodes order their results."""
        partition_of = {node: index for index, nodes in partitions.items() for node in nodes}
        return self._places(sorted(range(self.size), key=self.by_level.__getitem__), partition_of)

    def when_cut(self, partitions: Mapping[int, list[int]]) -> dict[int, list[int]]:
        """Each partition's nodes as they stood when it was cut, which is how they run."""
        orders, replays, earliest = dict[int, list[int]](), 0, NONE
        for index in sorted(partitions, key=lambda index: -max(partitions[index])):
            places: Sequence[int] = self.by_level if orders else range(self.size)
            if orders and earliest < index and replays < _MOST_REPLAYS:  # One that feeds it may be cut.
                places, replays = self.with_partitions(orders), replays + 1
            earliest = min(earliest, index) if orders else index
            orders[index] = sorted(partitions[index], key=places.__getitem__)
        return orders

    def sorted_again(self, nodes: list[int]) -> list[int]:
        """Older releases of torch also sort a partition's own nodes breadth first, its weights among them."""
        inside, kind = set(nodes), self._graph.values.kind
        users = self._users(nodes, {node: node for node in nodes}, {})
        values = [step - self.size for step in users if step >= self.size]
        weights = sorted(self.size + value for value in values if kind[value] >= ValueKind.PARAMETER)
        results = [self.size + value for value in values if self._producer[value] in inside]
        own = {step: users[step] for step in [*weights, *results, *nodes] if step in users}
        return [step for step in _breadth_first([*weights, *nodes], own) if step < self.size]

    def _places(self, nodes: Sequence[int], partition_of: Mapping[int, int]) -> list[int]:
        heads: dict[int, int] = {}
        step = {n: heads.setdefault(partition_of[n], n) if n in partition_of else n for n in nodes}
        given = [self.size + value for value, maker in enumerate(self._producer) if maker == NONE]
        steps = [*given, *(node for node in nodes if step[node] == node)]
        order = _breadth_first(steps, self._users(nodes, step, partition_of))
        places = {own: place for place, own in enumerate(order)}
        return [places.get(step[node], len(order)) for node in range(self.size)]

    def _users(
        self, nodes: Sequence[int], step: Mapping[int, int], partition_of: Mapping[int, int]
    ) -> dict[int, dict[int, None]]:
        """A step is a node, or `size + value` for an input, a weight, or taking one of several results."""
        users: dict[int, dict[int, None]] = {}
        for node in nodes:
            for value in self._inputs[node]:
                maker = self._producer[value]
                if step.get(maker) != step[node]:
                    is_taken = maker == NONE or maker in partition_of or len(self._outputs[maker]) > 1
                    users.setdefault(self.size + value if is_taken else maker, {})[step[node]] = None
        for node in chain(partition_of, nodes):
            for value in self._outputs[node]:
                if self.size + value in users:
                    users.setdefault(step[node], {})[self.size + value] = None
        return users


def _breadth_first(steps: Iterable[int], users: Mapping[int, Iterable[int]]) -> list[int]:
    waits: dict[int, int] = {}
    for own in users.values():
        for user in own:
            waits[user] = waits.get(user, 0) + 1
    queue, order = deque(step for step in steps if step not in waits), []
    while queue:
        order.append(done := queue.popleft())
        for user in users.get(done, ()):
            waits[user] -= 1
            if not waits[user]:
                queue.append(user)
    return order
