"""A record's further graphs of a method, tied to the graph that was lowered."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from etstudio.model.columns import NONE, Ragged
from etstudio.model.graph import Graph
from etstudio.model.inputs import InputFile
from etstudio.model.profile import Link, Method, NodeLinks, NodeStatus
from etstudio.util.frozen import frozen

_ATEN = "exported_program"
_TITLES = {_ATEN: "ATen graph", "edge_dialect_exported_program": "Edge graph before transforms"}


@frozen
class OtherGraph:
    graph: Graph
    partners: Ragged  # for each of its nodes, those of the lowered graph that share an origin with it

    def partners_of(self, nodes: Iterable[int]) -> list[int]:
        return sorted(set(self.partners.gather(list(nodes)).tolist()))

    def nodes_for(self, lowered_nodes: Iterable[int]) -> list[int]:
        rows = self.partners.row_of_item[np.isin(self.partners.items, list(lowered_nodes))]
        return sorted(set(rows.tolist()))

    def in_place_of(self, method: Method) -> Method:
        """To draw it: no instruction runs its nodes, so none has a time."""
        none = np.full(len(self.graph), NONE)
        status, link = np.full_like(none, NodeStatus.UNLINKED), np.full_like(none, Link.NONE)
        return replace(method, graph=self.graph, links=NodeLinks(none, none, status, none, link))


def graph_title(member: str) -> str:
    name = member.rpartition("/")[0] or member
    return _TITLES.get(name, name)


def read_other_graph(record: InputFile, member: str, lowered_member: str) -> OtherGraph:
    from etstudio.readers.etrecord import read_graph_member, read_node_origins  # The window needs no reader.

    lowered: dict[str, list[int]] = {}
    for node, origins in enumerate(read_node_origins(record, lowered_member)):
        for origin in origins:
            lowered.setdefault(origin, []).append(node)
    graph = read_graph_member(record, member)
    own = [frozenset([name]) for name in graph.name] if member == _ATEN else read_node_origins(record, member)
    partners = [sorted({node for origin in origins for node in lowered.get(origin, ())}) for origins in own]
    return OtherGraph(graph, Ragged.of(partners))
