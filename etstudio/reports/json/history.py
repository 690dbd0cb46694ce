"""The JSON of a history."""

from etstudio.comparison.history import History
from etstudio.comparison.history.points import Work
from etstudio.comparison.history.steps import Step
from etstudio.presentation.history import point_names
from etstudio.reports.json.fields import SCHEMA, Document
from etstudio.reports.json.setup import setup_document
from etstudio.reports.json.tables import Record
from etstudio.util.errors import InputError

HISTORY_HEADINGS = {
    "steps": "quantity method group before after name commit old new without_stalls layer layer_delta cause "
    "setup_changes",
    "latencies": "name method group latency low high without_stalls runs is_noisy is_stray is_unconfirmed",
    "warnings": "code message",
}


def history_document(history: History) -> Document:
    names = point_names(history)
    return {
        "schema": SCHEMA,
        "unit": history.unit,
        "unit_assumed": history.unit_assumed,
        "warnings": [notice._asdict() for notice in history.notices],
        "order": history.order.value,
        "points": [_point(history, at, name) for at, name in enumerate(names)],
        "steps": [_step(history, step, names) for step in history.steps],
    }


def history_table(history: History, name: str) -> list[Record]:
    document = history_document(history)
    points = document["points"]
    tables: dict[str, list[Record]] = {
        "points": [{key: own[key] for key in own if key not in ("setup", "latencies")} for own in points],
        "latencies": [{"name": own["name"], **row} for own in points for row in own["latencies"]],
        "steps": document["steps"],
        "warnings": document["warnings"],
    }
    if name not in tables:
        raise InputError(f"There is no table {name!r}. Choose from: {', '.join(tables)}.")
    return tables[name]


def _point(history: History, at: int, name: str) -> Document:
    point = history.points[at]
    main = point.latencies.get(history.works[0]) if history.works else None
    return {
        "name": name,
        "label": point.label,
        "path": str(point.path),
        "commit": _commit(history, at),
        "latency": main and main.typical,
        "latency_low": main and main.low,
        "latency_high": main and main.high,
        "program_bytes": point.program_bytes,
        "planned_bytes": point.planned_bytes,
        "setup_changes": history.setup_changes.get(at, []),
        "setup": setup_document(point.manifest),
        "latencies": [_latency(history, at, work) for work in point.latencies],
    }


def _latency(history: History, at: int, work: Work) -> Document:
    own = history.points[at].latencies[work]
    return {
        "method": work.method,
        "group": work.group or None,
        "latency": own.typical,
        "low": own.low,
        "high": own.high,
        "without_stalls": own.calm,
        "runs": own.runs,
        "is_noisy": own.is_noisy,
        "is_stray": at in history.strays[work],
        "is_unconfirmed": at in history.unconfirmed[work],
    }


def _step(history: History, step: Step, names: list[str]) -> Document:
    return {
        "quantity": step.quantity.value,
        "method": step.work and step.work.method,
        "group": (step.work and step.work.group) or None,
        "before": step.before,
        "after": step.after,
        "name": names[step.after],
        "commit": _commit(history, step.after),
        "old": step.old,
        "new": step.new,
        "without_stalls": step.is_of_calm_runs,
        "layer": step.blame.layer or None,
        "layer_delta": step.blame.delta,
        "cause": step.blame.cause or None,
        "setup_changes": list(step.setup_changes),
    }


def _commit(history: History, at: int) -> str | None:
    manifest = history.points[at].manifest
    return manifest.revision.commit if manifest and manifest.revision else None
