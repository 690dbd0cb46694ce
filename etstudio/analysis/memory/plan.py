"""A method's memory plan: its arenas, what is alive in them, and the nodes behind it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory.dataflow import Dataflow, Form, computing_node
from etstudio.analysis.memory.lifetimes import Allocations, Role
from etstudio.analysis.selection import Selection, select_events, select_nodes
from etstudio.model.columns import NONE, Flags, Floats, Ints, ints, spans, sum_by
from etstudio.model.graph import Frame, ValueKind
from etstudio.model.profile import Method
from etstudio.util.cache import cached_while_held
from etstudio.util.frozen import frozen

_STRIPES_AT_ONCE = 256  # bounds the memory that a plan with very many offsets needs


@frozen
class Arena:
    id: int
    nbytes: int
    alive: Ints  # bytes, at each instruction

    @property
    def peak_instruction(self) -> int:
        return int(self.alive.argmax())

    @property
    def peak_bytes(self) -> int:
        return int(self.alive.max())

    @property
    def gap_bytes(self) -> int:
        """What is unused even at the peak: fragmentation, alignment and padding."""
        return max(self.nbytes - self.peak_bytes, 0)


class Owner(NamedTuple):
    """Where an allocation comes from."""

    name: str
    node: int  # that makes it; for inputs and state, the first that takes it
    module: str


class MemoryPlan:
    """Each arena is sized for its own peak, so `peak_bytes` and `gap_bytes` are sums over the arenas."""

    def __init__(self, method: Method) -> None:
        self.method, self._flow = method, Dataflow(method)
        assert method.plan is not None
        assert self._flow.planned is not None
        self.plan, self.allocations = method.plan, self._flow.planned[0]
        self.steps = max(len(self.plan.opcode), 1)
        self.holds_data: Flags = self.allocations.role != Role.RESERVED
        self.arenas = [
            Arena(
                id_,
                size,
                alive_bytes(self.allocations, self.holds_data & (self.allocations.arena == id_), self.steps),
            )
            for id_, size in enumerate(self.plan.arena_bytes)
            if id_ and size > 0
        ]
        self.planned_bytes = sum(arena.nbytes for arena in self.arenas)
        self.peak_bytes = sum(arena.peak_bytes for arena in self.arenas)
        self.gap_bytes = sum(arena.gap_bytes for arena in self.arenas)
        self.state: Ints = np.flatnonzero(self.allocations.role == Role.STATE)
        self.state_bytes = int(self.allocations.nbytes[self.state].sum())
        self.is_upper_bound = bool(self.plan.values.dynamic[self.allocations.value].any())

    def alive_at(self, arena: Arena, instruction: int) -> Ints:
        """Allocations, largest first."""
        a = self.allocations
        alive = np.flatnonzero(
            self.holds_data & (a.arena == arena.id) & (a.first <= instruction) & (a.last >= instruction)
        )
        return alive[np.argsort(-a.nbytes[alive], kind="stable")]

    def shares_of_peak(self, arena: Arena) -> Iterator[tuple[int, int]]:
        """Each allocation at the peak, with its bytes that none below it holds too. They add up."""
        alive, covered = self.alive_at(arena, arena.peak_instruction), 0
        for allocation in alive[np.argsort(self.allocations.offset[alive], kind="stable")].tolist():
            start = int(self.allocations.offset[allocation])
            end = max(start + int(self.allocations.nbytes[allocation]), covered)
            yield allocation, end - max(start, covered)
            covered = end

    def form(self, allocation: int) -> Form:
        return Form.planned(self.plan.values, int(self.allocations.value[allocation]))

    def role(self, allocation: int) -> Role:
        return Role(int(self.allocations.role[allocation]))

    def owner(self, allocation: int) -> Owner:
        graph, writer = self.method.graph, int(self.allocations.writer[allocation])
        if writer < 0:
            return self._given_owners[allocation]
        node = int(self.nodes[allocation])
        if node < 0:
            return Owner(self.method.instructions.title[writer], NONE, "")
        return Owner(graph.name[node], node, graph.module[node])

    def source(self, allocation: int) -> Frame | None:
        node = self.owner(allocation).node
        return self.method.graph.source[node] if node >= 0 else None

    @cached_property
    def nodes(self) -> Ints:
        """The node that makes each allocation, or -1."""
        writers = self.allocations.writer
        nodes = np.append(self.method.instructions.primary, NONE)[writers]
        for partition in self.method.partitions:
            results = self._flow.results[partition]
            forms = [Form.planned(self.plan.values, value) for value in results]
            for result, value in zip(results, self._flow.output_values(partition, forms), strict=True):
                if value >= 0 and (allocation := self.allocations.of_value[result]) >= 0:
                    nodes[allocation] = computing_node(self.method.graph, value)
        return ints(nodes)

    def selection(self, allocations: Ints) -> Selection:
        nodes = [self.owner(allocation).node for allocation in allocations.tolist()]
        if any(node >= 0 for node in nodes):
            return select_nodes(self.method, nodes)
        writers = self.allocations.writer[allocations]
        users = self._flow.readers.gather(allocations[writers < 0])[:1]
        return select_events(self.method, np.concatenate([writers, users]))

    def selected(self, selection: Selection) -> Flags:
        """The allocations that the selected nodes and instructions make; for inputs and state, first take."""
        nodes = self.nodes.copy()
        for allocation, owner in self._given_owners.items():
            nodes[allocation] = owner.node
        return np.isin(nodes, selection.nodes) | np.isin(self.allocations.writer, selection.instructions)

    @cached_property
    def _given_owners(self) -> dict[int, Owner]:
        """Of inputs and state, which keep the order that they have in the graph."""
        graph, plan = self.method.graph, self.plan
        given = np.flatnonzero(self.allocations.writer < 0)
        inputs, claimed, owners = plan.inputs.tolist(), set(), {}
        for allocation in given[np.argsort(self.allocations.value[given])].tolist():
            planned = int(self.allocations.value[allocation])
            is_input = planned in inputs
            candidates = self._placeholders(allocation, ValueKind.INPUT if is_input else ValueKind.BUFFER)
            value, node = next((pair for pair in candidates if pair[0] not in claimed), (NONE, NONE))
            claimed.add(value)
            name = plan.values.qualified_name.get(planned) or graph.values.qualified_name.get(value, "")
            module = name.rpartition(".")[0] if name else graph.module[node] if node >= 0 else ""
            fallback = f"input {inputs.index(planned)}" if is_input else f"buffer {planned}"
            owners[allocation] = Owner(
                name or (graph.values.name[value] if value >= 0 else fallback), node, module
            )
        return owners

    def _placeholders(self, allocation: int, kind: ValueKind) -> list[tuple[int, int]]:
        """The graph's values of this kind and form, each with its first node; its readers' own come first."""
        graph, form = self.method.graph, self.form(allocation)
        readers = set(self._flow.readers[allocation])
        fitting = [value for value in self._values_of_kind[kind] if form.fits(graph, value)]
        users = {value: graph.consumers[value] for value in fitting}
        fitting.sort(
            key=lambda value: readers.isdisjoint(self.method.links.instruction[users[value]].tolist())
        )
        return [(value, users[value][0] if users[value] else NONE) for value in fitting]

    @cached_property
    def _values_of_kind(self) -> dict[ValueKind, list[int]]:
        kinds = self.method.graph.values.kind
        return {kind: np.flatnonzero(kinds == kind).tolist() for kind in (ValueKind.INPUT, ValueKind.BUFFER)}


_shared_plan = cached_while_held(MemoryPlan)


def memory_plan(method: Method) -> MemoryPlan | None:
    return None if method.plan is None else _shared_plan(method)


def node_bytes(method: Method) -> Floats:
    """The planned bytes of each node's outputs; NaN where it has none, as inside a partition."""
    sizes = np.zeros(len(method.graph), np.int64)
    if memory := memory_plan(method):
        known = (memory.nodes >= 0) & memory.holds_data
        sizes[:] = sum_by(memory.nodes[known], memory.allocations.nbytes[known], len(sizes))
    return np.where(sizes > 0, sizes, np.nan)


def alive_bytes(allocations: Allocations, chosen: Flags, steps: int) -> Ints:
    """The bytes in use at each instruction. A byte counts once, even where two tensors share it.

    The arena is cut into stripes at every tensor's edges, and each stripe's lifetimes are merged.
    """
    offset, first, end = allocations.offset[chosen], allocations.first[chosen], allocations.last[chosen] + 1
    edges, places = np.unique([offset, offset + allocations.nbytes[chosen]], return_inverse=True)
    widths, (bottom, top) = np.diff(edges), places.reshape(2, -1)
    changes = np.zeros(steps + 1, np.int64)
    for start in range(0, len(widths), _STRIPES_AT_ONCE):
        low, high = (np.clip(edge, start, start + _STRIPES_AT_ONCE) for edge in (bottom, top))
        stripe, tensor = spans(low, high - low), np.repeat(np.arange(len(low)), high - low)
        order = np.argsort(stripe * (steps + 1) + first[tensor])
        stripe, tensor = stripe[order], tensor[order]
        base = stripe * (steps + 1)
        covered = np.maximum.accumulate(np.append(0, base + end[tensor]))[:-1] - base
        np.add.at(changes, np.clip(covered, first[tensor], end[tensor]), widths[stripe])
        np.add.at(changes, end[tensor], -widths[stripe])
    return np.cumsum(changes[:-1])
