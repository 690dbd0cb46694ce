import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import etstudio

CALLS = {"operator": ("KernelCall", "OPERATOR_CALL"), "delegate": ("DelegateCall", "DELEGATE_CALL")}


@pytest.mark.capture
def test_a_fresh_export_agrees_with_executorchs_own_deserializers(tmp_path, capture_python):
    subprocess.run([capture_python, Path(__file__).with_name("oracle.py"), tmp_path], check=True)
    oracle = json.loads((tmp_path / "oracle.json").read_text())
    report = etstudio.load(tmp_path).to_dict()
    (method,) = report["methods"]
    assert (report["warnings"], method["runs"]) == ([], 6)
    assert method["execute"]["total"] == oracle["ticks"]["0 Method::execute"]
    assert {node["name"]: node["module"] for node in method["nodes"]} == oracle["modules"]
    assert [CALLS[row["kind"]][0] for row in method["instructions"]] == oracle["calls"]
    for row in method["instructions"]:
        assert row["time"]["total"] == oracle["ticks"][f"{row['id']} {CALLS[row['kind']][1]}"]
        assert {oracle["handles"][node] for node in row["nodes"]} == set(
            np.ravel(oracle["handle_map"][str(row["id"])])
        )
        for kernel in row["kernels"]:
            assert kernel["time"]["total"] == oracle["ticks"][f"{row['id']} {kernel['name']}"]
    timed = {module["path"] for module in method["modules"] if module["time"]}
    assert {"0", "2", "3", "5"} <= timed
