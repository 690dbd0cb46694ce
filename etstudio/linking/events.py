"""Sorts a dump's events into blocks, instruction calls and what was logged inside each call."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from etstudio.linking.clock import add_lost_laps, unwrap
from etstudio.model.columns import NONE, Flags, Ints, distinct, ints, numbered, offsets_of, sum_by
from etstudio.model.profile import BlockKind, InstructionKind
from etstudio.model.trace import Trace
from etstudio.readers import limits
from etstudio.util.frozen import frozen

_Table = TypeVar("_Table", "BlockEvents", "CallEvents", "BackendEvents", "MethodEvents")


class _Role:
    """Plain numbers: numpy would widen a whole column of bytes to compare it with an enumeration."""

    OPERATOR = int(InstructionKind.OPERATOR)
    DELEGATE = int(InstructionKind.DELEGATE)
    OTHER = int(InstructionKind.OTHER)
    EXECUTE = 3
    STEP = 4
    LOAD = 5
    INIT = 6
    INNER = 7


_ROLES = {
    "OPERATOR_CALL": _Role.OPERATOR,
    "DELEGATE_CALL": _Role.DELEGATE,
    **dict.fromkeys(("JF_CALL", "MOVE_CALL", "FREE_CALL"), _Role.OTHER),
    "Method::execute": _Role.EXECUTE,
    "Method::step": _Role.STEP,
    "Program::load_method": _Role.LOAD,
    "Method::init": _Role.INIT,
}


@frozen
class BlockEvents:
    kind: Ints  # BlockKind
    label: Ints  # into `names`: the method, where the block names it
    dump: Ints
    position: Ints
    start: Ints
    ticks: Ints


@frozen
class CallEvents:
    block: Ints
    instruction: Ints
    kind: Ints  # InstructionKind
    name: Ints  # of the operator's own event, or of a jump, move or free
    start: Ints
    ticks: Ints
    inner_ticks: Ints


@frozen
class BackendEvents:
    call: Ints
    name: Ints
    metadata: Ints
    offset: Ints  # from its call's start, which means nothing on a clock of its own
    raw: Ints


@frozen
class MethodEvents:
    block: Ints
    name: Ints
    start: Ints
    ticks: Ints


@frozen
class Events:
    names: list[str]
    metadata_blobs: list[bytes]
    blocks: BlockEvents
    calls: CallEvents
    backend: BackendEvents
    outer: MethodEvents
    counter_wrapped: bool
    has_wide_stamps: bool  # over 32 bits
    runs_backwards: bool  # some event ends before it starts
    logs_tensors: bool


def sort_events(trace: Trace) -> Events:
    role_of_name = np.array([_role(name) for name in trace.names] + [_Role.INNER], np.int8)
    role = role_of_name[trace.name]
    role[trace.has_delegate_id | ((role <= _Role.OTHER) & (trace.instruction < 0))] = _Role.INNER
    trace, wrapped = unwrap(trace, role != _Role.INNER)
    ticks = trace.end - trace.start
    runs_backwards = bool((ticks < 0).any())
    np.maximum(ticks, 0, out=ticks)
    firsts = _block_firsts(trace, role)
    block = np.repeat(np.arange(len(firsts), dtype=np.int32), np.diff(firsts, append=len(trace)))
    is_call = role <= _Role.OTHER
    at_call, at_inner = np.flatnonzero(is_call), np.flatnonzero(role == _Role.INNER)
    call_role, instruction, call_block = role[at_call], trace.instruction[at_call], block[at_call]
    call_start, call_ticks = trace.start[at_call], ticks[at_call]
    limits.enforce(int(instruction.max(initial=0)), limits.INSTRUCTIONS, "instructions in a method")
    following = np.cumsum(is_call, dtype=np.int32)[at_inner]
    owner = _owning_calls(trace, block, at_inner, following, call_block, instruction)
    owner_role = np.append(call_role, np.int8(_Role.INNER))[owner]

    names = list(trace.names)
    blocks = _blocks(trace, role, ticks, firsts, names)
    if wrapped:
        inside = sum_by(call_block, call_ticks, len(firsts))
        lapped = add_lost_laps(blocks.ticks, inside)
        blocks = replace(blocks, start=blocks.start - (lapped - blocks.ticks), ticks=lapped)
    has_wide_stamps = not wrapped and bool((blocks.start + blocks.ticks >= 2**32).any())
    placed = _end_to_end(blocks)

    def place(own: Ints, start: Ints) -> Ints:
        since = start - blocks.start.take(own)
        np.clip(since, 0, blocks.ticks.take(own), out=since)
        since += placed.take(own)
        return since

    name = np.where(call_role == _Role.OTHER, trace.name[at_call], NONE)
    inner_ticks = np.full(len(at_call), NONE, np.int64)
    in_operator, in_delegate = owner_role == _Role.OPERATOR, owner_role == _Role.DELEGATE
    # Of nested events, the last written is the outermost.
    at, call = at_inner.compress(in_operator), owner.compress(in_operator)
    name[call], inner_ticks[call] = trace.name[at], ticks[at]
    starts = np.maximum.accumulate(place(call_block, call_start))
    calls = CallEvents(call_block, instruction, call_role, name, starts, call_ticks, inner_ticks)

    at, call = at_inner.compress(in_delegate), ints(owner.compress(in_delegate))
    if (call[1:] < call[:-1]).any():
        order = np.argsort(call, kind="stable")
        at, call = at[order], call[order]
    offset = trace.start[at] - call_start[call]
    backend = BackendEvents(call, trace.name[at], trace.metadata[at], offset, ticks[at])

    loose = at_inner[owner == NONE]
    during_load = loose[blocks.kind[block[loose]] == BlockKind.LOAD]
    since_load = trace.start[during_load] - blocks.start[block[during_load]]
    on_host = (since_load >= 0) & (since_load + ticks[during_load] <= blocks.ticks[block[during_load]])
    at = np.concatenate([np.flatnonzero((role > _Role.EXECUTE) & (role < _Role.INNER)), during_load[on_host]])
    outer = MethodEvents(block[at], trace.name[at], place(block[at], trace.start[at]), ticks[at])
    blocks = replace(blocks, start=placed)
    return Events(
        names,
        trace.metadata_blobs,
        blocks,
        calls,
        backend,
        outer,
        wrapped,
        has_wide_stamps,
        runs_backwards,
        trace.logs_tensors,
    )


def pool_events(dumps: Sequence[Events]) -> Events:
    """Lay dumps end to end."""
    if len(dumps) == 1:
        return dumps[0]
    names: dict[str, int] = {}
    blobs: list[bytes] = []
    blocks, calls, backend, outer = [], [], [], []
    block_count = call_count = end = 0
    for index, own in enumerate(dumps):
        code = ints([names.setdefault(name, len(names)) for name in own.names] + [NONE])
        b, c, k, o = own.blocks, own.calls, own.backend, own.outer
        blocks.append(replace(b, label=code[b.label], dump=b.dump + index, start=b.start + end))
        calls.append(replace(c, block=c.block + block_count, name=code[c.name], start=c.start + end))
        metadata = np.where(k.metadata >= 0, k.metadata + len(blobs), NONE)
        backend.append(replace(k, call=k.call + call_count, name=code[k.name], metadata=metadata))
        outer.append(replace(o, block=o.block + block_count, name=code[o.name], start=o.start + end))
        blobs += own.metadata_blobs
        block_count, call_count = block_count + len(b.kind), call_count + len(c.kind)
        end += int((b.start + b.ticks).max(initial=0))
    return Events(
        names=list(names),
        metadata_blobs=blobs,
        blocks=_joined(BlockEvents, blocks),
        calls=_joined(CallEvents, calls),
        backend=_joined(BackendEvents, backend),
        outer=_joined(MethodEvents, outer),
        counter_wrapped=any(own.counter_wrapped for own in dumps),
        has_wide_stamps=any(own.has_wide_stamps for own in dumps),
        runs_backwards=any(own.runs_backwards for own in dumps),
        logs_tensors=any(own.logs_tensors for own in dumps),
    )


def _joined(table: type[_Table], parts: Sequence[Any]) -> _Table:
    return table(
        *(np.concatenate([getattr(part, own.name) for part in parts] or [ints()]) for own in fields(table))
    )


def _role(name: str) -> int:
    return _Role.EXECUTE if name.startswith("Method::execute::") else _ROLES.get(name, _Role.INNER)


def _block_firsts(trace: Trace, role: Ints) -> Ints:
    """The first event of each block. Stepping opens none, so a block also ends with its run or load."""
    written = trace.block_offsets[:-1]
    closers = np.flatnonzero((role == _Role.EXECUTE) | (role == _Role.LOAD))
    openers = np.flatnonzero((role >= _Role.EXECUTE) & (role <= _Role.LOAD))
    block_ends = trace.block_offsets[np.searchsorted(trace.block_offsets, closers, side="right")]
    is_followed = np.searchsorted(openers, block_ends) > np.searchsorted(openers, closers + 1)
    firsts = distinct(np.concatenate([written, closers[is_followed] + 1]))
    return firsts[firsts < len(trace)]


def _owning_calls(
    trace: Trace, block: Ints, at_inner: Ints, following: Ints, call_block: Ints, call_instruction: Ints
) -> Ints:
    """An event is written when it ends, so its call is the next one; failing that, the one before."""
    if not len(call_block):
        return np.full(len(at_inner), NONE, np.int64)

    def fitting(call: Ints, inner: Ints) -> Ints:
        fits = call_block.take(call) == block[inner]
        fits &= (call_instruction.take(call) == trace.instruction[inner]) & trace.in_chain[inner]
        return np.where(fits, call, NONE)

    owner = fitting(ints(np.minimum(following, len(call_block) - 1)), at_inner)
    rest = np.flatnonzero(owner == NONE)
    owner[rest] = fitting(np.maximum(following[rest] - 1, 0), at_inner[rest])
    return owner


def _blocks(trace: Trace, role: Ints, ticks: Ints, firsts: Ints, names: list[str]) -> BlockEvents:
    def has(found: Flags) -> Flags:
        return np.logical_or.reduceat(found, firsts) if len(firsts) else np.zeros(0, bool)

    position = np.searchsorted(trace.block_offsets, firsts, side="right") - 1
    titles, title_of_block = numbered(trace.block_names)
    label = ints([_method_label(title, names) for title in titles])[title_of_block[position]]
    is_execute = np.array([title.startswith("Execute") for title in titles], bool)[title_of_block[position]]
    kind = np.select(
        [has(role == _Role.EXECUTE), has(role == _Role.STEP), is_execute | has(role <= _Role.OTHER)],
        [BlockKind.RUN, BlockKind.STEPS, BlockKind.FAILED],
        BlockKind.LOAD,
    )
    start, end = np.zeros(len(firsts), np.int64), np.zeros(len(firsts), np.int64)
    is_frame = role != _Role.INNER
    if (framed := has(is_frame)).any():
        frames = np.flatnonzero(is_frame)
        runs = np.searchsorted(frames, firsts[framed])
        start[framed] = np.minimum.reduceat(trace.start[frames], runs)
        end[framed] = np.maximum.reduceat(trace.end[frames], runs)
    length = np.maximum(end - start, 0)
    at_execute = np.flatnonzero(role == _Role.EXECUTE)
    start[kind == BlockKind.RUN], length[kind == BlockKind.RUN] = trace.start[at_execute], ticks[at_execute]
    return BlockEvents(kind, label, np.zeros(len(firsts), np.int64), position, start, length)


def _method_label(block_name: str, names: list[str]) -> int:
    if not block_name.startswith("Execute::"):
        return NONE
    names.append(block_name.removeprefix("Execute::"))
    return len(names) - 1


def _end_to_end(blocks: BlockEvents) -> Ints:
    """Starts from 0 that keep the real gaps, and never let one block overlap the next."""
    gaps = np.maximum(blocks.start[1:] - (blocks.start + blocks.ticks)[:-1], 0)
    gaps[blocks.ticks[:-1] == 0] = 0  # A block with no time of its own has no place on the clock.
    return offsets_of(blocks.ticks[:-1] + gaps)[: len(blocks.start)]
