"""What an ETRecord says about each method."""

from dataclasses import dataclass
from functools import cached_property

from etstudio.model.graph import Graph
from etstudio.util.frozen import frozen

Ancestor = tuple[str, int]  # a node of an earlier graph of the export: its name, and the id of that graph


@dataclass(frozen=True)
class RecordedDelegate:
    backend: str
    event_handles: dict[str, list[int]]  # by event id; most backends leave it empty


@frozen
class RecordedMethod:
    name: str
    graph: Graph
    graph_member: str | None  # None, with an empty graph, where the record has only the method's maps
    other_graphs: tuple[str, ...]
    operators: dict[int, int]  # instruction: debug handle
    partitions: dict[int, list[int]]  # instruction: debug handles, in the partition's own order
    delegates: dict[int, RecordedDelegate]
    output_counts: dict[int, int]  # of delegate calls; empty before ExecuTorch 1.0

    @cached_property
    def nodes_of_handle(self) -> dict[int, list[int]]:
        nodes: dict[int, list[int]] = {}
        for node, handle in enumerate(self.graph.handle.tolist()):
            if handle >= 0:
                nodes.setdefault(handle, []).append(node)
        return nodes
