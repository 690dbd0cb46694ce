"""QNN: values, not spans. Summaries of the whole call lie among the values of single nodes."""

import re
from collections.abc import Sequence

from etstudio.backends.base import Backend, Clock, EventInfo, KernelLinks, Partition, link_by_map
from etstudio.model.profile import Link
from etstudio.model.trace import LoggedEvent

_UNIT = re.compile(r" \((us|bytes|count|cycles)\)$")
_NODE_SUFFIX = re.compile(r":? ?OpId_\d+$")


class Qnn(Backend):
    ids = ("QnnBackend",)
    title = "QNN"
    colour = "#8a86e0"

    def recognises(self, event: LoggedEvent) -> bool:
        return "OpId_" in event.name or "(execute" in event.name

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        parsed = [_parse(event.name) for event in events]
        node_units = [unit for _, unit, is_node in parsed if is_node]
        # Values in two units cannot be weighed against each other.
        weighed = max(node_units, key=node_units.count, default="") if len(set(node_units)) > 1 else None
        return [
            EventInfo(
                title, "" if is_node else "summary", unit=unit, clock=Clock.OWN if counts else Clock.NONE
            )
            for title, unit, is_node in parsed
            for counts in [is_node and weighed in (None, unit)]
        ]

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        """A node's id starts with the name that it had in the graph."""
        titles = [_parse(event.name)[0] for event in events]
        links = link_by_map(titles, partition, Link.INFERRED)
        by_name = {partition.graph.name[node]: node for node in partition.nodes}
        for position, title in enumerate(titles):
            if position not in links.nodes and title in by_name:
                links.nodes[position] = [by_name[title]]
        return links


def _parse(name: str) -> tuple[str, str, bool]:
    """The title, the unit, and whether it is one node's value."""
    suffix, bare = _UNIT.search(name), _UNIT.sub("", name)
    unit = suffix[1] if suffix else "cycles"
    is_node = bool(_NODE_SUFFIX.search(bare)) or (" " not in bare and unit == "cycles")
    return _NODE_SUFFIX.sub("", bare), unit, is_node and unit in ("cycles", "us")
