"""The bytes that each node reads and writes, at the precision that really ran."""

import re

import numpy as np

from etstudio.analysis.work.tensors import TensorSizes
from etstudio.model.columns import NONE, Flags, Floats, numbered
from etstudio.model.dtypes import BYTES_OF_DTYPE
from etstudio.model.graph import Graph
from etstudio.model.operators import (
    DEQUANTIZE,
    KEEPS_VALUES,
    QUANTIZE,
    VIEWS,
    Category,
    category_of,
    importance,
    is_plumbing,
    is_quantization,
    kind_of,
)
from etstudio.model.profile import Method, NodeStatus

_BYTES = {**BYTES_OF_DTYPE, "qi4": 0.5}
_FLOAT_KERNEL = re.compile(r"(?<![A-Z0-9])P?(B?F(?:16|32))\b")
_QUANTIZED_KERNEL = re.compile(r"\bP?Q[A-Z]+\d")
# These read no more of their first operand than they return.
_PICKS = ("embedding", "gather", "index", "index_select", "select", "slice", "narrow", "masked_select")
_READS_ONLY_A_SHAPE = ("full_like", "ones_like", "zeros_like", "empty_like")
_WRITES_INTO_A_CACHE = ("update_cache", "update_cache_with_indices", "index_put_", "et_copy_index")
_MERGES_INTO_A_PRODUCT = ("batch_norm", "relu", "clamp")


def absorbed_nodes(method: Method) -> Flags:
    """Nodes that move no data of their own. Where no kernels tell, those that any backend would absorb."""
    graph, links = method.graph, method.links
    absorbed: Flags = np.isin(links.status, (NodeStatus.FUSED, NodeStatus.FOLDED))
    is_untold = ~absorbed & (links.status != NodeStatus.TIMED)
    is_untold[method.kernels.primary[method.kernels.primary != NONE]] = False
    for node in np.flatnonzero(is_untold).tolist():
        if links.partition[node] != NONE:
            absorbed[node] = _is_usually_absorbed(method, node)
        elif links.instruction[node] == NONE:
            absorbed[node] = graph.op[node] in VIEWS
    return absorbed


def element_bytes(method: Method, absorbed: Flags) -> Floats:
    """For each value. A kernel that absorbs a quantize or a dequantize works on the integers themselves."""
    graph = method.graph
    dtypes, dtype_of_value = numbered(graph.values.dtype)
    widths = np.array([_BYTES.get(dtype, np.nan) for dtype in dtypes], float)[dtype_of_value]
    if not any(map(is_quantization, set(graph.op))):
        return widths
    chosen = [node for node in np.flatnonzero(absorbed).tolist() if graph.inputs.first(node) != NONE]
    ends = [(graph.op[n], n, graph.inputs.first(n), graph.outputs.first(n)) for n in chosen]
    for op, node, source, result in (end for end in ends if end[3] != NONE):
        if op in DEQUANTIZE:
            widths[result] = _stored_bytes(graph, node, widths[source])
        elif is_plumbing(op) and not is_quantization(op) and graph.is_constant[node]:
            widths[result] = widths[source]
    for op, _, source, result in reversed(ends):
        is_written_so = op in QUANTIZE or kind_of(op) in _MERGES_INTO_A_PRODUCT
        if (
            is_written_so
            and result != NONE
            and _is_static(graph, result)
            and len(graph.consumers[source]) == 1
        ):
            widths[source] = min(widths[source], widths[result])
    return widths


def precisions(method: Method, widths: Floats) -> list[str]:
    """What each node computes in, such as "f32" or "i8". Its kernel decides; else its operand's type."""
    graph, dtypes, found = method.graph, method.graph.values.dtype, []
    starts, items = graph.inputs.offsets.tolist(), [*graph.inputs.items.tolist(), NONE]
    is_narrow, names = [*(widths <= 1).tolist(), False], [*dtypes, ""]
    for node, op in enumerate(graph.op):
        operand = items[starts[node] + (op == "addmm")] if starts[node] < starts[node + 1] else NONE
        found.append("i8" if is_narrow[operand] and names[operand] != "bool" else names[operand])
    for node, variant in zip(method.kernels.primary.tolist(), method.kernels.variant, strict=True):
        if node != NONE and importance(graph.op[node]):
            if _QUANTIZED_KERNEL.search(variant):
                found[node] = "i8"
            elif float_type := _FLOAT_KERNEL.search(variant):
                found[node] = float_type[1].lower()
    return found


def moved_bytes(method: Method, sizes: TensorSizes, widths: Floats, precision: list[str]) -> Floats:
    """Each input is read once, and each output written once."""
    graph = method.graph
    nbytes = np.where(sizes.elements == 0, 0, sizes.elements * widths)
    read, written = (
        np.bincount(values.row_of_item, nbytes[values.items], len(graph)).astype(float)
        for values in (graph.inputs, graph.outputs)
    )
    ops, op_of_node = numbered(graph.op)
    for code, op in enumerate(ops):
        kind, is_idle = kind_of(op), category_of(op) in (Category.SIZES, Category.CONTROL_FLOW)
        if not (is_idle or kind in (*_PICKS, *_READS_ONLY_A_SHAPE) or op in _WRITES_INTO_A_CACHE):
            continue
        for node in np.flatnonzero(op_of_node == code).tolist():
            inputs, result = graph.inputs[node], graph.outputs.first(node)
            if is_idle or not inputs or result == NONE:
                read[node] = written[node] = 0
            elif op in _WRITES_INTO_A_CACHE:
                read[node] = written[node] = read[node] - nbytes[inputs].max()
            else:
                picked = sizes.elements[result] * widths[inputs[0]] * (kind in _PICKS)
                read[node] = nbytes[inputs[1:]].sum() + min(picked, nbytes[inputs[0]])
    # A processor without fp16 arithmetic runs such a graph in fp32.
    dtypes = [*graph.values.dtype, ""]
    for node in (node for node in method.kernels.primary.tolist() if node != NONE):
        if precision[node] == "f32" and dtypes[graph.outputs.first(node)] == "f16":
            read[node], written[node] = 2 * read[node], 2 * written[node]
    moved: Floats = read + written
    return moved


def _is_usually_absorbed(method: Method, node: int) -> bool:
    graph, partition, op = method.graph, method.links.partition, method.graph.op[node]
    if (graph.is_constant[node] and is_plumbing(op)) or (op in KEEPS_VALUES and "_to_" not in op):
        return True
    source = graph.inputs.first(node)
    maker = NONE if source == NONE else int(graph.values.producer[source])
    is_made_inside = maker != NONE and partition[maker] == partition[node]
    if op in DEQUANTIZE:
        readers = graph.consumers.gather(graph.outputs[node])
        return bool(len(readers) and (partition[readers] == partition[node]).all())
    if op in QUANTIZE:
        return bool(is_made_inside)
    follows_product = is_made_inside and (importance(graph.op[maker]) == 2 or _is_norm(graph.op[maker]))
    return bool(
        follows_product and kind_of(op) in _MERGES_INTO_A_PRODUCT and len(graph.consumers[source]) == 1
    )


def _is_norm(op: str) -> bool:
    return kind_of(op) == "batch_norm"


def _is_static(graph: Graph, value: int) -> bool:
    """A scale that is chosen at run time needs the floats first."""
    maker = int(graph.values.producer[value])
    return graph.op[maker] not in QUANTIZE or all(
        graph.values.producer[scale] == NONE for scale in graph.inputs[maker][1:]
    )


def _stored_bytes(graph: Graph, dequantize: int, width: float) -> float:
    """A graph keeps 4-bit weights in bytes, and a backend packs them."""
    settings = graph.attributes(dequantize) if graph.is_constant[dequantize] else {}
    low, high = settings.get("quant_min"), settings.get("quant_max")
    return 0.5 if isinstance(low, int) and isinstance(high, int) and high - low < 16 else width
