"""What an NPU's compiler expects of each layer that it made. Nothing here was measured."""

from typing import NamedTuple

from etstudio.model.columns import Ints
from etstudio.util.frozen import frozen

NPU_SCOPE, NPU_COUNTER = "NPU", "NPU cycle counter"  # the titles of the events that measure a whole partition


class Accelerator(NamedTuple):
    """What a partition was compiled for. 0 is unknown."""

    name: str = ""
    macs_per_cycle: int = 0
    clock_hz: float = 0.0


@frozen
class Estimates:
    """A row for each layer, by partition and then in the order they run. A node may have several layers."""

    instruction: Ints
    node: Ints  # -1 where the files do not tell
    operator: list[str]  # the compiler's word: "Conv2D"
    cycles: Ints
    macs: Ints
    moved_bytes: Ints  # to and from memory outside the NPU; -1 where unknown
    accelerators: dict[int, Accelerator]  # of each partition that has estimates
