"""All that etstudio asks of a backend, with a sound default for each answer."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import msgspec

from etstudio.model.columns import ints
from etstudio.model.graph import Graph
from etstudio.model.operators import QUANTIZATION, REMOVABLE, importance
from etstudio.model.profile import Link, NodeStatus
from etstudio.model.program import Delegate
from etstudio.model.refusals import Refusal
from etstudio.model.trace import LoggedEvent
from etstudio.readers.flatbuffer import Buffer, Tables, damaged, read_at
from etstudio.readers.input_kind import InputKind

HOST_UNIT = "ticks"


class Clock(IntEnum):
    """How an event's value enters the sums."""

    SEQUENCE = 0  # host ticks, with real durations laid end to end
    SCOPE = 1  # host ticks or "us", and events may nest
    OWN = 2  # another clock or unit: a share of the call
    NONE = 3  # a summary or a counter: shown, never added
    UNKNOWN = 4  # SCOPE if the events lie inside their call, else OWN
    DEVICE = 5  # a duration that a device measured, in "ns" or "us": it keeps its value


@dataclass(frozen=True)
class EventInfo:
    title: str
    variant: str = ""
    op: str = ""
    clock: Clock = Clock.UNKNOWN
    unit: str = HOST_UNIT
    # The SCOPE in which DEVICE events happen, or the SCOPE or DEVICE event that OWN events divide.
    holds_shares: bool = False
    details: dict[str, str] = field(default_factory=dict)
    read_value: Callable[[bytes], int] | None = None  # for a counter that lies in the metadata
    label: str = ""  # tells it from the partition's other events; by default its title, numbered
    is_overhead: bool = False  # what its inner events leave of it is no node's work, such as a wait

    @property
    def is_duration(self) -> bool:
        """Its value is a time, in `unit`, that becomes the host's ticks."""
        return self.clock in (Clock.DEVICE, Clock.SCOPE)


@dataclass(frozen=True)
class Partition:
    """All that the record and the program say about one delegate call."""

    graph: Graph
    nodes: list[int]  # in the order of `handles`
    handles: list[int]
    event_handles: dict[str, list[int]]
    delegate: Delegate | None
    shared: frozenset[int] = frozenset()  # nodes that might lie in another instruction instead
    is_own_graph: bool = False  # `nodes` are those of `delegate.graph`, for lack of a record
    doubtful: frozenset[int] = frozenset()  # nodes whose place among `nodes` is only a guess
    node_of_operator: dict[int, int] = field(default_factory=dict)  # of some in `delegate.graph`


@dataclass
class KernelLinks:
    """By position among a partition's events."""

    nodes: dict[int, list[int]] = field(default_factory=dict)  # the primary node first
    link: Link = Link.INFERRED
    inserted: set[int] = field(default_factory=set)
    statuses: dict[int, NodeStatus] = field(default_factory=dict)  # of nodes in no kernel


class Backend:
    ids: tuple[str, ...] = ()
    title = "Delegate"
    colour = "#6f9bd1"  # the same in light and dark
    is_microcontroller = False
    runs_on_cpu = False  # so the ceilings that a capture measures are its own
    knows_refusals = False  # Without a table in `refusal`, reasons are inferred from what it did take.
    # How to make it log each layer, or that nothing does.
    switch = "etstudio does not know whether this backend can log its layers: see its manual."
    input_kinds: tuple[InputKind[Any], ...] = ()  # the files that its compiler or its runtime writes

    def read_blobs(self, data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
        """With what their blobs in the program `data` tell. They come at once, as there may be thousands."""
        return delegates

    def recognises(self, event: LoggedEvent) -> bool:
        """Whether an event can only be this backend's; for a dump with no record or program."""
        return False

    def shows_microcontroller(self, event_names: Collection[str]) -> bool:
        """Whether a method that called this backend and logged these ran on a clock of cycles."""
        return self.is_microcontroller

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [EventInfo(event.name) for event in events]

    def why_silent(self, events: Sequence[LoggedEvent]) -> str:
        """What to do if these events time no single layer. Empty if they do."""
        return "" if events else self.switch

    def can_run(self, graph: Graph, node: int) -> bool:
        return True

    def refusal(self, graph: Graph, node: int) -> Refusal | None:
        """Why its partitioner leaves this node to the CPU. None if nothing is known against it."""
        return None

    def is_restricted(self, graph: Graph, delegated: list[int]) -> bool:
        """Whether it took only what its partitioner takes when told to leave the rest."""
        return False

    def idle_nodes(self, events: Sequence[LoggedEvent], graph: Graph, nodes: list[int]) -> set[int]:
        """Those of `nodes` that would have logged an event, had they been in this partition."""
        return set()

    def membership(self, events: Sequence[LoggedEvent], partition: Partition) -> dict[int, bool]:
        """Of the nodes that its handles could mean, those that surely ran in the partition or did not."""
        return {}

    def exported_nodes(self, partition: Partition) -> dict[int, int]:
        """The node behind each operator of a blob that has no debug handles."""
        return {}

    def conflict(self, events: Sequence[LoggedEvent], partition: Partition) -> str | None:
        """Why these events cannot be this partition's."""
        return None

    def program_conflict(self, partition: Partition) -> str | None:
        """Why the program's blob cannot have been made from these nodes."""
        return None

    def distance(self, events: Sequence[LoggedEvent], partition: Partition) -> float:
        """How badly the events fit, to choose among methods."""
        return sum(event.name not in partition.event_handles for event in events)

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        return link_by_map([event.name for event in events], partition, Link.RECORDED)


def link_by_map(keys: Sequence[str], partition: Partition, link: Link) -> KernelLinks:
    """Follow the record's delegate map. An entry that leaves the partition is of another graph."""
    graph, by_handle = partition.graph, dict[int, list[int]]()
    for node in partition.nodes:
        by_handle.setdefault(int(graph.handle[node]), []).append(node)
    links = KernelLinks(link=link)
    for position, key in enumerate(keys):
        handles = dict.fromkeys(partition.event_handles.get(key, ()))
        if handles and handles.keys() <= by_handle.keys():
            nodes = [node for handle in handles for node in by_handle[handle]]
            links.nodes[position] = sorted(nodes, key=lambda node: _rank(graph, node))
    return links


def blob_of(data: Buffer, delegate: Delegate) -> memoryview:
    return memoryview(data)[delegate.blob_start : delegate.blob_start + delegate.blob_bytes]


def flatbuffer_roots(
    data: Buffer, delegates: list[Delegate], header: bytes, identifiers: Sequence[bytes]
) -> Tables:
    """The root table of each blob, after the header that XNNPACK and Vulkan lay out alike."""
    starts = ints([delegate.blob_start for delegate in delegates])
    has_header = read_at(data, starts + 4, "S4") == header
    starts = starts + has_header * ints(read_at(data, starts + 10, "<u4"))
    if not set(read_at(data, starts + 4, "S4").tolist()) <= set(identifiers):
        raise damaged()
    return Tables.roots(data, starts)


def json_object(text: str | bytes) -> dict[str, Any]:
    """Metadata is whatever a backend wrote: anything but a JSON object tells nothing."""
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def _rank(graph: Graph, node: int) -> tuple[bool, bool, bool, int]:
    """The node that does a fused kernel's main work comes first."""
    op = graph.op[node]
    return bool(graph.is_constant[node]), op in QUANTIZATION or op in REMOVABLE, importance(op) < 2, node
