"""The JSON of a ranking."""

import math

from etstudio.comparison.ranking.layers import ranked_layers
from etstudio.comparison.ranking.rows import RankedRow, Ranking
from etstudio.reports.json.fields import SCHEMA, Document, finite
from etstudio.reports.json.tables import Record
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat

RANK_HEADINGS = {
    "warnings": "code message",
    "layers": "name profile time",
    "groups": "profile title latency speed_up verdict",
}


def ranking_document(ranking: Ranking) -> Document:
    timing = ranking.baseline and ranking.baseline.timing
    return {
        "schema": SCHEMA,
        "unit": ranking.unit,
        "unit_assumed": ranking.unit_assumed,
        "warnings": [notice._asdict() for notice in ranking.notices],
        "method": timing.method.name if timing else None,
        "min_cosine": ranking.min_cosine,
        "best": ranking.best and ranking.best.label,
        "profiles": [
            _profile(row, TimeFormat(ranking.unit)) | {"groups": _groups(ranking, row)}
            for row in ranking.rows
        ],
        "layers": [{"name": layer.title, "times": layer.times} for layer in ranked_layers(ranking)],
    }


def ranking_table(ranking: Ranking, name: str) -> list[Record]:
    document, labels = ranking_document(ranking), [row.label for row in ranking.rows]
    tables: dict[str, list[Record]] = {
        "profiles": [
            {name: value for name, value in own.items() if name != "groups"}
            | {"is_best": own["label"] == document["best"]}
            for own in document["profiles"]
        ],
        "groups": [
            {"profile": own["label"], **group} for own in document["profiles"] for group in own["groups"]
        ],
        "layers": [
            {"name": layer["name"], "profile": label, "time": time}
            for layer in document["layers"]
            for label, time in zip(labels, layer["times"], strict=True)
        ],
        "warnings": document["warnings"],
    }
    if name not in tables:
        raise InputError(f"There is no table {name!r}. Choose from: {', '.join(tables)}.")
    return tables[name]


def _groups(ranking: Ranking, row: RankedRow) -> list[Document]:
    return [
        {
            "title": title,
            "latency": pair.b.typical,
            "speed_up": pair.speed_up.factor,
            "verdict": pair.verdict.value,
        }
        for title, pair in zip(ranking.group_titles, row.groups, strict=False)
        if pair and pair.speed_up
    ]


def _profile(row: RankedRow, time_format: TimeFormat) -> Document:
    latency, margin, distance = row.latency, row.margin, row.worst and row.worst.distance
    return {
        "label": row.label,
        "path": row.path and str(row.path),
        "latency": latency,
        "latency_low": max(latency - margin, 0.0) if latency and margin is not None else None,
        "latency_high": latency + margin if latency and margin is not None else None,
        **dict(zip(("speed_up", "speed_up_low", "speed_up_high"), row.speed_up or (None,) * 3, strict=True)),
        "verdict": row.verdict.value,
        "runs": len(row.timing.runs) if row.timing else 0,
        "program_bytes": row.sizes and row.sizes.program,
        "ptd_bytes": row.sizes and row.sizes.weights,
        "planned_bytes": row.planned_bytes,
        "cosine": finite(math.nan if row.cosine is None else row.cosine),
        "sqnr_db": finite(distance.sqnr_db) if distance else None,
        "max_error": finite(distance.max_error) if distance else None,
        "agreement": row.agreement,
        "reference": row.reference and row.reference.value,
        "examples": row.examples,
        "meets_limit": row.meets_limit,
        "reason": row.reason or None,
        "first_token": row.generation and row.generation.first_token,
        "decode_tokens_per_s": row.generation and row.generation.decode_rate(time_format),
    }
