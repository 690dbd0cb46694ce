"""The operator graph inside a Vulkan partition. It has no names and no debug handles."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from etstudio.backends.base import flatbuffer_roots
from etstudio.backends.constants import read_constants
from etstudio.backends.vulkan.calls import SIZE, Call, CallGraph, Literal, Members, Tensor, Value
from etstudio.model.columns import ints
from etstudio.model.program import Delegate
from etstudio.model.storage import BlobWeight
from etstudio.readers.flatbuffer import Buffer, Tables

_DTYPES = {0: "bool", 1: "u8", 2: "i8", 3: "i32", 4: "f16", 5: "f32", 6: "f64", 7: "i64"}
_INT, _DOUBLE, _BOOL, _TENSOR, _INTS, _DOUBLES, _BOOLS, _MEMBERS, _STRING, _SIZE = range(2, 12)
_SCALARS = {_INT: "<i8", _DOUBLE: "<f8", _BOOL: "?"}
_LISTS = {_INTS: "<i8", _DOUBLES: "<f8", _BOOLS: "?"}


def read_blobs(data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
    roots = flatbuffer_roots(data, delegates, b"VH00", (b"VK00",))
    (call_tables, call_ends), (value_tables, value_ends) = roots.tables(1), roots.tables(2)
    constants = read_constants(data, delegates, roots, 5)
    calls = list(map(Call, call_tables.strings(1), call_tables.numbers(2, "<i4").tolist()))
    values, constant_of_value = _read_values(value_tables)
    input_refs, output_refs = roots.numbers(3, "<u4"), roots.numbers(4, "<u4")
    described = []
    for row, delegate in enumerate(delegates):
        own = slice(value_ends[row], value_ends[row + 1])
        maker = CallGraph(
            calls[call_ends[row] : call_ends[row + 1]], dict(enumerate(values[own])), input_refs[row]
        )
        weights = tuple(
            BlobWeight(maker.value(ref), *constants[row][constant])
            for ref, constant in enumerate(constant_of_value[own])
            if 0 <= constant < len(constants[row])
        )
        inputs = ints([maker.value(ref) for ref in input_refs[row]])
        graph = maker.finish(output_refs[row])
        described.append(
            replace(
                delegate,
                facts={"Vulkan operators": f"{len(graph):,}"},
                graph=graph,
                inputs=inputs,
                output_count=len(graph.results),
                weights=weights,
            )
        )
    return described


def _read_values(tables: Tables) -> tuple[list[Value], list[int]]:
    """The values, and each one's place among the constants or -1."""
    tags, bodies = tables.scalar(0, "u1"), tables.table(1)
    values: list[Value] = [Literal(None)] * len(tables)

    def fill(tag: int, found: Iterable[Value]) -> None:
        for row, value in zip(np.flatnonzero(tags == tag).tolist(), found, strict=False):
            values[row] = value

    for tag, dtype in _SCALARS.items():
        fill(tag, (Literal(_as_json(own)) for own in bodies[tags == tag].scalar(0, dtype).tolist()))
    for tag, dtype in _LISTS.items():
        fill(tag, (Literal(list(map(_as_json, own))) for own in bodies[tags == tag].lists(0, dtype)))
    fill(_STRING, map(Literal, bodies[tags == _STRING].strings(0)))
    fill(_MEMBERS, map(Members, bodies[tags == _MEMBERS].lists(0, "<i4")))
    fill(_SIZE, [SIZE] * int((tags == _SIZE).sum()))
    tensors, constants = bodies[tags == _TENSOR], np.full(len(tables), -1)
    constants[tags == _TENSOR] = tensors.scalar(2, "<i4")
    dtypes = [_DTYPES.get(dtype, "") for dtype in tensors.scalar(0, "i1").tolist()]
    is_weight = (constants[tags == _TENSOR] >= 0).tolist()
    fill(_TENSOR, map(Tensor, dtypes, map(tuple, tensors.lists(1, "<u4")), is_weight))
    return values, constants.tolist()


def _as_json(number: float) -> object:
    """As a record's literals spell it."""
    return number if math.isfinite(number) else repr(number)
