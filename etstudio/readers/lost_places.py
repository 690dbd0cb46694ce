"""The module and line of nodes that a pass made without them, such as the mean inside a layer norm."""

from dataclasses import replace

from etstudio.model.graph import Graph
from etstudio.model.operators import is_quantization
from etstudio.readers.node_metadata import is_in_pass


def with_lost_places(graph: Graph) -> Graph:
    """Such a node takes the place of a node that the same pass made, and that reads its result."""
    lost = {
        node
        for node, (stack, source) in enumerate(zip(graph.stack, graph.source, strict=True))
        if stack and source is None and is_in_pass(stack[0])
    }
    if not lost:
        return graph
    modules, stacks, sources = list(graph.module), list(graph.stack), list(graph.source)
    for node in sorted(lost, reverse=True):
        for reader in _readers(graph, node):
            files = [frame.file for frame in stacks[reader]]
            if sources[reader] and stacks[node][0].file in files:
                stacks[node] = stacks[reader][: files.index(stacks[node][0].file)] + stacks[node]
                sources[node] = sources[reader]
                modules[node] = modules[node] if is_quantization(graph.op[node]) else modules[reader]
                break
    return replace(graph, module=modules, stack=stacks, source=sources)


def _readers(graph: Graph, node: int) -> list[int]:
    """Through a quantize and its dequantize."""
    readers, nodes = [], [node]
    for _ in range(3):
        nodes = sorted(set(graph.consumers.gather(graph.outputs.gather(nodes)).tolist()))
        readers += [own for own in nodes if not is_quantization(graph.op[own])]
        nodes = [own for own in nodes if is_quantization(graph.op[own])]
    return readers
