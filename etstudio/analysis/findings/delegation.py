"""Findings on how the model was divided between backends and the CPU."""

import numpy as np

from etstudio.analysis.cost_centres import CentreKind, CostCentre
from etstudio.analysis.findings.efficiency import slowness
from etstudio.analysis.findings.fallback_cures import fallback_cures
from etstudio.analysis.findings.finding import LEAST_SHARE, Case, Finding
from etstudio.analysis.labels import source_text
from etstudio.analysis.selection import select_culprits
from etstudio.model.graph import Frame
from etstudio.model.inputs import FileKind
from etstudio.model.profile import InstructionKind, Method
from etstudio.model.refusals import is_stock
from etstudio.util.units import count_text, first_few, percent_text

DELEGATION_CURE = (
    "Pass your device's partitioner, such as XnnpackPartitioner, to to_edge_transform_and_lower."
)
LEAST_UNDELEGATED_SHARE = 0.25
MANY_PARTITIONS = 5
_LEAST_TINY_SHARE = 0.05
_TINY_NODES = 3
_NAMED = 3

_LAYOUT_KERNELS = ("transpose", "permute", "permute_copy")
_LAYOUT_OPERATORS = ("_to_dim_order_copy", "_clone_dim_order")


def cpu_fallback(case: Case) -> Finding | None:
    centres = _stock_operators(case) if case.method.partitions else []
    ticks = case.ticks_of(centres)
    if case.share(ticks) < LEAST_SHARE:
        return None
    return Finding(
        "cpu-fallback",
        "Operators fell back to the CPU",
        f"{count_text(len(centres), 'operator')} that no backend took "
        f"{'costs' if len(centres) == 1 else 'cost'} {case.cost(ticks)}{_leaders(case, centres)}."
        + slowness(case, case.method.cost_centres.node[centres]),
        fallback_cures(case, centres),
        ticks,
        select_culprits(case.method, centres),
    )


def no_delegate(case: Case) -> Finding | None:
    centres = [] if case.method.partitions else _stock_operators(case)
    ticks = case.ticks_of(centres)
    if case.share(ticks) < LEAST_UNDELEGATED_SHARE:
        return None
    return Finding(
        "no-delegate",
        "Nothing is delegated",
        f"No backend runs any of this method, and its {count_text(len(centres), 'stock operator')} "
        f"{'costs' if len(centres) == 1 else 'cost'} {case.cost(ticks)}{_leaders(case, centres)}.",
        DELEGATION_CURE,
        ticks,
        select_culprits(case.method, centres),
    )


def tiny_partitions(case: Case) -> Finding | None:
    """Tiny is more overhead than work; where a backend logs no work, a few nodes."""
    calls, nodes = case.timing.typical_instructions, case.method.instructions.nodes.counts
    overheads: dict[int, list[int]] = {}
    for at, centre in case.centres.items():
        if centre.kind == CentreKind.DELEGATE_OTHER or (
            centre.kind == CentreKind.PARTITION and 0 < nodes[centre.instruction] <= _TINY_NODES
        ):
            overheads.setdefault(centre.instruction, []).append(at)
    tiny = [own for call, own in overheads.items() if 2 * case.ticks_of(own) > calls[call]]
    centres = [at for own in tiny for at in own]
    ticks = case.ticks_of(centres)
    if len(tiny) < MANY_PARTITIONS or case.share(ticks) < _LEAST_TINY_SHARE:
        return None
    return Finding(
        "tiny-partitions",
        "Many tiny partitions",
        f"{len(tiny):,} of {len(case.method.partitions):,} partitions hold too little work to pay for "
        f"their calls, which cost {case.cost(ticks)}, tracing included.",
        "Remove the operators that end them, which the partition table names, so that they merge.",
        ticks,
        select_culprits(case.method, centres),
    )


def layout_transposes(case: Case) -> Finding | None:
    centres = [
        at
        for at, centre in case.centres.items()
        if _is_layout_kernel(case.method, centre)
        or (centre.op in _LAYOUT_OPERATORS and _changes_layout(case.method, centre))
    ]
    ticks = case.ticks_of(centres)
    if case.share(ticks) < LEAST_SHARE:
        return None
    return Finding(
        "layout-transposes",
        "Layout transposes",
        f"Changing the layout of tensors, in {count_text(len(centres), 'place')}, costs {case.cost(ticks)}.",
        "Export with channels-last inputs, and keep convolutions together in one partition.",
        ticks,
        select_culprits(case.method, centres),
    )


def _stock_operators(case: Case) -> list[int]:
    """Cost centres of CPU operators that a backend could have taken: no custom kernels or sizes."""
    instructions = case.method.instructions
    stock = np.array(list(map(is_stock, instructions.namespace, instructions.op)), bool)
    chosen = np.append(stock & (instructions.kind == InstructionKind.OPERATOR), False)  # The last is for -1.
    centres: list[int] = np.flatnonzero(
        chosen[case.method.cost_centres.instruction] & case.timing.centres_ran
    ).tolist()
    return centres


def _leaders(case: Case, centres: list[int]) -> str:
    """The costliest lines, each with its costliest operators; with no lines, the operators alone."""
    sources, ticks = case.method.graph.source, case.timing.typical_centres.tolist()
    places: dict[Frame | str, dict[str, float]] = {}
    for at in centres:
        centre = case.centres[at]
        ops = places.setdefault((sources[centre.node] if centre.node >= 0 else None) or centre.op, {})
        ops[centre.op] = ops.get(centre.op, 0.0) + ticks[at]
    texts = []
    for place, ops in sorted(places.items(), key=lambda pair: -sum(pair[1].values()))[:_NAMED]:
        share = percent_text(sum(ops.values()), case.timing.typical)
        names = first_few(sorted(ops, key=lambda op: -ops[op]), _NAMED)
        texts.append(
            f"{source_text(place)} ({share}: {names})" if isinstance(place, Frame) else f"{place} ({share})"
        )
    listed = " and ".join(filter(None, (", ".join(texts[:-1]), texts[-1])))
    return f", led by {listed}" if len(places) > _NAMED else f": {listed}"


def _is_layout_kernel(method: Method, centre: CostCentre) -> bool:
    """With no record, a transpose counts if its partition works in a layout other than PyTorch's."""
    if centre.kernel < 0 or centre.op.lower() not in _LAYOUT_KERNELS:
        return False
    if method.graph_source == FileKind.RECORD:
        return centre.kind == CentreKind.INSERTED
    return any("NHWC" in method.kernels.variant[kernel] for kernel in method.kernels.of(centre.instruction))


def _changes_layout(method: Method, centre: CostCentre) -> bool:
    """The same operators also cast and clone, which leaves the order of dimensions as it is."""
    order = method.graph.attributes(centre.node).get("dim_order") if centre.node >= 0 else None
    return isinstance(order, list) and order != list(range(len(order)))
