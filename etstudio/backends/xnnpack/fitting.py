"""Whether kernels can have come from a partition at all."""

from collections import Counter
from collections.abc import Sequence

from etstudio.backends.base import Partition
from etstudio.backends.xnnpack.flow import precision_of
from etstudio.backends.xnnpack.kinds import BATCH_NORMS, CLAMPS, CONVERT, HEAVY, Kernel, may_be_inserted, runs
from etstudio.model.graph import Graph
from etstudio.model.operators import QUANTIZATION

# XNNPACK makes these out of other operators, or a record holds them only in pieces.
_NEED_NO_NODE = frozenset({
    "", "clamp", "copy", "cat", "mean", "sum", "mul", "add", "pow", "unary", "binary", "constant_pad_nd",
    "hardswish", "prelu", "upsample_bilinear2d", "elu", "unknown",
})  # fmt: skip
_MAY_FUSE = CLAMPS | BATCH_NORMS | QUANTIZATION | {"constant_pad_nd", "clone", "_clone_dim_order"}


def conflict(kernels: Sequence[Kernel], partition: Partition) -> str | None:
    planned = partition.delegate.graph if partition.delegate else None
    if planned is not None:
        return _conflict(kernels, planned, list(range(len(planned))), frozenset())
    return _conflict(kernels, partition.graph, partition.nodes, partition.shared) if partition.nodes else None


def program_conflict(partition: Partition) -> str | None:
    planned = partition.delegate.graph if partition.delegate else None
    if planned is None or not partition.nodes:
        return None
    kernels = [
        Kernel(op, "", op, precision_of(planned, at) if op in HEAVY else "")
        for at, op in enumerate(planned.op)
    ]
    return _conflict(kernels, partition.graph, partition.nodes, partition.shared)


def idle_nodes(kernels: Sequence[Kernel], graph: Graph, nodes: list[int]) -> set[int]:
    left, idle = Counter(kernel.op for kernel in kernels), set()
    for node in (node for node in nodes if graph.op[node] not in _MAY_FUSE):
        if op := next((op for op, count in left.items() if count and runs(op, graph.op[node])), None):
            left[op] -= 1
        else:
            idle.add(node)
    return idle


def _conflict(
    kernels: Sequence[Kernel], graph: Graph, nodes: list[int], shared: frozenset[int]
) -> str | None:
    ops, kernel_ops = {graph.op[node] for node in nodes}, {kernel.op for kernel in kernels}
    ran = Counter(kernel.precision for kernel in kernels if kernel.op in HEAVY)
    capable = [node for node in nodes if graph.op[node] in HEAVY or graph.op[node] in BATCH_NORMS]
    absorbed = {"bmm"} if "scaled_dot_product_attention" in kernel_ops else set()
    certain = [
        n for n in capable if graph.op[n] in HEAVY - absorbed and n not in shared and not graph.is_constant[n]
    ]
    if not len(certain) <= ran.total() <= len(capable):
        count = (
            len(certain) if ran.total() < len(certain) else sum(graph.op[node] in HEAVY for node in capable)
        )
        return f"has {ran.total()} convolution and matrix kernels where {count} were exported"
    could = Counter(precision_of(graph, node) for node in capable)
    # Without fp16 arithmetic, XNNPACK may convert to fp32 and back.
    widened = could["f16"] if CONVERT in kernel_ops else 0
    for precision, count in ran.items():
        if precision and count > could[precision] + could[""] + (widened if precision == "f32" else 0):
            exported = " and ".join(sorted(could.keys() - {""}))
            return f"has {precision} kernels where {exported} ones were exported"
    for kernel in kernels:
        needs_node = kernel.op not in _NEED_NO_NODE and not may_be_inserted(kernel.op)
        if needs_node and not any(runs(kernel.op, op) for op in ops):
            return f"has a {kernel.title} kernel, but no such operator was exported"
    return None
