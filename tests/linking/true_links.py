"""Holds a method's links against the truth.json that model_families.py writes."""

import json
from itertools import pairwise


def true_nodes(folder):
    """By instruction, without those that hold a node which a pass made after the record."""
    listed = json.loads((folder / "truth.json").read_text())
    return {int(index): names for index, names in listed.items() if None not in names}


def misplaced_instructions(method, truth):
    nodes, names = method.instructions.nodes, method.graph.name
    return [index for index, own in truth.items() if {names[node] for node in nodes[index]} != set(own)]


def misplaced_kernels(method, truth):
    """XNNPACK runs a partition's nodes in their order, but for a relu, which follows its input at once."""
    graph, kernels, wrong = method.graph, method.kernels, []
    for index in truth.keys() & set(method.partitions):
        nodes = [node for node in kernels.primary[kernels.of(index)] if node >= 0]
        wrong += [graph.name[node] for node in nodes if graph.name[node] not in truth[index]]
        ran = [graph.name[n] for n in nodes if graph.op[n] != "relu" and graph.name[n] in truth[index]]
        wrong += [
            later for one, later in pairwise(ran) if truth[index].index(one) > truth[index].index(later)
        ]
    return wrong


def unlinked_kernels(method):
    kernels = method.kernels
    return [
        kernels.name[at] for at in range(len(kernels)) if kernels.primary[at] < 0 and not kernels.inserted[at]
    ]
