"""Exports and traces a model too large to keep as a fixture. Needs torch, executorch and transformers.

python -m tests.benchmarks.make_models {llama_deep,gpt2} FOLDER
"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime

from tests.fixtures import models

RUNS = 10


def llama_deep():
    return *models.llama(80, 16), None


def gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = models.Field(GPT2LMHeadModel(GPT2Config(use_cache=False)), "logits")
    return model, (torch.randint(0, 50_000, (1, 16)),), [XnnpackPartitioner()]


def make(folder, model, inputs, partitioners):
    exported = torch.export.export(model.eval(), inputs)
    final = to_edge_transform_and_lower(exported, partitioner=partitioners, generate_etrecord=True)
    final = final.to_executorch()
    final.save(str(folder / "model.pte"))
    final.get_etrecord().save(folder / "model.etrecord")
    program = Runtime.get().load_program(folder / "model.pte", enable_etdump=True, debug_buffer_size=0)
    forward = program.load_method("forward")
    for _ in range(RUNS):
        forward.execute(inputs)
    program.write_etdump_result_to_file(str(folder / "run.etdp"), str(folder / "unused.bin"))
    (folder / "unused.bin").unlink(missing_ok=True)


if __name__ == "__main__":
    torch.manual_seed(0)
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    make(Path(sys.argv[2]), *{"llama_deep": llama_deep, "gpt2": gpt2}[sys.argv[1]]())
