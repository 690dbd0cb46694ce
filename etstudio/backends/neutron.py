"""NXP's Neutron: integer ids with a real map, on the NPU's own counter."""

from collections.abc import Sequence

from etstudio.backends.base import Backend, Clock, EventInfo, KernelLinks, Partition
from etstudio.model.trace import LoggedEvent

_PRINTING = EventInfo("Printing Neutron's profile", clock=Clock.OWN, unit="cycles", is_overhead=True)


class Neutron(Backend):
    ids = ("NeutronBackend",)
    title = "Neutron"
    switch = "Export with use_profiling=True in the Neutron compile spec, or with NXP's --use_profiling."

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        kernels = _kernels(events)
        return [
            EventInfo(f"Kernel {name}", f"function {code[0]}" if code else "", clock=Clock.OWN, unit="cycles")
            for name, code in kernels
        ] + [_PRINTING] * (len(events) - len(kernels))

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        return super().link(_kernels(events), partition)


def _kernels(events: Sequence[LoggedEvent]) -> Sequence[LoggedEvent]:
    """A last event with function code 0 is the time that the driver took to print the others."""
    return events[:-1] if events and events[-1].metadata == b"\0" else events
