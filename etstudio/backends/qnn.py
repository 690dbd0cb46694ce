"""QNN: values, not spans. Summaries of the whole call lie among the values of single nodes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from etstudio.backends.base import Backend, Clock, EventInfo, KernelLinks, Partition, link_by_map
from etstudio.model.operators import leading_operator
from etstudio.model.profile import Link
from etstudio.model.trace import LoggedEvent

_UNIT = re.compile(r"(?: \((us|bytes|count|cycles)\)){1,2}$")
_NODE_SUFFIX = re.compile(r":? ?OpId_\d+$")
_WORD_START = re.compile(r"_(?=[a-z])")
_LONGEST_NAME = 200
_ROUND_TRIP = "To the accelerator and back"
_COPIES = {"Input": "Copy inputs", "Output": "Copy outputs"}
# The best summary comes first. Each of the second list encloses those of the first.
_ON_ACCELERATOR = ("Accelerator (execute) time", "QNN accelerator (execute) time")
_ON_HOST = ("QNN (execute) time", "RPC (execute) time")


class _Value(NamedTuple):
    title: str
    unit: str
    is_node: bool


class Qnn(Backend):
    ids = ("QnnBackend",)
    title = "QNN"
    colour = "#8a86e0"

    def recognises(self, event: LoggedEvent) -> bool:
        return "OpId_" in event.name or "(execute" in event.name

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        values = [_parse(event.name) for event in events]
        # Values in two units cannot be weighed against each other.
        units = Counter(value.unit for value in values if value.is_node)
        weighed = max(units, key=units.__getitem__, default="")
        accelerator, host = _summary(values, _ON_ACCELERATOR), _summary(values, _ON_HOST)
        clock = Clock.DEVICE if weighed == "us" and not accelerator else Clock.OWN
        infos = []
        for value in values:
            if value.is_node:
                infos.append(_node(value, clock if value.unit == weighed else Clock.NONE))
            elif value == accelerator:
                infos.append(_holder("Accelerator", value, Clock.DEVICE, is_overhead=bool(weighed)))
            elif value == host and (accelerator or clock == Clock.DEVICE):
                infos.append(
                    replace(_holder("QNN call", value, Clock.SCOPE, is_overhead=True), label=_ROUND_TRIP)
                )
            else:
                label = f"{value.title} ({value.unit})"
                infos.append(
                    EventInfo(value.title, "summary", clock=Clock.NONE, unit=value.unit, label=label)
                )
        return infos

    def why_silent(self, events: Sequence[LoggedEvent]) -> str:
        if any(_parse(event.name).is_node for event in events):
            return ""
        return "Pass profile_level=2 to generate_qnn_executorch_compiler_spec, and export again."

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        """A node's id starts with the name that it had in the graph."""
        values = [_parse(event.name) for event in events]
        links = link_by_map([value.title for value in values], partition, Link.INFERRED)
        by_name = {partition.graph.name[node]: node for node in partition.nodes}
        for position, value in enumerate(values):
            if position in links.nodes or not value.is_node:
                continue
            if value.title in _COPIES:
                links.inserted.add(position)
            elif name := next((own for own in _possible_names(value.title) if own in by_name), None):
                links.nodes[position] = [by_name[name]]
        return links


def _parse(name: str) -> _Value:
    suffix, bare = _UNIT.search(name), _UNIT.sub("", name)
    unit = suffix[1] if suffix else "cycles"
    is_node = bool(_NODE_SUFFIX.search(bare)) or (" " not in bare and unit == "cycles")
    return _Value(_NODE_SUFFIX.sub("", bare), unit, is_node and unit in ("cycles", "us"))


def _summary(values: list[_Value], titles: Sequence[str]) -> _Value | None:
    return next((own for title in titles if (own := _Value(title, "us", False)) in values), None)


def _node(value: _Value, clock: Clock) -> EventInfo:
    if value.title in _COPIES:
        return EventInfo(_COPIES[value.title], op="copy", clock=clock, unit=value.unit)
    op = leading_operator(value.title.removeprefix("aten_").removeprefix("quantized_decomposed_"))
    return EventInfo(value.title, op=op, clock=clock, unit=value.unit)


def _holder(title: str, value: _Value, clock: Clock, is_overhead: bool) -> EventInfo:
    details = {"Summary": value.title}
    return EventInfo(
        title, clock=clock, unit="us", holds_shares=True, details=details, is_overhead=is_overhead
    )


def _possible_names(title: str) -> list[str]:
    """A node's helpers add words to its name, such as `_tile_0`. A number alone would be another node's."""
    cuts = [found.start() for found in _WORD_START.finditer(title[:_LONGEST_NAME])]
    return [title, *(title[:cut] for cut in reversed(cuts))]
