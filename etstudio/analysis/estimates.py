"""A compiler's estimate of whole partitions, beside what the NPU was measured to take."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.model.estimates import NPU_COUNTER, NPU_SCOPE, Accelerator


class NpuTotals(NamedTuple):
    """Of one call of each partition. NaN was not measured."""

    accelerator: Accelerator  # unknown if the partitions differ
    estimated_cycles: int
    unlinked_cycles: int  # of those, the ones in layers whose node is not known
    ticks: float  # the median that the host waited for the NPU
    counted_cycles: float  # the median by the NPU's own counter


def npu_totals(timing: Timing, partitions: Sequence[int]) -> NpuTotals | None:
    """Of those that have estimates; None if none has."""
    estimates = timing.method.estimates
    known = [at for at in partitions if estimates and at in estimates.accelerators]
    if not (estimates and known):
        return None
    accelerators = {estimates.accelerators[at] for at in known}
    is_own = np.isin(estimates.instruction, known)
    return NpuTotals(
        accelerators.pop() if len(accelerators) == 1 else Accelerator(),
        int(estimates.cycles[is_own].sum()),
        int(estimates.cycles[is_own & (estimates.node < 0)].sum()),
        *map(sum, zip(*(measured_on_npu(timing, at) for at in known), strict=True)),
    )


def measured_on_npu(timing: Timing, partition: int) -> tuple[float, float]:
    """`NpuTotals.ticks` and `counted_cycles` of one partition."""
    return _median(timing, partition, NPU_SCOPE), _median(timing, partition, NPU_COUNTER)


def lost_partitions(timing: Timing) -> list[int]:
    """Those of a backend that has estimates, which have none themselves."""
    method, backends = timing.method, timing.method.instructions.backend
    known = method.estimates.accelerators if method.estimates else {}
    estimated = {backends[at] for at in known}
    return [at for at in method.partitions if at not in known and backends[at] in estimated]


def _median(timing: Timing, partition: int, title: str) -> float:
    kernels = timing.method.kernels
    stats = (timing.kernel_stats[at] for at in kernels.of(partition) if kernels.title[at] == title)
    return next((float(own.median) for own in stats if own), math.nan)
