"""A comparison names what else differed between two captures."""

import json
import shutil

import pytest

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.loading.opening import open_profile
from tests.support import FIXTURES

RUNNER = {"runner": "executor_runner", "runner_sha256": "a" * 64}
PHONE = {"serial": "R5C", "model": "Pixel"}
BASE = {
    "threads": 1,
    "inputs": ["f32[8, 32]", "i64[1]"],
    "inputs_sha256": "0",
    "device": PHONE,
    "versions": RUNNER,
}


def differences(tmp_path, change):
    for side, fields in (("a", BASE), ("b", BASE | change)):
        manifest = shutil.copytree(FIXTURES / "etstudio_0_1/xnnpack", tmp_path / side) / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | fields))
    comparison = compare_profiles(*(open_profile([tmp_path / side]) for side in "ab"), RunChoice())
    return [notice.message for notice in comparison.notices if notice.code == "different-setup"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"threads": 4}, "threads (1 against 4)"),
        ({"threads": None}, "threads (1 against the runtime's choice)"),
        (
            {"inputs": ["f32[128, 32]", "i64[1]"], "inputs_sha256": "1"},
            "inputs (f32[8, 32] against f32[128, 32])",
        ),
        ({"inputs_sha256": "1"}, "the inputs' values"),
        ({"device": PHONE | {"model": "Galaxy"}}, "device (model Pixel against model Galaxy)"),
        ({"device": PHONE | {"cpu_affinity": "0x80"}}, "pinned cores (none against 0x80)"),
        (
            {"versions": RUNNER | {"runner_sha256": "b" * 64}},
            "runtime (executor_runner aaaaaaaa against executor_runner bbbbbbbb)",
        ),
        (
            {"threads": 2, "versions": {"executorch": "1.6"}},
            "threads (1 against 2); runtime (executor_runner aaaaaaaa against ExecuTorch 1.6 in Python)",
        ),
    ],
)
def test_what_differs_is_named(tmp_path, change, named):
    assert differences(tmp_path, change) == [f"A and B differ in {named}. That alone can change the times."]


@pytest.mark.parametrize(
    "change",
    [
        {"inputs": ["f16[8, 32]", "i64[1]"]},
        {"versions": RUNNER | {"runner": "renamed", "etstudio": "9"}},
        {"processor": {"name": "which the first release did not record"}},
        {"device": {}, "versions": {}, "inputs_sha256": None},
    ],
)
def test_the_models_own_change_and_what_is_unknown_are_no_difference(tmp_path, change):
    assert not differences(tmp_path, change)
