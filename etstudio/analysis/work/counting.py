"""The work of every node in one run."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from etstudio.analysis.run_groups import phases_of
from etstudio.analysis.timing import Timing
from etstudio.analysis.work.arithmetic import Operands, flops_per_element, rule_for
from etstudio.analysis.work.parameters import parameter_counts
from etstudio.analysis.work.tensors import TensorSizes
from etstudio.analysis.work.traffic import absorbed_nodes, element_bytes, moved_bytes, precisions
from etstudio.model.columns import NONE, Flags, Floats, numbered
from etstudio.model.graph import ValueKind
from etstudio.model.inputs import FileKind
from etstudio.model.operators import importance, is_plumbing, kind_of
from etstudio.model.phases import DECODE
from etstudio.model.profile import Method, NodeStatus
from etstudio.util.cache import cached_with_argument
from etstudio.util.frozen import frozen


@frozen
class NodeWork:
    """By node. NaN is unknown: the operator, or one of its sizes, is not known."""

    macs: Floats  # of convolutions, matrix products and attention
    flops: Floats  # twice `macs`, and all other arithmetic
    bytes: Floats  # read and written, weights included
    parameters: Floats
    precision: list[str]  # "f32", "f16", "bf16", "i8"; or else the type of its first operand
    is_bound: Flags  # The first three are upper bounds: a size is dynamic, or the node may not run.


@cached_with_argument
def work_of(timing: Timing) -> NodeWork:
    method, graph = timing.method, timing.method.graph
    sizes, absorbed = TensorSizes(graph, _input_shapes(timing)), absorbed_nodes(method)
    macs, flops, is_bound = _arithmetic(method, sizes)
    widths = element_bytes(method, absorbed)
    precision = precisions(method, widths)
    nbytes = np.where(np.isnan(flops), np.nan, moved_bytes(method, sizes, widths, precision))
    ops, op_of_node = numbered(graph.op)
    vanishes = np.array([is_plumbing(op) or kind_of(op) == "batch_norm" for op in ops], bool)[op_of_node]
    is_free = absorbed & (vanishes | (method.links.status == NodeStatus.FOLDED))
    nbytes[absorbed] = macs[is_free] = flops[is_free] = 0
    repeats, may_not_run = _repeats(timing, sizes)
    repeats *= len(timing.typical_runs) / timing.typical_count if timing.typical_count else 1  # pieces
    parameters = parameter_counts(method, sizes)
    if method.graph_source != FileKind.RECORD:
        parameters[[op == "delegate" for op in graph.op]] = np.nan
    macs, flops, nbytes = (np.where(column == 0, 0, column * repeats) for column in (macs, flops, nbytes))
    return NodeWork(macs, flops, nbytes, parameters, precision, is_bound | may_not_run)


def _input_shapes(timing: Timing) -> Sequence[Sequence[int]]:
    """A language model's follow from its tokens, where their number is the only dynamic size."""
    method, values = timing.method, timing.method.graph.values
    phases = phases_of(method, timing.choice.prompt_tokens)
    if phases is None or timing.group is None:
        return method.input_shapes
    is_whole = len(timing.typical_runs) == timing.typical_count
    tokens = 1 if timing.group_title == DECODE else phases.prompt_tokens if is_whole else None
    inputs = np.flatnonzero(values.kind == ValueKind.INPUT).tolist()
    shapes = [shape for value in inputs if (shape := values.shape[value]) is not None]
    if not tokens or len({size for shape in shapes for size in shape if isinstance(size, str)}) != 1:
        return ()
    return [[size if isinstance(size, int) else tokens for size in shape] for shape in shapes]


def _arithmetic(method: Method, sizes: TensorSizes) -> tuple[Floats, Floats, Flags]:
    graph = method.graph
    ops, op_of_node = numbered(graph.op)
    each = np.array([flops_per_element(op) for op in ops], float)[op_of_node]
    has_result = graph.outputs.counts > 0
    results = np.zeros(len(graph))
    results[has_result] = sizes.elements[graph.outputs.items[graph.outputs.offsets[:-1][has_result]]]
    macs, flops = np.where(np.isnan(each), np.nan, 0), np.where(each == 0, 0, each * results)
    is_bound = np.zeros(len(graph), bool)
    for values in (graph.inputs, graph.outputs):
        is_bound[values.row_of_item[sizes.is_bound[values.items]]] = True
    if method.is_dynamic and method.graph_source != FileKind.RECORD:
        is_bound[method.links.partition != NONE] = True  # A blob writes a bound like any other size.
    for node in np.flatnonzero(np.isnan(each)).tolist():
        if rule := rule_for(graph.op[node]):
            macs[node] = np.nan if importance(graph.op[node]) == 2 else 0
            with suppress(ArithmeticError, LookupError, TypeError, ValueError):
                found = rule(Operands(method, sizes, node))
                macs[node], flops[node] = found.macs, 2 * found.macs + found.other_flops
                is_bound[node] |= found.is_bound
    return macs, flops, is_bound


def _repeats(timing: Timing, sizes: TensorSizes) -> tuple[Floats, Flags]:
    """How often each node runs, and whether that is only the most that it can."""
    method, graph = timing.method, timing.method.graph
    repeats, may_not_run = np.ones(len(graph)), np.zeros(len(graph), bool)
    if graph.parent.max(initial=NONE) == NONE and not (method.plan and method.plan.has_jumps):
        return repeats, may_not_run
    if len(timing.runs) and len(method.calls.run):
        called = method.calls.instruction[method.calls.run == timing.median_run]
        calls = np.bincount(called, minlength=len(method.instructions) + 1)[method.links.instruction]
        is_told = (method.links.instruction != NONE) | (method.links.status == NodeStatus.NOT_RUN)
        return np.where(is_told, calls, 1.0), may_not_run
    if method.graph_source != FileKind.RECORD:
        assert method.plan
        in_loop, in_branch = (own[method.links.instruction] for own in method.plan.conditional_instructions)
        return np.where(in_loop, np.nan, 1.0), in_branch
    for node in np.flatnonzero(graph.parent != NONE).tolist():
        parent = int(graph.parent[node])
        turns = {"cond": 1.0, "while_loop": np.nan}.get(graph.op[parent])
        if turns is None:  # It runs once for each row of its first operand.
            turns = next(iter(sizes.extents(graph.inputs.first(parent))), np.nan)
        repeats[node] = repeats[parent] * turns
        may_not_run[node] = may_not_run[parent] or graph.op[parent] == "cond"
    return repeats, may_not_run
