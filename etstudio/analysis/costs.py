"""What a table divides up: a run's ticks by cost centre, or another metric's amounts by node."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from etstudio.analysis.cost_centres import CostCentre, described_centres, described_nodes, is_counter
from etstudio.analysis.metrics import TIME, Metric, values_of
from etstudio.analysis.ranges import ticks_in_range
from etstudio.analysis.selection import (
    Selection,
    select_culprits,
    select_hottest,
    select_nodes,
    selected_centres,
)
from etstudio.analysis.timing import Timing
from etstudio.model.columns import Flags, Floats, Ints, among, ints
from etstudio.model.graph import module_sums
from etstudio.util.units import TimeFormat


class Costs:
    """An item is an index into `items`. `time_range` narrows time alone, to all that lies inside it."""

    def __init__(
        self, timing: Timing, metric: Metric = TIME, time_range: tuple[int, int] | None = None
    ) -> None:
        self.timing, self.method, self.metric = timing, timing.method, metric
        self.time_range = time_range if metric is TIME else None
        self.node: Ints = (
            self.method.cost_centres.node if metric is TIME else np.arange(len(self.method.graph))
        )
        self.amounts: Floats  # 0 where not counted
        self.is_counted: Flags
        if metric is not TIME:
            self.amounts = np.nan_to_num(values_of(metric, timing).of_nodes)
            self.is_counted = self.amounts > 0
        elif time_range is None:
            self.amounts, self.is_counted = timing.typical_centres, timing.centres_ran & ~_is_summary(timing)
        else:
            self.amounts = ticks_in_range(self.method, *time_range).astype(np.float64)
            self.is_counted = self.amounts > 0

    @cached_property
    def items(self) -> list[CostCentre]:
        return described_centres(self.method) if self.metric is TIME else described_nodes(self.method)

    @cached_property
    def total(self) -> float:
        return float(self.amounts.sum())

    @cached_property
    def of_nodes(self) -> Floats:
        return self.by_group(self.node, len(self.method.graph))

    @cached_property
    def of_instructions(self) -> Floats:
        owners = self.method.cost_centres if self.metric is TIME else self.method.links
        return self.by_group(owners.instruction, len(self.method.instructions))

    @cached_property
    def of_modules(self) -> dict[str, float]:
        """With all that each holds; a module with nothing counted is left out."""
        if self.metric is TIME and self.time_range is None:
            return self.timing.typical_modules
        return module_sums(self.method.graph, self.of_nodes)

    @property
    def unknown_count(self) -> int:
        """How many nodes the total lacks. All time is in some cost centre."""
        is_missing = None if self.metric is TIME else values_of(self.metric, self.timing).is_missing
        return 0 if is_missing is None else int(is_missing.sum())

    def by_group(self, group_of_item: Ints, size: int) -> Floats:
        """NaN for a group with nothing counted. Group -1 is left out."""
        counted = (group_of_item >= 0) & self.is_counted
        sums = np.bincount(group_of_item[counted], self.amounts[counted], size).astype(np.float64)
        sums[np.bincount(group_of_item[counted], minlength=size) == 0] = np.nan
        return sums

    def writer(self, time_format: TimeFormat) -> Callable[[float], str]:
        """Gives an amount's text. Where any amount is only an upper bound, each is shown as one."""
        return partial(self.metric.text, time_format=time_format, sign="≤ " * self._has_bounds)

    def select(self, items: Ints | Sequence[int]) -> Selection:
        if self.metric is TIME:
            return select_culprits(self.method, items)
        return select_nodes(self.method, ints(items)) if len(items) else Selection()

    def selected(self, selection: Selection) -> Flags:
        if self.metric is TIME:
            return selected_centres(self.method, selection)
        return among(self.node, selection.nodes)

    def costliest(self) -> Selection:
        """What the first screen shows."""
        if self.metric is TIME:
            return select_hottest(self.timing)
        return self.select([int(self.amounts.argmax())] if self.is_counted.any() else [])

    @cached_property
    def _has_bounds(self) -> bool:
        is_bound = None if self.metric is TIME else values_of(self.metric, self.timing).is_bound
        return is_bound is not None and bool(is_bound.any())


def _is_summary(timing: Timing) -> Flags:
    """The cost centres of counters, and of overhead that its inner events fill. They hold no time."""
    kernels = timing.method.kernels
    may_be_empty = np.append(is_counter(kernels) | kernels.is_overhead, False)[
        timing.method.cost_centres.kernel
    ]
    return np.asarray(may_be_empty & (timing.typical_centres == 0))
