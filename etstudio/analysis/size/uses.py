"""Each use of a weight by a method. Programs keep few names, so most come from the method's graph."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.cost_centres import described_nodes
from etstudio.analysis.memory.dataflow import Form
from etstudio.analysis.memory.lifetimes import tensor_uses
from etstudio.backends import backend_named
from etstudio.backends.base import Partition
from etstudio.model.columns import NONE, Floats
from etstudio.model.dtypes import tensor_bytes
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.inputs import FileKind
from etstudio.model.operators import CONTROL_FLOW, Category, category_of, importance, is_conversion, kind_of
from etstudio.model.profile import Method
from etstudio.model.program import Delegate, Plan

_PARAMETRIZED = re.compile(r"parametrizations\.(\w+)\.original\d*$")  # as torchao leaves a weight's name


class WeightRole(StrEnum):
    WEIGHT = "weight"  # the matrix of a convolution, a product or an embedding
    BIAS = "bias"
    SCALES = "scales"
    STATE = "initial state"
    CONSTANT = "constant"
    UNUSED = "unused constant"


class WeightUse(NamedTuple):
    key: str  # in named data or a .ptd
    place: int  # with no key: its start in the .pte if it is in a delegate, else its `PlanValues.constant`
    nbytes: int
    form: Form
    role: WeightRole
    name: str
    module: str
    node: int
    instruction: int
    in_delegate: bool


def weight_uses(plan: Plan, method: Method | None) -> Iterator[WeightUse]:
    """`method` is None for a plan that fits none of the profile's."""
    names = _Names(method)
    yield from _constants(plan, names)
    for instruction, delegate in plan.delegate_calls():
        yield from _of_delegate(instruction, delegate, names)


def _constants(plan: Plan, names: "_Names") -> Iterator[WeightUse]:
    values, uses = plan.values, tensor_uses(plan, np.full(len(plan.opcode), NONE))
    is_stored = values.is_tensor & ((values.constant > 0) | values.external)
    kept = is_stored[uses.value]
    pairs = list(zip(uses.value[kept].tolist(), uses.instruction[kept].tolist(), strict=True))
    is_stored[uses.value] = False
    pairs += [(value, NONE) for value in np.flatnonzero(is_stored).tolist()]
    nbytes, numbers = tensor_bytes(values.dtype, values.sizes).tolist(), values.constant.tolist()
    is_external, is_state = values.external.tolist(), (values.arena >= 0).tolist()
    for value, instruction in pairs:
        form, own_name = Form.planned(values, value), values.qualified_name.get(value, "")
        source, node = names.of_constant(instruction, form)
        role = WeightRole.STATE if is_state[value] else names.role(source, node)
        if instruction == NONE and not is_state[value] and value not in plan.outputs:
            role = WeightRole.UNUSED
        key = own_name if is_external[value] else ""
        name, module = names.name_and_module(source, node, role, own_name)
        yield WeightUse(
            key, numbers[value], nbytes[value], form, role, name, module, node, instruction, False
        )


def _of_delegate(instruction: int, delegate: Delegate, names: "_Names") -> Iterator[WeightUse]:
    if (inner := delegate.graph) is None:
        return
    stored = defaultdict(list)
    for weight in delegate.weights:
        stored[weight.value].append(weight)
    readers = [
        (at, [own for own in inputs if own in stored]) for at, inputs in enumerate(inner.inputs.tolist())
    ]
    unread = stored.keys() - set(inner.inputs.items.tolist())
    exported = names.exported_nodes(instruction, delegate)
    for inner_node, values in (*readers, *((NONE, [value]) for value in sorted(unread))):
        sources, node = names.of_blob(instruction, inner, inner_node, values, exported.get(inner_node, NONE))
        for value, source in zip(values, sources, strict=True):
            form = Form(inner.values.dtype[value] or "?", _extents(inner, value))
            for weight in stored[value]:
                role = WeightRole.SCALES if weight.scales else _role(inner, value, inner_node)
                name, module = names.name_and_module(NONE if weight.scales else source, node, role)
                place = weight.key, weight.start, weight.nbytes
                own = Form(weight.scales[0], weight.scales[1:]) if weight.scales else form
                yield WeightUse(*place, own, role, name, module, node, instruction, True)


class _Names:
    """Hands out the graph's weights, each as a value with the node that it is for."""

    def __init__(self, method: Method | None) -> None:
        self._method = method
        self._waiting = _weight_readers(method) if method else {}

    def of_constant(self, instruction: int, form: Form) -> tuple[int, int]:
        if waiting := self._waiting.get((instruction, math.prod(form.shape))):
            return waiting.pop(0)
        is_known = self._method is not None and instruction != NONE
        return NONE, int(
            self._method.instructions.primary[instruction]
        ) if self._method and is_known else NONE

    def exported_nodes(self, instruction: int, delegate: Delegate) -> dict[int, int]:
        if (method := self._method) is None or instruction == NONE:
            return {}
        nodes, is_own = method.instructions.nodes[instruction], method.graph_source != FileKind.RECORD
        partition = Partition(method.graph, nodes, [], {}, delegate, is_own_graph=is_own)
        return backend_named(delegate.backend).exported_nodes(partition)

    def of_blob(
        self, instruction: int, inner: Graph, inner_node: int, values: list[int], node: int
    ) -> tuple[list[int], int]:
        """The graph's value for each of a blob node's weights, and the graph's node.

        Where the backend names no `node`, the largest weight decides.
        """
        sources = dict.fromkeys(values, NONE)
        if self._method is None or inner_node == NONE:
            return [NONE] * len(values), NONE
        graph, handle, kind = self._method.graph, inner.handle[inner_node], kind_of(inner.op[inner_node])
        for value in sorted(sources, key=lambda value: -_elements(inner, value)):
            waiting = self._waiting.get((instruction, _elements(inner, value)), [])
            if node != NONE:
                fitting = [pair for pair in waiting if pair[1] == node]
            else:
                fitting = [pair for pair in waiting if handle != NONE and graph.handle[pair[1]] == handle]
                fitting = fitting or [pair for pair in waiting if kind_of(graph.op[pair[1]]) == kind]
            if fitting:
                waiting.remove(fitting[0])
                sources[value], node = fitting[0]
            elif node == NONE:
                break
        return [sources[value] for value in values], node

    def role(self, value: int, node: int) -> WeightRole:
        if self._method is None or NONE in (value, node):
            return WeightRole.CONSTANT
        return _role(self._method.graph, value, node)

    def name_and_module(self, value: int, node: int, role: WeightRole, name: str = "") -> tuple[str, str]:
        if self._method is None:
            return name or role.value, name.rpartition(".")[0]
        graph = self._method.graph
        name = _PARAMETRIZED.sub(r"\1", name or graph.values.qualified_name.get(value, ""))
        module = name.rpartition(".")[0] or (graph.module[node] if node != NONE else "")
        if not name or name.startswith("_"):  # A quantizer's own names, such as _frozen_param3, tell nothing.
            name = f"{module or (self._node_titles[node] if node != NONE else '')} {role}".strip()
        return name, module

    @cached_property
    def _node_titles(self) -> list[str]:
        """As the hot spots have them."""
        nodes = described_nodes(self._method) if self._method else []
        return [f"{node.op} #{node.number}" if node.number else node.op for node in nodes]


def _role(graph: Graph, value: int, node: int) -> WeightRole:
    if node == NONE:
        return WeightRole.UNUSED
    if not (importance(graph.op[node]) == 2 or category_of(graph.op[node]) == Category.EMBEDDING):
        return WeightRole.CONSTANT
    inputs, is_attention = graph.inputs[node], category_of(graph.op[node]) == Category.ATTENTION
    weights = [own for own in inputs if graph.values.kind.item(own) >= ValueKind.PARAMETER]
    is_largest = all(_elements(graph, value) >= _elements(graph, own) for own in weights)
    if len(_extents(graph, value)) > 1 and is_largest and not is_attention:
        return WeightRole.WEIGHT
    is_bias = len(_extents(graph, value)) == 1 and value in inputs and len(inputs) == 3 and not is_attention
    return WeightRole.BIAS if is_bias and importance(graph.op[node]) == 2 else WeightRole.CONSTANT


def _weight_readers(method: Method) -> dict[tuple[int, int], list[tuple[int, int]]]:
    """By instruction and number of elements: the graph's weights, each with the node that it is for."""
    graph, readers = method.graph, defaultdict(list)
    is_weight = graph.values.kind[graph.inputs.items] >= ValueKind.PARAMETER
    nodes, values = graph.inputs.row_of_item[is_weight].tolist(), graph.inputs.items[is_weight].tolist()
    instruction_of, is_constant = method.links.instruction.tolist(), graph.is_constant.tolist()
    for first, value in zip(nodes, values, strict=True):
        node, instruction = first, instruction_of[first]
        while (
            is_conversion(graph.op[node])
            or instruction_of[node] < 0
            or (is_constant[node] and not importance(graph.op[node]))
        ):
            later = graph.consumers.gather(graph.outputs[node])
            if not len(later) or later[0] <= node or graph.op[node] in CONTROL_FLOW:
                break
            node = int(later[0])
            instruction = instruction_of[node] if instruction < 0 else instruction
        readers[instruction, _elements(graph, value)].append((value, node))
    return readers


def _extents(graph: Graph, value: int) -> tuple[int, ...]:
    return tuple(size for size in graph.values.shape[value] or () if isinstance(size, int))


def _elements(graph: Graph, value: int) -> int:
    return math.prod(_extents(graph, value))


def stored_bytes(method: Method) -> Floats:
    """By node: the weights that it is the first to read, or its blob if it stands for a whole partition."""
    assert method.plan is not None
    sizes, counted = np.zeros(len(method.graph) + 1), set()  # The spare last place is node -1.
    for use in weight_uses(method.plan, method):
        if (identity := use.key or (use.in_delegate, use.role == WeightRole.STATE, use.place)) not in counted:
            counted.add(identity)
            sizes[use.node] += use.nbytes
    for instruction, delegate in method.plan.delegate_calls():
        if delegate.graph is None and len(nodes := method.instructions.nodes[instruction]) == 1:
            sizes[nodes[0]] += delegate.blob_bytes
    return sizes[:-1]
