"""A record of any size, in ExecuTorch's own format: a stack of transformer-like layers on the CPU.

Node i has debug handle i + 1 and is instruction i, so a dump of `operators` in order fits it.

    python -m tests.benchmarks.big_record OUT.etrecord [NODES] [--flat]
"""

import argparse
import json
import zipfile
from pathlib import Path

# Operator, overload, module, and how many nodes back each input lies. 0 stands for a weight.
_LAYER = (
    ("mul", "Tensor", "norm", (1, 1)),
    ("mean", "dim", "norm", (1,)),
    ("rsqrt", "default", "norm", (1,)),
    ("mul", "Tensor", "norm", (4, 1)),
    ("permute_copy", "default", "attention.query", (0,)),
    ("mm", "default", "attention.query", (2, 1)),
    ("permute_copy", "default", "attention.key", (0,)),
    ("mm", "default", "attention.key", (4, 1)),
    ("permute_copy", "default", "attention.value", (0,)),
    ("mm", "default", "attention.value", (6, 1)),
    ("bmm", "default", "attention", (5, 3)),
    ("_softmax", "default", "attention", (1,)),
    ("bmm", "default", "attention", (1, 3)),
    ("add", "Tensor", "", (14, 1)),
    ("permute_copy", "default", "mlp.up", (0,)),
    ("mm", "default", "mlp.up", (2, 1)),
    ("relu", "default", "mlp", (1,)),
    ("permute_copy", "default", "mlp.down", (0,)),
    ("mm", "default", "mlp.down", (2, 1)),
    ("add", "Tensor", "", (6, 1)),
)
_TENSOR = {"dtype": 7, "sizes": [{"as_int": 64}] * 2, "strides": [{"as_int": 64}, {"as_int": 1}]}


def write_big_record(path, nodes=30_000, flat=False):
    """Returns each instruction's operator as a dump names it. A `flat` graph has no modules."""
    entries = [_node(index, flat) for index in range(nodes)]
    used = (argument["arg"]["as_tensor"]["name"] for entry in entries for argument in entry["inputs"])
    weights = [name for name in used if name.startswith("p_")]
    inputs, result = [*weights, "x"], _tensor(entries[-1]["name"])
    graph = {
        "inputs": [_tensor(name) for name in inputs],
        "outputs": [result],
        "nodes": entries,
        "tensor_values": dict.fromkeys([*inputs, *(entry["name"] for entry in entries)], _TENSOR),
        "sym_int_values": {},
        "sym_bool_values": {},
    }
    parameters = [{"parameter": {"arg": {"name": name}, "parameter_name": name[2:]}} for name in weights]
    signature = {
        "input_specs": [*parameters, {"user_input": {"arg": _tensor("x")}}],
        "output_specs": [{"user_output": {"arg": result}}],
    }
    members = {
        "edge_dialect_exported_program/forward": {
            "graph_module": {"graph": graph, "signature": signature, "module_call_graph": []},
            "range_constraints": {},
            "schema_version": {"major": 5, "minor": 4},
        },
        "debug_handle_map": {"forward": {index: index + 1 for index in range(nodes)}},
        "delegate_map": {"forward": {}},
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("ETRECORD_V0", "")
        for name, content in members.items():
            archive.writestr(name, json.dumps(content))
    return [f"{_LAYER[index % len(_LAYER)][0]}.out" for index in range(nodes)]


def _node(index, flat):
    layer, step = divmod(index, len(_LAYER))
    op, overload, module, distances = _LAYER[step]
    inputs = [_name(index - distance) if distance else f"p_weight_{index}" for distance in distances]
    paths = [""] if flat else ["", f"layers.{layer}", *_prefixes(f"layers.{layer}", module)]
    classes = ("Model", "Layer", "Block", "Linear")
    stack = (f"L__self__{path},{path},big.{name}" for path, name in zip(paths, classes, strict=False))
    return {
        "name": _name(index),
        "target": f"executorch.exir.dialects.edge.ops.aten.{op}.{overload}",
        "inputs": [
            {"name": key, "arg": _tensor(name)} for key, name in zip(("self", "other"), inputs, strict=False)
        ],
        "outputs": [_tensor(_name(index))],
        "metadata": {
            "stack_trace": f'File "big.py", line {10 + step}, in forward\n    x = {op}(x)',
            "nn_module_stack": ";".join(stack),
            "debug_handle": str(index + 1),
        },
    }


def _prefixes(layer, module):
    steps = module.split(".") if module else []
    return [".".join([layer, *steps[: depth + 1]]) for depth in range(len(steps))]


def _name(index):
    return "x" if index < 0 else f"aten_{_LAYER[index % len(_LAYER)][0]}_{index}"


def _tensor(name):
    return {"as_tensor": {"name": name}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a large ETRecord.")
    parser.add_argument("path", type=Path)
    parser.add_argument("nodes", type=int, nargs="?", default=30_000)
    parser.add_argument("--flat", action="store_true")
    write_big_record(**vars(parser.parse_args()))
