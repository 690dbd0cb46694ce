"""Which of A's tensors each of B's should equal."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from etstudio.analysis.tensors.logged import LoggedTensor, Place
from etstudio.comparison import MethodComparison
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph
from etstudio.model.inputs import FileKind
from etstudio.model.operators import KEEPS_VALUES, is_conversion
from etstudio.model.profile import Method


def pair_tensors(
    comparison: MethodComparison, a: list[LoggedTensor], b: list[LoggedTensor]
) -> list[tuple[int, int]]:
    """Indices into `a` and `b`, in B's order. A tensor with no sure partner is left out.

    Two tensors match if they come from partner nodes, perhaps through views, casts and quantizing.
    """
    method_a, method_b = comparison.a.method, comparison.b.method
    if has_records(comparison):
        partners = {j: i for i, j in comparison.node_pairs if NONE not in (i, j)}
        keys_a: Iterable[_Key] = map(_Nodes(method_a.graph, {i: i for i in partners.values()}).key, a)
        keys_b: Iterable[_Key] = map(_Nodes(method_b.graph, partners).key, b)
    else:
        is_same = method_a.instructions.name == method_b.instructions.name
        keys_a, keys_b = _operator_keys(method_a, a, is_same), _operator_keys(method_b, b, is_same)
    groups: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    for i, key in enumerate(keys_a):
        groups[_border(a[i]) or key.numbers].append((i, key.node))
    pairs = []
    for j, key in enumerate(keys_b):
        group = _border(b[j]) or key.numbers
        fitting = [(i, node) for i, node in groups.get(group, ()) if _same_elements(a[i], b[j])]
        if group is not None and fitting:
            twins = [(i, node) for i, node in fitting if node == key.node != NONE]
            pairs.append(((twins or fitting)[-1][0], j))
            if b[j].place == Place.INPUT:
                del groups[group]  # Several partitions may log it.
    return pairs


def has_records(comparison: MethodComparison) -> bool:
    return all(timing.method.graph_source == FileKind.RECORD for timing in (comparison.a, comparison.b))


class _Key(NamedTuple):
    numbers: Hashable = None  # equal for tensors that should be equal; None for one with no partner
    node: int = NONE  # that made it, as A's node


def _border(tensor: LoggedTensor) -> Hashable:
    return (tensor.place, tensor.slot) if tensor.place in (Place.INPUT, Place.RESULT) else None


def _operator_keys(method: Method, tensors: list[LoggedTensor], is_same_program: bool) -> list[_Key]:
    """With no record: by instruction if both sides have the same ones, else by an operator that ran once."""
    ops = [method.instructions.op[t.instruction] if t.instruction >= 0 else "" for t in tensors]
    uses = Counter(op for op, tensor in zip(ops, tensors, strict=True) if tensor.slot == 0)
    keys = []
    for op, tensor in zip(ops, tensors, strict=True):
        maker = tensor.instruction if is_same_program else op if op and uses[op] == 1 else None
        is_known = maker is not None and tensor.place == Place.OUTPUT
        keys.append(_Key(("made by", maker, tensor.slot, tensor.turn)) if is_known else _Key())
    return keys


class _Nodes:
    """Speaks of one side's tensors in A's nodes."""

    def __init__(self, graph: Graph, nodes: Mapping[int, int]) -> None:
        self._graph, self._nodes = graph, nodes

    def key(self, tensor: LoggedTensor) -> _Key:
        graph = self._graph
        if tensor.value < 0 or any(map(self._is_folded_norm, graph.consumers[tensor.value])):
            return _Key()
        maker = self._nodes.get(int(graph.values.producer[tensor.value]), NONE)
        for value in (self._origin(tensor.value), tensor.value):
            if (node := int(graph.values.producer[value])) in self._nodes:
                return _Key(("node", self._nodes[node], graph.outputs[node].index(value), tensor.turn), maker)
        return _Key()

    def _origin(self, value: int) -> int:
        graph = self._graph
        while (node := int(graph.values.producer[value])) >= 0 and graph.inputs[node]:
            op, earlier = graph.op[node], graph.inputs[node][0]
            passes_on = op in KEEPS_VALUES or is_conversion(op) or self._is_folded_norm(node)
            if (
                not passes_on
                or graph.outputs[node][0] != value
                or not 0 <= graph.values.producer[earlier] < node
            ):
                break
            value = earlier
        return value

    def _is_folded_norm(self, node: int) -> bool:
        """Quantizing folds a batch norm into the layer before it, whose output then is the norm's."""
        return "batch_norm" in self._graph.op[node] and node not in self._nodes


def shapes_agree(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """The same shape, or one that is the other with some dimensions merged, as for linear and addmm."""
    coarse, fine = sorted(({math.prod(own[:at]) for at in range(len(own) + 1)} for own in (a, b)), key=len)
    return math.prod(a) == math.prod(b) and coarse <= fine


def _same_elements(a: LoggedTensor, b: LoggedTensor) -> bool:
    return a.nbytes > 0 and shapes_agree(a.form.shape, b.form.shape)
