"""A partition's operators, and which of them each dispatch belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from etstudio.backends.vulkan.calls import Call, CallGraph, Members, Value, value_name
from etstudio.backends.vulkan.dispatches import Dispatch, parse_dispatch
from etstudio.backends.vulkan.event_names import is_on_host
from etstudio.model.graph import Graph
from etstudio.model.trace import LoggedEvent


class Operators(NamedTuple):
    graph: Graph
    of_dispatch: dict[int, int]  # by position; copies in and out have none


def dispatches_of(events: Sequence[LoggedEvent]) -> dict[int, Dispatch]:
    """By position among the events."""
    names = enumerate(event.name for event in events)
    return {at: parse_dispatch(name) for at, name in names if not is_on_host(name)}


def operators_of(dispatches: dict[int, Dispatch], in_blob: Graph | None) -> Operators | None:
    """The blob's, which has those that dispatch nothing too. Without it, those that the ids describe."""
    described = {at: own for at, own in dispatches.items() if own.call and own.call.refs}
    if in_blob is not None and len(found := _writers(described, in_blob)) == len(described):
        return Operators(in_blob, found)
    if not described:
        return None
    calls: dict[int, Call] = {}  # by result, since one call can make several dispatches
    values: dict[int, Value] = {}
    for dispatch in described.values():
        assert dispatch.call
        calls.setdefault(dispatch.call.refs[-1], dispatch.call)
        values |= dispatch.values or {}
    graph = CallGraph(list(calls.values()), values).finish()
    return Operators(graph, _writers(described, graph))


def _writers(dispatches: dict[int, Dispatch], graph: Graph) -> dict[int, int]:
    """A dispatch belongs to the operator of its name that writes its result."""
    writer = dict(zip(graph.values.name, graph.values.producer.tolist(), strict=True))
    found = {}
    for position, dispatch in dispatches.items():
        assert dispatch.call
        results: Sequence[int] = dispatch.call.refs[-1:]
        if isinstance(listed := (dispatch.values or {}).get(results[0]), Members):
            results = listed.refs
        operator = writer.get(value_name(results[0]), -1) if results else -1
        if operator >= 0 and graph.target[operator].endswith(dispatch.call.name):
            found[position] = operator
    return found
