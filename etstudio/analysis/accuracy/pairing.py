"""Which of A's tensors each of B's should equal."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping

from etstudio.analysis.comparison import MethodComparison
from etstudio.analysis.memory.dataflow import is_conversion
from etstudio.analysis.tensors.logged import LoggedTensor, Place
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph

# Their output is their input's numbers, in the same order.
_RENAMES = (
    *("view", "view_copy", "reshape", "_unsafe_view", "squeeze_copy", "unsqueeze_copy", "alias_copy"),
    *("detach_copy", "clone", "_clone_dim_order", "_to_copy", "_to_dim_order_copy"),
)


def pair_tensors(
    comparison: MethodComparison, a: list[LoggedTensor], b: list[LoggedTensor]
) -> list[tuple[int, int]]:
    """Indices into `a` and `b`, in B's order.

    Two tensors match if they come from partner nodes, perhaps through views, casts and quantizing.
    """
    partner_of_b = {j: i for i, j in comparison.node_pairs if NONE not in (i, j)}
    instruction_of_b = (
        {j: i for i, j in comparison.instruction_pairs if NONE not in (i, j)} if not partner_of_b else {}
    )
    side_a = _Side(
        comparison.a.method.graph,
        {i: i for i in partner_of_b.values()},
        {i: i for i in instruction_of_b.values()},
    )
    side_b = _Side(comparison.b.method.graph, partner_of_b, instruction_of_b)
    groups = defaultdict(list)
    for i, tensor in enumerate(a):
        groups[side_a.key(tensor)].append(i)
    pairs, inputs = [], set()
    for j, tensor in enumerate(b):
        key = side_b.key(tensor)
        fitting = [i for i in groups.get(key, ()) if _same_elements(a[i], tensor)]
        if key is None or not fitting or key in inputs:
            continue
        if tensor.place == Place.INPUT:
            inputs.add(key)  # Several partitions may log it.
        twins = [i for i in fitting if side_a.node(a[i]) == side_b.node(tensor) != NONE]
        pairs.append(((twins or fitting)[-1], j))
    return pairs


class _Side:
    """Speaks of one side's tensors in A's nodes and instructions."""

    def __init__(self, graph: Graph, nodes: Mapping[int, int], instructions: Mapping[int, int]) -> None:
        self._graph, self._nodes, self._instructions = graph, nodes, instructions

    def node(self, tensor: LoggedTensor) -> int:
        producer = int(self._graph.values.producer[tensor.value]) if tensor.value >= 0 else NONE
        return self._nodes.get(producer, NONE)

    def key(self, tensor: LoggedTensor) -> Hashable:
        """Equal for tensors that should be equal; None for one that has no partner."""
        if tensor.place in (Place.INPUT, Place.RESULT):
            return tensor.place, tensor.slot
        if tensor.place == Place.OUTPUT and tensor.instruction in self._instructions:
            return "instruction", self._instructions[tensor.instruction], tensor.slot, tensor.turn
        if tensor.value < 0 or any(map(self._is_folded_norm, self._graph.consumers[tensor.value])):
            return None
        value = self._origin(tensor.value)
        node = int(self._graph.values.producer[value])
        if node not in self._nodes:
            node, value = int(self._graph.values.producer[tensor.value]), tensor.value
        if node not in self._nodes:
            return None
        return "node", self._nodes[node], self._graph.outputs[node].index(value), tensor.turn

    def _origin(self, value: int) -> int:
        graph = self._graph
        while (node := int(graph.values.producer[value])) >= 0 and graph.inputs[node]:
            op, earlier = graph.op[node], graph.inputs[node][0]
            passes_on = op in _RENAMES or is_conversion(op) or self._is_folded_norm(node)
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


def _same_elements(a: LoggedTensor, b: LoggedTensor) -> bool:
    """The same shape, or one that is the other with some dimensions merged, as for linear and addmm."""
    coarse, fine = sorted(
        ({math.prod(t.form.shape[:at]) for at in range(len(t.form.shape) + 1)} for t in (a, b)), key=len
    )
    return a.nbytes > 0 and math.prod(a.form.shape) == math.prod(b.form.shape) and coarse <= fine
