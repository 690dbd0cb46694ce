"""Whether dispatches or a blob can have come from a partition at all."""

from collections import Counter
from collections.abc import Sequence

from etstudio.backends.base import Partition
from etstudio.backends.vulkan.flow import LINEAR, ExportedFlow, kind
from etstudio.backends.vulkan.matching import match
from etstudio.backends.vulkan.operators import dispatches_of, operators_of
from etstudio.model.graph import Graph
from etstudio.model.trace import LoggedEvent

_HEAVY = ("convolution", LINEAR, "bmm")


def conflict(events: Sequence[LoggedEvent], partition: Partition) -> str | None:
    dispatches = dispatches_of(events)
    ran = operators_of(dispatches, None)
    if ran is None or any(own.call and not own.call.refs for own in dispatches.values()):
        return None
    in_blob = partition.delegate.graph if partition.delegate else None
    if in_blob is None:
        return _against_nodes(ran.graph, partition)
    foreign = _layers(ran.graph) - _layers(in_blob)
    return f"ran a {next(iter(foreign))} that the program does not have" if foreign else None


def program_conflict(partition: Partition) -> str | None:
    in_blob = partition.delegate.graph if partition.delegate else None
    return None if in_blob is None else _against_nodes(in_blob, partition)


def _against_nodes(planned: Graph, partition: Partition) -> str | None:
    """A later release may fuse products in new ways, so only a majority of strange ones is proof."""
    if not partition.nodes:
        return None
    graph, heavy = partition.graph, [at for at, op in enumerate(planned.op) if kind(op) in _HEAVY]
    count = sum(kind(planned.op[at]) == "convolution" for at in heavy)
    exported = {node for node in partition.nodes if kind(graph.op[node]) == "convolution"}
    if not len(exported - partition.shared) <= count <= len(exported):
        return f"has {count} convolutions where {len(exported)} were exported"
    strange = len(heavy - match(planned, ExportedFlow(graph, partition.nodes)).keys()) if heavy else 0
    if 2 * strange > len(heavy):
        return f"has {strange} convolutions and matrix products that fit no exported node"
    return None


def _layers(graph: Graph) -> Counter[str]:
    """Convolutions and linear layers, by the shape of their weights."""
    return Counter(
        f"{op} with weights {list(graph.values.shape[inputs[1]] or ())}"
        for op, inputs in zip(graph.op, graph.inputs.tolist(), strict=True)
        if op in ("convolution", LINEAR) and len(inputs) > 1 and graph.values.shape[inputs[1]]
    )
