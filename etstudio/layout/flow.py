"""Which node feeds which, as lists: the outline walks them one small group at a time."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Self

import numpy as np

from etstudio.model.columns import NONE, Flags, Ragged
from etstudio.model.graph import Graph, ValueKind
from etstudio.util.frozen import frozen

# A hidden node passes on this many of its sources, the latest. More would only draw a thicket.
_MOST_BRIDGED = 8


@frozen
class Flow:
    """A source is a value, or `len(graph.values) + node` for the start of that node's branches."""

    sources: list[tuple[int, ...]]  # of each node; weights are left out
    producer: list[int]  # of each source; NONE for an input of the method
    results: list[int]

    @classmethod
    def of(cls, graph: Graph) -> Self:
        values, inputs = graph.values, graph.inputs
        is_source = (values.producer >= 0) | (values.kind == ValueKind.INPUT)
        kept = np.where(is_source[inputs.items], inputs.row_of_item, NONE)
        used = Ragged.grouped(kept, inputs.items, len(graph))
        items = tuple(used.items.tolist())  # Slices of a tuple cost the garbage collector nothing later.
        sources = [items[start:end] for start, end in pairwise(used.offsets.tolist())]
        producer = [*values.producer.tolist(), *range(len(graph))]
        for node in np.flatnonzero(graph.parent >= 0).tolist():
            parent = int(graph.parent[node])
            if all(producer[source] < parent for source in sources[node]):
                sources[node] += (len(values) + parent,)
        return cls(sources, producer, graph.results[is_source[graph.results]].tolist())

    def bridged(self, shown: Flags) -> "Flow":
        """With edges led through the nodes that are not shown."""
        is_hidden = [*(~shown).tolist(), False]  # The spare last place is for inputs.
        sources: list[tuple[int, ...]] = []

        def through_hidden(own: Iterable[int]) -> list[int]:
            found: list[int] = []
            for source in own:
                found += sources[self.producer[source]] if is_hidden[self.producer[source]] else [source]
            return list(dict.fromkeys(found))

        for node, own in enumerate(self.sources):
            found = through_hidden(own)
            if is_hidden[node] and len(found) > 1:
                implied = {s for f in found if self.producer[f] != NONE for s in sources[self.producer[f]]}
                found = sorted(set(found) - implied, key=self.producer.__getitem__)[-_MOST_BRIDGED:]
            sources.append(tuple(found))
        return Flow(sources, self.producer, through_hidden(self.results))

    def traced(self, nodes: Iterable[int]) -> Flags:
        """These nodes, all that they depend on, and all that depends on them."""
        upstream, producer = set(nodes), self.producer
        downstream = set(upstream)
        for node in range(max(upstream, default=NONE), NONE, -1):
            if node in upstream:
                upstream.update([producer[source] for source in self.sources[node]])
        for node in range(min(downstream, default=0), len(self.sources)):
            if not downstream.isdisjoint([producer[source] for source in self.sources[node]]):
                downstream.add(node)
        flags = np.zeros(len(self.sources), bool)
        flags[list((upstream | downstream) - {NONE})] = True
        return flags
