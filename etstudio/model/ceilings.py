"""The most that a processor can do in a unit of time."""

from typing import Annotated

import msgspec

Rate = Annotated[float, msgspec.Meta(gt=0, lt=1e18)]

PRECISIONS = ("f32", "f16", "bf16", "i8")
_BUSY_SLOWDOWN = 1.6


class Ceilings(msgspec.Struct, frozen=True):
    """A manifest's are per second, and a method's per tick. What is not listed is not known."""

    flops: dict[str, Rate] = {}  # by precision
    bytes: Rate | None = None
    is_given: bool = False  # by the user; else a capture measured them
    slowdown: Rate = 1.0  # the probe's mean time over its best: well above 1 on a processor that is shared

    def __bool__(self) -> bool:
        return bool(self.flops or self.bytes)

    @property
    def was_busy(self) -> bool:
        return self.slowdown > _BUSY_SLOWDOWN

    def scaled(self, factor: float) -> "Ceilings":
        flops = {precision: rate * factor for precision, rate in self.flops.items()}
        return Ceilings(flops, self.bytes and self.bytes * factor, self.is_given, self.slowdown)

    def over(self, others: "Ceilings") -> "Ceilings":
        """With those of `others` that these lack."""
        return Ceilings(others.flops | self.flops, self.bytes or others.bytes, self.is_given, self.slowdown)
