"""What a row stands for, and the cause of its change where the data shows one."""

from typing import NamedTuple

import numpy as np

from etstudio.analysis.comparison.causes import differences, home_work
from etstudio.analysis.comparison.changes import Change
from etstudio.analysis.comparison.kinds import importance, kind_of
from etstudio.analysis.comparison.methods import MethodComparison
from etstudio.analysis.comparison.rows import ROOT_TITLE, Members, RowKind
from etstudio.analysis.timing import Timing
from etstudio.analysis.units import count_text
from etstudio.model.columns import NONE, Floats
from etstudio.model.profile import NodeStatus

_MOST_CAUSES = 3


class Explanation(NamedTuple):
    op: str | None  # the row's main operator
    cause: str  # "" where the data shows none
    fused_into: str | None = None  # the module whose time includes this one's, in B or else in A


def explain(pair: MethodComparison, change: Change) -> Explanation:
    if change.kind == RowKind.MODULE:
        return _explain_layer(pair, change)
    homes_a, homes_b = (members.homes if members else [] for members in (change.members_a, change.members_b))
    if change.kind == RowKind.FRAMEWORK:
        return Explanation(None, _count_change(_calls(pair.a), _calls(pair.b), "instruction"))
    if change.kind == RowKind.DELEGATE_OTHER:
        return Explanation(None, _count_change(len(homes_a), len(homes_b), "partition"))
    main_a, main_b = _longest(pair.a, homes_a), _longest(pair.b, homes_b)
    op = pair.matching.ops[1][main_b] if homes_b else pair.matching.ops[0][main_a]
    is_single = change.kind == RowKind.INSTRUCTION
    causes = []
    if homes_a and homes_b and (is_single or kind_of(pair.matching.ops[0][main_a]) == kind_of(op)):
        causes = differences(home_work(pair.a.method, main_a), home_work(pair.b.method, main_b), is_single)
    if not is_single:
        causes.append(_count_change(len(homes_a), len(homes_b), "call"))
    elif not (homes_a and homes_b):
        causes.append("added" if homes_b else "removed")
    return Explanation(op or None, _listed(causes))


def _explain_layer(pair: MethodComparison, change: Change) -> Explanation:
    a, b = change.members_a, change.members_b
    main_a, main_b = _main_node(pair.a, a), _main_node(pair.b, b)
    op = pair.a.method.graph.op[main_a] if main_b == NONE else pair.b.method.graph.op[main_b]
    fused_a, fused_b = _fused_into(pair.a, a, main_a), _fused_into(pair.b, b, main_b)
    if a is None or b is None:
        causes = [f"{kind_of(op)} {'added' if b else 'removed'}"] if pair.matching.is_related else []
    elif fused_b is not None and a.homes:
        causes = [f"fused into {fused_b or ROOT_TITLE}"]
    elif fused_a is not None and b.homes:
        causes = ["no longer fused"]
    else:
        causes = _node_causes(pair, change, a, b, (main_a, main_b))
    if a and b and a.module != b.module:
        causes.append(f"was {a.module or ROOT_TITLE}")
    return Explanation(op, _listed(causes), fused_a if fused_b is None else fused_b)


def _node_causes(
    pair: MethodComparison, change: Change, a: Members, b: Members, mains: tuple[int, int]
) -> list[str]:
    """Of the node that changed most; in a layer with one job, such as a Linear, of that job."""
    graph_a, graph_b, partners = pair.a.method.graph, pair.b.method.graph, pair.matching.node_partners
    jobs = sum(importance(graph_b.op[node]) > 0 for node in b.nodes)
    if NONE not in mains and partners["a"][mains[0]] == NONE == partners["b"][mains[1]]:
        return [f"{kind_of(graph_a.op[mains[0]])} → {kind_of(graph_b.op[mains[1]])}"]
    main_partner = int(partners["b"][mains[1]]) if jobs == 1 else NONE
    if main_partner != NONE and (causes := pair.causes(main_partner, mains[1])):
        return causes
    times_a, times_b = pair.a.typical_nodes, pair.b.typical_nodes
    nodes = [(int(partners["b"][node]), node) for node in b.nodes]
    nodes += [(node, NONE) for node in a.nodes if partners["a"][node] == NONE]
    i, j = max(nodes, key=lambda nodes: (_time(times_b, nodes[1]) - _time(times_a, nodes[0])) * change.delta)
    if NONE in (i, j):
        lone = f"{kind_of(graph_a.op[i])} removed" if j == NONE else f"{kind_of(graph_b.op[j])} added"
        return [lone] if change.delta else []
    causes = pair.causes(i, j)
    if causes and len(b.nodes) > 1:
        causes[0] = f"{kind_of(graph_b.op[j])} {causes[0]}"
    return causes


def _main_node(timing: Timing, members: Members | None) -> int:
    ops, times = timing.method.graph.op, timing.typical_nodes
    nodes = members.nodes if members else []
    return max(nodes, key=lambda node: (importance(ops[node]), _time(times, node)), default=NONE)


def _fused_into(timing: Timing, members: Members | None, main: int) -> str | None:
    links = timing.method.links
    if members is None or members.homes or main == NONE or links.status[main] != NodeStatus.FUSED:
        return None
    return timing.method.graph.module[int(links.fused_into[main])]


def _time(times: Floats, node: int) -> float:
    time = float(times[node]) if node != NONE else 0.0
    return time if time > 0 else 0.0  # NaN is no time.


def _longest(timing: Timing, homes: list[int]) -> int:
    return max(homes, key=timing.typical_homes.__getitem__, default=NONE)


def _calls(timing: Timing) -> int:
    return int(np.count_nonzero(timing.method.calls.run == timing.median_run))


def _count_change(old: int, new: int, noun: str) -> str:
    return f"{old:,} → {count_text(new, noun)}" if old != new else ""


def _listed(causes: list[str]) -> str:
    return ", ".join([cause for cause in causes if cause][:_MOST_CAUSES])
