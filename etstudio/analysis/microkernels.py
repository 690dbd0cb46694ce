"""The microkernels that XNNPACK registered, in one kernel log or in A's and B's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from etstudio.backends.xnnpack.kernel_log import KERNEL_LOG, Microkernel
from etstudio.model.inputs import InputFile


@dataclass(frozen=True)
class Registered:
    """`sides` holds one log's kernels, or A's and B's. A side with no log is None: unknown, not empty."""

    sides: Sequence[set[Microkernel] | None]

    @classmethod
    def among(cls, *files_of_sides: Mapping[InputFile, object]) -> "Registered":
        return cls([next(iter(KERNEL_LOG.among(own).values()), None) for own in files_of_sides])

    @property
    def is_comparison(self) -> bool:
        return len(self.sides) == 2 and None not in self.sides

    @property
    def kernels(self) -> list[Microkernel]:
        """Those on one side only come first, and matrix kernels before the rest."""
        every = {kernel for kernels in self.sides for kernel in kernels or ()}
        return sorted(every, key=lambda k: (not self.only_in(k), not k.is_matrix, k.op, k.dtype, k.name))

    def only_in(self, kernel: Microkernel) -> str | None:
        """ "A" or "B", if the other's log lacks the kernel."""
        having = [
            side for side, kernels in zip("AB", self.sides, strict=False) if kernels and kernel in kernels
        ]
        return having[0] if self.is_comparison and len(having) == 1 else None
