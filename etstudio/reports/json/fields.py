"""The fields that several documents write alike."""

import math
from typing import Any

from etstudio.analysis.statistics import Stats
from etstudio.model.graph import Frame

SCHEMA = 1

Document = dict[str, Any]


def stats_field(stats: Stats | None) -> Document | None:
    return stats._asdict() if stats else None


def source_field(frame: Frame | None) -> Document | None:
    return {"file": frame.file, "line": frame.line} if frame else None


def finite(number: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return number if math.isfinite(number) else None
