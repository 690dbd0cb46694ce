"""Prints each program's arenas and tensors as ExecuTorch's own reader gives them. Needs executorch."""

import json
import sys
from pathlib import Path

from executorch.exir import schema
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.exir.tensor import get_scalar_type, num_bytes_from_shape_and_dtype


def figures(plan):
    planned, stored = {}, {}
    for index, value in enumerate(plan.values):
        if isinstance(tensor := value.val, schema.Tensor):
            size = num_bytes_from_shape_and_dtype(tensor.sizes, get_scalar_type(tensor.scalar_type))
            if place := tensor.allocation_info:
                planned[index] = [place.memory_id, place.memory_offset, size]
            if tensor.data_buffer_idx:
                stored[bool(place), tensor.data_buffer_idx] = size
    return {"arenas": plan.non_const_buffer_sizes, "planned": planned, "constant_bytes": sum(stored.values())}


def read(path):
    program = deserialize_pte_binary(Path(path).read_bytes()).program
    return {"plans": {plan.name: figures(plan) for plan in program.execution_plan}}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps({path: read(path) for path in sys.argv[2:]}))
