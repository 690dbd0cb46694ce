"""Findings that need no times: how a program is divided, and what its weights waste."""

from collections import Counter

import numpy as np

from etstudio.analysis.findings.delegation import (
    DELEGATION_CURE,
    LEAST_UNDELEGATED_SHARE,
    MANY_PARTITIONS,
)
from etstudio.analysis.findings.finding import Case, Finding
from etstudio.analysis.selection import Selection, select_events, select_nodes
from etstudio.analysis.size import Piece, size_of
from etstudio.analysis.size.uses import WeightRole
from etstudio.analysis.work import work_of
from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.model.operators import Category, category_of, importance
from etstudio.model.profile import InstructionKind, Method, Profile
from etstudio.model.refusals import is_stock
from etstudio.readers.storage import WHOLLY_DIGESTED_BYTES
from etstudio.readers.weights import WEIGHTS
from etstudio.util.units import bytes_text, count_text, first_few, percent_text

_LEAST_FLOAT_SHARE = 0.1  # of all weights
_LEAST_REPEATED_SHARE = 0.02
_LEAST_BYTES = 16 * 2**10
_NAMED = 3
_FLOAT_BYTES = {"f64": 8, "f32": 4, "f16": 2, "bf16": 2}
_QUANTIZED = ("i8", "u8", "qi8", "qu8", "qi4")


def untimed_no_delegate(case: Case) -> Finding | None:
    method = case.method
    if len(case.timing.runs) or method.partitions:
        return None
    instructions = method.instructions
    stock = [at for at in _operators(method) if is_stock(instructions.namespace[at], instructions.op[at])]
    flops = np.nan_to_num(work_of(case.timing).flops)
    stock_flops = flops[np.isin(method.links.instruction, stock)].sum()
    if not stock_flops or stock_flops < LEAST_UNDELEGATED_SHARE * flops.sum():
        return None
    return Finding(
        "no-delegate",
        "Nothing is delegated",
        f"No backend runs any of this method, and {percent_text(stock_flops, flops.sum())} of its work "
        f"lies in {count_text(len(stock), 'stock operator')}.",
        DELEGATION_CURE,
        culprits=select_events(method, stock),
    )


def many_partitions(case: Case) -> Finding | None:
    """With times, `tiny_partitions` and `cpu_fallback` say what the cuts cost."""
    method, ops = case.method, case.method.instructions.op
    if len(case.timing.runs) or len(method.partitions) < MANY_PARTITIONS:
        return None
    gaps: dict[int, list[int]] = {}
    operators = _operators(method)
    for at, gap in zip(operators, np.searchsorted(method.partitions, operators).tolist(), strict=True):
        if 0 < gap < len(method.partitions) and category_of(ops[at]) != Category.SIZES:
            gaps.setdefault(gap, []).append(at)
    # Quantizing and moving data follow from a cut, unless nothing else lies in it.
    cutters = [
        at
        for own in gaps.values()
        for at in [at for at in own if importance(ops[at])]
        or [at for at in own if category_of(ops[at]) != Category.QUANTIZATION]
        or own
    ]
    evidence = f"It runs as {len(method.partitions):,} partitions"
    if not cutters:
        cure = "Use a partitioner that joins neighbours: for XNNPACK, leave per_op_mode off."
        return Finding(
            "many-partitions",
            "Cut into many partitions",
            f"{evidence}, with no operator between them.",
            cure,
            culprits=select_events(method, method.partitions),
        )
    ranked = sorted(
        Counter(ops[at] for at in cutters).items(), key=lambda own: (not importance(own[0]), -own[1])
    )
    named = ", ".join(f"{op} ({count:,}×)" for op, count in ranked[: 2 * _NAMED])
    others = f" and {count_text(len(ranked) - 2 * _NAMED, 'other')}" if len(ranked) > 2 * _NAMED else ""
    return Finding(
        "many-partitions",
        "Cut into many partitions",
        f"{evidence}, and between them the CPU runs {named}{others}.",
        "Where the backend can take those operators, or others in their place, the partitions merge.",
        culprits=select_events(method, cutters),
    )


def float_weights(case: Case) -> Finding | None:
    # Naming every weight is slow, so this rule and the next first ask whether there can be anything to find.
    size = size_of(case.profile) if _has_quantized_tensors(case.profile) else None
    weights = [own for own in size.weights if case.method.name in own.methods] if size else []
    matrices = [(own, own.form.dtype) for own in weights if own.form and own.role == WeightRole.WEIGHT]
    left = [(own, dtype) for own, dtype in matrices if dtype in _FLOAT_BYTES]
    nbytes, total = sum(own.nbytes for own, _ in left), sum(own.nbytes for own in weights)
    is_quantized = any(dtype in _QUANTIZED for _, dtype in matrices)
    if not is_quantized or nbytes < max(_LEAST_BYTES, _LEAST_FLOAT_SHARE * total):
        return None
    culprits, saved = (
        _readers(case.method, [own for own, _ in left]),
        nbytes - sum(own.nbytes // _FLOAT_BYTES[dtype] for own, dtype in left),
    )
    has_embedding = any(
        category_of(case.method.graph.op[node]) == Category.EMBEDDING for node in culprits.nodes
    )
    names = first_few([f"{own.name} ({own.form.text})" for own, _ in left if own.form], _NAMED)
    return Finding(
        "float-weights",
        "Weights left in float",
        f"The model is quantized, but {bytes_text(nbytes)} of its weights "
        f"({percent_text(nbytes, total)}) are float: {names}.",
        f"At 8 bits they would take about {bytes_text(saved)} less. Have the quantizer cover those layers"
        + ("; most quantizers skip an embedding unless it is asked for." if has_embedding else "."),
        culprits=culprits,
    )


def repeated_weights(case: Case) -> Finding | None:
    size = size_of(case.profile) if _repeated_bytes(case.profile) >= _LEAST_BYTES else None
    groups = [
        own
        for own in (size.equal_weights() if size else [])
        if any(case.method.name in copy.methods for copy in own)
    ]
    wasted = sum(copy.nbytes for own in groups for copy in own[1:])
    if size is None or wasted < max(_LEAST_BYTES, _LEAST_REPEATED_SHARE * size.nbytes):
        return None
    largest = groups[0]
    names = " and ".join(f"{copy.name} ({copy.backend})" for copy in largest[:_NAMED])
    is_sampled = largest[0].nbytes > WHOLLY_DIGESTED_BYTES
    others = f", and so do {count_text(len(groups) - 1, 'other set')}" * (len(groups) > 1)
    is_across = len({copy.backend for copy in largest}) > 1
    return Finding(
        "repeated-weights",
        "Equal weights are stored twice",
        f"{names} hold the same bytes{' wherever they were sampled' * is_sampled}{others}. "
        f"The extra copies take {bytes_text(wasted)} ({percent_text(wasted, size.nbytes)} of all).",
        "A backend keeps its own copy of a tied weight. "
        "Run both of its readers in one place, such as the CPU, to store it once."
        if is_across
        else "Each partition or method has its own copy. "
        "Export them together, with a release that shares weights as named data.",
        culprits=_readers(case.method, [copy for own in groups for copy in own]),
    )


def _has_quantized_tensors(profile: Profile) -> bool:
    dtypes: set[str | None] = set()
    for plan in profile.program.plans.values() if profile.program else ():
        dtypes.update(map(SCALAR_TYPES.get, set(plan.values.dtype[plan.values.is_tensor].tolist())))
        dtypes.update(*(own.graph.values.dtype for own in plan.delegates if own.graph is not None))
    return not dtypes.isdisjoint(_QUANTIZED)


def _repeated_bytes(profile: Profile) -> int:
    files = [profile.program, *WEIGHTS.among(profile.side_files).values()]
    storages = [file.storage for file in files if file and file.storage]
    copies = Counter((span.nbytes, digest) for own in storages for span, digest in own.digests.items())
    return sum(nbytes * (count - 1) for (nbytes, _), count in copies.items())


def _operators(method: Method) -> list[int]:
    ids: list[int] = np.flatnonzero(method.instructions.kind == InstructionKind.OPERATOR).tolist()
    return ids


def _readers(method: Method, pieces: list[Piece]) -> Selection:
    nodes = [
        own.node for piece in pieces for own in piece.readers if own.method == method.name and own.node >= 0
    ]
    return select_nodes(method, nodes) if nodes else Selection()
