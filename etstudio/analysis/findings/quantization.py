"""Findings on conversions between quantized and float tensors."""

from collections import Counter

import numpy as np

from etstudio.analysis.cost_centres import CostCentre
from etstudio.analysis.findings.finding import LEAST_SHARE, Case, Finding
from etstudio.analysis.partitions import border_values
from etstudio.analysis.selection import select_culprits
from etstudio.model.operators import DEQUANTIZE, is_quantization
from etstudio.model.profile import InstructionKind, Method
from etstudio.util.units import count_text


def border_quantization(case: Case) -> Finding | None:
    centres, _ = _conversions(case)
    ticks = case.ticks_of(centres)
    if case.share(ticks) < LEAST_SHARE:
        return None
    return Finding(
        "border-quantization",
        "Quantization at partition borders",
        f"Quantizing and dequantizing where data enters or leaves a partition, in "
        f"{count_text(len(centres), 'place')}, costs {case.cost(ticks)}.",
        "Delegate the float operators between partitions, or give the method quantized inputs and outputs "
        "with QuantizeInputs and QuantizeOutputs.",
        ticks,
        select_culprits(case.method, centres),
    )


def float_islands(case: Case) -> Finding | None:
    """A dequantize that runs as a kernel inside a partition feeds an operator that was left in float."""
    graph, (_, inner) = case.method.graph, _conversions(case)
    centres = [at for at in inner if case.centres[at].kernel >= 0 and case.centres[at].node >= 0]
    exits = [case.centres[at].node for at in centres if case.centres[at].op in DEQUANTIZE]
    readers = set(graph.consumers.gather(graph.outputs.gather(exits)).tolist())
    ticks = case.ticks_of(centres)
    if not readers or case.share(ticks) < LEAST_SHARE:
        return None
    ops = ", ".join(op for op, _ in Counter(graph.op[node] for node in sorted(readers)).most_common(3))
    return Finding(
        "float-islands",
        "Float operators in a quantized model",
        f"Converting to float and back around {count_text(len(readers), 'operator')} ({ops}) "
        f"costs {case.cost(ticks)}.",
        "Have the quantizer cover those operators, or fold them into their neighbours.",
        ticks,
        select_culprits(case.method, centres),
    )


def _conversions(case: Case) -> tuple[list[int], list[int]]:
    """The cost centres that convert at a partition's border, and those that do so elsewhere."""
    if not case.method.partitions:
        return [], []
    centres = [at for at, centre in case.centres.items() if is_quantization(centre.op)]
    nodes = _border_nodes(case.method) if centres else set()
    at_border = {at for at in centres if _is_at_border(case.method, case.centres[at], nodes)}
    return sorted(at_border), [at for at in centres if at not in at_border]


def _border_nodes(method: Method) -> set[int]:
    """The nodes, on either side, that make or read a value which crosses a partition's border."""
    values = np.concatenate([crossing.items for crossing in border_values(method)])
    return {*method.graph.values.producer[values].tolist(), *method.graph.consumers.gather(values).tolist()}


def _is_at_border(method: Method, centre: CostCentre, border_nodes: set[int]) -> bool:
    """With no node, by its place: first or last in its partition, or a CPU operator beside one."""
    if centre.node >= 0:
        return centre.node in border_nodes
    if centre.kernel >= 0:
        kernels = method.kernels.of(centre.instruction)
        return centre.kernel in (kernels[0], kernels[-1])
    beside = method.instructions.kind[max(centre.instruction - 1, 0) : centre.instruction + 2]
    return InstructionKind.DELEGATE in beside.tolist()
