"""Which value of the graph a tensor of the running program is."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory.lifetimes import Allocations, Uses, allocate, tensor_uses
from etstudio.model.columns import NONE, Ragged
from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.model.graph import Graph
from etstudio.model.operators import is_conversion
from etstudio.model.profile import InstructionKind, Method
from etstudio.model.program import PlanValues


class Form(NamedTuple):
    dtype: str
    shape: tuple[int, ...]

    @classmethod
    def planned(cls, values: PlanValues, value: int) -> "Form":
        return cls(SCALAR_TYPES.get(int(values.dtype[value]), "?"), tuple(values.sizes[value]))

    @property
    def text(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"

    def fits(self, graph: Graph, value: int) -> bool:
        shape = graph.values.shape[value]
        if shape is None or len(shape) != len(self.shape) or graph.values.dtype[value] != self.dtype:
            return False
        return all(isinstance(size, str) or size == own for size, own in zip(shape, self.shape, strict=True))


def computing_node(graph: Graph, value: int) -> int:
    """The node that made a value, before any quantizing: those nodes name no module and no source line."""
    node = int(graph.values.producer[value])
    while node >= 0 and is_conversion(graph.op[node]) and (inputs := graph.inputs[node]):
        earlier = int(graph.values.producer[inputs[0]])
        if not 0 <= earlier < node:
            break
        node = earlier
    return node


class Dataflow:
    def __init__(self, method: Method) -> None:
        self.method = method

    @cached_property
    def planned(self) -> tuple[Allocations, Uses] | None:
        plan = self.method.plan
        return (
            None if plan is None else allocate(plan, tensor_uses(plan, self.method.instructions.output_count))
        )

    @cached_property
    def results(self) -> Ragged:
        """The plan's tensors that each instruction returns; none without a plan."""
        size = len(self.method.instructions)
        if self.planned is None:
            return Ragged.grouped(np.zeros(0, int), np.zeros(0, int), size)
        uses = self.planned[1]
        return Ragged.grouped(uses.instruction[uses.is_result], uses.value[uses.is_result], size)

    @cached_property
    def readers(self) -> Ragged:
        """For each allocation, the instructions that take it."""
        assert self.planned is not None
        allocations, uses = self.planned
        read = np.where(uses.is_result, NONE, allocations.of_value[uses.value])
        return Ragged.grouped(read, uses.instruction, len(allocations))

    def allocation_of(self, value: int) -> int:
        return int(self.planned[0].of_value[value]) if self.planned and value >= 0 else NONE

    def output_count(self, partition: int) -> int:
        recorded = int(self.method.instructions.output_count[partition])
        return (
            recorded if recorded >= 0 else len(self.results[partition]) or len(self._leaving(partition)) or 1
        )

    def output_values(self, instruction: int, forms: Sequence[Form]) -> list[int]:
        """The graph's value for each tensor that the instruction returned; -1 where none fits.

        Outputs of one form are told apart by who reads them, and else by the order they are made in.
        """
        graph, free, chosen = self.method.graph, self._candidates(instruction), [NONE] * len(forms)
        planned = self.results[instruction]
        for slot in self._order_made(instruction, len(forms)):
            fitting = [value for value in free if forms[slot].fits(graph, value)]
            if len(fitting) > 1 and len(planned) == len(forms):
                readers = self._planned_readers(planned[slot])
                fitting.sort(key=lambda value: len(readers ^ self._readers(value, instruction)))
            if fitting:
                chosen[slot] = fitting[0]
                free.remove(fitting[0])
        return chosen

    def _candidates(self, instruction: int) -> list[int]:
        """An operator's own outputs, unless nodes that were fused into it carry them on."""
        primary, leaving = int(self.method.instructions.primary[instruction]), self._leaving(instruction)
        own = self.method.graph.outputs[primary] if primary >= 0 else []
        return own if set(leaving) <= set(own) else leaving

    def _order_made(self, instruction: int, count: int) -> list[int]:
        plan = self.method.plan
        if plan and self.method.instructions.kind[instruction] == InstructionKind.DELEGATE:
            inner = plan.delegates[plan.callee[instruction]].graph
            if inner and len(inner.results) == count:
                return sorted(range(count), key=inner.values.producer[inner.results].tolist().__getitem__)
        return list(range(count))

    def _leaving(self, instruction: int) -> list[int]:
        """The values that its nodes make for others."""
        graph = self.method.graph
        nodes = self.method.instructions.nodes[instruction]
        inside = set(nodes)
        return [
            value
            for node in nodes
            for value in graph.outputs[node]
            if value in self._returned or not inside.issuperset(graph.consumers[value])
        ]

    @cached_property
    def _returned(self) -> Collection[int]:
        return set(self.method.graph.results.tolist())

    def _planned_readers(self, value: int) -> set[int]:
        allocation = self.allocation_of(value)
        return set(self.readers[allocation]) if allocation >= 0 else set()

    def _readers(self, value: int, writer: int) -> set[int]:
        """The instructions that take a value of the graph, or a view of it."""
        graph, instruction_of = self.method.graph, self.method.links.instruction
        readers, seen, waiting = set(), set(), graph.consumers[value]
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                readers.add(int(instruction_of[node]))
                if instruction_of[node] < 0 or "view" in graph.op[node]:
                    waiting += graph.consumers.gather(graph.outputs[node]).tolist()
        return readers - {NONE, writer}
