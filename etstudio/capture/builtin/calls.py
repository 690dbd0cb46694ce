"""The files in which the built-in runner takes inputs and returns outputs.

All numbers are 64 bits wide and little-endian. A file is a series of calls, and a call is a count and that
many values. A value is its kind, then a scalar's number or a tensor's type, rank, sizes, order of
dimensions, size in bytes and data.
"""

import struct
from collections.abc import Sequence
from enum import IntEnum
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.capture.inputs import InputTensor, unpacked
from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.readers.method_interface import Scalar
from etstudio.readers.outputs import Outputs, output_name

_TYPE_NUMBERS = {name: number for number, name in SCALAR_TYPES.items()}


class _Kind(IntEnum):
    NONE = 0
    TENSOR = 1
    INT = 2
    BOOL = 3
    DOUBLE = 4


def write_calls(calls: Sequence[Sequence[InputTensor | Scalar]], file: Path) -> None:
    with file.open("wb") as stream:
        for call in calls:
            stream.writelines([_words(len(call)), *map(_packed, call)])


def read_outputs(file: Path) -> list[Outputs]:
    data = file.read_bytes()
    stream, calls = BytesIO(data), []
    while stream.tell() < len(data):
        values = [_read_value(stream) for _ in range(*_read_words(stream, 1))]
        calls.append({output_name(at): value for at, value in enumerate(values) if value is not None})
    return calls


def _packed(value: InputTensor | Scalar) -> bytes:
    if isinstance(value, InputTensor):
        data, shape = value.stored.tobytes(), value.values.shape
        form = (_TYPE_NUMBERS[value.spec.dtype], len(shape), *shape, *value.spec.dim_order)
        return _words(_Kind.TENSOR, *form, len(data)) + data
    if isinstance(value, float):
        return struct.pack("<qd", _Kind.DOUBLE, value)
    if value is None:
        return _words(_Kind.NONE)
    return _words(_Kind.BOOL if isinstance(value, bool) else _Kind.INT, value)


def _read_value(stream: BytesIO) -> NDArray[Any] | None:
    (kind,) = _read_words(stream, 1)
    if kind == _Kind.NONE:
        return None
    if kind != _Kind.TENSOR:
        number = np.frombuffer(stream.read(8), "<f8" if kind == _Kind.DOUBLE else "<i8").reshape(())
        return number.astype(bool) if kind == _Kind.BOOL else number
    dtype, rank = _read_words(stream, 2)
    sizes, dim_order = _read_words(stream, rank), _read_words(stream, rank)
    return unpacked(stream.read(*_read_words(stream, 1)), SCALAR_TYPES.get(dtype, ""), sizes, dim_order)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def _read_words(stream: BytesIO, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}q", stream.read(8 * count))
