"""The data flow inside one partition."""

from collections.abc import Container

from etstudio.backends.xnnpack.kinds import HEAVY, TRANSPOSE
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph
from etstudio.model.operators import DEQUANTIZE, QUANTIZATION


class PartitionFlow:
    def __init__(self, graph: Graph, nodes: list[int]) -> None:
        self.graph = graph
        inside = set(nodes)
        self.nodes = [node for node in nodes if not _is_weight(graph, node, inside)]
        self.op = {node: graph.op[node] for node in self.nodes}
        # The makers of each node's inputs that are not weights; -1 for one outside the partition.
        self.producers: dict[int, list[int]] = {}
        self.consumers: dict[int, list[int]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            makers = (int(graph.values.producer[value]) for value in graph.inputs[node])
            self.producers[node] = [maker for maker in makers if maker in self.op] or [NONE]
            for maker in dict.fromkeys(self.producers[node]).keys() - {NONE}:
                self.consumers[maker].append(node)

    def before(self, node: int, through: Container[str] = ()) -> int:
        """The first producer, looking through operators in `through`; -1 if it lies outside."""
        node = self.producers[node][0]
        while node != NONE and self.op[node] in through:
            node = self.producers[node][0]
        return node

    def after(self, node: int, through: Container[str] = ()) -> int:
        """The first consumer, likewise."""
        node = next(iter(self.consumers[node]), NONE)
        while node != NONE and self.op[node] in through:
            node = next(iter(self.consumers[node]), NONE)
        return node


def _is_weight(graph: Graph, node: int, inside: Container[int]) -> bool:
    """Export folds a weight's dequantize and its permute into the operator. Other work on weights may run."""
    if not graph.is_constant[node]:
        return False
    users = graph.consumers.gather(graph.outputs[node]).tolist()
    is_transposed = graph.op[node] == TRANSPOSE and all(
        graph.op[user] in ("addmm", "mm") and user in inside for user in users
    )
    return is_transposed or graph.op[node] in QUANTIZATION


def product_that_transposes(graph: Graph, node: int) -> int:
    """The bmm that can read this transpose's input as it lies, as its second operand; or -1."""
    if graph.op[node] != TRANSPOSE or len(outputs := graph.outputs[node]) != 1:
        return NONE
    users = graph.consumers[outputs[0]]
    if len(users) != 1 or graph.op[users[0]] != "bmm" or graph.inputs[users[0]][1:] != outputs:
        return NONE
    dims = graph.attributes(node).get("dims")  # A blob's are not read.
    return users[0] if dims in (None, [0, 2, 1], [0, -1, -2]) else NONE


def precision_of(graph: Graph, node: int) -> str:
    """Of a convolution or matrix node, in the record's graph or XNNPACK's; "" where it could be either."""
    values, inputs = graph.values, graph.inputs[node]
    makers = [int(values.producer[value]) for value in inputs]
    dequantized = [maker for maker in makers if maker != NONE and graph.op[maker] in DEQUANTIZE]
    if any(values.dtype[value].startswith("q") for value in inputs):
        return "quantized"
    if dequantized:
        is_whole = any(graph.is_constant[maker] for maker in dequantized) or len(dequantized) == len(inputs)
        has_activation = not all(graph.is_constant[maker] for maker in dequantized)
        return "quantized" if is_whole and has_activation and graph.op[node] in HEAVY - {"bmm"} else ""
    # A weight may be dequantized further up, before a permute.
    if any(
        maker != NONE and graph.op[maker] == "permute_copy" and graph.is_constant[maker] for maker in makers
    ):
        weights = [
            value
            for maker in makers
            if maker != NONE and graph.is_constant[maker]
            for value in graph.inputs[maker]
        ]
        if any(values.producer[value] != NONE for value in weights):
            return ""
    dtypes = {values.dtype[value] for value in graph.outputs[node]}
    return next(iter(dtypes & {"f16", "f32"}), "")
