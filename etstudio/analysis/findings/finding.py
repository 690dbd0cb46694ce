"""What a finding is, and what every rule is given."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from etstudio.analysis.cost_centres import UNNAMED, CostCentre, described_centres
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import Timing
from etstudio.model.phases import DECODE
from etstudio.model.profile import Method, Profile
from etstudio.util.frozen import frozen
from etstudio.util.units import TimeFormat, percent_text

LEAST_SHARE = 0.01  # of a run; less is not worth a reader's time


@dataclass(frozen=True)
class Finding:
    code: str  # public: never rename one
    title: str
    evidence: str  # one sentence with a number
    next_step: str
    ticks: float = 0.0  # at stake in a run; 0 if it is not about time
    culprits: Selection = field(default_factory=Selection)
    run: int | None = None  # the run that shows it best

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.next_step}"

    @property
    def nodes(self) -> tuple[int, ...]:
        return self.culprits.nodes


@frozen
class Case:
    profile: Profile
    timing: Timing  # of one group of runs
    time_format: TimeFormat

    @property
    def method(self) -> Method:
        return self.timing.method

    @cached_property
    def centres(self) -> dict[int, CostCentre]:
        """Those that ran."""
        described = described_centres(self.method)
        return {at: described[at] for at in np.flatnonzero(self.timing.centres_ran).tolist()}

    @cached_property
    def sizes_may_vary(self) -> bool:
        """With a dump alone, primitives are the only sign of dynamic shapes."""
        if self.timing.group_title == DECODE:
            return False
        if self.method.graph_source:
            return self.method.is_dynamic
        return any(centre.op == UNNAMED for centre in self.centres.values())

    def ticks_of(self, centres: list[int]) -> float:
        return float(self.timing.typical_centres[centres].sum())

    def share(self, ticks: float) -> float:
        return ticks / self.timing.typical if self.timing.typical else 0.0

    def cost(self, ticks: float) -> str:
        """Such as "410 µs (33% of a run)"."""
        share = percent_text(ticks, self.timing.typical)
        return f"{self.time_format.text(ticks)} ({share} of a {self.timing.noun})"
