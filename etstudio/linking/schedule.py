"""Which partition has which node of a debug handle that several instructions list.

A partitioner starts at the results, and gives each partition all that it can take. So the instructions are
walked backwards. If that fills every list of a handle exactly, its nodes can lie in no other way.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from etstudio.backends.base import Backend
from etstudio.linking.export_order import ExportOrder
from etstudio.linking.signatures import Step
from etstudio.model.columns import NONE, Ragged
from etstudio.model.graph import Graph
from etstudio.model.operators import REMOVABLE, VIEWS, family, is_bookkeeping
from etstudio.model.record import RecordedMethod

_Kind = tuple[int, str, bool]  # a handle, a family of operators, and whether it takes a scalar


@dataclass
class Schedule:
    partition: dict[int, int] = field(default_factory=dict)  # by node; -1 for one that is in none
    unsettled: set[int] = field(default_factory=set)  # handles


def schedule_of(
    record: RecordedMethod, steps: Mapping[int, Step], backends: Mapping[int, Backend], order: ExportOrder
) -> Schedule:
    claims: dict[int, list[int]] = {}
    for index in sorted([*record.operators, *record.partitions]):
        listed = record.partitions[index] if index in record.partitions else [record.operators[index]]
        for handle in dict.fromkeys(listed):
            claims.setdefault(handle, []).append(index)
    shared = {h for h, own in claims.items() if len(own) > 1 and len(record.nodes_of_handle.get(h, ())) > 1}
    if not shared or not record.partitions:
        return Schedule()
    return _Walk(record, steps, set(backends.values()), order, claims, shared).run()


def times_listed(graph: Graph, node: int) -> int:
    """How often a partition lists a node's handle: each used one of several results counts too."""
    outputs = graph.outputs[node]
    return 1 + (
        sum("_unused_" not in graph.values.name[value] for value in outputs) if len(outputs) > 1 else 0
    )


class _Walk:
    def __init__(
        self,
        record: RecordedMethod,
        steps: Mapping[int, Step],
        backends: set[Backend],
        order: ExportOrder,
        claims: Mapping[int, list[int]],
        shared: set[int],
    ) -> None:
        self.record, self.graph, self.order, self.shared = record, record.graph, order, shared
        graph = self.graph
        self.handle: list[int] = graph.handle.tolist()
        self.partition_of = {
            node: own[0]
            for handle, own in claims.items()
            if handle not in shared and own[0] in record.partitions
            for node in record.nodes_of_handle.get(handle, ())
        }
        self.kind = {node: self._kind(node) for handle in shared for node in record.nodes_of_handle[handle]}
        self.kind_of_operator = {
            index: (handle, family(name.op), name.overload.startswith("Scalar"))
            for index, handle in sorted(record.operators.items())
            if handle in shared and (name := steps[index].name).op
        }
        self.can_run = {node: any(own.can_run(graph, node) for own in backends) for node in self.kind}
        self.unsettled: set[int] = set()
        self.on_cpu = Counter(self.kind_of_operator.values())
        self.alike = Counter(self.kind.values())
        self.refused = self._refused(backends)
        for kind in {self.kind[node] for node in self.refused}:
            del self.on_cpu[kind]  # Its other nodes are all delegated.
        listed = Counter(handle for handles in record.partitions.values() for handle in handles)
        unnamed = {h for i, h in record.operators.items() if i not in self.kind_of_operator}
        self.delegated = {n for h in shared for n in self._delegated(h, listed[h], h not in unnamed)}
        made, used, _ = graph.edges
        self.producers = Ragged.grouped(used, made, len(graph)).tolist()
        self.users_left: list[int] = Ragged.grouped(made, used, len(graph)).counts.tolist()
        self.ready: dict[int, list[int]] = {}  # by handle: nodes for partitions, whose users are placed
        self.for_cpu: list[int] = []

    def run(self) -> Schedule:
        fixed: dict[int, list[int]] = {}
        for node, index in self.partition_of.items():
            fixed.setdefault(index, []).append(node)
        for node in (node for node, left in enumerate(self.users_left) if not left):
            self._release(node)
        gap = Counter[_Kind]()
        for index in sorted([*self.record.partitions, *self.kind_of_operator], reverse=True):
            if index in self.record.partitions:
                self._fill_gap(gap)
                self._fill_partition(index, fixed.get(index, []))
                gap.clear()
            else:
                gap[self.kind_of_operator[index]] += 1
        self._fill_gap(gap)
        self.unsettled.update(self.handle[node] for node in self.kind if self.users_left[node] != NONE)
        settled = (node for node in self.kind if self.handle[node] not in self.unsettled)
        return Schedule({node: self.partition_of.get(node, NONE) for node in settled}, self.unsettled)

    def _kind(self, node: int) -> _Kind:
        overload = self.graph.target[node].rpartition(".")[2]
        return self.handle[node], family(self.graph.op[node]), overload.startswith("Scalar")

    def _refused(self, backends: set[Backend]) -> set[int]:
        """Of kinds that run in both places: the nodes that no backend takes, if they fill the CPU's calls."""
        refused: dict[_Kind, list[int]] = {}
        for node, kind in self.kind.items():
            if 0 < self.on_cpu[kind] < self.alike[kind] and all(
                own.refusal(self.graph, node) for own in backends
            ):
                refused.setdefault(kind, []).append(node)
        return {node for kind, nodes in refused.items() if len(nodes) == self.on_cpu[kind] for node in nodes}

    def _delegated(self, handle: int, listed: int, has_names: bool) -> list[int]:
        """The nodes that may lie in partitions. Some operators are in no instruction if they do not."""
        nodes, ops = self.record.nodes_of_handle[handle], self.graph.op
        left = [
            n for n in nodes if self.alike[self.kind[n]] > self.on_cpu[self.kind[n]] and n not in self.refused
        ]
        left = left if has_names else [node for node in left if self.can_run[node]]
        needed = {n for n in left if ops[n] not in REMOVABLE and not is_bookkeeping(self.graph.target[n])}
        readings = (
            [node for node in left if node in needed or self.can_run[node]],
            [node for node in left if node in needed or (self.can_run[node] and ops[node] not in VIEWS)],
            left,
            [node for node in left if node in needed],
        )
        for chosen in readings:
            on_cpu = {self.kind[node]: times_listed(self.graph, node) for node in chosen}
            elsewhere = sum(self.on_cpu[kind] * places for kind, places in on_cpu.items())
            if sum(times_listed(self.graph, node) for node in chosen) - elsewhere == listed:
                return chosen
        self.unsettled.add(handle)
        return readings[0]

    def _release(self, node: int) -> None:
        if node in self.delegated:
            self.ready.setdefault(self.handle[node], []).append(node)
        elif node not in self.partition_of:
            self.for_cpu.append(node)

    def _place(self, node: int) -> None:
        self.users_left[node] = NONE
        for maker in self.producers[node]:
            if self.users_left[maker] > 0:
                self.users_left[maker] -= 1
                if not self.users_left[maker]:
                    self._release(maker)

    def _fill_gap(self, gap: Counter[_Kind]) -> None:
        """Between two partitions. Of a kind that runs in both places, it takes as many as it has calls."""
        wanted = {kind: count for kind, count in gap.items() if 0 < self.on_cpu[kind] < self.alike[kind]}
        while True:
            while self.for_cpu:
                self._place(self.for_cpu.pop())
            for kind, count in wanted.items():
                own = [node for node in self.ready.get(kind[0], ()) if self.kind[node] == kind]
                if count and own:
                    refused = [node for node in own if not self.can_run[node]]
                    wanted[kind] -= len(chosen := self._take(kind[0], refused or own, count))
                    self.for_cpu += chosen
            if not self.for_cpu:
                return

    def _fill_partition(self, index: int, fixed: list[int]) -> None:
        room = Counter(handle for handle in self.record.partitions[index] if handle in self.shared)
        for node in fixed:
            self._place(node)
        while open_handles := [h for h, count in room.items() if count > 0 and self.ready.get(h)]:
            for handle in open_handles:
                for node in self._take(handle, self.ready[handle], room[handle]):
                    self.partition_of[node] = index
                    room[handle] -= times_listed(self.graph, node)
                    self._place(node)
        for handle, count in room.items():
            # A node that is left over could have been here in place of another.
            if count or any(not self.on_cpu[self.kind[node]] for node in self.ready.get(handle, ())):
                self.unsettled.add(handle)

    def _take(self, handle: int, nodes: list[int], count: int) -> list[int]:
        if len(nodes) > count:
            self.unsettled.add(handle)
            nodes = sorted(nodes, key=self.order.by_level.__getitem__)[-count:]
        taken = set(nodes)
        self.ready[handle] = [node for node in self.ready[handle] if node not in taken]
        return nodes
