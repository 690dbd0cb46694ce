"""What limits each node, and how much of its time could be saved."""

from enum import IntEnum

import numpy as np

from etstudio.analysis.roofline.ceilings import best_rates
from etstudio.analysis.roofline.measured import MeasuredWork, measured_work
from etstudio.analysis.timing import Timing
from etstudio.backends import backend_named
from etstudio.model.ceilings import Ceilings
from etstudio.model.columns import Flags, Floats, Ints, ints, numbered
from etstudio.model.profile import CPU
from etstudio.util.cache import cached_with_argument
from etstudio.util.frozen import frozen

BADLY_RUN_BELOW = 0.25  # of the ceiling
_PROBE_ERROR = 1.05


class Limit(IntEnum):
    NOT_JUDGED = 0
    ARITHMETIC = 1
    MEMORY = 2
    BADLY_RUN = 3

    @property
    def title(self) -> str:
        return ("not judged", "limited by arithmetic", "limited by memory", "badly run")[self]


@frozen
class Roofline:
    """Of the processor that takes most of the time. Columns are by node; rates are per tick."""

    processor: str  # "CPU", or a backend's title
    ceilings: Ceilings
    known: Ceilings  # those of them that were measured or given; the others are the profile's best rates
    work: MeasuredWork
    needed: Floats  # the ticks that its work takes at the ceilings, and no more than it took
    limit: Ints

    @property
    def saveable(self) -> Floats:
        saveable: Floats = self.work.ticks - self.needed
        return saveable

    @property
    def yardstick(self) -> str:
        """What rates are set against, in words."""
        if not self.known:
            return "the best rate in this profile"
        return f"the {'given' if self.known.is_given else 'measured'} ceiling"

    @property
    def is_judged(self) -> Flags:
        is_judged: Flags = self.limit != Limit.NOT_JUDGED
        return is_judged


@cached_with_argument
def roofline_of(timing: Timing) -> Roofline:
    work = measured_work(timing)
    processor, on_it = _busiest_processor(timing, work)
    stored = timing.method.ceilings
    known = stored if processor == CPU or stored.is_given else Ceilings()
    best = best_rates(work, on_it)
    ceilings = known.over(best)
    if not known.is_given:  # The model's own kernels may outrun the probe's.
        faster = {own: rate for own, rate in best.flops.items() if rate > _PROBE_ERROR * ceilings.flops[own]}
        ceilings = Ceilings(faster).over(ceilings)
    precisions, precision = numbered(work.precision)
    peak = np.array([ceilings.flops.get(own, ceilings.flops.get("f32", np.inf)) for own in precisions], float)
    for_arithmetic, for_memory = work.flops / peak[precision], work.bytes / (ceilings.bytes or np.inf)
    needed = np.where(on_it, np.minimum(np.maximum(for_arithmetic, for_memory), work.ticks), np.nan)
    limit = np.select(
        [np.isnan(needed), needed < BADLY_RUN_BELOW * work.ticks, for_arithmetic >= for_memory],
        [Limit.NOT_JUDGED, Limit.BADLY_RUN, Limit.ARITHMETIC],
        Limit.MEMORY,
    )
    return Roofline(processor, ceilings, known, work, needed, ints(limit))


def _busiest_processor(timing: Timing, work: MeasuredWork) -> tuple[str, Flags]:
    method = timing.method
    backends, backend = numbered([*method.instructions.backend, ""])  # The spare last place is for -1.
    processors, of_backend = numbered(
        CPU if not own or backend_named(own).runs_on_cpu else backend_named(own).title for own in backends
    )
    processor = of_backend[backend[method.links.instruction]]
    busiest = int(np.bincount(processor, np.nan_to_num(work.ticks), len(processors)).argmax())
    return processors[busiest], processor == busiest
