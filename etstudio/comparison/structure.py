"""What differs between two models' layers. It needs no dump."""

from collections import defaultdict
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from etstudio.analysis.selection import Selection, select_nodes
from etstudio.analysis.timing import Timing
from etstudio.analysis.work import work_of
from etstudio.comparison.causes import Work, differences
from etstudio.comparison.methods import MethodComparison
from etstudio.model.columns import NONE
from etstudio.model.inputs import FileKind
from etstudio.model.operators import Category, category_of, importance, kind_of
from etstudio.model.profile import Method
from etstudio.util.cache import cached_with_argument

_FUSIBLE = (Category.NORMALIZATION, Category.ACTIVATION)


class Edit(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


class LayerEdit(NamedTuple):
    """The nodes of one module and operator that differ in the same way."""

    edit: Edit
    module: str
    op: str
    cause: str
    nodes_a: list[int]
    nodes_b: list[int]
    flops_delta: float  # NaN where it cannot be counted

    @property
    def node_count(self) -> int:
        return max(len(self.nodes_a), len(self.nodes_b))


@cached_with_argument
def layer_edits(pair: MethodComparison) -> list[LayerEdit]:
    """The largest change of work first. Plumbing counts only if it moved to another backend."""
    a, b = pair.a.method, pair.b.method
    if not (len(a.graph) and len(b.graph) and pair.matching.is_related) or _is_one_export(pair):
        return []
    groups: dict[tuple[Edit, str, str, str], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    hidden_in = [_hiding_backend(a), _hiding_backend(b)]
    for node_a, node_b in pair.node_pairs:
        if NONE in (node_a, node_b) or (a.graph.op[node_a] == "delegate") != (
            b.graph.op[node_b] == "delegate"
        ):
            found = [
                (_lone(a, node_a, b, hidden_in[1], Edit.REMOVED), node_a, NONE),
                (_lone(b, node_b, a, hidden_in[0], Edit.ADDED), NONE, node_b),
            ]
        else:
            cause = _cause(pair.a, node_a, pair.b, node_b)
            found = [((Edit.CHANGED, cause) if cause else None, node_a, node_b)]
        for outcome, own_a, own_b in found:
            if outcome:
                graph, node = (b.graph, own_b) if own_b != NONE else (a.graph, own_a)
                nodes_a, nodes_b = groups[outcome[0], graph.module[node], graph.op[node], outcome[1]]
                nodes_a += [own_a] * (own_a != NONE)
                nodes_b += [own_b] * (own_b != NONE)
    flops_a, flops_b = work_of(pair.a).flops, work_of(pair.b).flops
    edits = [
        LayerEdit(
            *key,
            own_a,
            own_b,
            float(flops_b[own_b].sum() - flops_a[own_a].sum())
            if key[0] != Edit.CHANGED or (own_a and own_b)
            else np.nan,
        )
        for key, (own_a, own_b) in groups.items()
    ]
    return sorted(edits, key=lambda edit: (-abs(np.nan_to_num(edit.flops_delta)), -importance(edit.op)))


def select_edits(pair: MethodComparison, edits: list[LayerEdit]) -> tuple[Selection, Selection]:
    a, b = [node for own in edits for node in own.nodes_a], [node for own in edits for node in own.nodes_b]
    return select_nodes(pair.a.method, a) if a else Selection(), select_nodes(
        pair.b.method, b
    ) if b else Selection()


def _is_one_export(pair: MethodComparison) -> bool:
    """Two runs of one build are the commonest pair, and need no look at each node."""
    a, b = pair.a.method.graph, pair.b.method.graph
    return (
        (a.op, a.literals, a.values.dtype, a.values.shape)
        == (b.op, b.literals, b.values.dtype, b.values.shape)
        and all(
            np.array_equal(old.items, new.items) and np.array_equal(old.offsets, new.offsets)
            for old, new in ((a.inputs, b.inputs), (a.outputs, b.outputs))
        )
        and pair.a.method.backend_of_node == pair.b.method.backend_of_node
        and all(node_a == node_b for node_a, node_b in pair.node_pairs)
        and work_of(pair.a).precision == work_of(pair.b).precision
    )


def _lone(method: Method, node: int, other: Method, hidden_in: str, edit: Edit) -> tuple[Edit, str] | None:
    """A program does not list what a backend fused or compiled, so that is not called removed."""
    if node == NONE or method.graph.is_constant[node] or not importance(op := method.graph.op[node]):
        return None
    side = "B" if edit == Edit.REMOVED else "A"
    if op == "delegate":
        return edit, f"{method.backend_of_node[node]} partition"
    if hidden_in:
        return Edit.CHANGED, f"in {side} it lies inside {hidden_in}, or is absent"
    if category_of(op) in _FUSIBLE and other.graph_source != FileKind.RECORD and other.partitions:
        return Edit.CHANGED, f"in {side} it is fused, or absent"
    return edit, method.graph.output_text(node)


def _hiding_backend(method: Method) -> str:
    ops = method.graph.op
    return method.backend_of_node[ops.index("delegate")] if "delegate" in ops else ""


def _cause(a: Timing, node_a: int, b: Timing, node_b: int) -> str:
    graph_a, graph_b = a.method.graph, b.method.graph
    op_a, op_b = graph_a.op[node_a], graph_b.op[node_b]
    if graph_a.is_constant[node_a] or graph_b.is_constant[node_b]:
        return ""
    old, new = (
        Work(own.method, node, NONE, int(own.method.links.instruction[node]))
        for own, node in ((a, node_a), (b, node_b))
    )
    if not (importance(op_a) or importance(op_b)):
        has_moved = (
            NONE not in (old.instruction, new.instruction)
            and old.backend != new.backend
            and category_of(op_b) == Category.DATA_MOVEMENT
        )
        return differences(old, new)[0] if has_moved else ""
    causes = [f"was {op_a}"] * (kind_of(op_a) != kind_of(op_b)) + differences(old, new)
    before, after = work_of(a).precision[node_a], work_of(b).precision[node_b]
    if importance(op_b) == 2 and before and after and before != after:
        types = " → ".join(
            own.values.dtype[own.outputs.first(node)] for own, node in ((graph_a, node_a), (graph_b, node_b))
        )
        causes = [*(cause for cause in causes if cause != types), f"{before} → {after}"]
    return ", ".join(causes)
