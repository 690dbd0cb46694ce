"""Exports and traces a fresh model, and prints what ExecuTorch's own deserializers find in the files."""

import json
import operator
import sys
from collections import Counter
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools import parse_etrecord
from executorch.devtools.etdump.serialize import deserialize_from_etdump_flatcc
from executorch.exir import to_edge_transform_and_lower
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.runtime import Runtime
from torch import nn

folder = Path(sys.argv[1])
layers = (
    nn.Conv2d(3, 6, 3),
    nn.ReLU(),
    nn.GroupNorm(2, 6),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(6 * 49, 5),
)
inputs = (torch.randn(1, 3, 16, 16),)
exported = torch.export.export(nn.Sequential(*layers).eval(), inputs)
final = to_edge_transform_and_lower(
    exported, partitioner=[XnnpackPartitioner()], generate_etrecord=True
).to_executorch()
(folder / "model.pte").write_bytes(final.buffer)
final.get_etrecord().save(folder / "model.etrecord")
program = Runtime.get().load_program(folder / "model.pte", enable_etdump=True, debug_buffer_size=0)
method = program.load_method("forward")
for _ in range(6):
    method.execute(inputs)
program.write_etdump_result_to_file(str(folder / "run.etdp"), str(folder / "unused.bin"))

ticks = Counter()
for block in deserialize_from_etdump_flatcc((folder / "run.etdp").read_bytes()).run_data:
    for event in (own.profile_event for own in block.events if own.profile_event):
        ticks[f"{event.instruction_id} {event.name or event.delegate_debug_id_str}"] += (
            event.end_time - event.start_time
        )
record = parse_etrecord(str(folder / "model.etrecord"))
graph = record.edge_dialect_program
graph = (graph["forward"] if isinstance(graph, dict) else graph).graph
nodes = [node for node in graph.nodes if node.op == "call_function" and node.target is not operator.getitem]
plan = deserialize_pte_binary(final.buffer).program.execution_plan[0]
found = {
    "ticks": ticks,
    "modules": {node.name: [*node.meta["nn_module_stack"].values()][-1][0] for node in nodes},
    "handles": {node.name: node.meta["debug_handle"] for node in nodes},
    "handle_map": record._debug_handle_map["forward"],
    "calls": [type(own.instr_args).__name__ for own in plan.chains[0].instructions],
}
(folder / "oracle.json").write_text(json.dumps(found))
