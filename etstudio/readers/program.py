"""A .pte, alone, in a .bpte or as a C array: instructions, values and delegates. Weights are only located."""

import numpy as np

from etstudio.model.columns import NONE, Ints, Ragged, ints
from etstudio.model.program import Delegate, Opcode, Plan, PlanValues, Program, ValueTag
from etstudio.model.storage import Span, Storage
from etstudio.readers import limits
from etstudio.readers.c_array import c_array_bytes, is_c_array
from etstudio.readers.constant_methods import read_constant
from etstudio.readers.flatbuffer import Buffer, Tables, damaged, number_at
from etstudio.readers.input_kind import HEAD_BYTES
from etstudio.readers.storage import named_spans, segment_spans
from etstudio.util.errors import FormatError

_TENSOR_LISTS = (ValueTag.TENSOR_LIST, ValueTag.OPTIONAL_TENSOR_LIST)
_LONGEST_SPEC_BYTES = 2000


def program_bytes(data: Buffer) -> Buffer:
    """The .pte itself, out of its bundle or its C array if it is in one."""
    if data[4:8] not in (b"ET12", b"BP08") and is_c_array(bytes(data[:HEAD_BYTES])):
        data = c_array_bytes(data)
    if data[4:8] != b"BP08":
        return data
    (start,), (size,) = Tables.roots(data).vector(2)
    return memoryview(data)[start : start + size]


def read_program(data: Buffer) -> Program:
    data = program_bytes(data)
    root = Tables.roots(data)
    storage = _read_storage(data, root)
    segments = ints(storage.segments).reshape(-1, 2)
    inline = np.stack(root.children(3).vector(0), axis=1)
    plans = root.children(1)
    if not len(plans):
        raise FormatError("the program has no methods. Export it again.")
    limits.enforce(len(plans), limits.METHODS, "methods")
    limits.enforce(int(plans.children(5).vector(2)[1].sum()), limits.INSTRUCTIONS, "instructions")
    for slot in (2, 6, 7):
        plans.tables(slot)  # Refuses plans that multiply one list by sharing it.
    read = [_read_plan(plans[index : index + 1], inline, segments) for index in range(len(plans))]
    constants = {
        plan.name: read_constant(plans[index : index + 1].children(2), plan, storage)
        for index, plan in enumerate(read)
        if not len(plan.opcode) and not len(plan.inputs)
    }
    return Program({plan.name: plan for plan in read}, storage, constants)


def _read_storage(data: Buffer, root: Tables) -> Storage:
    has_header = data[8:12] == b"eh00"
    table_bytes = number_at(data, 16, 8) if has_header else len(data)
    segments = segment_spans(root.children(4), number_at(data, 24, 8) if has_header else 0)
    if (needed := max([table_bytes, *(span.end for span in segments)])) > len(data):
        raise FormatError(
            f"the program is truncated: {len(data):,} of {needed:,} bytes. Copy or export it again."
        )
    inline_starts = root.children(2).vector(0)[0].tolist()  # where early releases keep their weights
    return Storage(
        len(data),
        table_bytes,
        segments,
        named_spans(root.children(7), segments),
        _starts_in_segment(root.table(5), segments) or inline_starts,
        _starts_in_segment(root.children(6)[:1], segments),
    )


def _starts_in_segment(table: Tables, segments: list[Span]) -> list[int]:
    """Entry 0 stands for no data, so it needs no segment."""
    offsets = table.numbers(1, "<u8").items if len(table) else ints()
    if len(offsets) < 2:
        return []
    index = int(table.scalar(0, "<u4")[0])
    _check_indices(ints([index]), len(segments))
    _check_indices(offsets, 2**56)
    starts: list[int] = (segments[index].start + offsets).tolist()
    return starts


def _read_plan(plan: Tables, inline: Ints, segments: Ints) -> Plan:
    values = _read_values(plan.children(2))
    operators = plan.children(6)
    names = [
        ".".join(filter(None, pair)) for pair in zip(operators.strings(0), operators.strings(1), strict=True)
    ]
    delegates = _read_delegates(plan.children(7), inline, segments)
    opcode, callee, arguments = _read_instructions(plan.children(5)[:1].children(2))
    inputs, outputs = plan.numbers(3, "<i4").items, plan.numbers(4, "<i4").items
    _check_indices(callee[opcode == Opcode.KERNEL], len(names))
    _check_indices(callee[opcode == Opcode.DELEGATE], len(delegates))
    _check_indices(callee[opcode == Opcode.JUMP], len(opcode) + 1)
    _check_indices(
        np.concatenate([arguments.items, inputs, outputs, values.members.items]), len(values.dtype)
    )
    arena_bytes = plan.numbers(8, "<i8").items
    _check_indices(values.arena[values.arena != NONE], len(arena_bytes))
    _check_indices(arena_bytes, 2**56)
    return Plan(
        plan.strings(0)[0],
        opcode,
        callee,
        arguments,
        names,
        delegates,
        values,
        inputs,
        outputs,
        arena_bytes.tolist(),
    )


def _read_instructions(instructions: Tables) -> tuple[Ints, Ints, Ragged]:
    opcode, bodies = ints(instructions.scalar(0, "u1")), instructions.table(1)
    _check_indices(opcode - 1, len(Opcode))
    is_call = opcode <= Opcode.DELEGATE
    first, second = bodies.scalar(0, "<i4"), bodies.where(~is_call).scalar(1, "<i4")
    listed = bodies.where(is_call).numbers(1, "<i4")
    others, moves = np.flatnonzero(~is_call), np.flatnonzero(opcode == Opcode.MOVE)
    arguments = Ragged.grouped(
        np.concatenate([listed.row_of_item, others, moves]),
        np.concatenate([listed.items, first[others], second[moves]]),
        len(opcode),
    )
    return opcode, ints(np.select([is_call, opcode == Opcode.JUMP], [first, second], NONE)), arguments


def _read_values(values: Tables) -> PlanValues:
    tag, bodies = values.scalar(0, "u1"), values.table(1)
    tensors = bodies.where(tag == ValueTag.TENSOR)
    allocation, extra = tensors.table(6), tensors.table(9)
    sizes = bodies.where(tag == ValueTag.INT_LIST).numbers(0, "<i8")
    lists = bodies.where(np.isin(tag, _TENSOR_LISTS)).numbers(0, "<i4")
    rows = np.concatenate([sizes.row_of_item, lists.row_of_item])
    items = np.concatenate([sizes.items, lists.items])
    with_extra = np.flatnonzero(extra.present)
    names = zip(with_extra.tolist(), extra[with_extra].strings(1), strict=True)
    shapes = tensors.numbers(2, "<i4")
    _check_indices(shapes.items, 2**31)
    return PlanValues(
        tag=tag,
        is_tensor=tensors.present,
        length=sizes.counts + lists.counts,
        members=Ragged.grouped(rows[items != NONE], items[items != NONE], len(values)),
        number=bodies.where(tag == ValueTag.INT).scalar(0, "<i8")
        + bodies.where(tag == ValueTag.BOOL).scalar(0, "u1"),
        dtype=tensors.scalar(0, "i1"),
        sizes=shapes,
        dynamic=tensors.scalar(8, "i1") > 0,
        arena=np.where(allocation.present, ints(allocation.scalar(0, "<u4")), NONE),
        arena_offset=ints(allocation.scalar(1, "<u4")) | ints(allocation.scalar(2, "<u4") & 0xFFFFFF) << 32,
        constant=ints(tensors.scalar(5, "<u4")),
        external=extra.scalar(2, "i1") == 1,
        qualified_name={value: name for value, name in names if name},
    )


def _read_delegates(tables: Tables, inline: Ints, segments: Ints) -> list[Delegate]:
    processed, backends = tables.table(1), tables.strings(0)
    in_segment, index = processed.scalar(0, "i1") == 1, processed.scalar(1, "<u4")
    blobs = np.zeros((len(tables), 2), np.int64)
    blobs[in_segment] = _pick(segments, index[in_segment])
    blobs[~in_segment] = _pick(inline, index[~in_segment])
    specs, offsets = tables.tables(2)
    pairs = list(zip(specs.strings(0), map(_spec_text, specs.blobs(1)), strict=True))
    return [
        Delegate(
            backend, int(blobs[row, 0]), int(blobs[row, 1]), dict(pairs[offsets[row] : offsets[row + 1]])
        )
        for row, backend in enumerate(backends)
    ]


def _spec_text(value: bytes) -> str:
    text = value[:_LONGEST_SPEC_BYTES].decode(errors="replace")
    if "\ufffd" not in text and "".join(text.split()).isprintable():
        return text
    return str(int.from_bytes(value, "little")) if len(value) <= 8 else f"{len(value):,} bytes"


def _pick(rows: Ints, indices: Ints) -> Ints:
    _check_indices(indices, len(rows))
    return rows[indices]


def _check_indices(indices: Ints, size: int) -> None:
    if len(indices) and not 0 <= int(indices.min()) <= int(indices.max()) < size:
        raise damaged()
