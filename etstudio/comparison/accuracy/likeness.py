"""What a tensor's SQNR does not tell: that it is only scaled or reordered, or that outliers flatter it."""

import math
from enum import StrEnum

import numpy as np

from etstudio.analysis.tensors.distance import CLEAN_DB, DIVERGED_DB, Distance, measure
from etstudio.analysis.tensors.values import Array

SOUND_DB = 30.0  # below what sound 8-bit quantizing gives one layer

_SAMPLE_ELEMENTS = 4096
_OUTLIER_FACTOR = 200  # times the lowest tenth's magnitude: 25 deviations of a normal distribution
_MASK_SIZE = 1e9
_FLATTERY_DB = 12.0
_REORDERED_DB = 80.0  # Sorted, two large tensors of one distribution agree to about 55 dB.


class Remark(StrEnum):
    NONE = ""
    SCALED = "scaled"
    REORDERED = "reordered"
    HEALS = "heals"
    OUTLIERS = "outliers"  # they hide the error of the other values


def likeness(a: Array, b: Array, distance: Distance) -> tuple[Remark, float]:
    """The remark, and the SQNR that tells how damaged B is."""
    sqnr_db, cosine = distance.sqnr_db, distance.cosine
    if not math.isfinite(sqnr_db):
        return Remark.NONE, sqnr_db
    rescaled_db = -10 * math.log10(max(1 - cosine**2, 1e-15)) if cosine > 0 else 0.0
    if sqnr_db < CLEAN_DB and rescaled_db >= max(SOUND_DB, sqnr_db + DIVERGED_DB):
        return Remark.SCALED, sqnr_db
    if sqnr_db < DIVERGED_DB and _is_reordered(a, b):
        return Remark.REORDERED, sqnr_db
    bulk_db = _without_outliers_db(a, b)
    return (
        (Remark.OUTLIERS, bulk_db)
        if bulk_db < min(SOUND_DB, sqnr_db - _FLATTERY_DB)
        else (Remark.NONE, sqnr_db)
    )


def _is_reordered(a: Array, b: Array) -> bool:
    has_same_peak = math.isclose(float(a.max()), float(b.max()), rel_tol=1e-3)  # spares most sorts
    return has_same_peak and measure(np.sort(a, None), np.sort(b, None)).sqnr_db >= _REORDERED_DB


def _without_outliers_db(a: Array, b: Array) -> float:
    """Of a sample. One huge value can take a whole 8-bit range, and leave the others no precision."""
    places = np.linspace(0, a.size - 1, min(a.size, _SAMPLE_ELEMENTS)).astype(np.int64)
    x, y = a.flat[places].astype(np.float64), b.flat[places].astype(np.float64)
    sizes = np.abs(x)
    counted = np.sort(sizes[(sizes > 0) & (sizes < _MASK_SIZE)])
    if not len(counted):
        return math.inf
    is_kept = sizes <= _OUTLIER_FACTOR * counted[len(counted) // 10]
    return measure(x[is_kept], y[is_kept]).sqnr_db
