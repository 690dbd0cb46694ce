"""A method's times over the chosen runs. Every view and report takes its numbers from here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.run_groups import RunGroup, run_groups
from etstudio.analysis.statistics import Stats, grouped_stats, middle_half
from etstudio.model.columns import Flags, Floats, Ints, Ragged, ints
from etstudio.model.graph import module_sums
from etstudio.model.phases import DECODE, PREFILL
from etstudio.model.profile import Method, Part, Profile
from etstudio.util.cache import cached_while_held
from etstudio.util.errors import InputError

CPU_OPERATORS = "CPU operators"
OVERHEAD = "overhead"
_NOUNS = {PREFILL: "prefill", DECODE: "decode step"}


@dataclass(frozen=True)
class RunChoice:
    """Which runs stand behind the numbers. Indices count a method's complete runs before any skipping."""

    skip: int | None = None  # in each dump; None takes a capture's own warm-up count
    span: tuple[int, int] | None = None  # half-open
    group: str | None = None  # by title; a method whose runs are alike takes no notice of it
    prompt_tokens: int | None = None  # from the user: it says which runs were a prompt, where no capture does

    @property
    def is_narrowed(self) -> bool:
        """Whether runs were picked by number, which means nothing in another method."""
        return self.span is not None

    def in_span(self, span: tuple[int, int] | None) -> "RunChoice":
        """Of whichever groups have runs there."""
        return replace(self, span=span, group=None)

    def skipped(self, method: Method) -> Flags:
        return method.runs.is_warmup if self.skip is None else method.runs.ordinal < self.skip

    def groups_of(self, method: Method) -> list[RunGroup]:
        """Those with a chosen run, whatever `group` is. The main one is first: decode, or the commonest."""
        is_chosen = self._is_chosen(method)
        groups = [group.within(is_chosen) for group in run_groups(method, self.prompt_tokens)]
        groups = [group for group in groups if len(group.runs)]
        groups.sort(key=lambda group: (group.title != DECODE, -len(group.runs)))
        return groups if len(groups) != 1 or groups[0].is_phase else []

    def runs_of(self, method: Method) -> Ints:
        if self.group and (groups := self.groups_of(method)):
            return next((group.runs for group in groups if group.title == self.group), ints())
        return np.flatnonzero(self._is_chosen(method))

    def _is_chosen(self, method: Method) -> Flags:
        (first, end), runs = self.span or (0, len(method.runs)), np.arange(len(method.runs))
        return ~self.skipped(method) & (runs >= min(first, len(runs))) & (runs < min(end, len(runs)))


class Share(NamedTuple):
    """One piece of the summary bar."""

    title: str  # a backend's, CPU_OPERATORS or OVERHEAD
    ticks: float


class Timing:
    """`typical_*` are ticks per typical run, which add up. In their columns NaN means no time.

    Typical runs are all of one group: the chosen one, or else the main one. Where all the chosen runs are
    prefills, the pieces of each count as one run, and the first piece stands for it in `counted_runs`.
    """

    def __init__(self, method: Method, choice: RunChoice | None = None) -> None:
        self.method = method
        self.choice = choice or RunChoice()
        self.runs = self.choice.runs_of(method)
        self.groups = self.choice.groups_of(method)
        self.group = next((own for own in self.groups if self.choice.group in (None, own.title)), None)
        like = self.group or RunGroup("", self.runs, self.runs)
        starts = np.flatnonzero(np.diff(like.whole, prepend=-1))
        self._like_runs, self._like_ticks = like.runs[starts], _sums(method.runs.ticks[like.runs], starts)
        middle = middle_half(self._like_ticks)
        is_warm = method.runs.ordinal[self._like_runs[middle]] > 0
        if self.group and len(middle) == len(starts) and is_warm.any():  # too few to trim a cold start
            middle = middle[is_warm]
        typical = like.whole[starts[middle]]
        self.typical_runs, self.typical_count = like.runs[np.isin(like.whole, typical)], len(typical)
        self._starts = starts if len(like.runs) == len(self.runs) else np.arange(len(self.runs))
        self.counted_runs = self.runs[self._starts]
        self.latencies = _sums(method.runs.ticks[self.runs], self._starts)  # of `counted_runs`

    @property
    def group_title(self) -> str:
        return self.group.title if self.group else ""

    @property
    def noun(self) -> str:
        """What to call one of the typical runs."""
        return _NOUNS.get(self.group_title, "run")

    def by_group(self) -> list["Timing"]:
        """One for each group, the main one first; or itself, if the runs are alike."""
        return [timing_of(self.method, replace(self.choice, group=own.title)) for own in self.groups] or [
            self
        ]

    def in_one_group(self) -> "Timing":
        """Without the runs of other groups than that of the typical runs."""
        is_one = self.group is None or self.choice.group is not None
        return self if is_one else timing_of(self.method, replace(self.choice, group=self.group_title))

    @cached_property
    def median_run(self) -> int | None:
        order = np.argsort(self._like_ticks, kind="stable")
        return int(self._like_runs[order[(len(order) - 1) // 2]]) if len(order) else None

    @cached_property
    def execute(self) -> Stats | None:
        return self._stats(self.counted_runs, np.zeros(len(self.latencies), np.int64), self.latencies, 1)[0]

    @property
    def typical(self) -> float:
        """The mean latency of the typical runs; 0 with no runs."""
        return self.execute.typical if self.execute else 0.0

    @cached_property
    def typical_centres(self) -> Floats:
        """0, not NaN, for a cost centre that did not run."""
        ticks = self.method.cost_centres.ticks[self.typical_runs].sum(axis=0)
        return np.asarray(ticks / max(self.typical_count, 1))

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
        """Ticks of each list of cost centres, and whether it ran: counted runs by lists."""
        ticks = np.zeros((len(self.runs), len(centres)), np.int64)
        ran = np.zeros(ticks.shape, bool)
        filled = np.flatnonzero(centres.counts)
        if len(filled):
            cells, starts = np.ix_(self.runs, centres.items), centres.offsets[filled]
            ticks[:, filled] = np.add.reduceat(self.method.cost_centres.ticks[cells], starts, axis=1)
            ran[:, filled] = np.logical_or.reduceat(self.method.cost_centres.ran[cells], starts, axis=1)
        if len(self._starts) < len(self.runs):
            return np.add.reduceat(ticks, self._starts), np.logical_or.reduceat(ran, self._starts)
        return ticks, ran

    def stats_of(self, centres: Ragged) -> list[Stats | None]:
        """Statistics of each list of cost centres, where a sample is a run."""
        ticks, ran = self.per_run(centres)
        position, group = np.nonzero(ran)
        return self._stats(self.counted_runs[position], group, ticks[ran], len(centres))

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
        return grouped_stats(group[chosen], ticks[chosen], is_typical, self.typical_count, size)

    def _mask(self, runs: Ints) -> Flags:
        mask = np.zeros(len(self.method.runs) + 1, bool)  # The spare last place is run -1.
        mask[runs] = True
        return mask


timing_of = cached_while_held(Timing)


def _sums(ticks: Ints, starts: Ints) -> Ints:
    return ticks if len(starts) == len(ticks) else ints(np.add.reduceat(ticks, starts))


def check_choice(profile: Profile, choice: RunChoice, method: str | None = None) -> None:
    """Raises InputError for a method that does not exist, or a choice that leaves no run."""
    where = (profile.dumps or profile.files)[0].path
    if method is not None and profile.method(method) is None:
        names = ", ".join(own.name for own in profile.methods if not own.is_constant)
        raise InputError(f"{where}: there is no method {method!r}. Choose one of: {names}.")
    ran = [own for own in profile.methods if len(own.runs) and method in (None, own.name)]
    titles = dict.fromkeys(group.title for own in ran for group in choice.groups_of(own))
    if choice.group is not None and choice.group not in titles:
        cure = f"Choose one of: {', '.join(titles)}." if titles else "The chosen runs are all alike."
        raise InputError(f"{where}: there is no group of runs called {choice.group!r}. {cure}")
    if choice.prompt_tokens and ran and not any(own.phases for own in ran):
        raise InputError(f"{where}: no method that ran generates tokens, so there is no prompt to count.")
    if ran and not any(len(choice.runs_of(own)) for own in ran):
        most = max(ran, key=lambda own: len(own.runs))
        raise InputError(
            f"{where}: no run is left of the {len(most.runs)} that {most.name} has. Skip fewer, or widen "
            "the range."
        )
