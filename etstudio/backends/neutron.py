"""NXP's Neutron: integer ids with a real map, on the NPU's own counter."""

from collections.abc import Sequence

from etstudio.backends.base import Backend, Clock, EventInfo
from etstudio.model.trace import LoggedEvent


class Neutron(Backend):
    ids = ("NeutronBackend",)
    title = "Neutron"

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [
            EventInfo(f"Kernel {name}", f"function {code[0]}" if code else "", clock=Clock.OWN, unit="cycles")
            for name, code in events
        ]
