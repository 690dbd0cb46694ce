"""Remake resources/demo from demo_model.py. Needs the `capture` extra: python tests/make_demo.py"""

import re
import runpy
import tempfile
import zipfile
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime

DEMO = Path(__file__).resolve().parents[1] / "resources" / "demo"
RUNS = 40


def export(model, inputs, scratch):
    exported = torch.export.export(model, inputs)
    edge = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()], generate_etrecord=True)
    program = edge.to_executorch()
    (DEMO / "demo.pte").write_bytes(program.buffer)
    program.get_etrecord().save(scratch / "record")
    copy_with_relative_paths(scratch / "record", DEMO / "demo.etrecord")


def copy_with_relative_paths(source, target):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            data = old.read(name)
            if data.startswith(b"{"):
                data = re.sub(rb"(/[\w.-]+)+/site-packages/", b"site-packages/", data)
                data = data.replace(f"{DEMO}/".encode(), b"")
            new.writestr(name, data)


def trace(inputs, scratch):
    _unsafe_reset_threadpool(1)
    program = Runtime.get().load_program(DEMO / "demo.pte", enable_etdump=True, debug_buffer_size=0)
    forward = program.load_method("forward")
    for _ in range(RUNS):
        forward.execute(inputs)
    program.write_etdump_result_to_file(str(DEMO / "demo.etdp"), str(scratch / "debug"))


if __name__ == "__main__":
    torch.manual_seed(0)
    model, inputs = runpy.run_path(str(DEMO / "demo_model.py"))["build"]()
    with tempfile.TemporaryDirectory() as scratch:
        export(model, inputs, Path(scratch))
        trace(inputs, Path(scratch))
