"""Why each CPU operator of a delegated method was not delegated, and what curing that would merge."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from etstudio.backends import backend_named
from etstudio.backends.refusals import Refusal, RefusalKind, no_such_operator
from etstudio.model.columns import NONE, ints
from etstudio.model.graph import Graph
from etstudio.model.operators import Category, category_of
from etstudio.model.profile import InstructionKind, Method
from etstudio.util.cache import cached_with_argument
from etstudio.util.units import capitalised

_STOCK_NAMESPACES = ("aten", "dim_order_ops")
# The runtime's own bookkeeping, and custom operators, which a dump may log without their namespace.
_NO_FALLBACKS = ("copy_", "et_view", "et_copy_index", "update_cache", "update_cache_with_indices")

# What scaled_dot_product_attention puts after its softmax, to give zeros for a fully masked row.
_GUARD_OPERATORS = frozenset({"eq", "logical_not", "any", "full_like"})
MASK_GUARD = Refusal(
    RefusalKind.OPERATOR,
    "{} lacks eq, any and where, which scaled_dot_product_attention adds to guard against masked rows",
    'Use a plain softmax: the no-guard variant, or in transformers attn_implementation="eager".',
)
_RESTRICTED_CURE = (
    "Export with the whole partitioner: XnnpackPartitioner() with no config_precisions, or in export_llm "
    "set backend.xnnpack.extended_ops."
)
_UNKNOWN_CURE = "Export it with etstudio capture, which keeps the partitioner's own reasons."


class Fallback(NamedTuple):
    refusal: Refusal
    recorded: str = ""  # the partitioner's own words; without them the reason is inferred

    @property
    def text(self) -> str:
        kind, reason, _ = self.refusal
        if not self.recorded:
            return capitalised(reason) + ("." if kind == RefusalKind.UNKNOWN else " (inferred).")
        said = f"The partitioner said: “{self.recorded.rstrip('.')}”."
        return said if kind == RefusalKind.UNKNOWN else f"{capitalised(reason)}. {said}"

    @property
    def summary(self) -> str:
        is_only_said = self.recorded and self.refusal.kind == RefusalKind.UNKNOWN
        return self.recorded if is_only_said else self.refusal.kind.summary


@cache
def is_stock(namespace: str, op: str) -> bool:
    """Whether a backend could have taken it: it is no custom kernel, and works out no size."""
    if op in _NO_FALLBACKS or category_of(op) == Category.SIZES:
        return False
    if namespace:
        return namespace in _STOCK_NAMESPACES
    is_custom = op.startswith("quantized_") or (category_of(op) == Category.EMBEDDING and op != "embedding")
    return not is_custom and category_of(op) not in (
        Category.OTHER,
        Category.ATTENTION,
        Category.QUANTIZATION,
    )


@cached_with_argument
def fallbacks_of(method: Method) -> dict[int, Fallback]:
    """By node. With several backends, the reasons are those of the one that took most nodes."""
    graph, instructions = method.graph, method.instructions
    nodes = [
        node
        for at, node in enumerate(instructions.primary.tolist())
        if node != NONE and is_stock(instructions.namespace[at], instructions.op[at])
    ]
    if not method.partitions or not nodes:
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
        op, recorded = graph.op[node], method.refusals.get(graph.name[node], "")
        refusal = backend.refusal(graph, node)
        if node in guard:
            refusal = MASK_GUARD._replace(reason=MASK_GUARD.reason.format(backend.title))
        elif not refusal and is_restricted:
            reason = f"{backend.title} has these operators, but the partitioner was restricted to products"
            refusal = Refusal(RefusalKind.RESTRICTED, reason, _RESTRICTED_CURE)
        elif not refusal and recorded:
            refusal = Refusal(RefusalKind.UNKNOWN, recorded, "Change what the partitioner names.")
        elif not refusal and not backend.knows_refusals and delegated:
            refusal = _by_neighbours(backend.title, op, _operand_type(graph, node), taken)
        reason = f"these files do not tell why {backend.title} left {op}"
        found[node] = Fallback(refusal or Refusal(RefusalKind.UNKNOWN, reason, _UNKNOWN_CURE), recorded)
    return found


def merged_partitions(method: Method, nodes: Collection[int]) -> int:
    """How many fewer partitions there would be, at least, if these nodes were delegated.

    Two partitions merge when nothing else that does work runs between them.
    """
    instructions = method.instructions
    is_view = np.array([op == "et_view" for op in instructions.op], bool)
    stays = (instructions.kind != InstructionKind.DELEGATE) & ~is_view
    is_cured = np.zeros(len(instructions), bool)
    is_cured[method.links.instruction[ints(list(nodes))]] = True
    partitions = ints(method.partitions)
    staying, cured = (np.diff(np.cumsum(own)[partitions]) for own in (stays & ~is_cured, is_cured))
    return int(np.count_nonzero((staying == 0) & (cured > 0)))


def merging_text(method: Method, nodes: Collection[int]) -> str:
    merged, count = merged_partitions(method, nodes), len(method.partitions)
    if not merged:
        return "Alone, that may merge no partitions." * (count > 1)
    these = "this operator" if len(nodes) == 1 else f"these {len(nodes):,} operators"
    left = "one" if count - merged == 1 else f"{count - merged:,} or fewer"
    return f"With {these} delegated, the {count:,} partitions would merge into {left}."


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
