"""The runner on this machine, where it can be held against the Python runtime."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import etstudio
from etstudio.cli import main
from tests.capture.support import CONVNET, capture, manifest_of
from tests.support import FIXTURES

pytestmark = pytest.mark.runner

MODELS = Path(__file__).with_name("awkward_model.py")


def method_of(folder):
    report = etstudio.load(folder).to_dict()
    assert not {"mismatch", "changed-file"} & {warning["code"] for warning in report["warnings"]}
    return next(method for method in report["methods"] if method["runs"])


def outputs_of(folder):
    with np.load(Path(folder, "outputs.npz")) as outputs:
        return dict(outputs)


def test_outputs_and_logged_tensors_equal_the_python_runtimes(capture_python, phone):
    words = (CONVNET / "model.pte", "--tensors", "--threads", 1)
    assert capture(*words, "--python", capture_python, "-o", "python") == 0
    assert capture(*words, "--builtin-runner", "-o", "here") == 0
    assert capture(*words, "--adb", "-o", "emulated") == 0
    expected = outputs_of("python")
    assert expected["output_0"].std() > 0
    np.testing.assert_equal(outputs_of("here"), expected)
    np.testing.assert_allclose(outputs_of("emulated")["output_0"], expected["output_0"], atol=1e-5)
    here, python = (method_of(folder)["tensors"] for folder in ("here", "python"))
    assert (here.pop("buffer"), python.pop("buffer")) == ("here/run.debug.bin", "python/run.debug.bin")
    assert here == python


def test_every_kind_of_input_and_output_passes_through_a_tuning(capture_python, capsys):
    words = ["--variants", "fp32", "--builtin-runner", "--python", str(capture_python), "--runs", "3"]
    assert main(["tune", f"{MODELS}:build", *words, "-o", "out", "--format", "json"]) == 0
    assert manifest_of(Path("out/fp32"))["versions"]["runner"] == "etstudio-runner"
    with np.load("out/fp32/held_out.npz") as held_out:
        for at in range(3):
            assert held_out[f"reference_{at}"].std() > 0
            np.testing.assert_allclose(held_out[f"output_{at}"], held_out[f"reference_{at}"], atol=1e-5)


def test_a_program_needs_no_python_and_is_timed_without_the_tracer_too(capsys):
    assert capture(CONVNET / "model.pte", "--runs", 7, "--rounds", 2, "--threads", 2, "-o", "out") == 0
    manifest, method = manifest_of(Path("out")), method_of("out")
    assert (method["runs"], manifest["threads"], manifest["sme"]) == (7, 2, None)
    assert len(manifest["untraced"]["run_ns"]) == 7
    assert method["untraced"]["median"] == np.median(manifest["untraced"]["run_ns"])
    assert method["memory"]["planned_bytes"] < method["untraced"]["peak_resident_bytes"] < 60e6
    assert "Tracing adds" in capsys.readouterr().out


def test_the_chosen_method_runs():
    assert capture(FIXTURES / "two_methods/model.pte", "--method", "encode", "-o", "out") == 0
    assert method_of("out")["name"] == "encode"


def test_rounds_hold_whole_generations():
    with zipfile.ZipFile(FIXTURES / "generations.zip") as archive:
        program = archive.extract("separate.pte")
    words = ("--method", "decode", "--prompt-tokens", 2, "--new-tokens", 2, "--runs", 3, "--rounds", 2)
    assert capture(program, *words, "-o", "out") == 0
    assert [own["runs"] for own in manifest_of(Path("out"))["dumps"].values()] == [8, 4]
    assert method_of("out")["generation"]
    assert method_of("out")["untraced"]["median"] > 0


def test_a_missing_operator_is_named(capsys):
    assert capture(FIXTURES / "llm_8da4w/model.pte") == 4
    last = capsys.readouterr().err.splitlines()[-1]
    assert "no kernel for llama::" in last
    assert "--runner" in last


def test_it_keeps_to_the_cores_asked_for(device, capsys):
    Path("kit.json").write_text(
        json.dumps(
            {
                "model": str(CONVNET / "model.pte"),
                "experiments": [{"name": "x", "cpu_affinity": hex(1 << 63)}],
            }
        )
    )
    assert capture("kit.json", "--adb", "-o", "refused") == 4
    assert "affinity was refused" in capsys.readouterr().err
    assert capture(CONVNET / "model.pte", "--adb", "--cpu-affinity", "0x1", "-o", "out") == 0
    assert manifest_of(Path("out"))["threads"] == 1
