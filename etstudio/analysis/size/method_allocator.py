"""An estimate of what ExecuTorch 1.5 takes from the method allocator while it loads a method.

It assumes that a temporary allocator is given. Earlier releases differ by a few bytes a value.
"""

from typing import Literal, NamedTuple

import numpy as np

from etstudio.model.columns import Ints
from etstudio.model.program import Opcode, Plan, ValueTag

Bits = Literal[32, 64]

_VALUE_BYTES = 16
_SIZE_BYTES = 4  # of one of a tensor's sizes or strides


class _Target(NamedTuple):
    """The bytes of the runtime's types. The 32-bit ones are those of Arm's ABI."""

    pointer: int
    tensor: int
    loaded_data: int  # a delegate's blob, or a weight from a .ptd


_TARGETS = {32: _Target(4, 32, 32), 64: _Target(8, 64, 40)}


def method_allocator_bytes(plan: Plan, bits: Bits) -> int:
    target, values = _TARGETS[bits], plan.values
    pointer, tag, length = target.pointer, values.tag, values.length

    def padded(nbytes: Ints) -> Ints:
        return -(-nbytes // pointer) * pointer

    rank = values.sizes.counts
    shape_bytes = np.where(values.dynamic, 2 * _SIZE_BYTES * rank + -(-rank // 4) * 4, _SIZE_BYTES * rank)
    of_values = {
        (ValueTag.TENSOR,): target.tensor + padded(shape_bytes),
        # A list keeps a pointer to each item, room for the items, and three words. Integers may need padding.
        (ValueTag.INT_LIST,): (pointer + 8) * length + 3 * pointer + (8 - pointer),
        (ValueTag.TENSOR_LIST,): 2 * pointer * length + 3 * pointer,
        (ValueTag.OPTIONAL_TENSOR_LIST,): 3 * pointer * length + 3 * pointer,
        (ValueTag.STRING, ValueTag.DOUBLE_LIST, ValueTag.BOOL_LIST): np.full(len(tag), 2 * pointer),
    }
    nbytes = _VALUE_BYTES * len(tag) + -(-len(plan.inputs) // 8) * 8
    nbytes += sum(int(own[np.isin(tag, tags)].sum()) for tags, own in of_values.items())
    nbytes += int((values.external & (values.arena < 0)).sum()) * (target.loaded_data + 8)
    for delegate in plan.delegates:
        nbytes += target.loaded_data + pointer * (2 + 3 * len(delegate.compile_specs))
        nbytes += delegate.handle_bytes
    arguments = int(plan.arguments.counts[plan.opcode <= Opcode.DELEGATE].sum())
    return nbytes + pointer * (4 + 3 * len(plan.opcode) + arguments)
