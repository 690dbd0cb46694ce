"""XNNPACK logs every kernel but no map, so kernels are tied to nodes by their order and kind."""

from collections.abc import Sequence

from etstudio.linking.backends.base import Backend, Clock, EventInfo, KernelLinks, Partition
from etstudio.linking.backends.xnnpack import fitting, kinds, tying
from etstudio.linking.signatures import LoggedEvent
from etstudio.model.graph import Graph


class Xnnpack(Backend):
    ids = ("XnnpackBackend",)
    title = "XNNPACK"

    def recognises(self, event: LoggedEvent) -> bool:
        return kinds.is_kernel_name(event.name)

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [EventInfo(own.title, own.variant, own.op, Clock.SEQUENCE) for own in _kernels(events)]

    def can_run(self, graph: Graph, node: int) -> bool:
        return kinds.is_supported(graph.op[node], graph.target[node])

    def idle_nodes(self, events: Sequence[LoggedEvent], graph: Graph, nodes: list[int]) -> set[int]:
        return fitting.idle_nodes(_kernels(events), graph, nodes) if events else set()

    def conflict(self, events: Sequence[LoggedEvent], partition: Partition) -> str | None:
        return fitting.conflict(_kernels(events), partition)

    def program_conflict(self, partition: Partition) -> str | None:
        return fitting.program_conflict(partition)

    def distance(self, events: Sequence[LoggedEvent], partition: Partition) -> float:
        return tying.distance(_kernels(events), partition)

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        return tying.tie(_kernels(events), partition)


def _kernels(events: Sequence[LoggedEvent]) -> list[kinds.Kernel]:
    return [kinds.parse_kernel(event.name) for event in events]
