"""The kernels to expect from a partition's nodes, for when there is no program to read them from."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from etstudio.backends.xnnpack import kinds
from etstudio.backends.xnnpack.alignment import ABSENT, ANY, CERTAIN, LIKELY, REQUIRED, UNLIKELY, Expected
from etstudio.backends.xnnpack.flow import PartitionFlow, product_that_transposes
from etstudio.model.columns import NONE
from etstudio.model.operators import CHOOSE_QPARAMS, DEQUANTIZE, QUANTIZATION, QUANTIZE, REMOVABLE

_TAKE_ACTIVATION = (kinds.HEAVY - {"bmm"}) | kinds.BATCH_NORMS
_ARITHMETIC = frozenset({"add", "sub", "mul"})
_CHANNELS_LAST = (
    kinds.CONVOLUTIONS | kinds.BATCH_NORMS | kinds.POOLS | {"upsample_bilinear2d", "prelu", "max", "mean"}
)
_CHANNELS_FIRST = kinds.MATRIX | kinds.RESHAPES
_QUANTIZABLE = kinds.HEAVY | kinds.CLAMPS | kinds.POOLS | kinds.RESHAPES | {
    "add", "sub", "mul", "cat", "mean", "permute_copy", "slice_copy", "constant_pad_nd", "elu",
    "upsample_bilinear2d",
}  # fmt: skip


class Candidate(NamedTuple):
    node: int  # -1 for a kernel that XNNPACK inserts
    expected: Expected


def kept_whole(flow: PartitionFlow, handles: list[int]) -> dict[int, int]:
    """Pieces of operators that were lowered whole, each with the piece that stands for it.

    A record copied from `to_edge` has several nodes where the partition lists their handle once.
    """
    listed, pieces = Counter(handles), dict[int, list[int]]()
    for node in flow.nodes:
        pieces.setdefault(int(flow.graph.handle[node]), []).append(node)
    whole = {}
    for handle, nodes in pieces.items():
        working = [node for node in nodes if flow.op[node] not in QUANTIZATION]
        if len(working) > 1 and len(nodes) > listed[handle]:
            main = next((node for node in working if flow.op[node] in kinds.HEAVY), working[-1])
            whole.update(dict.fromkeys(working, main))
    return whole


def predict(flow: PartitionFlow, whole: Mapping[int, int], precisions: Mapping[int, str]) -> list[Candidate]:
    """`precisions` holds what is known of each node's kernel, which decides where conversions run."""
    candidates, channels_last = list[Candidate](), set()
    at_start: list[Candidate] = []  # An input changes its layout as soon as it arrives.
    turn = {node: at for at, node in enumerate(flow.nodes)}
    for node in sorted(
        flow.nodes, key=lambda node: (turn.get(activated(flow, node), turn[node]), turn[node])
    ):
        if whole.get(node, node) != node:
            continue
        op = flow.op[node]
        if op in kinds.CONVOLUTIONS and flow.graph.output_text(node).count(",") == 2:
            # A 1-D convolution runs as a 2-D one, and hands on its result as it came.
            there = [Candidate(NONE, Expected(own, UNLIKELY)) for own in ("view_copy", kinds.TRANSPOSE)]
            candidates += [*there, Candidate(node, Expected(op, REQUIRED)), *reversed(there)]
            continue
        arrives_last = flow.before(node) in channels_last
        is_last = op in _CHANNELS_LAST or (arrives_last and op not in _CHANNELS_FIRST)
        if is_last != arrives_last:
            inserted = Candidate(NONE, Expected(kinds.TRANSPOSE, UNLIKELY))
            (at_start if flow.before(node) == NONE else candidates).append(inserted)
        if is_last:
            channels_last.add(node)
        if node in whole and op not in kinds.HEAVY:
            candidates.append(Candidate(node, Expected(ANY, CERTAIN)))
        else:
            candidates.append(Candidate(node, Expected(op, _skip_cost(flow, node, precisions))))
    return at_start + candidates


def activated(flow: PartitionFlow, node: int) -> int:
    """The arithmetic that export attaches this activation to, so that it runs right after it; or -1."""
    maker = flow.before(node) if flow.op.get(node) in kinds.CLAMPS else NONE
    return maker if flow.op.get(maker) in _ARITHMETIC and len(flow.consumers[maker]) == 1 else NONE


def _skip_cost(flow: PartitionFlow, node: int, precisions: Mapping[int, str]) -> int:
    op = flow.op[node]
    if op in kinds.HEAVY:
        return REQUIRED
    if product_that_transposes(flow.graph, node) in flow.op:
        return UNLIKELY
    if flow.graph.is_constant[node]:
        return LIKELY
    if op in QUANTIZE:
        return ABSENT if _is_quantized(flow, flow.before(node, kinds.CLAMPS), precisions) else CERTAIN
    if op in DEQUANTIZE:
        users = flow.consumers[node]
        is_dynamic = any(flow.op.get(maker) in CHOOSE_QPARAMS for maker in flow.producers[node])
        return (
            ABSENT
            if is_dynamic or (users and all(_is_quantized(flow, u, precisions) for u in users))
            else CERTAIN
        )
    if op in kinds.CLAMPS or op in kinds.BATCH_NORMS:
        maker = flow.before(node, QUANTIZATION)
        return (
            UNLIKELY if flow.op.get(maker) in _TAKE_ACTIVATION and len(flow.consumers[maker]) == 1 else LIKELY
        )
    if op in CHOOSE_QPARAMS or op in ("clone", "_clone_dim_order"):
        return ABSENT
    return LIKELY if op in REMOVABLE or op == "constant_pad_nd" else CERTAIN


def _is_quantized(flow: PartitionFlow, node: int, precisions: Mapping[int, str]) -> bool:
    """Whether the node's kernel reads and writes integers, which absorbs the conversions around it."""
    if node == NONE or flow.op[node] in QUANTIZATION:
        return node != NONE and flow.op[node] in DEQUANTIZE and flow.op.get(flow.after(node)) in kinds.CLAMPS
    if precisions.get(node, "quantized" if flow.op[node] in _QUANTIZABLE else "") != "quantized":
        return False
    reads = flow.op.get(flow.before(node, kinds.CLAMPS)) in DEQUANTIZE
    return reads and flow.op.get(flow.after(node, kinds.CLAMPS)) in QUANTIZE
