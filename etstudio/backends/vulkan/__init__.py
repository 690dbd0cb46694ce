"""Vulkan: one event a shader on the GPU's clock and, in later releases, host scopes around them."""

from collections.abc import Sequence

from etstudio.backends.base import Backend, EventInfo, KernelLinks, Partition
from etstudio.backends.vulkan import blob, fitting, shaders, tying
from etstudio.model.program import Delegate
from etstudio.model.trace import LoggedEvent
from etstudio.readers.flatbuffer import Buffer


class Vulkan(Backend):
    ids = ("VulkanBackend",)
    title = "Vulkan"
    colour = "#cc79a7"
    switch = (
        "Build the Vulkan backend itself with -DEXECUTORCH_ENABLE_EVENT_TRACER=ON. "
        "WebGPU, which runs the same programs, has no such switch."
    )

    def read_blobs(self, data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
        return blob.read_blobs(data, delegates)

    def recognises(self, event: LoggedEvent) -> bool:
        return shaders.is_vulkans(event.name)

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return shaders.describe(events)

    def why_silent(self, events: Sequence[LoggedEvent]) -> str:
        return self.switch if all(shaders.is_on_host(event.name) for event in events) else ""

    def membership(self, events: Sequence[LoggedEvent], partition: Partition) -> dict[int, bool]:
        return tying.membership(events, partition)

    def conflict(self, events: Sequence[LoggedEvent], partition: Partition) -> str | None:
        return fitting.conflict(events, partition)

    def program_conflict(self, partition: Partition) -> str | None:
        return fitting.program_conflict(partition)

    def distance(self, events: Sequence[LoggedEvent], partition: Partition) -> float:
        return tying.distance(events, partition)

    def exported_nodes(self, partition: Partition) -> dict[int, int]:
        return tying.exported_nodes(partition)

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        return tying.tie(events, partition)
