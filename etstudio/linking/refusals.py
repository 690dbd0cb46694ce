"""Why a backend left each CPU operator of a delegated method, as far as the files show."""

from collections import Counter

import numpy as np

from etstudio.backends import backend_named
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph
from etstudio.model.profile import Method
from etstudio.model.refusals import Refusal, RefusalKind, is_stock, no_such_operator

# What scaled_dot_product_attention puts after its softmax, to give zeros for a fully masked row.
_GUARD_OPERATORS = frozenset({"eq", "logical_not", "any", "full_like"})
_MASK_GUARD = Refusal(
    RefusalKind.OPERATOR,
    "{} lacks eq, any and where, which scaled_dot_product_attention adds to guard against masked rows",
    'Use a plain softmax: the no-guard variant, or in transformers attn_implementation="eager".',
)
_RESTRICTED_CURE = (
    "Export with the whole partitioner: XnnpackPartitioner() with no config_precisions, or in export_llm "
    "set backend.xnnpack.extended_ops."
)
_UNKNOWN_CURE = "Export it with etstudio capture, which keeps the partitioner's own reasons."


def inferred_refusals(method: Method) -> dict[int, Refusal]:
    """By node. With several backends, the reasons are those of the one that took most nodes."""
    if not method.partitions:
        return {}
    graph, instructions = method.graph, method.instructions
    nodes = [
        node
        for at, node in enumerate(instructions.primary.tolist())
        if node != NONE and is_stock(instructions.namespace[at], instructions.op[at])
    ]
    if not nodes:
        return {}
    sizes: Counter[str] = Counter()
    for at in method.partitions:
        sizes[instructions.backend[at]] += len(instructions.nodes[at])
    backend = backend_named(sizes.most_common(1)[0][0])
    delegated = np.flatnonzero(method.links.partition != NONE).tolist()
    taken = {(graph.op[node], _operand_type(graph, node)) for node in delegated}
    is_restricted, guard = backend.is_restricted(graph, delegated), _mask_guards(graph, nodes)
    found = {}
    for node in nodes:
        op, refusal = graph.op[node], backend.refusal(graph, node)
        if node in guard:
            refusal = _MASK_GUARD._replace(reason=_MASK_GUARD.reason.format(backend.title))
        elif not refusal and is_restricted:
            reason = f"{backend.title} has these operators, but the partitioner was restricted to products"
            refusal = Refusal(RefusalKind.RESTRICTED, reason, _RESTRICTED_CURE)
        elif not refusal and not backend.knows_refusals and delegated:
            refusal = _by_neighbours(backend.title, op, _operand_type(graph, node), taken)._replace(
                is_guess=True
            )
        reason = f"these files do not tell why {backend.title} left {op}"
        found[node] = refusal or Refusal(RefusalKind.UNKNOWN, reason, _UNKNOWN_CURE, is_guess=True)
    return found


def _operand_type(graph: Graph, node: int) -> str:
    first = graph.inputs.first(node)
    return "" if first == NONE else graph.values.dtype[first]


def _by_neighbours(backend: str, op: str, dtype: str, taken: set[tuple[str, str]]) -> Refusal:
    """For a backend with no table: from what it did take of this method."""
    if (op, dtype) in taken:
        reason = f"{backend} took other {op} nodes of this type, so their arguments or shapes are the cause"
        return Refusal(RefusalKind.ARGUMENTS, reason, "Compare their arguments with those that were taken.")
    if types := sorted(own for other, own in taken if other == op):
        reason = f"{backend} took {op} for {', '.join(types)}, but none for {dtype}"
        return Refusal(RefusalKind.TYPE, reason, f"Compute them in {types[0]}.")
    return no_such_operator(backend, op)._replace(reason=f"{backend} took no {op} anywhere in this method")


def _mask_guards(graph: Graph, nodes: list[int]) -> set[int]:
    """Each `where` that passes a softmax on, with the nodes that make its other operands."""
    found: set[int] = set()
    producer = graph.values.producer
    for where in (node for node in nodes if graph.op[node] == "where"):
        guard, waiting = {where}, [where]
        while waiting:
            makers = {int(producer[value]) for value in graph.inputs[waiting.pop()]} - guard - {NONE}
            waiting += (new := [maker for maker in makers if graph.op[maker] in _GUARD_OPERATORS])
            guard.update(new)
        if {graph.op[node] for node in guard} >= _GUARD_OPERATORS:
            found |= guard
    return found
