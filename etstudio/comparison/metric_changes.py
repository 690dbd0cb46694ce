"""Two methods by a metric that needs no dump, such as work or a compiler's estimate."""

import math
from typing import NamedTuple

import numpy as np

from etstudio.analysis.groupings import Grouping, name_across_builds
from etstudio.analysis.metrics import TIME, Metric, offered_metrics, values_of
from etstudio.analysis.metrics.rates import SAVEABLE
from etstudio.comparison.methods import MethodComparison
from etstudio.model.columns import Ragged
from etstudio.model.profile import CPU
from etstudio.model.sides import SIDES, Side


class MetricChange(NamedTuple):
    """`a` and `b` are 0 on a side that lacks the row, and NaN where any of its nodes is unknown."""

    title: str
    nodes_a: list[int]
    nodes_b: list[int]
    a: float
    b: float

    @property
    def delta(self) -> float:
        return self.b - self.a


def compared_metrics(pair: MethodComparison) -> list[Metric]:
    """Those that add up, and that both sides have. Times are compared with their noise, elsewhere."""
    both = (metric for metric in offered_metrics(pair.a) if metric.is_offered(pair.b))
    return [metric for metric in both if metric.ranks and metric not in (TIME, SAVEABLE)]


def differing_metrics(pair: MethodComparison) -> list[Metric]:
    values = ((own, values_of(own, pair.a), values_of(own, pair.b)) for own in compared_metrics(pair))
    return [own for own, a, b in values if not np.array_equal(a.of_nodes, b.of_nodes, equal_nan=True)]


def metric_total(pair: MethodComparison, metric: Metric) -> MetricChange:
    every = {side: {"": list(range(len(pair.timing(side).method.graph)))} for side in SIDES}
    return _changes(pair, metric, every)[0]


def metric_changes(
    pair: MethodComparison, metric: Metric, grouping: Grouping = Grouping.LAYER
) -> list[MetricChange]:
    """Largest change first. Without both records, operators stand in for layers."""
    changes = _changes(pair, metric, {side: _nodes_by_row(pair, side, grouping) for side in SIDES})
    shown = (change for change in changes if change.a or change.b)
    return sorted(shown, key=lambda change: (math.isnan(change.delta), -abs(np.nan_to_num(change.delta))))


def _changes(
    pair: MethodComparison, metric: Metric, nodes: dict[Side, dict[str, list[int]]]
) -> list[MetricChange]:
    titles = list(nodes["b"] | nodes["a"])
    members = {side: [nodes[side].get(title, []) for title in titles] for side in SIDES}
    amounts = []
    for side in SIDES:
        values, groups = values_of(metric, pair.timing(side)), Ragged.of(members[side])
        amounts.append(
            np.where(values.are_whole(groups), np.nan_to_num(values.of_groups(groups)), np.nan).tolist()
        )
    return list(map(MetricChange, titles, members["a"], members["b"], *amounts))


def _nodes_by_row(pair: MethodComparison, side: Side, grouping: Grouping) -> dict[str, list[int]]:
    method, matching = pair.timing(side).method, pair.matching
    if grouping == Grouping.LAYER and matching.by_module and matching.is_related:
        named = {
            path: matching.title_of_a(path) if side == "a" else path for path in set(method.graph.module)
        }
        titles = [named[path] or "top level" for path in method.graph.module]
    else:
        by = grouping if grouping in (Grouping.CATEGORY, Grouping.BACKEND) else Grouping.OPERATOR
        titles = [
            name_across_builds(by, op, own or CPU)
            for op, own in zip(method.graph.op, method.backend_of_node, strict=True)
        ]
    rows: dict[str, list[int]] = {}
    for node, title in enumerate(titles):
        rows.setdefault(title, []).append(node)
    return rows
