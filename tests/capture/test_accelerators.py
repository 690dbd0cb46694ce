"""Captures for Ethos-U, Vulkan and OpenVINO."""

import shlex
import shutil
from pathlib import Path

import pytest

import etstudio
from tests.capture.support import capture, manifest_of, script
from tests.support import FIXTURES, unpacked

MODEL = f"{FIXTURES / 'ethos_u/npu_models.py'}:gated"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--backend", "vulkan"], "with --runner"),
        (["--backend", "ethos-u55-128", "--dtype", "fp16"], "is exported as int8, not fp16"),
        (["--backend", "openvino", "--dtype", "int8"], "is exported as fp32, not int8"),
        (["--backend", "ethos-u85-256", "--runs", 5], "--runs does not go with an Ethos-U"),
    ],
)
def test_what_a_backend_cannot_do_is_refused_before_the_export(capsys, words, expected):
    assert capture(MODEL, *words) == 2
    assert expected in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.capture
def test_ethos_u_is_estimated_in_every_partition_with_no_board(capture_python, capsys):
    assert capture(MODEL, "--backend", "ethos-u85-256", "--python", capture_python, "-o", "a folder") == 0
    printed = capsys.readouterr().out
    assert "by estimated cycles" in printed and "Threads" not in printed
    report = etstudio.load("a folder").to_dict()
    [method] = report["methods"]
    assert (report["warnings"], method["runs"]) == ([], 0)
    summaries = [path.read_text() for path in Path("a folder").glob("*summary*")]
    totals = [int(text.rpartition(",")[2]) for text in summaries]
    assert sorted(own["estimated_cycles"] for own in method["partitions"]) == sorted(totals)
    assert len(totals) == 2
    assert {path.name for path in Path("a folder").iterdir()} == {
        *manifest_of(Path("a folder"))["sha256"],
        "manifest.json",
    }


@pytest.mark.capture
@pytest.mark.parametrize(
    "words", [[MODEL, "--backend", "openvino"], [FIXTURES / "convnet_openvino/model.pte"]]
)
def test_a_missing_openvino_gets_its_install_command(capture_python, capsys, words):
    assert capture(*words, "--python", capture_python) == 4
    assert 'pip install "executorch[openvino]"' in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.capture
def test_a_vulkan_export_fits_a_real_trace_of_the_same_model(capture_python, tmp_path):
    """No runner here has Vulkan, so this one hands over a dump from a software GPU."""
    traced = unpacked("vulkan/convnet")
    shutil.copy(FIXTURES / "models.py", tmp_path)
    Path("net.py").write_text(
        "import models, torch\ndef build():\n    return models.ConvNet(), (torch.randn(1, 3, 32, 32),)\n"
    )
    runner = script(tmp_path / "bin/runner", f'cp {shlex.quote(str(traced / "run.etdp"))} "$dump"')
    [expected] = etstudio.load(traced).to_dict()["methods"]
    words = "--runner", runner, "--runs", expected["runs"], "--warmup", 0, "--python", capture_python
    assert capture("net.py:build", "--backend", "vulkan", *words, "-o", "out") == 0
    [method] = etstudio.load("out").to_dict()["methods"]
    ours, theirs = (
        [kernel["nodes"] for call in own["instructions"] for kernel in call["kernels"]]
        for own in (method, expected)
    )
    assert ours == theirs and any(ours)
