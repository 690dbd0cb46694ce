"""A bundle's arrays, end to end. The profile refers to each by its type, its shape and its place."""

import math
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import numpy as np
from numpy.typing import NDArray

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**40)]
_Shape = Annotated[tuple[_Count, ...], msgspec.Meta(min_length=1, max_length=2)]
_Reference = tuple[Literal["b1", "i1", "i2", "i4", "i8", "f8"], _Shape, _Count]

_IN_MEMORY = {"b": np.bool_, "i": np.int64, "f": np.float64}


class ColumnWriter:
    def __init__(self) -> None:
        self.data = bytearray()

    def add(self, value: Any) -> Any:
        """msgspec's hook for what it cannot encode."""
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a bundle cannot hold a {type(value).__name__}")
        code, start = _narrowest(value), len(self.data)
        items = np.ascontiguousarray(value, "?" if code == "b1" else f"<{code}").reshape(-1, 1)
        self.data += items.view(np.uint8).T.tobytes()  # All first bytes, then all second: it packs better.
        return code, value.shape, start


class ColumnReader:
    def __init__(self, data: bytes) -> None:
        self._data, self._end = data, 0

    def take(self, wanted: Any, reference: Any) -> Any:
        """msgspec's hook for what it cannot decode. Raises ValueError."""
        if wanted is object:
            return reference
        if get_origin(wanted) is not np.ndarray:
            raise ValueError("it holds what no bundle does")
        code, shape, start = msgspec.convert(reference, _Reference)
        kind, width, count = code[0], int(code[1]), math.prod(shape)
        # In order, or else a few bytes could stand for any number of large arrays.
        if not self._end <= start <= len(self._data) - count * width or max(shape) > len(self._data):
            raise ValueError("a column lies outside its place")
        if not np.issubdtype(_IN_MEMORY[kind], _element_of(wanted)):
            raise ValueError("a column is of the wrong type")
        self._end = start + count * width
        planes = np.frombuffer(self._data, np.uint8, count * width, start).reshape(width, count)
        items = np.frombuffer(planes.T.tobytes(), "u1" if kind == "b" else f"<{code}")
        return items.astype(_IN_MEMORY[kind]).reshape(shape)


def _narrowest(array: NDArray[Any]) -> str:
    if array.dtype.kind not in "iu":
        return {"b": "b1", "f": "f8"}[array.dtype.kind]
    reach = max(int(array.max(initial=0)), ~int(array.min(initial=0)))
    return next((f"i{width}" for width in (1, 2, 4) if reach < 2 ** (8 * width - 1)), "i8")


def _element_of(annotation: Any) -> Any:
    element = get_args(get_args(annotation)[-1])[0]
    return np.generic if element is Any else get_origin(element) or element
