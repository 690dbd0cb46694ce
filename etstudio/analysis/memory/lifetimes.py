"""When each planned tensor is alive. A program stores no lifetimes, so they follow from the uses."""

from typing import NamedTuple

import numpy as np

from etstudio.model.columns import NONE, Flags, Ints
from etstudio.model.dtypes import tensor_bytes
from etstudio.model.profile import Named
from etstudio.model.program import Opcode, Plan, PlanValues
from etstudio.util.frozen import frozen

_VIEW = "executorch_prim::et_view"
_COPY_INDEX = "executorch_prim::et_copy_index"  # Fills its first argument, a row in each turn of a loop.


class Role(Named):
    ACTIVATION = 0
    INPUT = 1
    OUTPUT = 2
    STATE = 3  # a mutable buffer, which outlives the run
    RESERVED = 4  # the result of a branch: it has a place, but the data stays where the branch left it
    SCRATCH = 5  # a kernel's working space


@frozen
class Allocations:
    """Stretches of an arena over time. A tensor shares one with its views and its updates in place."""

    value: Ints  # the first tensor in it
    role: Ints
    arena: Ints
    offset: Ints
    nbytes: Ints  # at the upper bound of a dynamic shape
    first: Ints  # instruction
    last: Ints  # inclusive
    writer: Ints  # the instruction that makes it
    of_value: Ints  # for each of the plan's values, the allocation that it lies in

    def __len__(self) -> int:
        return len(self.value)


class Uses(NamedTuple):
    """Every tensor argument of every instruction, in order, with lists spelled out."""

    instruction: Ints
    value: Ints
    is_result: Flags
    is_guess: Flags  # a result of a delegate that does not say how many it has


def tensor_uses(plan: Plan, output_counts: Ints) -> Uses:
    """`output_counts` are those of delegate calls, by instruction: -1 where unknown."""
    arguments, members = plan.arguments, plan.values.members
    instruction = arguments.row_of_item
    position = np.arange(len(instruction)) - arguments.offsets[instruction]
    from_end = arguments.counts[instruction] - 1 - position
    opcode, count = plan.opcode[instruction], output_counts[instruction]
    is_result = np.where(
        opcode == Opcode.DELEGATE,
        from_end < np.where(count < 0, 1, count),
        np.where(_calls(plan, _COPY_INDEX)[instruction], position == 0, from_end == 0),
    ) & ~np.isin(opcode, (Opcode.JUMP, Opcode.FREE))
    is_guess = (opcode == Opcode.DELEGATE) & (count < 0) & ~is_result & _is_fresh_tail(plan, from_end)

    is_list = members.counts[arguments.items] > 0
    argument = np.repeat(np.arange(len(is_list)), np.maximum(members.counts[arguments.items], 1))
    value = arguments.items[argument]
    value[is_list[argument]] = members.gather(arguments.items[is_list])
    kept = (value >= 0) & plan.values.is_tensor[value]
    argument = argument[kept]
    return Uses(instruction[argument], value[kept], (is_result | is_guess)[argument], is_guess[argument])


def allocate(plan: Plan, uses: Uses) -> tuple[Allocations, Uses]:
    """The allocations, and the uses with their guesses settled."""
    allocations = _allocations(plan, uses)
    if len(views := _views_among_guesses(allocations, uses)):
        uses = uses._replace(is_result=uses.is_result & ~np.isin(uses.value, views))
        allocations = _allocations(plan, uses)
    return allocations, uses


def _allocations(plan: Plan, uses: Uses) -> Allocations:
    values, end = plan.values, max(len(plan.opcode) - 1, 0)
    nbytes = tensor_bytes(values.dtype, values.sizes)
    first, last = np.full(len(nbytes), end + 1), np.full(len(nbytes), NONE)
    np.minimum.at(first, uses.value, uses.instruction)
    np.maximum.at(last, uses.value, uses.instruction)
    last[plan.outputs] = end
    is_written = _marks(uses.value[uses.is_result & (uses.instruction == first[uses.value])], len(nbytes))
    sources, aliases = _aliases(plan)
    is_written[aliases[_same_place(values, sources, aliases)]] = False
    # The method's buffers and inputs are its first values, and are there before the first instruction.
    is_given = np.arange(len(nbytes)) <= plan.inputs.max(initial=NONE)
    first[is_given], is_written[is_given] = NONE, False

    planned = np.flatnonzero(values.is_tensor & (values.arena >= 0) & (nbytes > 0) & (is_given | (last >= 0)))
    may_be_scratch = ~is_written & ~is_given & (first == last) & (len(plan.inputs) > 0)
    may_be_scratch[aliases] = False
    heads, of_value = _share_places(values, planned, first, is_written | is_given, may_be_scratch, nbytes)
    role = np.select([is_written[heads], may_be_scratch[heads]], [Role.ACTIVATION, Role.SCRATCH], Role.STATE)
    writer = np.where(role == Role.STATE, NONE, first[heads])
    starts, ends = np.maximum(writer, 0), np.zeros(len(heads), np.int64)
    np.maximum.at(ends, of_value[planned], last[planned])
    is_returned = _follow_aliases(plan, sources, aliases, of_value, last, ends)
    role[is_returned & (role == Role.ACTIVATION)] = Role.OUTPUT
    role[np.isin(heads, plan.inputs)] = Role.INPUT
    role[np.isin(writer, np.flatnonzero(plan.opcode == Opcode.MOVE))] = Role.RESERVED
    ends[role == Role.STATE] = end
    _span_loops(plan, starts, ends)
    places = values.arena[heads], values.arena_offset[heads], nbytes[heads]
    return Allocations(heads, role, *places, starts, ends, writer, of_value)


def _share_places(
    values: PlanValues, planned: Ints, first: Ints, is_new: Flags, may_be_scratch: Flags, nbytes: Ints
) -> tuple[Ints, Ints]:
    """The tensor that heads each allocation, in order of birth, and each value's allocation.

    A static view is no instruction. It shows as a tensor that nothing writes, and belongs to the last
    tensor that was put in its place. One with no such tensor of its type and size is state or scratch.
    """
    arena, offset = values.arena, values.arena_offset
    ordered = planned[np.lexsort((is_new[planned], first[planned], offset[planned], arena[planned]))]
    before = np.roll(ordered, 1)
    is_unlike = (nbytes[ordered] != nbytes[before]) | (values.dtype[ordered] != values.dtype[before])
    is_head = is_new[ordered] | ~_same_place(values, ordered, before) | (may_be_scratch[ordered] & is_unlike)
    is_head[:1] = True
    by_birth = np.lexsort((ordered[is_head], first[ordered[is_head]]))
    of_value = np.full(len(first), NONE)
    of_value[ordered] = np.argsort(by_birth)[np.cumsum(is_head) - 1]
    return ordered[is_head][by_birth], of_value


def _aliases(plan: Plan) -> tuple[Ints, Ints]:
    """Pairs of values, in order, of which the second stands for the data of the first."""
    in_place = [name for name in plan.operators if name.split(".")[0].endswith("_")]
    renames = _calls(plan, _VIEW, *in_place) | (plan.opcode == Opcode.MOVE)
    rows = np.flatnonzero(renames & (plan.arguments.counts > 1))
    items, offsets = plan.arguments.items, plan.arguments.offsets
    return items[offsets[rows]], items[offsets[rows + 1] - 1]


def _follow_aliases(
    plan: Plan, sources: Ints, aliases: Ints, of_value: Ints, last: Ints, ends: Ints
) -> Flags:
    """Keep data alive for as long as its aliases elsewhere, and tell which allocations are returned."""
    is_returned = _marks(plan.outputs, len(last))
    returned = _marks(of_value[plan.outputs], len(ends))
    apart = ~_same_place(plan.values, sources, aliases)
    for source, alias in zip(sources[apart][::-1].tolist(), aliases[apart][::-1].tolist(), strict=True):
        if (own := of_value[alias]) >= 0:
            last[alias], is_returned[alias] = ends[own], returned[own]
        last[source] = max(last[source], last[alias])
        is_returned[source] |= is_returned[alias]
        if (centre := of_value[source]) >= 0:
            ends[centre] = max(ends[centre], last[source])
            returned[centre] |= is_returned[source]
    return returned


def _span_loops(plan: Plan, starts: Ints, ends: Ints) -> None:
    """What enters or leaves a loop is alive in all of it. Inner loops close first."""
    jumps_back = (plan.opcode == Opcode.JUMP) & (plan.callee <= np.arange(len(plan.opcode)))
    for bottom in np.flatnonzero(jumps_back):
        top = max(int(plan.callee[bottom]), 0)
        ends[(starts < top) & (ends >= top) & (ends < bottom)] = bottom
        starts[(starts > top) & (starts <= bottom) & (ends > bottom)] = top


def _is_fresh_tail(plan: Plan, from_end: Ints) -> Flags:
    """Arguments that may be results: values are numbered as they are made, so those count up to the last."""
    items = plan.arguments.items
    first_use = np.full(len(plan.values.is_tensor), len(items))
    np.minimum.at(first_use, items, np.arange(len(items)))
    place = np.arange(len(items))
    is_fresh = (first_use[items] == place) & (items > plan.inputs.max(initial=NONE))
    is_fresh &= items + from_end == items[place + from_end]
    stale_so_far = np.cumsum(~is_fresh)
    return np.asarray(is_fresh & (stale_so_far == stale_so_far[place + from_end]))


def _views_among_guesses(allocations: Allocations, uses: Uses) -> Ints:
    """A guessed result that would replace an unread tensor of its own size is a view of that tensor."""
    a = allocations
    by_place = np.lexsort((a.first, a.offset, a.arena))
    earlier, later = by_place[:-1], by_place[1:]
    is_same = np.all([column[earlier] == column[later] for column in (a.arena, a.offset, a.nbytes)], axis=0)
    is_unread = a.last[earlier] == np.maximum(a.writer[earlier], 0)
    return np.intersect1d(a.value[later[is_same & is_unread]], uses.value[uses.is_guess])


def _calls(plan: Plan, *prefixes: str) -> Flags:
    chosen = [index for index, name in enumerate(plan.operators) if name.startswith(prefixes)]
    return np.asarray((plan.opcode == Opcode.KERNEL) & np.isin(plan.callee, chosen))


def _same_place(values: PlanValues, one: Ints, other: Ints) -> Flags:
    arena, offset = values.arena, values.arena_offset
    return np.asarray((arena[one] >= 0) & (arena[one] == arena[other]) & (offset[one] == offset[other]))


def _marks(indices: Ints, size: int) -> Flags:
    marks = np.zeros(size, bool)
    marks[indices[indices >= 0]] = True
    return marks
