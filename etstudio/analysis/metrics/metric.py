"""What a metric is: a name, a unit, a value for each node, and how values combine."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.model.columns import Flags, Floats, Ints, Ragged, ints
from etstudio.util.frozen import frozen
from etstudio.util.units import UNKNOWN, TimeFormat, capitalised


@frozen
class NodeValues:
    """Amounts, which add up over a module. NaN where a node has none."""

    of_nodes: Floats
    is_missing: Flags | None = field(default=None, kw_only=True)  # It has one, but that is not known.
    is_bound: Flags | None = field(default=None, kw_only=True)  # The true one may be less.

    def of_groups(self, nodes: Ragged) -> Floats:
        """Over the nodes that have a value; NaN for a group in which none has."""
        return known_sums(self.of_nodes, nodes)

    def of(self, nodes: Sequence[int] | Ints) -> float:
        return float(self.of_groups(Ragged(ints([0, len(nodes)]), ints(nodes)))[0])

    def are_whole(self, nodes: Ragged) -> Flags:
        """The groups in which no node's value is missing."""
        is_missing = np.zeros(len(nodes.items)) if self.is_missing is None else self.is_missing[nodes.items]
        return np.asarray(np.bincount(nodes.row_of_item, is_missing, len(nodes)) == 0)

    def of_whole_groups(self, nodes: Ragged) -> Floats:
        return np.where(self.are_whole(nodes), self.of_groups(nodes), np.nan)

    def sign(self, nodes: Sequence[int] | Ints) -> str:
        """To go before the value of these nodes, unless that is exact."""
        is_short, is_over = (
            own is not None and own[ints(nodes)].any() for own in (self.is_missing, self.is_bound)
        )
        return "≈ " if is_short and is_over else "≥ " if is_short else "≤ " if is_over else ""


@frozen
class Rates(NodeValues):
    """A module's rate is its whole amount over its whole base, such as its work over its time."""

    base: Floats

    def of_groups(self, nodes: Ragged) -> Floats:
        base = np.where(np.isnan(self.of_nodes), np.nan, self.base)
        with np.errstate(invalid="ignore"):
            return known_sums(self.of_nodes * base, nodes) / known_sums(base, nodes)


@frozen
class Lowest(NodeValues):
    """A module is as good as its worst node."""

    def of_groups(self, nodes: Ragged) -> Floats:
        lowest = np.full(len(nodes), np.nan)
        np.fmin.at(lowest, nodes.row_of_item, self.of_nodes[nodes.items])
        return lowest


class Metric:
    """Graph colours and details follow from `METRICS`; tables from `ranks`; JSON and CSV from `field`."""

    name = ""  # in menus and sentences
    explanation = ""
    field = ""  # in the JSON
    ranks = False  # It adds up, and more is worse.
    is_estimate = False
    stands_in_for_time = False  # where there are no times; the first that is offered does
    ends = ("0", "1")  # of the legend, for a metric with a `heat` of its own

    @property
    def title(self) -> str:
        return capitalised(self.name)

    def is_offered(self, timing: Timing) -> bool:
        """Quick: it is asked for every metric whenever a method is shown."""
        return False

    def values(self, timing: Timing) -> NodeValues:
        raise NotImplementedError

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        """With its unit."""
        raise NotImplementedError

    def heat(self, values: Floats) -> Floats | None:
        """From 0 to 1, for a metric with a scale of its own. Else the largest value is the hottest."""
        return None

    def json_numbers(self, values: Floats, time_format: TimeFormat) -> list[int | float | None]:
        known = np.isfinite(values)
        numbers = np.where(known, np.minimum(values, 2.0**62), 0).round().astype(np.int64).astype(object)
        numbers[~known] = None
        listed: list[int | float | None] = numbers.tolist()
        return listed

    def text(self, value: float | None, time_format: TimeFormat, sign: str = "") -> str:
        if value is None or np.isnan(value):
            return UNKNOWN
        return (sign or "≈ " * self.is_estimate) + self.amount_text(value, time_format)

    def change_text(self, delta: float, time_format: TimeFormat) -> str:
        return "≈ " * self.is_estimate + "+" * (delta > 0) + self.amount_text(delta, time_format)


def known_sums(values: Floats, groups: Ragged) -> Floats:
    own, row = values[groups.items], groups.row_of_item
    known = ~np.isnan(own)
    sums = np.bincount(row[known], own[known], len(groups)).astype(np.float64)
    sums[np.bincount(row[known], minlength=len(groups)) == 0] = np.nan
    return sums
