"""The rows of one grouping, hottest first."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from etstudio.analysis.cost_centres import CostCentre, centre_of_nodes
from etstudio.analysis.costs import Costs
from etstudio.analysis.graph.repeats import Repeat, repeats_of
from etstudio.analysis.groupings import HOT_SPOT_LABELS, Grouping, Label
from etstudio.analysis.metrics import TIME, Metric
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Floats, Ints, Ragged, ints, numbered
from etstudio.model.graph import Frame
from etstudio.model.profile import Method
from etstudio.util.cache import cached_while_held
from etstudio.util.frozen import frozen
from etstudio.util.units import count_text

_STALL_FACTOR = 1.5  # A row's time over its median.
_LEAST_STALL_SHARE = 0.01  # of a run
_LEAST_STALL_RUNS = 3
_LEAST_LAYERS = 4
_BY_NODES = (Grouping.NODE, Grouping.REPEATED_LAYER)


@frozen
class HotSpots:
    costs: Costs
    grouping: Grouping
    labels: Sequence[Label]
    amounts: Floats  # per typical run, or inside the range
    row_of_centre: Ints  # -1 for a cost centre that is not counted

    @property
    def method(self) -> Method:
        return self.costs.method

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def total(self) -> float:
        return float(self.amounts.sum())

    @cached_property
    def centres(self) -> Ragged:
        """Of each row, hottest first."""
        order = np.argsort(-self.costs.amounts, kind="stable")
        return Ragged.grouped(self.row_of_centre[order], order, len(self))

    @cached_property
    def nodes(self) -> Ragged:
        """Those whose cost is in each row."""
        if self.costs.metric is not TIME:
            return self.centres
        return Ragged.places(np.append(self.row_of_centre, NONE)[centre_of_nodes(self.method)], len(self))

    @cached_property
    def hottest(self) -> list[CostCentre]:
        """Each row's hottest cost centre, which lends it a colour."""
        described = self.costs.items
        return [described[centre] for centre in self.centres.items[self.centres.offsets[:-1]].tolist()]

    @cached_property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    @cached_property
    def node_names(self) -> list[str]:
        """Empty for a row that stands for no node."""
        names = self.method.graph.name
        return [names[node] if (node := self.node(row)) >= 0 else "" for row in range(len(self))]

    @cached_property
    def details(self) -> list[str]:
        return [label.detail or self._contents(row) for row, label in enumerate(self.labels)]

    @cached_property
    def stalled(self) -> dict[int, float]:
        """The median ticks of each row that owes its time to a few runs, and so may not be hot at all."""
        centres, least, medians = self.method.cost_centres, _LEAST_STALL_SHARE * self.total, {}
        runs = self.costs.timing.in_one_group().runs
        if self.costs.metric is not TIME or self.costs.time_range or len(runs) < _LEAST_STALL_RUNS:
            return {}
        pieces = len(runs) / len(self.costs.timing.in_one_group().latencies)  # of a prefill
        for row in np.flatnonzero(self.amounts > least).tolist():
            cells = np.ix_(runs, ints(self.centres[row]))
            median = pieces * float(np.median(centres.ticks[cells].sum(axis=1)))
            always_runs = centres.ran[cells].all()  # A branch that few runs take is no stall.
            if always_runs and self.amounts[row] > max(_STALL_FACTOR * median, median + least):
                medians[row] = median
        return medians

    def node(self, row: int) -> int:
        """The node that the row stands for, if it does."""
        is_folded = self.grouping == Grouping.REPEATED_LAYER and isinstance(self.labels[row].key, Repeat)
        return self.hottest[row].node if self.grouping in _BY_NODES and not is_folded else NONE

    def source(self, row: int) -> Frame | None:
        node = self.hottest[row].node
        has_one = node >= 0 and self.grouping in (*_BY_NODES, Grouping.SOURCE_LINE)
        return self.method.graph.source[node] if has_one else None

    def select(self, rows: Iterable[int]) -> Selection:
        return self.costs.select(self.centres.gather(list(rows)))

    def rows_of(self, selection: Selection) -> Ints:
        """The rows that hold anything selected."""
        rows = self.row_of_centre[self.costs.selected(selection)]
        return rows[rows >= 0]

    def centres_of(self, row: int) -> list[CostCentre]:
        described = self.costs.items
        return [described[centre] for centre in self.centres[row]]

    def _contents(self, row: int) -> str:
        """A line's code, or such as "35 nodes · XNNPACK, CPU"."""
        centres, source = self.centres_of(row), self.source(row)
        if source and source.text.strip():
            return source.text.strip()
        nouns = {_noun(centre) for centre in centres}
        if "partition" in nouns:
            count = count_text(len({centre.instruction for centre in centres}), "partition")
        else:
            owners = {centre.node if centre.node >= 0 else centre for centre in centres}
            count = count_text(len(owners), nouns.pop() if len(nouns) == 1 else "operator")
        if self.grouping == Grouping.PARTITION and "partition" in nouns:
            nodes = len(self.method.instructions.nodes[centres[0].instruction])
            return count_text(nodes, "node") if nodes else count_text(len(centres) - 1, "kernel")
        if self.grouping in (Grouping.BACKEND, Grouping.PARTITION):
            return count
        return f"{count} · {', '.join(dict.fromkeys(centre.backend for centre in centres))}"


@cached_while_held
def hot_spots(
    timing: Timing, grouping: Grouping, time_range: tuple[int, int] | None = None, metric: Metric = TIME
) -> HotSpots:
    """Of a typical run, or of all that lies inside `time_range`."""
    costs, label = Costs(timing, metric, time_range), HOT_SPOT_LABELS[grouping]
    counted = costs.is_counted
    items = zip(costs.items, counted.tolist(), strict=True)
    labels, group = numbered(label(timing.method, item) if counts else None for item, counts in items)
    sums = np.bincount(group[counted], costs.amounts[counted], len(labels)).astype(np.float64)
    order = np.argsort(-sums, kind="stable")
    row_of_group = np.append(np.argsort(order), NONE)  # The spare last place is group -1.
    return HotSpots(costs, grouping, [labels[at] for at in order.tolist()], sums[order], row_of_group[group])


def first_grouping(costs: Costs) -> Grouping:
    """Folded, for a model whose cost lies mostly in repeated layers."""
    repeated = [node for node, repeat in repeats_of(costs.method).items() if repeat.layers >= _LEAST_LAYERS]
    return Grouping.REPEATED_LAYER if 2 * np.nansum(costs.of_nodes[repeated]) > costs.total else Grouping.NODE


def _noun(centre: CostCentre) -> str:
    if not centre.op:
        return "partition"
    return "node" if centre.node >= 0 else "kernel" if centre.kernel >= 0 else "operator"
