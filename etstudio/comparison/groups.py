"""Which group of a method's runs in A goes with which in B."""

from collections import Counter
from dataclasses import replace

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.comparison.kinds import centre_ops
from etstudio.model.sides import Side


def paired_groups(a: Timing, b: Timing) -> tuple[list[tuple[Timing, Timing]], list[tuple[Side, Timing]]]:
    """The pairs, of which there is at least one and the main one is first; and the groups with no partner."""
    of_a, of_b = a.by_group(), b.by_group()
    if not (len(a.runs) and len(b.runs) and (a.groups or b.groups)):
        return [(of_a[0], of_b[0])], []
    pairs: list[tuple[Timing, Timing]] = []
    scored = [(_likeness(x, y), x, y) for y in of_b for x in of_a]
    for likeness, x, y in sorted(scored, key=lambda entry: -entry[0]):
        if likeness and all(x is not taken_x and y is not taken_y for taken_x, taken_y in pairs):
            pairs.append((x, y))
    pairs.sort(key=lambda pair: of_b.index(pair[1]) if b.groups else of_a.index(pair[0]))
    lone: list[tuple[Side, Timing]] = [
        *(("a", own) for own in of_a if all(own is not x for x, _ in pairs)),
        *(("b", own) for own in of_b if all(own is not y for _, y in pairs)),
    ]
    # Unlike work is not compared.
    return pairs or [(Timing(a.method, replace(a.choice, span=(0, 0))), of_b[0])], lone


def _likeness(a: Timing, b: Timing) -> float:
    """0 for groups that did different work."""
    if any(own.group and own.group.is_path for own in (a, b)):
        return _likeness_of_paths(a, b)
    if a.group and b.group:
        return float(a.group.title == b.group.title)
    grouped = a if a.group else b
    return float(grouped.group is grouped.groups[0])


def _likeness_of_paths(a: Timing, b: Timing) -> float:
    """Paths are numbered as they were first taken, so their titles tell nothing."""
    ops_a, ops_b = centre_ops(a.method), centre_ops(b.method)
    if ops_a == ops_b:
        return float(np.array_equal(a.centres_ran, b.centres_ran))
    x, y = _work_done(a, ops_a), _work_done(b, ops_b)
    return (x & y).total() / max((x | y).total(), 1)


def _work_done(timing: Timing, ops: list[str]) -> Counter[tuple[str, str]]:
    modules, nodes = [*timing.method.graph.module, ""], timing.method.cost_centres.node
    return Counter((modules[nodes[at]], ops[at]) for at in np.flatnonzero(timing.centres_ran).tolist())
