"""What a device must supply to run a method, and what breaks a budget."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory import MemoryPlan, memory_plan
from etstudio.analysis.selection import Selection, select_events
from etstudio.analysis.size.method_allocator import Bits, method_allocator_bytes
from etstudio.analysis.size.pieces import size_of
from etstudio.backends import backend_named
from etstudio.model.columns import NONE, distinct
from etstudio.model.dtypes import tensor_bytes
from etstudio.model.profile import Method, Profile
from etstudio.model.program import Plan


class Memory(StrEnum):
    FLASH = "Flash"
    RAM = "RAM"


class Need(NamedTuple):
    memory: Memory
    title: str
    nbytes: int | None  # None where the program does not tell
    note: str
    is_estimate: bool = False
    culprits: Selection = Selection()


class Total(NamedTuple):
    nbytes: int  # of the needs that are known
    is_whole: bool
    is_estimate: bool


def needs_of(profile: Profile, method: Method, bits: Bits | None = None) -> list[Need]:
    """Empty with no program."""
    size, memory = size_of(profile), memory_plan(method)
    if size is None or memory is None:
        return []
    files = [
        Need(
            Memory.FLASH,
            file.name,
            size.file_bytes(at) or None,
            _file_note(at, file.storage is not None),
            file.storage is None,
        )
        for at, file in enumerate(size.files)
    ]
    return [*files, *(need for need in _ram(memory, bits or usual_bits(memory.plan)) if need.nbytes != 0)]


def total_of(needs: list[Need], memory: Memory) -> Total:
    own = [need for need in needs if need.memory == memory]
    is_whole = all(need.nbytes is not None for need in own)
    return Total(sum(need.nbytes or 0 for need in own), is_whole, any(need.is_estimate for need in own))


def over_budget(needs: list[Need], memory: Memory, budget_bytes: int) -> list[Need]:
    """The largest needs, without which the others would fit."""
    own = sorted((need for need in needs if need.memory == memory), key=lambda need: need.nbytes or 0)
    sums = accumulate(need.nbytes or 0 for need in own)
    return [need for need, so_far in zip(own, sums, strict=True) if so_far > budget_bytes][::-1]


def scratch_bytes(plan: Plan) -> int | None:
    """The largest that a backend declares. Partitions run one at a time, so they share it."""
    return max((own.scratch_bytes for own in plan.delegates if own.scratch_bytes is not None), default=None)


def usual_bits(plan: Plan) -> Bits:
    is_small = any(backend_named(own.backend).is_microcontroller for own in plan.delegates)
    return (
        32 if is_small or any(own.startswith(("cortex_m::", "cadence::")) for own in plan.operators) else 64
    )


def _file_note(at: int, is_open: bool) -> str:
    if not at:
        return "The program. It needs RAM too, unless it is read in place."
    return "Weights kept outside the program." if is_open else "The weights that the program asks for."


def _ram(memory: MemoryPlan, bits: Bits) -> Iterator[Need]:
    plan, method, allocations = memory.plan, memory.method, memory.allocations
    bound = " Dynamic shapes count at their largest." * memory.is_upper_bound
    for arena in memory.arenas:
        state = memory.state[allocations.arena[memory.state] == arena.id]
        state_bytes = min(int(allocations.nbytes[state].sum()), arena.nbytes)
        peak = memory.selection(np.setdiff1d(memory.alive_at(arena, arena.peak_instruction), state))
        name = f"arena {arena.id}" if len(memory.arenas) > 1 else "arena"
        beside = ", without its mutable state" * bool(state_bytes)
        yield Need(
            Memory.RAM,
            f"Planned {name}",
            arena.nbytes - state_bytes,
            f"The tensors between instructions{beside}.{bound}",
            culprits=peak,
        )
        yield Need(
            Memory.RAM,
            "Mutable state",
            state_bytes,
            f"Part of the planned {name}. It outlives a run.",
            culprits=memory.selection(state),
        )
    yield Need(
        Memory.RAM,
        "Inputs and outputs",
        _unplanned_bytes(plan),
        "They are not planned, so the caller supplies their buffers.",
    )
    calls = list(plan.delegate_calls())
    if largest := scratch_bytes(plan):
        at, delegate = next(call for call in calls if call[1].scratch_bytes == largest)
        title, note = (
            f"{backend_named(delegate.backend).title} scratch",
            f"The largest of its partitions' is that of partition {at}."
            if len(calls) > 1
            else "As its compiler declares it.",
        )
        yield Need(Memory.RAM, title, largest, note, culprits=select_events(method, [at]))
    yield Need(
        Memory.RAM,
        "Method allocator",
        method_allocator_bytes(plan, bits),
        f"The runtime's own tables, estimated for a {bits}-bit target.",
        is_estimate=True,
    )
    for title in sorted({backend_named(own.backend).title for _, own in calls if own.scratch_bytes is None}):
        yield Need(
            Memory.RAM,
            f"{title}'s own memory",
            None,
            "Its working space and its copies of weights. The program does not tell.",
        )


def _unplanned_bytes(plan: Plan) -> int:
    values, given = plan.values, distinct(np.concatenate([plan.inputs, plan.outputs]))
    is_unplanned = values.is_tensor & (values.arena == NONE) & (values.constant == 0) & ~values.external
    return int(tensor_bytes(values.dtype, values.sizes)[given[is_unplanned[given]]].sum())
