"""How far one tensor is from another."""

import math
from typing import NamedTuple

import numpy as np

from etstudio.analysis.tensors.values import Array, chunks
from etstudio.model.columns import Floats
from etstudio.util.units import UNKNOWN

DIVERGED_DB = 20.0  # The error is a tenth of the signal.
CLEAN_DB = 60.0  # A thousandth: what half precision or a change of kernel does.


class Distance(NamedTuple):
    sqnr_db: float  # +inf if identical; -inf if A is all zeros, or the two differ in a NaN or an infinity
    cosine: float  # NaN if either is all zeros
    max_error: float


@np.errstate(all="ignore")
def measure(a: Array, b: Array) -> Distance:
    """A is the signal. A NaN or an infinity that both have in the same place is left out."""
    signal = noise = product = b_power = max_error = np.float64(0)
    is_broken = False
    for x, y in zip(chunks(a), chunks(b), strict=True):
        is_finite = np.isfinite(x) & np.isfinite(y)
        if not is_finite.all():
            is_broken |= not np.array_equal(x[~is_finite], y[~is_finite], equal_nan=True)
            x, y = x[is_finite], y[is_finite]
        error = x - y
        signal, b_power, product = signal + _dot(x, x), b_power + _dot(y, y), product + _dot(x, y)
        noise, max_error = noise + _dot(error, error), np.abs(error).max(initial=max_error)
    if is_broken:
        return Distance(-math.inf, math.nan, math.inf)
    sqnr_db = 10 * np.log10(signal / noise) if noise else math.inf
    cosine = np.clip(product / (np.sqrt(signal) * np.sqrt(b_power)), -1, 1)
    return Distance(float(sqnr_db), float(cosine), float(max_error))


def damage(sqnr_db: Floats) -> Floats:
    """Heat, from 0 for a clean tensor to 1 where the error is as large as the signal; NaN stays."""
    return np.clip(1 - np.asarray(sqnr_db) / CLEAN_DB, 0, 1)


def sqnr_text(sqnr_db: float | None) -> str:
    if sqnr_db is None or math.isnan(sqnr_db):
        return UNKNOWN
    return "identical" if sqnr_db == math.inf else f"{sqnr_db:.1f} dB".replace("-", "−").replace("inf", "∞")


def cosine_text(cosine: float | None) -> str:
    """Rounded down, so that one which misses a limit never looks as if it met it."""
    if cosine is None or math.isnan(cosine):
        return UNKNOWN
    return f"{math.floor(cosine * 1e5 + 1e-4) / 1e5:.5f}".replace("-", "−")


def _dot(x: Floats, y: Floats) -> np.float64:
    return np.float64((x * y).sum())
