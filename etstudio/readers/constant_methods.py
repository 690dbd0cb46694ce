"""What a method with no instructions returns, such as get_max_seq_len."""

import math

import numpy as np

from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.model.program import Plan, ValueTag
from etstudio.model.storage import Storage
from etstudio.readers.flatbuffer import Tables, read_at

_MOST_ITEMS = 1024  # More are no longer metadata.
_SCALARS = {ValueTag.INT: "<i8", ValueTag.BOOL: "?", ValueTag.DOUBLE: "<f8"}
_ELEMENTS = {
    "bool": "?", "u8": "u1", "i8": "i1", "i16": "<i2", "i32": "<i4", "i64": "<i8",
    "f16": "<f2", "f32": "<f4", "f64": "<f8",
}  # fmt: skip


def read_constant(values: Tables, plan: Plan, storage: Storage) -> object:
    """One value, or a list of several. None stands for one that is too large, or of an unknown type."""
    outputs = plan.outputs.tolist()
    if not 0 < len(outputs) <= _MOST_ITEMS:
        return None
    found = [_value(values[at : at + 1].table(1), at, plan, storage) for at in outputs]
    return found[0] if len(found) == 1 else found


def _value(body: Tables, at: int, plan: Plan, storage: Storage) -> object:
    values = plan.values
    tag = int(values.tag[at])
    if tag in _SCALARS:
        dtype = _SCALARS[ValueTag(tag)]
        return _plain(body.scalar(0, dtype).astype(dtype).item())
    if tag == ValueTag.STRING:
        return body.strings(0)[0]
    element, shape = _ELEMENTS.get(SCALAR_TYPES.get(int(values.dtype[at]), "")), values.sizes[at]
    is_stored = 0 < values.constant[at] < len(storage.constant_starts) and values.arena[at] < 0
    if not (element and is_stored and 0 < math.prod(shape) <= _MOST_ITEMS and len(shape) <= 8):
        return None
    offsets = np.arange(math.prod(shape)) * np.dtype(element).itemsize
    numbers = read_at(body.data, storage.constant_starts[values.constant[at]] + offsets, element)
    order = body.numbers(3, "u1")[0]
    if sorted(order) != list(range(len(shape))):
        return None
    return _plain(numbers.reshape([shape[axis] for axis in order]).transpose(np.argsort(order)).tolist())


def _plain(value: object) -> object:
    """JSON has no infinity and no NaN."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value
