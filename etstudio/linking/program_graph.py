"""A graph made from a program's instructions and tensors, for when there is no record."""

import math
from functools import cached_property

from etstudio.linking.nodes import Assignment
from etstudio.model.builder import GraphBuilder
from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.operator_names import parse_operator
from etstudio.model.profile import Link
from etstudio.model.program import Delegate, Opcode, Plan


def program_graph(plan: Plan) -> tuple[Graph, Assignment]:
    maker = _Maker(plan)
    for index, (opcode, callee) in enumerate(zip(plan.opcode.tolist(), plan.callee.tolist(), strict=True)):
        arguments = plan.arguments[index]
        if opcode == Opcode.KERNEL:
            maker.add_operator(index, plan.operators[callee], arguments)
        elif opcode == Opcode.DELEGATE:
            maker.add_partition(index, plan.delegates[callee], arguments)
        elif opcode == Opcode.MOVE and arguments[0] in maker.latest:
            maker.latest[arguments[1]] = maker.latest[arguments[0]]
    results = [maker.read(slot) for slot in maker.tensors(plan.outputs.tolist())]
    return maker.builder.finish(results), maker.assignment


class _Maker:
    """A slot is an entry of the plan's value table; each write to it makes a new value of the graph."""

    def __init__(self, plan: Plan) -> None:
        self.values = plan.values
        self.builder, self.assignment = GraphBuilder(), Assignment()
        self.latest: dict[int, int] = {}
        self._is_tensor: list[bool] = plan.values.is_tensor.tolist()
        self._places = list(zip(plan.values.arena.tolist(), plan.values.arena_offset.tolist(), strict=True))
        self._latest_at: dict[tuple[int, int], int] = {}  # slots
        self._inputs = set(plan.inputs.tolist())
        self._last_given = int(plan.inputs.max()) if len(plan.inputs) else len(self._places)
        for position, slot in enumerate(self.tensors(plan.inputs.tolist())):
            self._write(slot, self._new_value(slot, f"input_{position}", ValueKind.INPUT))

    def tensors(self, slots: list[int]) -> list[int]:
        listed = (
            own for slot in slots for own in ([slot] if self._is_tensor[slot] else self.values.members[slot])
        )
        return [slot for slot in listed if self._is_tensor[slot]]

    def read(self, slot: int) -> int:
        if slot not in self.latest:
            if (base := self._base_of_view(slot)) is not None:
                return self.latest[base]
            kind = ValueKind.BUFFER if self._places[slot][0] >= 0 else ValueKind.CONSTANT
            value = self.latest[slot] = self._new_value(slot, f"value_{slot}", kind)
            if slot in self.values.qualified_name:
                self.builder.qualified_names[value] = self.values.qualified_name[slot]
        return self.latest[slot]

    def add_operator(self, index: int, operator: str, arguments: list[int]) -> None:
        name, written = parse_operator(operator), self.tensors(arguments[-1:])
        is_in_place = name.op.endswith("_")
        read = [slot for slot in self.tensors(arguments[:-1]) if is_in_place or slot not in written]
        read = read[:1] + [slot for slot in read[1:] if not self._is_scratch(slot)]
        self._add_whole(index, name.op, ".".join(filter(None, name)), read, written, {})

    def add_partition(self, index: int, delegate: Delegate, arguments: list[int]) -> None:
        inner = delegate.graph
        slots = self.tensors(arguments) if inner is None else arguments  # A blob lists sizes as well.
        count = delegate.output_count
        if count is None:
            count = max(sum(not self._is_known(slot) for slot in slots), 1)
        read, written = slots[: max(len(slots) - count, 0)], slots[max(len(slots) - count, 0) :]
        if inner is None or not len(inner):
            facts = {"blob_bytes": delegate.blob_bytes, **delegate.compile_specs, **delegate.facts}
            self._add_whole(
                index, "delegate", delegate.backend, self.tensors(read), self.tensors(written), facts
            )
            return
        filled = zip(delegate.inputs.tolist(), read, strict=False)
        values = {value: self.read(slot) for value, slot in filled if self._is_tensor[slot]}
        self._assign(index, [self._add_inner(index, inner, node, values) for node in range(len(inner))])
        for slot, result in zip(written, inner.results.tolist(), strict=False):
            if result in values and self._is_tensor[slot]:
                self._write(slot, values[result])

    def _add_inner(self, index: int, inner: Graph, node: int, values: dict[int, int]) -> int:
        def copied(value: int) -> int:
            own = inner.values
            name, kind = f"{index}.{own.name[value]}", ValueKind(int(own.kind[value]))
            values[value] = self.builder.add_value(name, own.dtype[value], own.shape[value], kind)
            return values[value]

        return self.builder.add_node(
            name=f"partition_{index}_{inner.name[node]}",
            op=inner.op[node],
            target=inner.target[node],
            inputs=[values[value] if value in values else copied(value) for value in inner.inputs[node]],
            outputs=[copied(value) for value in inner.outputs[node]],
            literals=inner.attributes(node),
            handle=int(inner.handle[node]),
        )

    def _add_whole(
        self,
        index: int,
        op: str,
        target: str,
        read: list[int],
        written: list[int],
        literals: dict[str, object],
    ) -> None:
        inputs = [self.read(slot) for slot in read]
        outputs = [self._new_value(slot, f"value_{slot}", ValueKind.ACTIVATION) for slot in written]
        for slot, value in zip(written, outputs, strict=True):
            self._write(slot, value)
        node = self.builder.add_node(
            name=f"{op}_{index}", op=op, target=target, inputs=inputs, outputs=outputs, literals=literals
        )
        self._assign(index, [node])

    def _assign(self, index: int, nodes: list[int]) -> None:
        self.assignment.nodes[index], self.assignment.links[index] = nodes, Link.RECORDED

    def _base_of_view(self, slot: int) -> int | None:
        """A static view is no instruction, only the same memory, type and number of elements."""
        base, values = self._latest_at.get(self._places[slot]), self.values
        if base is None or values.dtype[base] != values.dtype[slot]:
            return None
        return base if math.prod(values.sizes[base]) == math.prod(values.sizes[slot]) else None

    def _is_scratch(self, slot: int) -> bool:
        """Planned, but neither given, written nor a view: it may lie where a dead tensor did."""
        place = self._places[slot]
        if place[0] < 0 or slot <= self._last_given or self._is_known(slot):
            return False
        return self._base_of_view(slot) is None and place not in self._given_places

    @cached_property
    def _given_places(self) -> set[tuple[int, int]]:
        """Of buffers, which come before the inputs. An input's place is used again."""
        return {
            place for slot, place in enumerate(self._places[: self._last_given]) if slot not in self._inputs
        }

    def _is_known(self, slot: int) -> bool:
        return slot in self.latest or bool(self.values.constant[slot])

    def _write(self, slot: int, value: int) -> None:
        self.latest[slot] = value
        if self._places[slot][0] >= 0 and 0 not in self.values.sizes[slot]:
            self._latest_at[self._places[slot]] = slot

    def _new_value(self, slot: int, name: str, kind: ValueKind) -> int:
        sizes = self.values.sizes[slot]
        shape = tuple(f"≤{size}" for size in sizes) if self.values.dynamic[slot] else tuple(sizes)
        return self.builder.add_value(name, SCALAR_TYPES.get(int(self.values.dtype[slot]), ""), shape, kind)
