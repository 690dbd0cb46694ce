"""The operator graph inside an XNNPACK partition."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from etstudio.backends.base import flatbuffer_roots
from etstudio.backends.constants import Constant, read_constants
from etstudio.model.builder import GraphBuilder
from etstudio.model.columns import NONE, ints
from etstudio.model.graph import Shape, ValueKind
from etstudio.model.program import Delegate
from etstudio.model.storage import BlobWeight
from etstudio.readers.flatbuffer import Buffer, Tables


class _Operator(NamedTuple):
    name: str
    op: str  # the bare PyTorch operator that it stands for
    input_slots: tuple[int, ...] = (0,)
    output_slots: tuple[int, ...] = (1,)


_BINARY, _CONVOLUTION, _POOLING = ((0, 1), (2,)), ((15, 16, 17), (18,)), ((10,), (11,))
_OPERATORS = {
    1: _Operator("Add", "add", *_BINARY),
    2: _Operator("FullyConnected", "linear", (0, 1, 2), (3,)),
    3: _Operator("Softmax", "_softmax"),
    4: _Operator("Sigmoid", "sigmoid"),
    5: _Operator("StaticTranspose", "permute_copy", (2,), (3,)),
    6: _Operator("Clamp", "clamp"),
    7: _Operator("Conv2d", "convolution", *_CONVOLUTION),
    8: _Operator("Div", "div", *_BINARY),
    9: _Operator("StaticResizeBilinear2D", "upsample_bilinear2d", (2,), (3,)),
    10: _Operator("StaticConstantPad", "constant_pad_nd", (3,), (4,)),
    11: _Operator("AvgPooling2d", "avg_pool2d", *_POOLING),
    12: _Operator("Minimum", "minimum", *_BINARY),
    13: _Operator("DepthwiseConv2d", "convolution", *_CONVOLUTION),
    14: _Operator("MaxPooling2d", "max_pool2d", *_POOLING),
    15: _Operator("Multiply", "mul", *_BINARY),
    16: _Operator("Subtract", "sub", *_BINARY),
    17: _Operator("Floor", "floor"),
    18: _Operator("Convert", "convert"),
    19: _Operator("GlobalAvgPooling2d", "mean"),
    20: _Operator("StaticReshape", "view_copy", (2,), (3,)),
    21: _Operator("ArgMaxPooling2d", "max", (6,), (7, 8)),
    22: _Operator("SquareRoot", "sqrt"),
    23: _Operator("Ceiling", "ceil"),
    24: _Operator("Hardswish", "hardswish"),
    25: _Operator("LeakyReLU", "leaky_relu", (1,), (2,)),
    26: _Operator("Maximum", "maximum", *_BINARY),
    27: _Operator("Negate", "neg"),
    28: _Operator("Square", "pow"),
    29: _Operator("ELU", "elu", (1,), (2,)),
    30: _Operator("Abs", "abs"),
    31: _Operator("PReLU", "prelu", *_BINARY),
    32: _Operator("Concatenate2", "cat", (1, 2), (5,)),
    33: _Operator("Concatenate3", "cat", (1, 2, 3), (5,)),
    34: _Operator("Concatenate4", "cat", (1, 2, 3, 4), (5,)),
    35: _Operator("StaticSlice", "slice_copy", (3,), (4,)),
    36: _Operator("ScaledDotProductAttention", "scaled_dot_product_attention", (0, 1, 2, 3, 4), (5,)),
    37: _Operator("BatchMatrixMultiply", "bmm", *_BINARY),
    38: _Operator("Concatenate5", "cat", (1, 2, 3, 4, 7), (5,)),
    39: _Operator("ConvTranspose2d", "convolution", *_CONVOLUTION),
    40: _Operator("ReciprocalSquareRoot", "rsqrt"),
    41: _Operator("Log", "log"),
    42: _Operator("Gelu", "gelu"),
    43: _Operator("Tanh", "tanh"),
    44: _Operator("Exp", "exp"),
    45: _Operator("Sin", "sin"),
    46: _Operator("Copy", "clone"),
    47: _Operator("Cos", "cos"),
}
_UNKNOWN = _Operator("Unknown", "unknown", (), ())
_DTYPES = {
    1: "f32", 2: "f16", 3: "qi8", 4: "qu8", 5: "qi32", 6: "qi8", 7: "qi32", 8: "qi4", 9: "qi8", 10: "qi4",
    11: "qi8", 12: "i32", 13: "f32", 14: "bf16",
}  # fmt: skip
_NO_HANDLE = 65535
_QUANTIZED_VALUE = 2
_PER_CHANNEL, _PER_GROUP = 1, 4
_EXECUTOR_BYTES = 272  # on a 64-bit target
_HEADER, _IDENTIFIERS = b"XH00", (b"XN00", b"XN01")


class _Node(NamedTuple):
    operator: _Operator
    handle: int
    inputs: list[int]
    outputs: list[int]
    literals: dict[str, object]


class _Scales(NamedTuple):
    size: int  # 0 if it has one scale, or none
    constant: int
    start: int  # in the .pte, where early releases list them in the graph itself


class _Tensor(NamedTuple):
    id: int
    dtype: str
    shape: Shape
    constant: int
    external_id: int
    scales: _Scales


def read_blobs(data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
    roots = flatbuffer_roots(data, delegates, _HEADER, _IDENTIFIERS)
    (node_tables, node_ends), (value_tables, value_ends) = roots.tables(1), roots.tables(2)
    constants = read_constants(data, delegates, roots, 8)
    nodes, tensors = _read_nodes(node_tables), _read_tensors(value_tables)
    input_ids, output_ids = roots.numbers(4, "<u4"), roots.numbers(5, "<u4")
    return [
        _describe(
            delegate,
            nodes[node_ends[row] : node_ends[row + 1]],
            tensors[value_ends[row] : value_ends[row + 1]],
            constants[row],
            set(input_ids[row]),
            set(output_ids[row]),
        )
        for row, delegate in enumerate(delegates)
    ]


def _read_nodes(tables: Tables) -> list[_Node]:
    tags, bodies, limits = tables.scalar(0, "u1"), tables.table(1), tables.table(3)
    handles = [NONE if handle == _NO_HANDLE else handle for handle in tables.scalar(2, "<u4").tolist()]
    nodes = [
        _Node(_OPERATORS.get(tag, _UNKNOWN), own, [], [], {})
        for tag, own in zip(tags.tolist(), handles, strict=True)
    ]
    for tag in set(tags.tolist()) & _OPERATORS.keys():
        rows = np.flatnonzero(tags == tag)
        operator, own = _OPERATORS[tag], bodies[rows]
        slots = operator.input_slots + operator.output_slots
        value_ids = np.stack([own.scalar(slot, "<u4") for slot in slots], 1)
        for row, ids in zip(rows.tolist(), value_ids.tolist(), strict=True):
            nodes[row].inputs.extend(ids[: len(operator.input_slots)])
            nodes[row].outputs.extend(ids[len(operator.input_slots) :])
    lows, highs = limits.scalar(0, "<f4").tolist(), limits.scalar(1, "<f4").tolist()
    for row in np.flatnonzero(limits.present).tolist():
        nodes[row].literals.update(output_min=f"{lows[row]:g}", output_max=f"{highs[row]:g}")
    return nodes


def _read_tensors(tables: Tables) -> list[_Tensor]:
    bodies, is_quantized = tables.table(1), tables.scalar(0, "u1") == _QUANTIZED_VALUE
    wrapped = bodies.where(is_quantized).table(0)
    tensors = Tables(tables.data, np.where(is_quantized, wrapped.positions, bodies.positions))
    columns = (
        tensors.scalar(6, "<u4").tolist(),
        [_DTYPES.get(dtype, "") for dtype in tensors.scalar(0, "<i2").tolist()],
        map(tuple, tensors.numbers(2, "<u4").tolist()),
        tensors.scalar(3, "<u4").tolist(),
        tensors.scalar(4, "<u4").tolist(),
        _read_scales(bodies.where(is_quantized)),
    )
    return list(map(_Tensor, *columns))


def _read_scales(quantized: Tables) -> list[_Scales]:
    tags, bodies = quantized.scalar(1, "u1"), quantized.table(2)
    channels, groups = bodies.where(tags == _PER_CHANNEL), bodies.where(tags == _PER_GROUP)
    starts, listed = bodies.where(np.isin(tags, (_PER_CHANNEL, _PER_GROUP))).vector(0, 4)
    sizes = np.where(listed > 0, listed, channels.scalar(3, "<u4") + groups.scalar(5, "<u4"))
    constants = channels.scalar(2, "<u4") + groups.scalar(4, "<u4")
    return list(map(_Scales, sizes.tolist(), constants.tolist(), (starts * (listed > 0)).tolist()))


def _weights(value: int, tensor: _Tensor, stored: list[Constant]) -> Iterator[BlobWeight]:
    if 0 < tensor.constant < len(stored):
        yield BlobWeight(value, *stored[tensor.constant])
    size, constant, start = tensor.scales
    if 0 < constant < len(stored):
        dtype = "bf16" if stored[constant][0] == 2 * size else "f32"
        yield BlobWeight(value, *stored[constant], scales=(dtype, size))
    elif start:
        yield BlobWeight(value, 4 * size, "", start, ("f32", size))


def _describe(
    delegate: Delegate,
    nodes: list[_Node],
    tensors: list[_Tensor],
    stored: list[Constant],
    input_ids: set[int],
    output_ids: set[int],
) -> Delegate:
    builder, values = GraphBuilder(), {}
    weights: list[BlobWeight] = []
    for tensor in tensors:
        kind = ValueKind.INPUT if tensor.id in input_ids else ValueKind.ACTIVATION
        kind = ValueKind.CONSTANT if tensor.constant else kind
        value = values[tensor.id] = builder.add_value(f"value_{tensor.id}", tensor.dtype, tensor.shape, kind)
        if tensor.constant:
            weights += _weights(value, tensor, stored)
    for index, node in enumerate(nodes):
        builder.add_node(
            name=f"{node.operator.name}_{index}",
            op=node.operator.op,
            target=f"xnnpack.{node.operator.name}",
            inputs=[values[id_] for id_ in node.inputs if id_ in values],  # A missing bias has no value.
            outputs=[values[id_] for id_ in node.outputs if id_ in values],
            literals=node.literals,
            handle=node.handle,
        )
    by_argument = [tensor.id for tensor in sorted(tensors, key=lambda tensor: tensor.external_id)]
    return replace(
        delegate,
        facts={"XNNPACK operators": f"{len(nodes):,}"},
        graph=builder.finish([values[id_] for id_ in by_argument if id_ in output_ids]),
        inputs=ints([values[id_] for id_ in by_argument if id_ in input_ids]),
        output_count=len(output_ids),
        weights=tuple(weights),
        handle_bytes=_EXECUTOR_BYTES,
    )
