"""The numbers in a logged tensor, and their summary."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from etstudio.analysis.tensors.logged import LoggedTensor
from etstudio.model.columns import Floats, Ints
from etstudio.readers.flatbuffer import Buffer
from etstudio.util.units import UNKNOWN

Array = NDArray[Any]

_BINS = 48
_CHUNK_ELEMENTS = 2**18  # A tensor of any size is summarised in a few MiB.
_NUMPY_TYPES = {
    "u8": "u1", "i8": "i1", "i16": "<i2", "i32": "<i4", "i64": "<i8", "u16": "<u2", "u32": "<u4",
    "f16": "<f2", "f32": "<f4", "f64": "<f8", "bool": "u1", "bits16": "<u2", "qi8": "i1", "qu8": "u1",
    "qi32": "<i4", "u64": "<u8", "bf16": "<u2",
}  # fmt: skip


class Summary(NamedTuple):
    """All but the counts are of the finite values: NaN if there are none."""

    nans: int
    infinities: int
    zeros: int
    min: float
    max: float
    mean: float
    histogram: Ints
    edges: Floats  # one more than `histogram`


class Overlay(NamedTuple):
    """Two tensors' finite values, counted in the same bins."""

    a: Ints
    b: Ints
    edges: Floats


def read_values(tensor: LoggedTensor, buffer: Buffer) -> Array | None:
    """A view of the buffer in the tensor's shape, whatever its strides; None for a type with no reading."""
    if tensor.form.dtype not in _NUMPY_TYPES:
        return None
    dtype = np.dtype(_NUMPY_TYPES[tensor.form.dtype])
    own = memoryview(buffer)[tensor.offset : tensor.offset + tensor.nbytes]
    strides = [stride * dtype.itemsize for stride in tensor.strides] or None
    try:
        values: Array = np.ndarray(tensor.form.shape, dtype, own, strides=strides)
    except (ValueError, TypeError, OverflowError):  # Its strides lead outside its own bytes.
        return None
    return (values.astype(np.uint32) << 16).view(np.float32) if tensor.form.dtype == "bf16" else values


def chunks(values: Array) -> Iterator[Floats]:
    """In the order of the tensor's indices."""
    flat = values.reshape(-1)
    for start in range(0, len(flat), _CHUNK_ELEMENTS):
        with np.errstate(invalid="ignore"):  # a signalling NaN
            chunk = flat[start : start + _CHUNK_ELEMENTS].astype(np.float64)
        yield chunk


def has_nan(values: Array) -> bool:
    return values.dtype.kind == "f" and values.size > 0 and math.isnan(values.max())


@np.errstate(all="ignore")
def summarise(values: Array) -> Summary:
    in_memory_order = values.ravel("K")
    nans = zeros = count = 0
    low, high, total = math.inf, -math.inf, 0.0
    for chunk in chunks(in_memory_order):
        finite = chunk[np.isfinite(chunk)]
        nans += int(np.isnan(chunk).sum()) if len(finite) < len(chunk) else 0
        zeros += len(finite) - int(np.count_nonzero(finite))
        count, total = count + len(finite), total + float(finite.sum())
        low, high = float(finite.min(initial=low)), float(finite.max(initial=high))
    infinities = values.size - count - nans
    if not count:
        return Summary(nans, infinities, 0, math.nan, math.nan, math.nan, np.zeros(0, int), np.zeros(1))
    edges = _edges(low, high, is_integer=values.dtype.kind != "f")
    return Summary(nans, infinities, zeros, low, high, total / count, _histogram(values, edges), edges)


def overlay(a: Array, b: Array) -> Overlay | None:
    """None if neither has a finite value."""
    finite = (chunk[np.isfinite(chunk)] for values in (a, b) for chunk in chunks(values.ravel("K")))
    ends = [float(end) for chunk in finite if len(chunk) for end in (chunk.min(), chunk.max())]
    if not ends:
        return None
    edges = _edges(min(ends), max(ends), is_integer=a.dtype.kind != "f")
    return Overlay(_histogram(a, edges), _histogram(b, edges), edges)


def number_text(number: float | None) -> str:
    if number is None or math.isnan(number):
        return UNKNOWN
    is_whole = abs(number) < 1e7 and number == round(number)
    return (f"{round(number):,}" if is_whole else f"{number:.4g}").replace("-", "−").replace("inf", "∞")


@np.errstate(all="ignore")
def _histogram(values: Array, edges: Floats) -> Ints:
    histogram = np.zeros(len(edges) - 1, np.int64)
    for chunk in chunks(values.ravel("K")):
        fractions = (chunk[np.isfinite(chunk)] / 2 - edges[0] / 2) / (edges[-1] / 2 - edges[0] / 2)
        bins = np.clip((fractions * len(histogram)).astype(np.int64), 0, len(histogram) - 1)
        histogram += np.bincount(bins, minlength=len(histogram))
    return histogram


def _edges(low: float, high: float, is_integer: bool) -> Floats:
    """Every bin of whole numbers holds equally many of them, or the picture would show a comb."""
    if is_integer or low == high:
        width = math.ceil((high - low + 1) / _BINS) if is_integer else abs(low) or 1.0
        start = low - (0.5 if is_integer else width / 2)
        return start + width * np.arange(math.floor((high - low) / width) + 2, dtype=np.float64)
    weights = np.arange(_BINS + 1) / _BINS
    return low * (1 - weights) + high * weights
