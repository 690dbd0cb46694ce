"""Lifetimes on small made-up plans, where every right answer can be read off."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from etstudio.analysis.memory.lifetimes import Allocations, Role, allocate, tensor_uses
from etstudio.analysis.memory.plan import alive_bytes
from etstudio.model.columns import Ragged, ints
from etstudio.model.program import Opcode, Plan, PlanValues

UNPLANNED = None


def lifetimes(offsets, steps, inputs=(0,), outputs=(), output_counts=None):
    """Each value is a 64-byte tensor at its offset. Gives {value: (first, last, role)}."""
    size, operators = len(offsets), [step[0] for step in steps if isinstance(step[0], str)]
    values = PlanValues(
        tag=np.full(size, 5),
        is_tensor=np.ones(size, bool),
        length=np.zeros(size, int),
        members=Ragged.of([[]] * size),
        number=np.zeros(size, int),
        dtype=np.full(size, 6),
        sizes=Ragged.of([[16]] * size),
        dynamic=np.zeros(size, bool),
        arena=ints([-1 if offset is None else 1 for offset in offsets]),
        arena_offset=ints([offset or 0 for offset in offsets]),
        constant=np.zeros(size, int),
        external=np.zeros(size, bool),
        qualified_name={},
    )
    opcode = ints([Opcode.KERNEL if isinstance(step[0], str) else step[0] for step in steps])
    callee = ints([operators.index(s[0]) if s[0] in operators else s[2] if s[2:] else 0 for s in steps])
    arguments = Ragged.of([step[1] for step in steps])
    plan = Plan(
        "forward", opcode, callee, arguments, operators, [], values, ints(inputs), ints(outputs), [0, 512]
    )
    a, _ = allocate(plan, tensor_uses(plan, ints(output_counts or [-1] * len(steps))))
    return {int(a.value[at]): (a.first[at], a.last[at], Role(a.role[at])) for at in range(len(a))}


def op(*arguments):
    return "aten::add.out", [*arguments, arguments[-1]]


def test_a_reused_place_holds_two_lifetimes():
    assert lifetimes([0, 64, 0], [op(0, 1), op(1, 2)], outputs=[2]) == {
        0: (0, 0, Role.INPUT),
        1: (0, 1, Role.ACTIVATION),
        2: (1, 1, Role.OUTPUT),
    }


def test_a_static_view_keeps_its_base_alive_and_takes_no_memory():
    found = lifetimes([0, 64, 128, 64, 0], [op(0, 1), op(0, 2), op(2, 3, 4)])
    assert found[1] == (0, 2, Role.ACTIVATION)
    assert 3 not in found


def test_a_returned_view_makes_its_base_an_output():
    assert lifetimes([0, 64, 128, 64], [op(0, 1), op(0, 2)], outputs=[3])[1] == (0, 1, Role.OUTPUT)


def test_a_view_instruction_keeps_its_base_alive_whether_or_not_it_has_a_place():
    for place in (64, UNPLANNED):
        steps = [op(0, 1), ("executorch_prim::et_view.default", [1, 2]), op(0, 3), op(2, 4)]
        found = lifetimes([0, 64, place, 128, 0], steps)
        assert found[1] == (0, 3, Role.ACTIVATION)
        assert 2 not in found


def test_an_update_in_place_is_no_new_tensor():
    found = lifetimes([0, 64, 64, 0], [op(0, 1), ("aten::relu_", [1, 2]), op(2, 3)])
    assert found[1] == (0, 2, Role.ACTIVATION)
    assert 2 not in found


def test_state_lives_through_the_run_even_if_it_is_only_written():
    steps = [op(1, 2), ("aten::copy_", [0, 2, 0]), op(2, 3)]
    assert lifetimes([256, 0, 64, 0], steps, inputs=[1])[0] == (0, 2, Role.STATE)


def test_state_is_found_in_a_method_with_no_inputs():
    assert lifetimes([256, 0, 64], [op(0, 1), op(1, 2)], inputs=[])[0] == (0, 1, Role.STATE)


def test_what_enters_a_loop_lives_to_its_end():
    steps = [op(0, 1), op(1, 2), op(2, 3), (Opcode.JUMP, [3], 1), op(3, 4)]
    found = lifetimes([0, 64, 128, 192, 0], steps)
    assert (found[1][:2], found[2][:2], found[3][:2]) == ((0, 3), (1, 2), (1, 4))


def test_a_move_keeps_its_source_alive_and_leaves_its_target_empty():
    found = lifetimes([0, 64, 128, 192, 0], [op(0, 1), (Opcode.MOVE, [1, 2]), op(0, 3), op(2, 4)])
    assert found[1] == (0, 3, Role.ACTIVATION)
    assert found[2][2] == Role.RESERVED


def test_a_delegate_of_unknown_outputs_is_told_apart_from_a_view_before_them():
    offsets, steps = [0, 64, 64, 128, 192], [op(0, 1), (Opcode.DELEGATE, [2, 3, 4])]
    guessed = lifetimes(offsets, steps)
    assert guessed == lifetimes(offsets, steps, output_counts=[-1, 2])
    assert {value: life[:2] for value, life in guessed.items()} == {
        0: (0, 0),
        1: (0, 1),
        3: (1, 1),
        4: (1, 1),
    }


@given(
    st.lists(
        st.tuples(st.integers(0, 900), st.integers(1, 99), st.integers(0, 9), st.integers(0, 9)), max_size=200
    )
)
def test_alive_bytes_count_a_shared_byte_once(boxes):
    grid = np.zeros((20, 1000), bool)
    for offset, size, first, length in boxes:
        grid[first : first + length + 1, offset : offset + size] = True
    offset, size, first, length = ints(boxes).reshape(-1, 4).T
    allocations = Allocations(first, first, first, offset, size, first, first + length, first, first)
    assert alive_bytes(allocations, np.ones(len(boxes), bool), 20).tolist() == grid.sum(axis=1).tolist()
