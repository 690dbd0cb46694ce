"""What a row stands for, and the cause of its change where the data shows one."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from etstudio.analysis.graph.repeats import unnumbered
from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import Timing
from etstudio.comparison.causes import centre_work, differences
from etstudio.comparison.changes import Change
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.rows import ROOT_TITLE, ChangeKind, Members
from etstudio.comparison.verdicts import Verdict
from etstudio.model.columns import NONE, Floats, Ints, ints
from etstudio.model.graph import module_prefixes
from etstudio.model.operators import importance, kind_of
from etstudio.model.profile import NodeStatus, Part
from etstudio.util.cache import cached_with_argument
from etstudio.util.units import count_text

_MOST_CAUSES = 3
_LEAST_SHARE = 0.1  # of a layer's change, for a cause to be named


class Explanation(NamedTuple):
    op: str | None  # the row's main operator
    cause: str  # "" where the data shows none
    fused_into: str | None = None  # the module whose time includes this one's, in B or else in A
    theme: str = ""  # the first cause, without the operator that it befell: what rows can have in common
    former: str | None = None  # the layer's path in A, if that is another

    @property
    def remark(self) -> str:
        return _listed([self.cause, "" if self.former is None else f"was {self.former or ROOT_TITLE}"])


class Culprit(NamedTuple):
    """The largest change: one row, or all that changed one way, for one cause or in one repeated layer."""

    lead: Change
    rows: int
    delta: float
    cause: str
    module: str = ""  # the one that consists of those rows, if any does


def largest_change(pair: MethodComparison) -> tuple[Selection, Selection]:
    """Of the culprit's leading row, or else of the first row that stands for anything selectable."""
    rows = [culprit.lead, *pair.rows] if (culprit := culprit_of(pair)) else []
    return next(filter(any, map(pair.selections, rows)), (Selection(), Selection()))


@cached_with_argument
def culprit_of(pair: MethodComparison) -> Culprit | None:
    if not pair.rows:
        return None
    moved = _moved_out_of_sight(pair)
    rest = [row for row in pair.rows if row not in moved]
    culprits = [_culprit_among(pair, rest)] if rest else []
    if layers := [row for row in moved if row.kind == ChangeKind.MODULE]:
        explained, delta = explain(pair, layers[0]), sum(row.delta for row in moved)
        cause = explained.cause if len(layers) == 1 else explained.theme
        culprits.append(Culprit(layers[0], len(layers), delta, cause, _whole_module(layers, pair.rows)))
    return max(culprits, key=lambda culprit: abs(culprit.delta))


def _moved_out_of_sight(pair: MethodComparison) -> dict[Change, None]:
    """Layers that one side times and the other hides, and the rows that hide them. Only their sum is real."""
    if not any(row.verdict == Verdict.UNKNOWN and row.delta for row in pair.rows):
        return {}
    holders = (ChangeKind.DELEGATE_OTHER, ChangeKind.UNLINKED)
    return dict.fromkeys(
        row for row in pair.rows if row.delta and (row.verdict == Verdict.UNKNOWN or row.kind in holders)
    )


def _culprit_among(pair: MethodComparison, changes: list[Change]) -> Culprit:
    first = changes[0]
    culprits = [Culprit(first, 1, first.delta, explain(pair, first).cause)]
    is_most = not pair.delta or first.delta / pair.delta > 0.5
    if is_most and first.members_a and first.members_b:  # Whatever else it resembles.
        return culprits[0]
    alike: dict[tuple[str, str, bool], list[Change]] = {}
    for row in changes:
        if not row.delta or row.verdict == Verdict.SAME:
            continue
        if theme := explain(pair, row).theme:
            alike.setdefault((theme, "", row.delta > 0), []).append(row)
        elif row.module and row.verdict in (Verdict.SLOWER, Verdict.FASTER):
            alike.setdefault(("", unnumbered(row.module), row.delta > 0), []).append(row)
    for (theme, _, _), rows in alike.items():
        delta = sum(row.delta for row in rows)
        culprits.append(Culprit(rows[0], len(rows), delta, theme, _whole_module(rows, pair.rows)))
    if is_most:  # A layer that came or went may be a part of a block that did.
        return next((each for each in culprits if each.module and each.lead is first), culprits[0])
    return max(culprits, key=lambda culprit: abs(culprit.delta) * (culprit.rows > 1 or culprit.lead is first))


def _whole_module(rows: list[Change], all_rows: list[Change]) -> str:
    """Such as a block that was added, which has a row for each of its layers."""
    shared = set.intersection(*(set(module_prefixes(row.module or "")) for row in rows))
    module = max(shared, key=len, default="")
    inside = [row for row in all_rows if row.delta and f"{row.module}.".startswith(f"{module}.")]
    return module if len(inside) == len(rows) > 1 else ""


def explain(pair: MethodComparison, change: Change) -> Explanation:
    if change.kind == ChangeKind.MODULE:
        return _explain_layer(pair, change)
    if change.kind == ChangeKind.FRAMEWORK:
        return Explanation(None, _count_change(_calls(pair.a), _calls(pair.b), "instruction"))
    a, b = (members.centres if members else [] for members in (change.members_a, change.members_b))
    if change.kind == ChangeKind.DELEGATE_OTHER:
        kernels = _count_change(_kernels(pair.a, a), _kernels(pair.b, b), "kernel")
        return Explanation(None, _count_change(len(a), len(b), "partition") or kernels)
    main_a, main_b = _longest(pair.a, a), _longest(pair.b, b)
    op = pair.matching.ops[1][main_b] if b else pair.matching.ops[0][main_a]
    is_single, causes = change.kind == ChangeKind.INSTRUCTION, []
    if a and b and is_single:
        causes = differences(centre_work(pair.a.method, main_a), centre_work(pair.b.method, main_b))
    elif a and b:
        causes = _group_causes(pair, change, a, b)
    if not is_single:
        causes.append(_count_change(_work(pair.a, a), _work(pair.b, b), "call"))
    elif not (a and b) and pair.matching.is_related:
        causes.append(f"{kind_of(op) or 'partition'} {'added' if b else 'removed'}")
    return Explanation(op or None, _listed(causes), theme=causes[0] if is_single and causes else "")


def _group_causes(pair: MethodComparison, change: Change, a: list[int], b: list[int]) -> list[str]:
    """What differs between the two partners in the row that moved most in its direction."""
    own, partners = ints(b), _partners_in_a(pair)[b]
    inside = np.isin(partners, a)
    if not inside.any():
        return []
    own, partners = own[inside], partners[inside]
    times = pair.b.typical_centres[own]
    moves = (times - pair.a.typical_centres[partners]) * np.sign(change.delta)
    lead = np.lexsort((times, moves))[-1]
    works = centre_work(pair.a.method, int(partners[lead])), centre_work(pair.b.method, int(own[lead]))
    causes = differences(*works, with_shapes=False)
    if change.kind != ChangeKind.GROUP or not causes:
        return causes
    # Only what the reader can find again by layer.
    holder = next(row for row in pair.rows if row.members_b and int(own[lead]) in row.members_b.centres)
    said = explain(pair, holder).cause
    return [cause for cause in causes if cause in said]


@cached_with_argument
def _partners_in_a(pair: MethodComparison) -> Ints:
    """Of each of B's cost centres. A node with several kernels is known by its longest."""
    partners = pair.centre_partners["b"].copy()
    if pair.matching.by_module:
        a, b = _longest_of_nodes(pair.a), _longest_of_nodes(pair.b)
        nodes = np.flatnonzero(b[:-1] != NONE)
        partners[b[nodes]] = a[pair.matching.node_partners["b"][nodes]]
    return partners


def _longest_of_nodes(timing: Timing) -> Ints:
    """Each node's longest cost centre, and then -1 for node -1."""
    centres, order = np.full(len(timing.method.graph) + 1, NONE), np.argsort(timing.typical_centres)
    centres[timing.method.cost_centres.node[order]] = order
    centres[-1] = NONE
    return centres


def _explain_layer(pair: MethodComparison, change: Change) -> Explanation:
    a, b = change.members_a, change.members_b
    main_a, main_b = _main_node(pair.a, a), _main_node(pair.b, b)
    op = pair.a.method.graph.op[main_a] if main_b == NONE else pair.b.method.graph.op[main_b]
    fused_a, fused_b = _fused_into(pair.a, a, main_a), _fused_into(pair.b, b, main_b)
    if a is None or b is None:
        subject, causes = kind_of(op), ["added" if b else "removed"] * pair.matching.is_related
    elif fused_b is not None and a.centres:
        subject, causes = "", [*_replacement(pair, main_a, main_b), f"fused into {fused_b or ROOT_TITLE}"]
    elif fused_a is not None and b.centres:
        replacement = _replacement(pair, main_a, main_b)
        subject, causes = "" if replacement else kind_of(op), [*replacement, "no longer fused"]
    else:
        subject, causes = _main_causes(pair, b, main_a, main_b)
        if not causes and change.delta and change.verdict != Verdict.SAME:
            subject, causes = _node_causes(pair, a, b, change.delta)
    theme = causes[0] if causes else ""
    cause = _listed([f"{subject} {theme}".strip() if theme else "", *causes[1:]])
    if a and b and theme in ("added", "removed"):  # Without its subject, it would read as said of the layer.
        theme = f"operators {theme}"
    former = a.module if a and b and a.module != b.module else None
    return Explanation(op, cause, fused_a if fused_b is None else fused_b, theme, former)


def _main_causes(pair: MethodComparison, b: Members, main_a: int, main_b: int) -> tuple[str, list[str]]:
    """For a layer with one job, such as a Linear."""
    ops_a, ops_b = pair.a.method.graph.op, pair.b.method.graph.op
    if NONE in (main_a, main_b) or sum(importance(ops_b[node]) > 0 for node in b.nodes) > 1:
        return "", []
    if kind_of(ops_a[main_a]) == kind_of(ops_b[main_b]):
        return "", pair.causes(main_a, main_b)
    return "", _replacement(pair, main_a, main_b)


def _replacement(pair: MethodComparison, main_a: int, main_b: int) -> list[str]:
    """Such as "relu → gelu"; nothing for one kind of operator, or for mere glue."""
    old, new = pair.a.method.graph.op[main_a], pair.b.method.graph.op[main_b]
    differs = kind_of(old) != kind_of(new) and importance(old) and importance(new)
    return [f"{kind_of(old)} → {kind_of(new)}"] if differs else []


def _node_causes(pair: MethodComparison, a: Members, b: Members, delta: float) -> tuple[str, list[str]]:
    """The cause behind the most of a layer's change, and the operators that it befell."""
    ops_a, ops_b, partners = pair.a.method.graph.op, pair.b.method.graph.op, pair.matching.node_partners
    nodes_b, lone_a = ints(b.nodes), ints(a.nodes)[partners["a"][a.nodes] == NONE]
    nodes = [
        *zip(partners["b"][nodes_b].tolist(), b.nodes, strict=True),
        *((i, NONE) for i in lone_a.tolist()),
    ]
    deltas = np.concatenate([pair.node_deltas("b")[nodes_b], pair.node_deltas("a")[lone_a]])
    shares = np.nan_to_num(deltas) / delta
    behind: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for at in np.argsort(-shares)[: np.count_nonzero(shares > 0)].tolist():
        i, j = nodes[at]
        causes = ["added" if i == NONE else "removed"] if NONE in (i, j) else pair.causes(i, j)
        behind[tuple(causes)][kind_of(ops_a[i] if j == NONE else ops_b[j])] += shares.item(at)
    behind.pop((), None)
    found = max(behind, key=lambda causes: behind[causes].total(), default=())
    if behind[found].total() < _LEAST_SHARE:
        return "", []
    kinds = [kind for kind, _ in behind[found].most_common(3)]
    return " and ".join(kinds) if len(kinds) < 3 else f"{kinds[0]} etc.", list(found)


def _main_node(timing: Timing, members: Members | None) -> int:
    ops, times = timing.method.graph.op, timing.typical_nodes
    nodes = members.nodes if members else []
    if len(nodes) == 1:
        return nodes[0]
    return max(nodes, key=lambda node: (importance(ops[node]), _time(times, node)), default=NONE)


def _fused_into(timing: Timing, members: Members | None, main: int) -> str | None:
    links = timing.method.links
    if members is None or members.centres or main == NONE or int(links.status[main]) != NodeStatus.FUSED:
        return None
    return timing.method.graph.module[int(links.fused_into[main])]


def _time(times: Floats, node: int) -> float:
    time: float = times.item(node) if node != NONE else 0.0
    return time if time > 0 else 0.0  # NaN is no time.


def _longest(timing: Timing, centres: list[int]) -> int:
    return max(centres, key=timing.typical_centres.__getitem__, default=NONE)


def _work(timing: Timing, centres: list[int]) -> int:
    """Operators and kernels."""
    return int(np.count_nonzero(timing.method.cost_centres.part[centres] != Part.DELEGATE_OTHER.value))


def _kernels(timing: Timing, centres: list[int]) -> int:
    """In the partitions of these cost centres."""
    return int(
        np.isin(timing.method.kernels.instruction, timing.method.cost_centres.instruction[centres]).sum()
    )


def _calls(timing: Timing) -> int:
    return int(np.count_nonzero(timing.method.calls.run == timing.median_run))


def _count_change(old: int, new: int, noun: str) -> str:
    return f"{old:,} → {count_text(new, noun)}" if old != new else ""


def _listed(causes: list[str]) -> str:
    return ", ".join([cause for cause in causes if cause][:_MOST_CAUSES])
