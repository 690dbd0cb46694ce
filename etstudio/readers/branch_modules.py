"""The modules of nodes inside a `cond`, `map` or loop, for which export records none."""

import numpy as np

from etstudio.model.columns import NONE
from etstudio.model.graph import Graph, common_module
from etstudio.readers import limits


def name_branch_modules(graph: Graph) -> None:
    """Moves each such node that reads a layer's weights, and the other pieces of its call, to that layer."""
    owners: dict[int, set[str]] = {}  # by value: the modules of the weights that it is made of
    nodes_of_call: dict[int, list[int]] = {}
    owners_of_call: dict[int, set[str]] = {}
    for node in np.flatnonzero(graph.parent != NONE).tolist():
        found = {owner for value in graph.inputs[node] for owner in owners.get(value) or _owner(graph, value)}
        found = {common_module(found)} if found else found
        if graph.is_constant[node]:
            owners.update(dict.fromkeys(graph.outputs[node], found))
        if graph.module[node] == graph.module[graph.parent[node]]:
            call = int(graph.handle[node]) if graph.handle[node] != NONE else ~node
            nodes_of_call.setdefault(call, []).append(node)
            owners_of_call.setdefault(call, set()).update(found)
    holders = set(graph.parent.tolist())  # An inner `cond` takes its branches' weights, and runs none.
    for call, nodes in nodes_of_call.items():
        if (module := common_module(owners_of_call[call])) and holders.isdisjoint(nodes):
            for node in nodes:
                graph.module[node] = module


def _owner(graph: Graph, value: int) -> set[str]:
    """Nothing for an activation, and for the constants that export lifts to the root."""
    path = graph.values.qualified_name.get(value, "").rpartition(".")[0]
    limits.enforce(path.count("."), limits.MODULE_DEPTH, "nested modules")
    return {path} if path else set()
