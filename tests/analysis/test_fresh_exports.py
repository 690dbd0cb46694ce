"""Memory, tensors and accuracy on models that ExecuTorch exports and runs here and now."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.memory import memory_plan
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.size.pieces import Store
from etstudio.analysis.tensors.logged import Place, module_of
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison import compare_profiles
from etstudio.comparison.accuracy import compare_tensors
from etstudio.comparison.accuracy.divergence import Outcome
from etstudio.loading.opening import open_profile
from etstudio.presentation.accuracy import explanation
from tests.support import DUMP, PROGRAM, RECORD

pytestmark = pytest.mark.capture


@pytest.fixture(scope="module")
def folder(capture_python, tmp_path_factory):
    made = tmp_path_factory.mktemp("exports")
    path = f"{Path(capture_python).parent}{os.pathsep}{os.environ['PATH']}"  # for flatc
    script = Path(__file__).with_name("fresh_exports.py")
    subprocess.run([capture_python, script, made], check=True, env=os.environ | {"PATH": path})
    return made


def accuracy_of(folder, a, b, names=(RECORD, PROGRAM, DUMP)):
    profiles = [open_profile([folder / case / name for name in names]) for case in (a, b)]
    comparison = compare_profiles(*profiles, RunChoice()).method("forward", "b")
    return compare_tensors(*profiles, comparison), comparison.b.method


@pytest.mark.parametrize("case", ["spoiled", "spoiled_int8"])
def test_a_spoiled_layer_is_pointed_at(folder, case):
    accuracy, method = accuracy_of(folder, "layers", case)
    assert (accuracy.outcome, accuracy.suspects, accuracy.notices) == (Outcome.DIVERGES, ["layers.2"], [])
    assert "layers.2" in explanation(accuracy, method)


def test_integers_are_compared_as_the_numbers_they_stand_for(folder):
    accuracy, _ = accuracy_of(folder, "layers", "int8_on_cpu")
    sqnr_db = [pair.metrics.sqnr_db for pair in accuracy.pairs]
    integers = [at for at in range(len(sqnr_db)) if accuracy.tensor(at, "b").form.dtype == "i8"]
    assert len(integers) >= 5
    for at in integers:  # The runtime dequantizes each one next.
        assert 25 < sqnr_db[at] == pytest.approx(sqnr_db[at + 1], abs=0.01)
    assert accuracy.outcome == Outcome.CLOSE


def test_channels_last_is_the_same_tensor(folder):
    accuracy, _ = accuracy_of(folder, "contiguous", "channels_last")
    assert accuracy.tensor(0, "a").strides != accuracy.tensor(0, "b").strides
    assert min(pair.metrics.sqnr_db for pair in accuracy.pairs) > 100


@pytest.mark.parametrize("names", [(RECORD, PROGRAM, DUMP), (RECORD, DUMP)])
def test_each_output_of_a_partition_meets_its_own_partner(folder, names):
    accuracy, method = accuracy_of(folder, "heads", "heads_xnnpack", names)
    tensors = [accuracy.tensor(at, "b") for at in range(len(accuracy.pairs))]
    outputs = [t for t in tensors if t.place == Place.OUTPUT and t.instruction in method.partitions]
    assert len({(t.instruction, t.form) for t in outputs}) == 1
    assert sorted(module_of(method, tensor) for tensor in outputs) == ["", "", "k", "stem"]
    assert min(pair.metrics.sqnr_db for pair in accuracy.pairs) > 100


def test_another_input_is_noticed_though_no_input_is_logged(folder):
    accuracy, _ = accuracy_of(folder, "layers", "other_input")
    assert [notice.code for notice in accuracy.notices] == ["different-inputs"]


def test_each_turn_of_a_loop_meets_its_own_partner(folder):
    accuracy, _ = accuracy_of(folder, "loop", "loop")
    assert max(accuracy.tensor(at, "b").turn for at in range(len(accuracy.pairs))) == 3
    assert all(pair.a == pair.b for pair in accuracy.pairs)


def test_what_a_loop_reads_lives_until_it_ends(folder):
    memory = memory_plan(open_profile([folder / "loop"]).default_method)
    jump = memory.method.instructions.name.index("JF_CALL")
    nodes = [memory.owner(at).node for at in memory.alive_at(memory.arenas[0], jump)]
    assert {memory.method.graph.op[node] for node in nodes if node >= 0} >= {"relu", "sin"}


def test_the_root_of_a_negative_number_is_the_first_nan(folder):
    profile = open_profile([folder / "root"])
    (finding,) = [
        finding for finding in find(profile, Timing(profile.default_method)) if finding.code == "nan"
    ]
    assert [profile.default_method.graph.op[node] for node in finding.nodes] == ["sqrt"]


@pytest.mark.parametrize("case", ["layers", "spoiled_int8", "int8_on_cpu", "heads", "heads_xnnpack", "root"])
def test_the_peak_is_the_planners_own(folder, case):
    memory = memory_plan(open_profile([folder / case / PROGRAM]).default_method)
    assert memory.peak_bytes == json.loads((folder / case / "planner.json").read_text())["peak_bytes"]


@pytest.mark.parametrize("case", ["external", "external_xnnpack"])
def test_weights_in_a_ptd_go_to_their_modules(folder, case):
    profile = open_profile([folder / case])
    weights, layer_bytes = Weights(profile, profile.default_method), 4 * (8 * 8 * 9 + 8)
    external = [weight for weight in weights.items if weight.store == Store.EXTERNAL]
    for layer in range(5):
        assert sum(weight.nbytes for weight in external if weight.module == f"layers.{layer}") == layer_bytes
