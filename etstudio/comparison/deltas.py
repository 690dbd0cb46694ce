"""B's ticks less A's, for the nodes and modules of one side. NaN where that is not known."""

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.verdicts import Verdict
from etstudio.model.columns import Floats
from etstudio.model.operators import importance
from etstudio.model.profile import NodeStatus
from etstudio.model.sides import Side


def graph_deltas(pair: MethodComparison, side: Side) -> Floats:
    """For a view of one side alone: a layer's only job also bears what the other side needed around it.

    So a `linear` that replaced `permute_copy` and `mm` shows the change of both, as its layer's row does.
    """
    deltas, ops = pair.node_deltas(side).copy(), pair.timing(side).method.graph.op
    for row in pair.rows if pair.matching.is_related else ():
        members = row.members_a if side == "a" else row.members_b
        if members and members.module and row.delta and row.verdict != Verdict.UNKNOWN:
            jobs = [node for node in members.nodes if importance(ops[node])]
            if len(jobs) == 1:
                deltas[jobs[0]] = 0
                deltas[jobs[0]] = row.delta - np.nansum(deltas[members.nodes])
    return deltas


def module_deltas(pair: MethodComparison, side: Side) -> dict[str, float]:
    """Inclusive, by that side's paths, with the nodes that only the other side has. Empty with no records."""
    if not (pair.runs and pair.matching.by_module and pair.matching.is_related):
        return {}
    old, new, paths = _module_times(pair.a), _module_times(pair.b), pair.matching.paths
    if side == "a":
        return {
            path: (new[paths[path]] if path in paths else 0.0) - time for path, time in old.items() if path
        }
    former = {b: a for a, b in paths.items()}
    return {path: time - (old[former[path]] if path in former else 0.0) for path, time in new.items() if path}


def _module_times(timing: Timing) -> dict[str, float]:
    is_hidden = timing.method.links.status == NodeStatus.IN_PARTITION
    times = {"": float(np.nansum(timing.typical_nodes)), **timing.typical_modules}
    modules = {"": list(range(len(is_hidden))), **timing.method.graph.modules}
    hides_any = is_hidden.any()
    return {
        path: np.nan if hides_any and is_hidden[nodes].any() else times.get(path, 0.0)
        for path, nodes in modules.items()
    }
