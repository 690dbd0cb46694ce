"""The rows of one grouping, hottest first."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from etstudio.analysis.hot_spots.groupings import GROUPINGS, Label
from etstudio.analysis.hot_spots.homes import Home, Kind, described_homes
from etstudio.analysis.hot_spots.ranges import ticks_in_range
from etstudio.analysis.selection import Selection, select_homes, select_nodes, selected_homes
from etstudio.analysis.sharing import shared_while_held
from etstudio.analysis.timing import Timing
from etstudio.analysis.units import count_text
from etstudio.analysis.wording import INSERTED_EXPLANATION, LINK_EXPLANATIONS, source_text
from etstudio.model.bundles import bundle
from etstudio.model.columns import NONE, Floats, Ints, Ragged, ints, numbered
from etstudio.model.graph import Frame
from etstudio.model.profile import Link, Method

_STALL_FACTOR = 1.5  # A row's time over its median.
_LEAST_STALL_SHARE = 0.01  # of a run
_LEAST_STALL_RUNS = 3
_STALL_EXPLANATION = "A few slow runs inflate this time, as a busy device does. “Usually” is its median."
_EXPLANATIONS = {
    Kind.INSERTED: INSERTED_EXPLANATION,
    Kind.UNLINKED: LINK_EXPLANATIONS[Link.NONE],
    Kind.PARTITION: "The backend logs no times inside its calls.",
    Kind.DELEGATE_OTHER: "The part of a delegate call outside its kernels: set-up, copies and profiling.",
    Kind.FRAMEWORK: "The time between instructions: the runtime's loop, control flow and the tracer itself.",
}


@bundle
class HotSpots:
    method: Method
    grouping: str
    labels: Sequence[Label]
    ticks: Floats  # per typical run, or inside the range
    row_of_home: Ints  # -1 for a home that did not run
    ticks_of_home: Floats
    runs: Ints  # the chosen ones; none for a range

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def total(self) -> float:
        return float(self.ticks.sum())

    @cached_property
    def homes(self) -> Ragged:
        """Of each row, hottest first."""
        order = np.argsort(-self.ticks_of_home, kind="stable")
        return Ragged.grouped(self.row_of_home[order], order, len(self))

    @cached_property
    def hottest(self) -> list[Home]:
        """Each row's hottest home, which lends it a colour."""
        described = described_homes(self.method)
        return [described[home] for home in self.homes.items[self.homes.offsets[:-1]].tolist()]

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
        homes, least, medians = self.method.homes, _LEAST_STALL_SHARE * self.total, {}
        if len(self.runs) < _LEAST_STALL_RUNS:
            return {}
        for row in np.flatnonzero(self.ticks > least).tolist():
            cells = np.ix_(self.runs, ints(self.homes[row]))
            median = float(np.median(homes.ticks[cells].sum(axis=1)))
            always_runs = homes.ran[cells].all()  # A branch that few runs take is no stall.
            if always_runs and self.ticks[row] > max(_STALL_FACTOR * median, median + least):
                medians[row] = median
        return medians

    def node(self, row: int) -> int:
        """The node that the row stands for, if it does."""
        return self.hottest[row].node if self.grouping == "hot_spots" else NONE

    def source(self, row: int) -> Frame | None:
        node = self.hottest[row].node
        has_one = node >= 0 and self.grouping in ("hot_spots", "source_lines")
        return self.method.graph.source[node] if has_one else None

    def explanation(self, row: int) -> str:
        lines, graph, node = [self.names[row], self.details[row]], self.method.graph, self.node(row)
        if node >= 0:
            lines.append(f"{graph.name[node]}  {graph.output_text(node)}")
            if source := self.source(row):
                lines.append(f"{source_text(source)}  {source.text.strip()}")
            lines.append(LINK_EXPLANATIONS[Link(int(self.method.links.link[node]))])
        elif len(kinds := {home.kind for home in self._homes_of(row)}) == 1 and Kind.NODE not in kinds:
            lines.append(_EXPLANATIONS[kinds.pop()])
        return "\n".join(lines + [_STALL_EXPLANATION] * (row in self.stalled))

    def select(self, rows: Iterable[int]) -> Selection:
        return select_culprits(self.method, self.homes.gather(list(rows)))

    def rows_of(self, selection: Selection) -> Ints:
        """The rows that hold anything selected."""
        rows = self.row_of_home[selected_homes(self.method, selection)]
        return rows[rows >= 0]

    def _homes_of(self, row: int) -> list[Home]:
        described = described_homes(self.method)
        return [described[home] for home in self.homes[row]]

    def _contents(self, row: int) -> str:
        """A line's code, or such as "35 nodes · XNNPACK, CPU"."""
        homes, source = self._homes_of(row), self.source(row)
        if source and source.text.strip():
            return source.text.strip()
        nouns = {_noun(home) for home in homes}
        if "partition" in nouns:
            count = count_text(len({home.instruction for home in homes}), "partition")
        else:
            owners = {home.node if home.node >= 0 else home for home in homes}
            count = count_text(len(owners), nouns.pop() if len(nouns) == 1 else "operator")
        if self.grouping == "partition_shares" and "partition" in nouns:
            nodes = len(self.method.instructions.nodes[homes[0].instruction])
            return count_text(nodes, "node") if nodes else count_text(len(homes) - 1, "kernel")
        if self.grouping in ("backends", "partition_shares"):
            return count
        return f"{count} · {', '.join(dict.fromkeys(home.backend for home in homes))}"


@shared_while_held
def hot_spots(timing: Timing, grouping: str, time_range: tuple[int, int] | None = None) -> HotSpots:
    """Of a typical run, or of all that lies inside `time_range`."""
    method, label = timing.method, GROUPINGS[grouping].label
    if time_range is None:
        ticks, ran = timing.typical_homes, timing.homes_ran
    else:
        ticks = ticks_in_range(method, *time_range).astype(np.float64)
        ran = ticks > 0
    homes = zip(described_homes(method), ran.tolist(), strict=True)
    labels, group = numbered(label(method, home) if did_run else None for home, did_run in homes)
    sums = np.bincount(group[ran], ticks[ran], len(labels)).astype(np.float64)
    order = np.argsort(-sums, kind="stable")
    row_of_group = np.append(np.argsort(order), NONE)  # The spare last place is group -1.
    ordered = [labels[at] for at in order.tolist()]
    runs = timing.runs if time_range is None else ints()
    return HotSpots(method, grouping, ordered, sums[order], row_of_group[group], ticks, runs)


def select_culprits(method: Method, homes: Ints | Sequence[int]) -> Selection:
    """Their nodes if each has one, so that the graph leads; else their events."""
    nodes = method.homes.node[ints(homes)]
    if not len(nodes):
        return Selection()
    selection = select_nodes(method, nodes) if (nodes >= 0).all() else select_homes(method, homes)
    return selection if selection.has_items else Selection()


def _noun(home: Home) -> str:
    if not home.op:
        return "partition"
    return "node" if home.node >= 0 else "kernel" if home.kernel >= 0 else "operator"
