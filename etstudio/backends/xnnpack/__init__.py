"""XNNPACK logs every kernel but no map, so kernels are tied to nodes by their order and kind."""

from collections.abc import Sequence
from functools import lru_cache

from etstudio.backends.base import Backend, Clock, EventInfo, KernelLinks, Partition
from etstudio.backends.xnnpack import blob, fitting, kinds, refusals, tying
from etstudio.backends.xnnpack.kernel_log import KERNEL_LOG
from etstudio.backends.xnnpack.sme import SmeUse, sme_use
from etstudio.model.graph import Graph
from etstudio.model.program import Delegate
from etstudio.model.refusals import Refusal
from etstudio.model.trace import LoggedEvent
from etstudio.readers.flatbuffer import Buffer


class Xnnpack(Backend):
    ids = ("XnnpackBackend",)
    title = "XNNPACK"
    colour = "#1fa588"
    switch = "Build the XNNPACK backend itself with -DEXECUTORCH_ENABLE_EVENT_TRACER=ON."
    input_kinds = (KERNEL_LOG,)
    runs_on_cpu = True
    knows_refusals = True

    def read_blobs(self, data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
        return blob.read_blobs(data, delegates)

    def recognises(self, event: LoggedEvent) -> bool:
        return kinds.is_kernel_name(event.name)

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [_describe(event.name) for event in events]

    def can_run(self, graph: Graph, node: int) -> bool:
        return kinds.is_supported(graph.op[node], graph.target[node])

    def refusal(self, graph: Graph, node: int) -> Refusal | None:
        return refusals.refusal(graph, node)

    def is_restricted(self, graph: Graph, delegated: list[int]) -> bool:
        return refusals.is_restricted_to_products(graph, delegated)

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


@lru_cache(maxsize=4096)
def _describe(name: str) -> EventInfo:
    kernel = kinds.parse_kernel(name)
    label = name.replace(kinds.LOGGED_TABLE, kernel.title) + " with SME" * (sme_use(name) == SmeUse.USED)
    return EventInfo(kernel.title, kernel.variant, kernel.op, Clock.SEQUENCE, label=label)


def _kernels(events: Sequence[LoggedEvent]) -> list[kinds.Kernel]:
    return [kinds.parse_kernel(event.name) for event in events]
