"""The reasons behind a method's CPU operators, costliest first, each with its cure."""

from etstudio.analysis.fallbacks import fallbacks_of, merging_text
from etstudio.analysis.findings.finding import LEAST_SHARE, Case
from etstudio.model.refusals import RefusalKind
from etstudio.util.units import first_few, percent_text

_MOST_CURES = 3
_NAMED = 4


def fallback_cures(case: Case, centres: list[int]) -> str:
    method, fallbacks = case.method, fallbacks_of(case.method)
    of_cure: dict[str, list[int]] = {}
    for at in sorted(centres, key=lambda at: -case.timing.typical_centres[at]):
        if fallback := fallbacks.get(case.centres[at].node):
            of_cure.setdefault(fallback.refusal.cure, []).append(at)
    if not of_cure:
        return "Add the record or the program to see why each was left, and what cures it."
    texts: list[str] = []
    for cure, own in sorted(of_cure.items(), key=lambda pair: -case.ticks_of(pair[1]))[:_MOST_CURES]:
        if texts and case.share(case.ticks_of(own)) < LEAST_SHARE:
            break
        nodes = [case.centres[at].node for at in own]
        leader, ops = fallbacks[nodes[0]], list(dict.fromkeys(method.graph.op[node] for node in nodes))
        if (
            len({fallbacks[node].refusal for node in nodes}) > 1
            and leader.refusal.kind == RefusalKind.OPERATOR
        ):
            reason = leader.refusal.reason.replace(ops[0], first_few(ops, _NAMED))
            leader = leader._replace(refusal=leader.refusal._replace(reason=reason))
        share = percent_text(case.ticks_of(own), case.timing.typical)
        texts.append(f"For {share} of a run: {leader.text} {cure} {merging_text(method, nodes)}".strip())
    return " ".join(texts)
