"""How two models differ, in words and columns. It needs no dump."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from etstudio.analysis.metrics.work import FLOPS, PARAMETERS
from etstudio.analysis.work import work_of
from etstudio.comparison import MethodComparison
from etstudio.comparison.memory import HOLDING_TITLES, compare_memory
from etstudio.comparison.size import size_change
from etstudio.comparison.structure import Edit, LayerEdit, layer_edits
from etstudio.model.operators import category_of
from etstudio.model.profile import Profile
from etstudio.presentation.columns import Column
from etstudio.presentation.glance import Figure, method_total
from etstudio.presentation.memory import growth_text
from etstudio.util.units import UNKNOWN, TimeFormat, bytes_change_text, count_text


def edits_text(pair: MethodComparison) -> str:
    """Such as "3 operators changed, 1 added"."""
    counts: Counter[Edit] = Counter()
    for edit in layer_edits(pair):
        counts[edit.edit] += edit.node_count
    if not counts:
        if not (len(pair.a.method.graph) and len(pair.b.method.graph)):
            return "A side has no graph to compare"
        if not pair.matching.is_related:
            return "A and B look like different models"
        is_hidden = "delegate" in (*pair.a.method.graph.op, *pair.b.method.graph.op)
        return "No operator differs outside the compiled partitions" if is_hidden else "No layer differs"
    (first, count), *others = counts.most_common()
    return ", ".join(
        [f"{count_text(count, 'operator')} {first}", *(f"{own:,} {edit}" for edit, own in others)]
    )


def size_figures(a: Profile, b: Profile) -> list[Figure]:
    """With the largest cause; none unless both sides have a program."""
    if (change := size_change(a, b)) is None:
        return []
    text = growth_text(change.total)
    if change.causes:
        cause, delta = next(
            (own for own in change.causes if own.delta * change.total.delta > 0), change.causes[0]
        )
        is_all = abs(delta - change.total.delta) <= 0.05 * abs(change.total.delta)
        text += f": {cause}" + f" ({bytes_change_text(delta)})" * (not is_all)
    return [
        ("Size", text),
        *[("The .pte alone", growth_text(change.program))] * (change.program != change.total),
    ]


def method_change_figures(a: Profile, b: Profile, pair: MethodComparison) -> Iterator[Figure]:
    """Work, parameters and memory, each with its largest cause."""
    for metric in (FLOPS, PARAMETERS):
        old, new = method_total(metric, pair.a), method_total(metric, pair.b)
        if old == new:
            yield from [(metric.title, f"{new} (unchanged)")] * bool(new)
        else:
            cause = _work_cause(pair) if metric is FLOPS and old and new else ""
            yield metric.title, f"{old or 'unknown'} → {new or 'unknown'}{cause}"
    if memory := compare_memory(a, b, pair.matching):
        rows = (
            key
            for key, growth in memory.rows.items()
            if key[0] != "weights" and growth.delta * memory.planned.delta > 0
        )
        kind, module = next(rows, (None, ""))
        cause = f", most of all in {HOLDING_TITLES[kind]}{f' of {module}' * bool(module)}" if kind else ""
        yield "Planned memory", growth_text(memory.planned) + cause


def _work_cause(pair: MethodComparison) -> str:
    """A layer that makes a fair part of the change; else the kind of operator that makes the most."""
    by_category: defaultdict[str, float] = defaultdict(float)
    for timing, sign in ((pair.a, -1), (pair.b, 1)):
        flops = np.nan_to_num(work_of(timing).flops).tolist()
        for op, own in zip(timing.method.graph.op, flops, strict=True):
            by_category[category_of(op).lower()] += sign * own
    whole = sum(by_category.values())
    layer = next((edit for edit in layer_edits(pair) if edit.flops_delta * whole > whole**2 / 3), None)
    place = edit_title(layer) if layer else max(by_category, key=lambda kind: by_category[kind] * whole)
    return f", most of all in {place}" if whole else ""


def edit_title(edit: LayerEdit) -> str:
    return " ".join(filter(None, (edit.module, edit.op))) + f" ({edit.node_count:,}×)" * (edit.node_count > 1)


def edit_remark(edit: LayerEdit) -> str:
    return edit.cause if edit.edit == Edit.CHANGED else f"{edit.edit}: {edit.cause}".removesuffix(": ")


def work_column(edits: Sequence[LayerEdit]) -> Column:
    return Column(
        "Work",
        [edit.flops_delta for edit in edits],
        lambda delta: (
            "same" if delta == 0 else FLOPS.change_text(delta, TimeFormat()) if delta == delta else UNKNOWN
        ),
        explanation="B's arithmetic less A's, counted from shapes. It is not a time.",
    )
