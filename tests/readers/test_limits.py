"""What is too large is refused by name, in little memory."""

import json
import os
import struct
import subprocess
import sys
import zipfile

import pytest

from etstudio.loading.opening import open_profile
from etstudio.model.operators import Category, category_of, kind_of
from tests.dumps import dump_bytes, operator, run

MEMORY_CAP_BYTES = 600 * 2**20

resource = pytest.importorskip("resource")


def record_of(path, graph):
    with zipfile.ZipFile(path, "w") as record:
        record.writestr("ETRECORD_V0", "")
        record.writestr("edge_dialect_exported_program", f'{{"graph_module": {{"graph": {graph}}}}}')


def nested(depth):
    opening = '{"nodes": [{"target": "cond", "inputs": [{"arg": {"as_graph": {"name": "b", "graph": '
    return opening * depth + '{"nodes": []}' + "}}}]}]}" * depth


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as record:
        record.writestr("ETRECORD_V0", "")
        with record.open("edge_dialect_exported_program", "w") as member:
            for _ in range(1025):
                member.write(b" " * 2**20)


def many_events(path):
    """60,000 blocks that all are the same block of 1,000 events."""
    data = bytearray(dump_bytes(run(0, 9, *[operator(0, None, 1, 2)] * 999)))
    root = 4 + struct.unpack_from("<I", data, 4)[0]
    field = root + struct.unpack_from("<H", data, root - struct.unpack_from("<i", data, root)[0] + 6)[0]
    vector = field + struct.unpack_from("<I", data, field)[0]
    first = struct.unpack_from("<I", data, vector + 4)[0]
    count = 60_000
    data[vector : vector + 8] = struct.pack(
        f"<{count + 1}I", count, *(first + 4 * left for left in reversed(range(count)))
    )
    struct.pack_into("<I", data, 0, len(data) - 4)
    path.write_bytes(data)


def deep_module(path):
    metadata = {"nn_module_stack": "key," + "a." * 100_000 + "b,Class"}
    record_of(path, json.dumps({"nodes": [{"target": "add", "metadata": metadata}]}))


def sparse_runs(path):
    wide = run(0, 9, *(operator(index, None, 1, 2) for index in range(15_000)))
    jump = [operator(0, None, 1, 2)[0]._replace(name="JF_CALL", instruction=20_000)]
    path.write_bytes(dump_bytes((wide[0], jump + wide[1]), *[run(0, 9, jump)] * 15_000))


CASES = {
    "graph JSON": (zip_bomb, "1 GiB"),
    "events": (many_events, "50,000,000 events"),
    "sub-graphs": (lambda path: record_of(path, nested(65)), "64 nested sub-graphs"),
    "far deeper sub-graphs": (lambda path: record_of(path, nested(50_000)), "64 nested sub-graphs"),
    "modules": (deep_module, "256 nested modules"),
    "instruction id": (
        lambda path: path.write_bytes(dump_bytes(run(0, 9, operator(2**31 - 1, "a", 1, 2)))),
        "instructions",
    ),
    "untraced instructions": (
        lambda path: path.write_bytes(dump_bytes(run(0, 9, operator(2**20, "a", 1, 2)))),
        "no file describes",
    ),
    "event name": (
        lambda path: path.write_bytes(dump_bytes(run(0, 9, operator(0, "a" * 20_000, 1, 2)))),
        "16,384 characters",
    ),
    "node name": (
        lambda path: record_of(path, json.dumps({"nodes": [{"target": "add", "name": "a" * 20_000}]})),
        "16,384 characters",
    ),
    "runs by instructions": (sparse_runs, "runs times instructions"),
}


def capped_report(path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    command = [sys.executable, "-m", "etstudio", "report", path, "--format", "json"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, preexec_fn=cap, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("case", CASES)
def test_refusal_names_the_limit(tmp_path, case):
    write, limit = CASES[case]
    write(tmp_path / "input")
    done = capped_report(tmp_path / "input")
    assert done.returncode == 2, done.stderr
    assert "input: it is over the limit" in done.stderr
    assert limit in done.stderr


def test_sub_graphs_at_the_limit_open(tmp_path):
    record_of(tmp_path / "input", nested(64))
    assert len(json.loads(capped_report(tmp_path / "input").stdout)["methods"][0]["nodes"]) == 64


def test_texts_that_would_make_a_pattern_backtrack_open(tmp_path):
    """Searched naively, each would take hours."""
    ops = [f"x{'_' * 16_000}{index}" for index in range(2_000)]
    nodes = [{"target": op, "outputs": [{"as_tensor": {"name": "out"}}]} for op in ops]
    sizes = [{"as_expr": {"expr_str": "Symbol(" + "a" * 2_000_000}}]
    record_of(tmp_path / "input", json.dumps({"nodes": nodes, "tensor_values": {"out": {"sizes": sizes}}}))
    graph = open_profile([tmp_path / "input"]).default_method.graph
    assert graph.values.shape[0] == ("Symbol(" + "a" * 16_377,)
    assert [kind_of(op) for op in graph.op] == ops
    assert {category_of(op) for op in graph.op} == {Category.OTHER}
