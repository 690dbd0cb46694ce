"""Ties the program's operators to the record's nodes by handle, operator, shape and data flow."""

from collections.abc import Mapping
from functools import cache

from etstudio.model.columns import NONE
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.operators import QUANTIZATION, REMOVABLE, Category, category_of, family, is_plumbing
from etstudio.model.record import RecordedMethod

_Origin = tuple[int, int]  # a node and which of its outputs; or -1 and which input of the method
_RESHAPES = frozenset({"view_copy", "squeeze_copy", "unsqueeze_copy"})  # all one to a backend
_FUSIBLE = frozenset({"relu", "hardtanh", "clamp", "constant_pad_nd"})
_MOST_PAIRS = 3_000_000
_MOST_SWEEPS = 8
_LONGEST_DETOUR = 12


def corresponding_nodes(record: RecordedMethod, program: Graph, handles: Mapping[int, int]) -> dict[int, int]:
    """For nodes of `program`, whose `handles` these are: the one node of the record that each can be."""
    if sum(len(record.nodes_of_handle.get(handle, ())) for handle in handles.values()) > _MOST_PAIRS:
        return {}
    graph = record.graph
    alike = cache(lambda handle, op, extents: _alike(record, handle, op, extents))
    choices = {
        node: set(found)
        for node, handle in sorted(handles.items())
        if (found := alike(handle, program.op[node], program.extents(node)))
    }
    for node, own in choices.items():
        if len(own) > 1 and is_plumbing(program.op[node]):  # Only the order of the sizes tells these apart.
            choices[node] = {n for n in own if graph.output_text(n) == program.output_text(node)} or own
    theirs, ours = _Flow(program), _Flow(graph)
    origins = cache(lambda node: [ours.origins(value) for value in ours.operands(node)])
    arcs = []
    for node in choices:
        operands = theirs.operands(node)
        for position, value in enumerate(operands):
            if source := theirs.source(value, choices):
                arcs.append((node, position, len(operands), source))

    def narrow(node: int, position: int, count: int, source: _Origin) -> bool:
        """Keeps the choices at both ends of one edge that have such an edge in the record."""
        maker, output = source
        makers, users, used = choices.get(maker, {NONE}), set(), set()
        for own in choices[node]:
            operands = origins(own)
            could = operands[position : position + 1] if len(operands) == count else operands
            if fitting := {n for each in could for n, at in each if at == output and n in makers}:
                users.add(own)
                used |= fitting
        if not users or (len(users), len(used)) == (len(choices[node]), len(makers)):
            return False  # With none, a pass has rewired this edge.
        choices[node] = users
        if maker != NONE:
            choices[maker] = used
        return True

    for _ in range(_MOST_SWEEPS):
        narrowed = sum(narrow(*arc) for arc in [*arcs, *reversed(arcs)])
        if not _drop_taken(choices) + narrowed:
            break
    return {node: min(own) for node, own in choices.items() if len(own) == 1}


def _alike(record: RecordedMethod, handle: int, op: str, extents: tuple[int, ...] | None) -> list[int]:
    graph, nodes = record.graph, record.nodes_of_handle.get(handle, [])
    names = _RESHAPES if op in _RESHAPES else {family(op)}
    named = [node for node in nodes if family(graph.op[node]) in names]
    if not named and not is_plumbing(op):  # A backend's clamp may be a relu.
        named = [node for node in nodes if category_of(graph.op[node]) == category_of(op)]
    return [node for node in named if extents is None or graph.extents(node) in (None, extents)]


def _drop_taken(choices: dict[int, set[int]]) -> int:
    taken, dropped = {min(own) for own in choices.values() if len(own) == 1}, 0
    for node, own in choices.items():
        if 0 < len(left := own - taken) < len(own):
            choices[node], dropped = left, dropped + 1
    return dropped


class _Flow:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._producer: list[int] = graph.values.producer.tolist()
        inputs = (graph.values.kind == ValueKind.INPUT).nonzero()[0].tolist()
        tensors = [value for value in inputs if graph.values.shape[value] is not None]
        self._input_position = {value: position for position, value in enumerate(tensors)}

    def operands(self, node: int) -> list[int]:
        """The tensors that it reads, but for weights."""
        graph = self.graph
        return [
            value
            for value in graph.inputs[node]
            if value in self._input_position
            or (
                self._producer[value] != NONE
                and graph.values.shape[value] is not None
                and not graph.is_constant[self._producer[value]]
            )
        ]

    def origins(self, value: int) -> list[_Origin]:
        """Where a value comes from, and on through each node that a lowering may drop or fuse."""
        found = []
        for _ in range(_LONGEST_DETOUR):
            found.append(self._origin(value))
            maker = self._producer[value]
            if (
                maker == NONE
                or not _may_vanish(self.graph.op[maker])
                or not (earlier := self.operands(maker))
            ):
                break
            value = earlier[0]
        return found

    def source(self, value: int, known: Mapping[int, object]) -> _Origin | None:
        """The input or the `known` node that a value comes from, through what a backend inserted."""
        for _ in range(_LONGEST_DETOUR):
            maker = self._producer[value]
            if maker == NONE or maker in known:
                return self._origin(value)
            if not is_plumbing(self.graph.op[maker]) or len(earlier := self.operands(maker)) != 1:
                break
            value = earlier[0]
        return None

    def _origin(self, value: int) -> _Origin:
        maker = self._producer[value]
        return maker, self._input_position[value] if maker == NONE else self.graph.outputs[maker].index(value)


def _may_vanish(op: str) -> bool:
    is_norm = category_of(op) == Category.NORMALIZATION and "batch" in op
    return is_norm or op in REMOVABLE or op in QUANTIZATION or op in _FUSIBLE
