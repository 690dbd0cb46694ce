"""Copies of the two fixtures that log tensors, to damage or rearrange."""

import json
import shutil

import numpy as np

from tests.support import DUMP, FIXTURES, PROGRAM, RECORD

BUFFER = "run.debug.bin"
FP32, INT8 = "tensors_fp32", "tensors_int8"

# Offsets and element counts in the buffers, as ExecuTorch's own reader gives them for the two dumps.
PLACES = {
    FP32: {"relu": (32768, 8192), "norm": (65536, 8192), "body": (98432, 8192), "add": (163968, 8192),
           "body_relu": (131200, 8192), "mean": (196736, 8), "head": (196928, 4), "result": (196992, 4)},
    INT8: {"input": (0, 3072), "relu": (12288, 8192), "norm": (45056, 8192), "add": (110720, 8192),
           "mean": (143488, 8), "head": (143616, 4), "result": (143680, 4)},
}  # fmt: skip


def copy_of(case, folder, names=(RECORD, PROGRAM, DUMP, BUFFER)):
    folder.mkdir(exist_ok=True)
    for name in names:
        shutil.copyfile(FIXTURES / case / name, folder / name)
    return folder


def numbers(case, name):
    offset, count = PLACES[case][name]
    return np.fromfile(FIXTURES / case / BUFFER, "<f4", count, offset=offset).astype(np.float64)


def overwrite(folder, case, name, values):
    """The start of one tensor in a copied buffer."""
    with (folder / BUFFER).open("r+b") as buffer:
        buffer.seek(PLACES[case][name][0])
        buffer.write(np.asarray(values, "<f4").tobytes())


def captured(case, folder, *outputs, **manifest):
    """A case as a capture's folder that kept these outputs."""
    copy_of(case, folder, (RECORD, PROGRAM, DUMP))
    np.savez(folder / "outputs.npz", **{f"output_{at}": values for at, values in enumerate(outputs)})
    (folder / "manifest.json").write_text(
        json.dumps({"capture_manifest": 1, "inputs_sha256": "a"} | manifest)
    )
    return folder
