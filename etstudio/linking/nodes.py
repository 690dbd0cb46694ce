"""Gives each node to one instruction.

Nodes with a common ancestor share a debug handle, and can lie in different instructions. So the
instructions are replayed in order, and each takes nodes of its own name whose inputs are ready.
What `schedule` and `correspondence` have placed is taken as given.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from etstudio.backends.base import Backend, Partition
from etstudio.linking.schedule import times_listed
from etstudio.linking.signatures import Step
from etstudio.linking.unmapped import infer_nodes
from etstudio.model.columns import NONE, Ragged
from etstudio.model.operator_names import OperatorName
from etstudio.model.operators import CONTROL_FLOW, QUANTIZATION, REMOVABLE, VIEWS, family
from etstudio.model.profile import Link
from etstudio.model.record import RecordedMethod
from etstudio.model.trace import LoggedEvent

Logged = Mapping[int, Sequence[LoggedEvent]]  # by delegate instruction
PartitionOf = Callable[[int, list[int]], Partition]  # from an instruction and its nodes


@dataclass
class Assignment:
    nodes: dict[int, list[int]] = field(default_factory=dict)  # by instruction
    links: dict[int, Link] = field(default_factory=dict)
    disagreeing: list[int] = field(default_factory=list)  # operators whose handle names another operator
    doubtful: frozenset[int] = frozenset()  # nodes that might have changed places with another
    node_of_operator: dict[int, dict[int, int]] = field(default_factory=dict)  # see `Partition`


def replay(
    record: RecordedMethod,
    steps: Mapping[int, Step],
    backends: Mapping[int, Backend],
    events: Logged,
    partition_of: PartitionOf,
    placed: Mapping[int, int],
) -> Assignment:
    """`placed` holds the instruction of some nodes, or -1 for one that is in no partition."""
    return _Replay(record, steps, backends, events, partition_of, placed).run()


class _Replay:
    def __init__(
        self,
        record: RecordedMethod,
        steps: Mapping[int, Step],
        backends: Mapping[int, Backend],
        events: Logged,
        partition_of: PartitionOf,
        placed: Mapping[int, int],
    ) -> None:
        self.record, self.graph, self.steps, self.backends = record, record.graph, steps, backends
        self.events, self.partition_of = events, partition_of
        self.placed, self.node_of_operator = placed, {index: node for node, index in placed.items()}
        self.result = Assignment()
        self.handle: list[int] = self.graph.handle.tolist()
        self.family = [family(op) for op in self.graph.op]
        self.owner = [NONE] * len(self.graph)
        made, used, _ = self.graph.edges
        self.producers = Ragged.grouped(used, made, len(self.graph)).tolist()
        self.last_claim: dict[int, int] = {}
        self.spare = Counter(zip(self.handle, self.family, strict=True))  # nodes that no operator will need
        for index in sorted([*record.operators, *record.partitions]):
            for handle in record.partitions.get(index) or [record.operators.get(index, NONE)]:
                self.last_claim[handle] = index
            if index in record.operators:
                self.spare[record.operators[index], family(steps[index].name.op)] -= 1
        self.last_claim.pop(NONE, None)
        self.distinct_backends = set(backends.values())

    def run(self) -> Assignment:
        unmatched = []
        for index in sorted(self.steps):
            if index in self.record.partitions:
                self._take(index, self._partition_nodes(index), Link.RECORDED)
            elif index not in self.record.operators or not self._take_by_handle(index):
                unmatched.append(index)
        free = [
            node
            for node, owner in enumerate(self.owner)
            if owner == NONE and (self.result.disagreeing or self.handle[node] not in self.last_claim)
        ]
        for index, nodes in infer_nodes(self.graph, free, unmatched, self.steps, self.backends).items():
            self._take(index, nodes, Link.INFERRED)
        return self.result

    def _take(self, index: int, nodes: list[int], link: Link) -> None:
        for node in nodes:
            self.owner[node] = index
        if nodes:
            self.result.nodes[index], self.result.links[index] = nodes, link

    def _take_by_handle(self, index: int) -> bool:
        handle, name = self.record.operators[index], self.steps[index].name
        if index in self.node_of_operator:
            self._take(index, [self.node_of_operator[index]], Link.INFERRED)
            return True
        own = [
            node
            for node in self.record.nodes_of_handle.get(handle, ())
            if self.owner[node] == NONE and self.placed.get(node, NONE) == NONE
        ]
        wanted = family(name.op)
        fitting = [node for node in own if self.family[node] == wanted]
        is_certain = len(fitting) == 1
        if not fitting and (
            not name.op or not name.is_aten
        ):  # A backend's own kernel may replace any operator.
            fitting = [node for node in own if self.graph.op[node] not in CONTROL_FLOW]
            is_certain = len(fitting) == 1 and not name.op
        if not fitting:
            if name.op and not name.may_lack_node and len(self.graph):
                self.result.disagreeing.append(index)
            return False
        node = (
            fitting[0]
            if len(fitting) == 1
            else min(fitting, key=lambda node: self._misfit(node, index, name))
        )
        self._take(index, [node], Link.RECORDED if is_certain else Link.INFERRED)
        return True

    def _misfit(self, node: int, index: int, name: OperatorName) -> tuple[int, ...]:
        op, is_scalar = self.graph.op[node], self.graph.target[node].endswith(".Scalar")
        waits = not self._is_ready(node, index)
        # Partitioning sorts a graph anew: what could run first then does.
        ready_since = max((self.owner[maker] for maker in self.producers[node]), default=NONE)
        turn = ready_since if self.record.partitions else node
        if name.op:
            is_glue = self.family[node] != family(name.op) and (op in QUANTIZATION or op in REMOVABLE)
            return is_glue, is_scalar != name.overload.startswith("Scalar"), waits, turn
        return (
            waits,
            op in VIEWS,
            any(backend.can_run(self.graph, node) for backend in self.distinct_backends),
            turn,
        )

    def _is_ready(self, node: int, index: int, taken: Iterable[int] = ()) -> bool:
        pending = list(self.producers[node])
        while pending:
            maker = pending.pop()
            if self.owner[maker] == NONE and maker not in taken:
                if self.graph.op[maker] in VIEWS:  # A view on the CPU is no instruction.
                    pending += self.producers[maker][:1]
                elif self.last_claim.get(self.handle[maker], NONE) >= index:
                    return False
        return True

    def _partition_nodes(self, index: int) -> list[int]:
        handles, backend = self.record.partitions[index], self.backends[index]
        listed = Counter(handles)
        taken: dict[int, None] = {}
        could = (node for handle in listed for node in self.record.nodes_of_handle.get(handle, ()))
        free = sorted(node for node in could if self.owner[node] == NONE)
        known = {node: self.placed[node] == index for node in free if node in self.placed}
        if any(self.last_claim.get(handle, index) > index for handle in listed):
            partition = self.partition_of(index, self._in_listed_order(free, handles))
            known |= backend.membership(self.events.get(index, ()), partition)
        for node in free:
            key = (self.handle[node], self.family[node])
            is_last_chance = self.last_claim[self.handle[node]] == index and node not in self.placed
            if (
                is_last_chance
                or known.get(node)
                or (
                    node not in known
                    and self.spare[key] > 0
                    and backend.can_run(self.graph, node)
                    and self._is_ready(node, index, taken)
                )
            ):
                taken[node] = None
                self.spare[key] -= 1
        self._trim(index, taken, listed, known)
        return self._in_listed_order(taken, handles)

    def _trim(self, index: int, taken: dict[int, None], listed: Counter[int], known: dict[int, bool]) -> None:
        """Give back, from the partition's borders, what its handle list has no place for."""
        excess, users = Counter[int](), Counter[int]()
        for node in taken:
            excess[self.handle[node]] += times_listed(self.graph, node)
            users.update(self.producers[node])
        excess.subtract(listed)
        if max(excess.values(), default=0) <= 0:
            return
        views = {node for node in taken if self.graph.op[node] in VIEWS}
        idle = self.backends[index].idle_nodes(self.events.get(index, ()), self.graph, list(taken))
        for suspects in (views, idle, set(taken)):
            for node in [node for node in reversed(taken) if node in suspects and not known.get(node)]:
                handle = self.handle[node]
                if node in views:
                    can_go = not users[node] or taken.keys().isdisjoint(self.producers[node])
                else:
                    can_go = not users[node] and self.last_claim[handle] > index
                if can_go and excess[handle] > 0:
                    del taken[node]
                    users.subtract(self.producers[node])
                    excess[handle] -= times_listed(self.graph, node)
                    self.spare[handle, self.family[node]] += 1

    def _in_listed_order(self, taken: Iterable[int], handles: list[int]) -> list[int]:
        positions: dict[int, list[int]] = {}
        for position, handle in enumerate(handles):
            positions.setdefault(handle, []).append(position)
        used, order = Counter[int](), {}
        for node in taken:
            own = positions[self.handle[node]]
            order[node] = own[min(used[self.handle[node]], len(own) - 1)]
            used[self.handle[node]] += times_listed(self.graph, node)
        return sorted(order, key=order.__getitem__)
