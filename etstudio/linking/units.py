"""What a tick most likely is. A dump does not say."""

from collections.abc import Iterator, Sequence

import numpy as np

from etstudio.backends import backend_named
from etstudio.linking.events import Events
from etstudio.model.profile import Method, Notice
from etstudio.util.units import Unit

_LEAST_CALLS = 4


def assumed_unit(events: Events, methods: Sequence[Method]) -> Unit:
    """A microcontroller counts cycles in 32 bits. Cadence's kernels are no sign: they run on hosts too."""
    has_signs = not events.has_wide_stamps and any(map(_shows_microcontroller, methods))
    return "cycles" if events.counter_wrapped or has_signs else "ns"


def coarse_clock_notices(events: Events) -> Iterator[Notice]:
    """No instruction takes under a cycle or a nanosecond, so such ticks are neither."""
    ticks = events.calls.ticks
    if events.blocks.ticks.any() and len(ticks) >= _LEAST_CALLS and 2 * np.count_nonzero(ticks) <= len(ticks):
        yield Notice(
            "coarse-clock",
            "Half or more of the instructions took 0 ticks, so a tick is far longer than a nanosecond or a "
            "cycle, as under Zephyr. Give the rate of the ticks (CONFIG_SYS_CLOCK_TICKS_PER_SEC) as the "
            "clock rate to see times.",
        )


def _shows_microcontroller(method: Method) -> bool:
    if not len(method.calls.run):
        return False
    instructions, logged = method.instructions, set(method.kernels.name)
    backends = map(backend_named, set(instructions.backend))
    return "cortex_m" in instructions.namespace or any(own.shows_microcontroller(logged) for own in backends)
