"""The JSON of a diff."""

from etstudio.analysis.groupings import COMPARED_GROUPINGS, Grouping
from etstudio.analysis.profile_labels import pair_labels
from etstudio.analysis.timing import Timing
from etstudio.comparison import Comparison, MethodComparison
from etstudio.comparison.changes import Change
from etstudio.comparison.explaining import explain
from etstudio.comparison.rows import Members
from etstudio.comparison.verdicts import SpeedUp, Verdict
from etstudio.model.sides import SIDES
from etstudio.readers.manifest import manifest_of
from etstudio.reports.json.accuracy import accuracy_document
from etstudio.reports.json.fields import SCHEMA, Document
from etstudio.reports.json.memory_change import memory_change_document
from etstudio.reports.json.setup import setup_document
from etstudio.reports.json.structure import size_change_document, structure_fields
from etstudio.reports.json.tables import Record, document_table


def comparison_document(comparison: Comparison) -> Document:
    methods = [_method(comparison, pair) for pair in comparison.methods]
    warnings = [notice._asdict() for notice in comparison.notices]
    warnings += [
        warning for method in methods if method["accuracy"] for warning in method["accuracy"]["warnings"]
    ]
    methods += [_lone_method(timing, side == "a") for side, timing in comparison.lone]
    return {
        "schema": SCHEMA,
        "unit": comparison.unit,
        "unit_assumed": comparison.unit_assumed,
        "warnings": warnings,
        "methods": methods,
        "size": size_change_document(comparison.a, comparison.b),
        "labels": dict(zip(SIDES, pair_labels(comparison.a, comparison.b), strict=True)),
        "setups": {
            "a": setup_document(manifest_of(comparison.a)),
            "b": setup_document(manifest_of(comparison.b)),
        },
    }


def comparison_table(comparison: Comparison, name: str, method: str | None = None) -> list[Record]:
    return document_table(comparison_document(comparison), name, method)


def _method(comparison: Comparison, pair: MethodComparison) -> Document:
    tables = {
        by.value: [_group(pair, change) for change in pair.changes(by)] if by in pair.groupings else []
        for by in COMPARED_GROUPINGS
        if by != Grouping.LAYER
    }
    return {
        "name": pair.name,
        "execute": _execute(pair.a, pair.b, pair.verdict, pair.speed_up),
        "rows": [_row(pair, change) for change in pair.rows],
        **tables,
        "memory": memory_change_document(comparison.a, comparison.b, pair.matching),
        "accuracy": accuracy_document(comparison.a, comparison.b, pair),
        "group": pair.group_title or None,
        "groups": _run_groups(comparison, pair),
        **structure_fields(pair),
    }


def _run_groups(comparison: Comparison, pair: MethodComparison) -> list[Document]:
    rows = [
        {"title": own.group_title, **_execute(own.a, own.b, own.verdict, own.speed_up)}
        for own in comparison.judged_groups(pair)
        if own.group_title
    ]
    lone = comparison.lone_groups_of(pair)
    return rows + [{"title": own.group_title, **_lone_execute(own, side == "a")} for side, own in lone]


def _lone_execute(timing: Timing, is_of_a: bool) -> Document:
    a, b, verdict = (timing, None, Verdict.ONLY_A) if is_of_a else (None, timing, Verdict.ONLY_B)
    return _execute(a, b, verdict, None)


def _lone_method(timing: Timing, is_of_a: bool) -> Document:
    tables: Document = {by.value: [] for by in COMPARED_GROUPINGS}
    execute = _lone_execute(timing, is_of_a)
    return {
        "name": timing.method.name,
        "execute": execute,
        **tables,
        "memory": None,
        "accuracy": None,
        "structure": [],
        "work": None,
        "metric_rows": [],
        "group": None,
        "groups": [],
    }


def _execute(a: Timing | None, b: Timing | None, verdict: Verdict, speed_up: SpeedUp | None) -> Document:
    runs_a, runs_b = (len(timing.latencies) if timing else 0 for timing in (a, b))
    time_a, time_b = (timing.typical if timing and timing.execute else None for timing in (a, b))
    is_comparable = bool(runs_a and runs_b) or a is None or b is None
    return {
        "a": time_a,
        "b": time_b,
        "delta": (time_b or 0.0) - (time_a or 0.0) if is_comparable else None,
        "verdict": verdict.value,
        "runs_a": runs_a,
        "runs_b": runs_b,
        **dict(zip(("speed_up", "speed_up_low", "speed_up_high"), speed_up or (None,) * 3, strict=True)),
    }


def _row(pair: MethodComparison, change: Change) -> Document:
    op, cause, fused_into, *_ = explain(pair, change)
    return {
        "kind": change.kind.value,
        "name": change.title,
        "module": change.module,
        "op": op,
        **_times(change),
        "cause": cause or None,
        "fused_into": fused_into,
        "module_a": change.members_a and change.members_a.module,
        "kernel_a": _kernel_name(pair.a, change.members_a),
        "kernel_b": _kernel_name(pair.b, change.members_b),
    }


def _group(pair: MethodComparison, change: Change) -> Document:
    return {"name": change.title, **_times(change), "cause": explain(pair, change).cause or None}


def _times(change: Change) -> Document:
    return {"a": change.a, "b": change.b, "delta": change.delta, "verdict": change.verdict.value}


def _kernel_name(timing: Timing, members: Members | None) -> str | None:
    """As logged, for a row that is one kernel."""
    kernel = (
        int(timing.method.cost_centres.kernel[members.centres[0]])
        if members and len(members.centres) == 1
        else -1
    )
    return timing.method.kernels.name[kernel] if kernel >= 0 else None
