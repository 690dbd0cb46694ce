"""Ties a partition's kernels to its nodes, and says what became of the nodes that have none."""

from collections.abc import Sequence

from etstudio.backends.base import KernelLinks, Partition
from etstudio.backends.xnnpack import kinds
from etstudio.backends.xnnpack.alignment import CERTAIN, LIKELY, REQUIRED, UNLIKELY, Expected, align
from etstudio.backends.xnnpack.flow import PartitionFlow, product_that_transposes
from etstudio.backends.xnnpack.kinds import Kernel
from etstudio.backends.xnnpack.prediction import Candidate, activated, kept_whole, predict
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph
from etstudio.model.operators import QUANTIZATION, QUANTIZE, REMOVABLE
from etstudio.model.profile import NodeStatus

_FOLLOWERS = kinds.CLAMPS | kinds.BATCH_NORMS | QUANTIZE  # fused into the kernel before them
_PAD = "constant_pad_nd"


def tie(kernels: Sequence[Kernel], partition: Partition) -> KernelLinks:
    if not partition.nodes:
        return KernelLinks()
    flow = PartitionFlow(partition.graph, partition.nodes)
    whole = kept_whole(flow, partition.handles) if partition.handles else {}
    links = KernelLinks()
    for position, node in enumerate(_primary_nodes(kernels, partition, flow, whole)[0]):
        if node != NONE:
            links.nodes[position] = [node]
        elif kinds.may_be_inserted(op := kernels[position].op) and op != "slice_copy":
            links.inserted.add(position)
    _account_for_the_rest(links, partition, flow, whole)
    if not partition.doubtful.isdisjoint(partition.nodes):
        _drop_guesses(links, kernels, partition, flow)
    return links


def _drop_guesses(
    links: KernelLinks, kernels: Sequence[Kernel], partition: Partition, flow: PartitionFlow
) -> None:
    """With no blob, one node too few or too many shifts every link of its kind."""
    shifted = set[str]()
    if not (partition.delegate and partition.delegate.graph):
        placed = {node for nodes in links.nodes.values() for node in nodes} | links.statuses.keys()
        idle = {flow.op[node] for node in flow.nodes if node in partition.doubtful and node not in placed}
        shifted = {
            kernel.op
            for at, kernel in enumerate(kernels)
            if not (at in links.nodes or at in links.inserted)
            or any(kinds.runs(kernel.op, op) for op in idle)
        }
    for position, (node, *_) in list(links.nodes.items()):
        # An activation that is attached to another node is as sure as that one.
        host = node if (maker := activated(flow, node)) == NONE else maker
        if host in partition.doubtful or kernels[position].op in shifted:
            del links.nodes[position]


def distance(kernels: Sequence[Kernel], partition: Partition) -> float:
    flow = PartitionFlow(partition.graph, partition.nodes)
    return _primary_nodes(kernels, partition, flow, kept_whole(flow, partition.handles))[1]


def _primary_nodes(
    kernels: Sequence[Kernel], partition: Partition, flow: PartitionFlow, whole: dict[int, int]
) -> tuple[list[int], int]:
    planned = partition.delegate.graph if partition.delegate else None
    if planned is None:
        return _by_prediction(kernels, flow, whole)
    nodes = partition.nodes if partition.is_own_graph else _exported_nodes(planned, partition, flow, whole)
    candidates = []
    for at, node in enumerate(nodes):
        op = planned.op[at]
        may_vanish = op in (_PAD, "clamp", kinds.CONVERT) or op in REMOVABLE
        cost = REQUIRED if op in kinds.HEAVY else LIKELY if may_vanish else CERTAIN
        if op == kinds.TRANSPOSE and product_that_transposes(planned, at) != NONE:
            cost = UNLIKELY
        candidates.append(Candidate(node, Expected(op, cost)))
        if node != NONE and b"output_min" in planned.literals[at]:
            # Some operators run their fused activation as a kernel of its own.
            activation = flow.after(node, QUANTIZATION | kinds.BATCH_NORMS) if node in flow.op else NONE
            is_clamp = flow.op.get(activation) in kinds.CLAMPS and not partition.is_own_graph
            candidates.append(Candidate(activation if is_clamp else node, Expected("clamp", UNLIKELY)))
    return _choose(kernels, candidates)


def _by_prediction(
    kernels: Sequence[Kernel], flow: PartitionFlow, whole: dict[int, int]
) -> tuple[list[int], int]:
    nodes, cost = _choose(kernels, predict(flow, whole, {}))
    if QUANTIZATION.isdisjoint(flow.op.values()):
        return nodes, cost
    # The first pass shows which operators ran in floating point, and so where the conversions are.
    precisions = {
        node: kernel.precision for node, kernel in zip(nodes, kernels, strict=True) if kernel.precision
    }
    return _choose(kernels, predict(flow, whole, precisions))


def _choose(kernels: Sequence[Kernel], candidates: list[Candidate]) -> tuple[list[int], int]:
    places, cost = align([kernel.op for kernel in kernels], [candidate.expected for candidate in candidates])
    return [NONE if place == NONE else candidates[place].node for place in places], cost


def _exported_nodes(
    planned: Graph, partition: Partition, flow: PartitionFlow, whole: dict[int, int]
) -> list[int]:
    """The node behind each operator of the program: by its debug handle, and where it lost that, by order."""
    as_kernels = [
        Kernel(op, "", "copy" if op == "cat" else op, _precision(planned, at))
        for at, op in enumerate(planned.op)
    ]
    predicted = _by_prediction(as_kernels, flow, whole)[0]
    by_handle: dict[int, list[int]] = {}
    for node in flow.nodes:
        by_handle.setdefault(int(flow.graph.handle[node]), []).append(node)
    nodes = [partition.node_of_operator.get(at, NONE) for at in range(len(planned))]
    taken = set(nodes)
    for at, handle in enumerate(planned.handle.tolist()):
        if at in partition.node_of_operator:
            continue
        own = by_handle.get(handle, []) if handle != NONE else []
        fitting = [node for node in own if _can_be(planned, at, flow.op[node])]
        if len(fitting) > 1:
            fitting = [n for n in fitting if flow.graph.extents(n) == planned.extents(at)] or fitting
        free = [node for node in fitting if node not in taken]
        # A long `cat` becomes several operators, but a product never does.
        shared = [] if planned.op[at] in kinds.HEAVY else fitting
        choices = [node for node in free if node == predicted[at]] or free or shared
        nodes[at] = next(iter(choices or [whole[node] for node in own if node in whole]), NONE)
        taken.add(nodes[at])
    for at, node in enumerate(predicted):
        if (
            nodes[at] == NONE
            and node not in taken
            and (planned.op[at] != kinds.TRANSPOSE or planned.handle[at] != NONE)
        ):
            nodes[at] = node
    return nodes


def _can_be(planned: Graph, at: int, op: str) -> bool:
    if planned.op[at] == kinds.CONVERT and op in QUANTIZATION:
        return kinds.runs(kinds.CONVERT, op) and (op in QUANTIZE) == (_precision(planned, at) == "quantized")
    return kinds.runs(planned.op[at], op)


def _precision(planned: Graph, at: int) -> str:
    dtype = planned.output_text(at).partition("[")[0]
    return "quantized" if dtype.startswith("q") else dtype


def _account_for_the_rest(
    links: KernelLinks, partition: Partition, flow: PartitionFlow, whole: dict[int, int]
) -> None:
    kernel_of = {nodes[0]: position for position, nodes in reversed(links.nodes.items())}
    for node in partition.nodes:
        if node in kernel_of:
            continue
        host = (
            NONE
            if node not in flow.op
            else whole.get(node, NONE)
            if node in whole
            else _host(flow, node, kernel_of)
        )
        host = whole.get(host, host)
        if host in kernel_of:
            links.nodes[kernel_of[host]].append(node)
        elif flow.graph.is_constant[node] or flow.op[node] in REMOVABLE or flow.op[node] in QUANTIZATION:
            links.statuses[node] = NodeStatus.FOLDED


def _host(flow: PartitionFlow, node: int, kernel_of: dict[int, int]) -> int:
    """The node whose kernel does this one's work too."""
    op = flow.op[node]
    if op == kinds.TRANSPOSE:
        return product_that_transposes(flow.graph, node)
    if op == _PAD:
        user = flow.after(node, QUANTIZATION)
        return user if flow.op.get(user) in kinds.CONVOLUTIONS | kinds.POOLS else NONE
    if op not in _FOLLOWERS and op not in QUANTIZATION:
        return NONE
    # A dequantize belongs to the kernel that reads it, unless that is an activation, itself fused backwards.
    backwards = op in _FOLLOWERS or flow.op.get(flow.after(node)) in kinds.CLAMPS
    is_dynamic = (
        op in QUANTIZE
        and flow.op.get(flow.producers[node][-1]) in QUANTIZATION - QUANTIZE
        and len(flow.graph.inputs[node]) > 1
    )
    step = flow.before if backwards and not is_dynamic else flow.after
    while (
        node != NONE
        and node not in kernel_of
        and (flow.op[node] in _FOLLOWERS or flow.op[node] in QUANTIZATION or flow.op[node] == _PAD)
    ):
        node = step(node)
    return node
