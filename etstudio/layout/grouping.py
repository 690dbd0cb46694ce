"""The groups that each node lies in, outermost first."""

from enum import Enum, IntEnum
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from etstudio.analysis.graph.filters import opaque_partition_ticks
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph
from etstudio.model.operators import is_quantization
from etstudio.model.profile import Method

_BRANCH_ROLES = {"cond": ("if true", "if false"), "while_loop": ("condition", "body")}


class GraphGrouping(Enum):
    MODULE = "module"
    PARTITION = "partition"
    FLAT = "flat"


class GroupKind(IntEnum):
    MODULE = 0
    PARTITION = 1
    CONTROL_FLOW = 2
    BRANCH = 3
    STRETCH = 4  # consecutive boxes of a group that is too large for one layout


class Key(NamedTuple):
    kind: GroupKind
    name: str = ""  # a module's path, or a branch's name
    owner: int = NONE  # a partition's instruction, or the node that branches


Nesting = tuple[Key, ...]


def natural_grouping(timing: Timing) -> GraphGrouping:
    """By module, unless there are none, as in a .pte, or the hottest thing is an opaque partition."""
    method = timing.method
    hottest_node, hottest_opaque = (
        np.nanmax(ticks, initial=0) for ticks in (timing.typical_nodes, opaque_partition_ticks(timing))
    )
    has_only_partitions = (method.links.partition != NONE).any() and not any(method.graph.module)
    return (
        GraphGrouping.PARTITION
        if has_only_partitions or hottest_opaque > hottest_node
        else GraphGrouping.MODULE
    )


def nestings(method: Method, grouping: GraphGrouping) -> list[Nesting]:
    graph = method.graph
    if grouping == GraphGrouping.FLAT:
        return [()] * len(graph)
    if grouping == GraphGrouping.PARTITION:
        of_partition = {owner: (Key(GroupKind.PARTITION, owner=owner),) for owner in method.partitions}
        nested: list[Nesting] = [of_partition.get(owner, ()) for owner in method.links.partition.tolist()]
    else:
        nested = _module_nestings(graph)
    _nest_branches(graph, nested)
    return nested


def shared_nesting(nested: list[Nesting]) -> Nesting:
    first, last = min(nested, default=()), max(nested, default=())
    return tuple(key for key, _ in takewhile(lambda keys: keys[0] == keys[1], zip(first, last, strict=False)))


def drawing_order(graph: Graph) -> list[int]:
    """Topological, with work on weights put off until it is needed: exports do it all at the start."""
    position = list(range(len(graph)))
    is_movable = graph.is_constant & (graph.parent == NONE) & ~np.isin(np.arange(len(graph)), graph.parent)
    producer, consumer, _ = graph.edges
    uses = zip(producer[is_movable[producer]].tolist(), consumer[is_movable[producer]].tolist(), strict=True)
    for node, user in sorted(uses, reverse=True):
        position[node] = position[user] if position[node] == node else min(position[node], position[user])
    order: list[int] = np.argsort(position, kind="stable").tolist()
    return order


def _module_nestings(graph: Graph) -> list[Nesting]:
    """Quantize nodes and others that passes add name no module. They are drawn with their neighbours."""

    @cache
    def of_module(path: str) -> Nesting:
        return (*of_module(path.rpartition(".")[0]), Key(GroupKind.MODULE, path)) if path else ()

    nested = [of_module(path) for path in graph.module]
    if not any(nested):
        return nested
    strays = [
        node
        for node, path in enumerate(graph.module)
        if not path and (graph.is_constant[node] or is_quantization(graph.op[node]))
    ]
    for node in reversed(strays):
        nested[node] = shared_nesting([nested[consumer] for consumer in _consumers(graph, node)])
    for node in strays:
        if graph.op[node].startswith("quantize") and graph.inputs[node]:
            producer = graph.values.producer[graph.inputs[node][0]]
            if producer != NONE and nested[producer]:
                nested[node] = nested[producer]
    return nested


def _nest_branches(graph: Graph, nested: list[Nesting]) -> None:
    inner = np.flatnonzero(graph.parent >= 0).tolist()
    branch_of = {node: graph.name[node].rpartition(".")[0].rpartition(".")[2] for node in inner}
    branches: dict[int, dict[str, None]] = {}
    for node in inner:
        branches.setdefault(int(graph.parent[node]), {})[branch_of[node]] = None
    for node in inner:
        parent = int(graph.parent[node])
        holder = Key(GroupKind.CONTROL_FLOW, owner=parent)
        if holder not in nested[parent]:
            nested[parent] = (*nested[parent], holder)
        branch = branch_of[node]
        names = list(branches[parent])
        roles = _BRANCH_ROLES.get(graph.op[parent], ())
        if len(names) == len(roles):  # Else one has no nodes, and there is no telling which.
            branch = roles[names.index(branch)]
        own = tuple(key for key in nested[node] if key not in nested[parent])
        nested[node] = (*nested[parent], Key(GroupKind.BRANCH, branch, parent), *own)


def _consumers(graph: Graph, node: int) -> list[int]:
    return [consumer for value in graph.outputs[node] for consumer in graph.consumers[value]]
