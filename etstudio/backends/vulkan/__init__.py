"""Vulkan: one event a shader on the GPU's clock and, in later releases, host scopes around them.

Its modules take a twentieth of a small report's time to import, so each waits until it is needed.
"""

from collections.abc import Sequence

from etstudio.backends.base import Backend, EventInfo, KernelLinks, Partition
from etstudio.backends.vulkan.event_names import is_on_host, is_vulkans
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
        from etstudio.backends.vulkan.blob import read_blobs

        return read_blobs(data, delegates)

    def recognises(self, event: LoggedEvent) -> bool:
        return is_vulkans(event.name)

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        from etstudio.backends.vulkan.shaders import describe

        return describe(events)

    def why_silent(self, events: Sequence[LoggedEvent]) -> str:
        return self.switch if all(is_on_host(event.name) for event in events) else ""

    def membership(self, events: Sequence[LoggedEvent], partition: Partition) -> dict[int, bool]:
        from etstudio.backends.vulkan.tying import membership

        return membership(events, partition)

    def conflict(self, events: Sequence[LoggedEvent], partition: Partition) -> str | None:
        from etstudio.backends.vulkan.fitting import conflict

        return conflict(events, partition)

    def program_conflict(self, partition: Partition) -> str | None:
        from etstudio.backends.vulkan.fitting import program_conflict

        return program_conflict(partition)

    def distance(self, events: Sequence[LoggedEvent], partition: Partition) -> float:
        from etstudio.backends.vulkan.tying import distance

        return distance(events, partition)

    def exported_nodes(self, partition: Partition) -> dict[int, int]:
        from etstudio.backends.vulkan.tying import exported_nodes

        return exported_nodes(partition)

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        from etstudio.backends.vulkan.tying import tie

        return tie(events, partition)
