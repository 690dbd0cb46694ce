"""Nodes that a graph can do without."""

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Flags, Floats
from etstudio.model.graph import Graph
from etstudio.model.operators import is_plumbing
from etstudio.model.profile import NodeStatus

HOT_SHARE = 0.8


def plumbing_nodes(graph: Graph) -> Flags:
    quiet = {op for op in set(graph.op) if is_plumbing(op)}
    return np.array([op in quiet for op in graph.op], dtype=bool)


def hot_path(timing: Timing) -> Flags:
    """The fewest nodes that take HOT_SHARE of all nodes' time. An opaque partition counts as one."""
    whole = opaque_partition_ticks(timing)
    partition = timing.method.links.partition
    unit = np.where(np.isnan(whole), np.arange(len(whole)), len(whole) + partition)
    _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
    ticks = np.nan_to_num(np.fmax(timing.typical_nodes, whole))[first]
    order = np.argsort(-ticks, kind="stable")
    is_hot = np.zeros(len(ticks), bool)
    is_hot[order] = np.cumsum(ticks[order]) - ticks[order] < HOT_SHARE * ticks.sum()
    return is_hot[unit]


def opaque_partition_ticks(timing: Timing) -> Floats:
    """For each node of a partition that has no times inside, the time of that partition; else NaN."""
    links = timing.method.links
    is_opaque = ~np.isin(links.partition, links.partition[~np.isnan(timing.typical_nodes)])
    takes_whole = is_opaque & (links.status == NodeStatus.IN_PARTITION) & (links.partition != NONE)
    ticks = np.full(len(links.partition), np.nan)
    ticks[takes_whole] = timing.typical_instructions[links.partition[takes_whole]]
    return ticks
