"""The fields that several documents write alike."""

import math
from typing import Any

from etstudio.analysis.statistics import Stats
from etstudio.model.graph import Frame

SCHEMA = 1

Document = dict[str, Any]


def stats_field(stats: Stats | None) -> Document | None:
    """Spelled out, which is faster than `_asdict`."""
    if stats is None:
        return None
    count, total, least, median, mean, p90, most, typical = stats
    return {
        "count": count,
        "total": total,
        "min": least,
        "median": median,
        "mean": mean,
        "p90": p90,
        "max": most,
        "typical": typical,
    }


def source_field(frame: Frame | None) -> Document | None:
    return {"file": frame.file, "line": frame.line} if frame else None


def finite(number: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return number if math.isfinite(number) else None
