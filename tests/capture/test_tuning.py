"""`etstudio tune`: its choices, its refusals, and one small model from end to end."""

import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from etstudio.capture.environment import standalone_script
from etstudio.capture.experiment import Experiment
from etstudio.capture.held_out import HeldOutExamples
from etstudio.capture.inputs import given_feed
from etstudio.capture.models import prepare_model
from etstudio.capture.monitor import Monitor
from etstudio.capture.request import CaptureRequest
from etstudio.capture.session import run_experiments
from etstudio.capture.tuning import plan
from etstudio.capture.tuning.plan import Facts, Trial
from etstudio.capture.tuning.request import TuneRequest
from etstudio.capture.tuning.session import tune
from etstudio.capture.variants import Variant
from etstudio.cli import main
from etstudio.loading.opening import open_profile
from etstudio.readers.held_out import held_out_of
from tests.capture.support import CONVNET, WRITES_DUMP, calls_in, script

MODELS = Path(__file__).with_name("tuned_models.py")
TEXT = Facts(
    "",
    1,
    False,
    "",
    frozenset({"linear", "embedding", "scaled_dot_product_attention"}),
    False,
    True,
    100,
    45,
    50,
)
IMAGES = Facts("", 2, True, "4 built-in pictures", frozenset({"conv2d", "linear"}), True, False, 100, 8, 0)


def trials(**by_name):
    return {
        Variant.named(name.replace("__", "+").replace("_", "-")): Trial(seconds, cosine, cosine >= 0.99)
        for name, (seconds, cosine) in by_name.items()
    }


def names(variants):
    return [variant.name for variant in variants]


def test_precisions_are_combined_with_the_rewrites_that_did_no_harm():
    assert names(plan.speed_rewrites(TEXT)) == ["fp32+no-guard"]
    assert names(plan.precisions(TEXT, trials(fp32=(10, 1), no_guard=(6, 1)))) == [
        "int8-dynamic+no-guard",
        "int8+no-guard",
        "8da4w+no-guard",
        "int8-dynamic+no-guard+embeddings",
        "fp16+no-guard",
    ]
    for harmful in ({"channels_last": (12, 1)}, {"channels_last": (5, 0.5)}, {}):
        assert names(plan.precisions(IMAGES, trials(fp32=(10, 1), **harmful))) == [
            "int8-dynamic",
            "int8",
            "fp16",
        ]


def test_only_a_variant_that_could_win_is_repaired():
    tried = trials(
        fp32=(10, 1), int8_dynamic=(5, 0.999), int8=(4, 0.3), int8__no_guard=(3, 0.3), fp16=(1, 0.3)
    )
    tried[Variant("8da4w")] = Trial(7, 0.9, False)
    assert names(plan.worth_repairing(list(tried), tried)) == ["int8+no-guard"]


@pytest.mark.parametrize(
    ("facts", "has_data", "codes"),
    [
        (TEXT, False, ["one-example", "made-up-inputs"]),
        (replace(TEXT, is_held_out=True), True, ["one-example"]),
        (replace(TEXT, is_held_out=True, examples=4), True, []),
        (IMAGES, False, ["built-in-inputs"]),
        (IMAGES, True, []),
    ],
)
def test_it_says_what_accuracy_rests_on(facts, has_data, codes):
    assert [notice.code for notice in plan.accuracy_notices(facts, has_data)] == codes


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((CONVNET / "model.pte",), "only a model that is still to be exported"),
        (("absent.py:build",), "absent.py: no such file"),
        ((f"{MODELS}:outlier", "--variants", "fp32,int3"), "'int3' is not a variant"),
        ((f"{MODELS}:outlier", "--data", "absent.npz"), "absent.npz: no such file"),
        ((f"{MODELS}:outlier", "-o", "mine"), "mine: holds other files"),
        ((f"{MODELS}:outlier", "-o", "theirs"), "theirs: holds another model's variants"),
    ],
)
def test_what_cannot_work_is_refused_before_python_starts(words, cause, capsys):
    for file in (Path("mine/notes.txt"), Path("theirs/.exports/model.txt")):
        file.parent.mkdir(parents=True)
        file.write_text("kept")
    assert main(["tune", *map(str, words), "--python", "absent"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("tuned").exists()


@pytest.mark.capture
@pytest.mark.timeout(1200)
def test_a_model_is_tuned_repaired_stopped_and_made_again(capture_python, capsys):
    random = np.random.default_rng(0)
    features = random.standard_normal((6, 64, 8), np.float32)
    features[..., 0] = 1000
    np.savez("data.npz", features=features, ids=random.integers(1000, size=(6, 64)))
    fast = "int8-dynamic+no-guard+embeddings"
    words = ["--data", "data.npz", "--python", str(capture_python), "--threads", "1", "--format", "json"]
    assert main(["tune", f"{MODELS}:outlier", "--variants", f"{fast},fp16", "-o", "out", *words]) == 0
    printed = capsys.readouterr().out
    ranking = json.loads(printed)
    rows = {row["label"]: row for row in ranking["profiles"]}
    mended = f"{fast}+1-float"
    assert list(rows) == ["fp32", fast, "fp16", mended]
    assert rows["fp16"]["latency"] is None
    assert rows["fp16"]["reason"] == "The export failed: AssertionError: no halves here."
    assert rows["fp32"]["cosine"] == pytest.approx(1)
    assert rows[fast]["cosine"] < 0.9 < 0.99 < rows[mended]["cosine"] < 1
    assert rows[mended]["program_bytes"] < rows["fp32"]["program_bytes"] / 3
    assert ranking["best"] == min("fp32", mended, key=lambda label: rows[label]["latency"])
    assert f"{mended} keeps 1 of 3 layers in float: second." in printed
    with np.load(f"out/{mended}/held_out.npz") as held_out:
        assert held_out["reference_0"].shape == (3, 1, 64, 16)

    script = shutil.copy(f"out/{mended}/export.py", "alone.py")
    subprocess.run([capture_python, "-I", script, "again.pte"], check=True)
    assert Path("again.pte").read_bytes() == Path(f"out/{mended}/model.pte").read_bytes()

    steps = []

    def stop_after_the_trials(name, step, fraction):
        steps.append(step)
        if name == "fp32" and step.startswith("about"):
            monitor.cancelled.set()

    monitor = Monitor(stop_after_the_trials)
    capture = CaptureRequest(f"{MODELS}:outlier", output=Path("out"), python=str(capture_python))
    stopped = tune(TuneRequest(capture, ("fp32",), Path("data.npz")), monitor)
    assert "exported earlier" in steps
    assert "exporting" not in steps
    assert stopped.is_interrupted
    assert [row.label for row in stopped.ranking.rows if row.latency] == ["fp32"]
    assert "interrupted" in [notice.code for notice in stopped.ranking.notices]


@pytest.mark.capture
def test_the_parts_that_run_in_the_users_python(capture_python, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", standalone_script(""))
    subprocess.run([capture_python, MODELS.with_name("standalone_checks.py")], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="the runner is a shell script")
def test_a_runner_is_judged_on_each_held_out_input(tmp_path):
    """This one returns the first four values of its input."""
    writes = '--output_file=*) head -c 16 "$input" > "${w#*=}-0.bin"'
    echoes = f"for w; do case $w in --inputs=*) input=${{w#*=}};; {writes};; esac; done"
    runner = script(tmp_path / "runner", f"{echoes}; {WRITES_DUMP}")
    request = CaptureRequest(str(CONVNET / "model.pte"), runner=runner, runs=7, warmup=3)
    model = prepare_model(request, tmp_path / "model", Monitor())
    for at in range(2):
        np.savez(f"inputs-{at}.npz", np.full(model.interface.tensors[0].sizes, at + 1.0))
        np.savez(f"results-{at}.npz", np.full((1, 4), 5.0))
    model = dataclasses.replace(
        model,
        feed=given_feed(model.interface, [Path("inputs-1.npz")]),
        held_out=HeldOutExamples.read(model.interface, tmp_path, 2),
    )
    assert not run_experiments(
        [Experiment("one", Path("out"), request, model=model)], request, Path("out"), Monitor(), []
    )
    held_out = held_out_of(open_profile([Path("out")]))
    assert held_out.outputs[0].tolist() == [[[1] * 4], [[2] * 4]]
    assert held_out.references[0].tolist() == [[[5] * 4]] * 2
    assert {sum(word.startswith("--inputs=") for word in call) for call in calls_in(tmp_path)} == {1}
