"""A method's times over the chosen runs. Every view and report takes its numbers from here."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.statistics import Stats, grouped_stats, middle_half
from etstudio.model.columns import Flags, Floats, Ints, Ragged
from etstudio.model.graph import module_sums
from etstudio.model.profile import Method, Part, Profile
from etstudio.util.cache import cached_while_held
from etstudio.util.errors import InputError

CPU_OPERATORS = "CPU operators"
OVERHEAD = "overhead"


@dataclass(frozen=True)
class RunChoice:
    """Which runs stand behind the numbers. Indices count a method's complete runs before any skipping."""

    skip: int | None = None  # in each dump; None takes a capture's own warm-up count
    span: tuple[int, int] | None = None  # half-open
    only: tuple[int, ...] | None = None  # such as one group of runs

    @property
    def is_narrowed(self) -> bool:
        """Whether runs were picked by number, which means nothing in another method."""
        return self.span is not None or self.only is not None

    def skipped(self, method: Method) -> Flags:
        return method.runs.is_warmup if self.skip is None else method.runs.ordinal < self.skip

    def runs_of(self, method: Method) -> Ints:
        chosen = np.flatnonzero(~self.skipped(method))
        if self.span is not None:
            chosen = chosen[(chosen >= self.span[0]) & (chosen < self.span[1])]
        return chosen if self.only is None else chosen[np.isin(chosen, self.only)]


class Share(NamedTuple):
    """One piece of the summary bar."""

    title: str  # a backend's, CPU_OPERATORS or OVERHEAD
    ticks: float


class Timing:
    """`typical_*` are ticks per typical run, which add up. In their columns NaN means no time."""

    def __init__(self, method: Method, choice: RunChoice | None = None) -> None:
        self.method = method
        self.choice = choice or RunChoice()
        self.runs = self.choice.runs_of(method)
        self.latencies = method.runs.ticks[self.runs]
        self.typical_runs = self.runs[middle_half(self.latencies)]

    @cached_property
    def median_run(self) -> int | None:
        if not len(self.runs):
            return None
        return int(self.runs[np.argsort(self.latencies, kind="stable")[(len(self.runs) - 1) // 2]])

    @cached_property
    def execute(self) -> Stats | None:
        runs = self.method.runs
        return self._stats(np.arange(len(runs)), np.zeros(len(runs), np.int64), runs.ticks, 1)[0]

    @property
    def typical(self) -> float:
        """The mean latency of the typical runs; 0 with no runs."""
        return self.execute.typical if self.execute else 0.0

    @cached_property
    def typical_centres(self) -> Floats:
        """0, not NaN, for a cost centre that did not run."""
        centres: Floats = self.method.cost_centres.ticks[self.typical_runs].sum(axis=0) / max(
            len(self.typical_runs), 1
        )
        return centres

    @cached_property
    def centres_ran(self) -> Flags:
        """The cost centres that ran in any chosen run."""
        return np.asarray(self.method.cost_centres.ran[self.runs].any(axis=0))

    @cached_property
    def typical_nodes(self) -> Floats:
        return self.typical_by(self.method.cost_centres.node, len(self.method.graph))

    @cached_property
    def typical_kernels(self) -> Floats:
        """As charged: without the events nested in a kernel."""
        return self.typical_by(self.method.cost_centres.kernel, len(self.method.kernels))

    @cached_property
    def typical_instructions(self) -> Floats:
        """Whole calls. Jumps, moves and frees have none: they are part of the framework."""
        return self.typical_by(self.method.cost_centres.instruction, len(self.method.instructions))

    @cached_property
    def typical_modules(self) -> dict[str, float]:
        """Inclusive; a module with no timed node is left out."""
        return module_sums(self.method.graph, self.typical_nodes)

    @cached_property
    def accounting(self) -> dict[Part, int]:
        totals = self.method.cost_centres.ticks[self.runs].sum(axis=0)
        return {part: int(totals[self.method.cost_centres.part == part].sum()) for part in Part}

    @cached_property
    def typical_accounting(self) -> dict[Part, float]:
        return {
            part: float(self.typical_centres[self.method.cost_centres.part == part].sum()) for part in Part
        }

    @cached_property
    def split(self) -> list[Share]:
        """A typical run by backend, largest first, then CPU operators and overhead."""
        backends: dict[str, float] = {}
        for partition in self.method.partitions:
            title = self.method.instructions.backend_title[partition]
            backends[title] = backends.get(title, 0.0) + float(
                np.nan_to_num(self.typical_instructions[partition])
            )
        shares = [Share(*pair) for pair in sorted(backends.items(), key=lambda pair: -pair[1])]
        shares.append(Share(CPU_OPERATORS, self.typical_accounting[Part.OPERATORS]))
        shares.append(Share(OVERHEAD, self.typical_accounting[Part.FRAMEWORK]))
        return [share for share in shares if share.ticks > 0]

    def typical_by(self, group_of_centre: Ints, size: int) -> Floats:
        """Ticks per typical run of each group of cost centres. Group -1 is left out."""
        counted = (group_of_centre >= 0) & self.centres_ran
        sums = np.bincount(group_of_centre[counted], self.typical_centres[counted], size).astype(np.float64)
        sums[np.bincount(group_of_centre[counted], minlength=size) == 0] = np.nan
        return sums

    def per_run(self, centres: Ragged) -> tuple[Ints, Flags]:
        """Ticks of each list of cost centres, and whether it ran: chosen runs by lists."""
        ticks = np.zeros((len(self.runs), len(centres)), np.int64)
        ran = np.zeros(ticks.shape, bool)
        filled = np.flatnonzero(centres.counts)
        if len(filled):
            cells, starts = np.ix_(self.runs, centres.items), centres.offsets[filled]
            ticks[:, filled] = np.add.reduceat(self.method.cost_centres.ticks[cells], starts, axis=1)
            ran[:, filled] = np.logical_or.reduceat(self.method.cost_centres.ran[cells], starts, axis=1)
        return ticks, ran

    def stats_of(self, centres: Ragged) -> list[Stats | None]:
        """Statistics of each list of cost centres, where a sample is a run."""
        ticks, ran = self.per_run(centres)
        position, group = np.nonzero(ran)
        return self._stats(self.runs[position], group, ticks[ran], len(centres))

    @cached_property
    def node_stats(self) -> list[Stats | None]:
        return self.stats_of(self._centres_of_node)

    @cached_property
    def module_stats(self) -> dict[str, Stats | None]:
        modules, of_node = self.method.graph.modules, self._centres_of_node.tolist()
        centres = Ragged.of(
            [[centre for node in nodes for centre in of_node[node]] for nodes in modules.values()]
        )
        return dict(zip(modules, self.stats_of(centres), strict=True))

    @cached_property
    def instruction_stats(self) -> list[Stats | None]:
        calls = self.method.calls
        return self._stats(calls.run, calls.instruction, calls.ticks, len(self.method.instructions))

    @cached_property
    def kernel_stats(self) -> list[Stats | None]:
        """Of the raw values, in each kernel's own unit."""
        events = self.method.kernel_calls
        return self._stats(
            self.method.calls.run[events.call], events.kernel, events.raw, len(self.method.kernels)
        )

    @cached_property
    def _centres_of_node(self) -> Ragged:
        return Ragged.places(self.method.cost_centres.node, len(self.method.graph))

    def _stats(self, run: Ints, group: Ints, ticks: Ints, size: int) -> list[Stats | None]:
        chosen = self._mask(self.runs)[run]
        is_typical = self._mask(self.typical_runs)[run[chosen]]
        return grouped_stats(group[chosen], ticks[chosen], is_typical, len(self.typical_runs), size)

    def _mask(self, runs: Ints) -> Flags:
        mask = np.zeros(len(self.method.runs) + 1, bool)  # The spare last place is run -1.
        mask[runs] = True
        return mask


timing_of = cached_while_held(Timing)


def check_choice(profile: Profile, choice: RunChoice, method: str | None = None) -> None:
    """Raises InputError for a method that does not exist, or a choice that leaves no run."""
    where = (profile.dumps or profile.files)[0].path
    if method is not None and profile.method(method) is None:
        names = ", ".join(own.name for own in profile.methods if not own.is_constant)
        raise InputError(f"{where}: there is no method {method!r}. Choose one of: {names}.")
    ran = [own for own in profile.methods if len(own.runs) and method in (None, own.name)]
    if ran and not any(len(choice.runs_of(own)) for own in ran):
        most = max(ran, key=lambda own: len(own.runs))
        raise InputError(
            f"{where}: no run is left of the {len(most.runs)} that {most.name} has. Skip fewer, or widen "
            "the range."
        )
