"""With ExecuTorch itself. Importing it takes ten seconds a process, so each test checks much."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import etstudio
from etstudio.loading.opening import open_profile
from etstudio.readers.outputs import outputs_of
from etstudio.readers.tensor_log import read_tensor_log
from tests.capture.support import CONVNET, capture, manifest_of
from tests.support import FIXTURES

pytestmark = pytest.mark.capture

HERE = Path(__file__).parent
MODELS = HERE / "sample_models.py"
RECIPES = HERE.parents[1] / "docs/getting-the-files.md"


@pytest.fixture
def in_python(capture_python):
    return lambda *words: capture(*words, "--python", capture_python)


@pytest.fixture(scope="module")
def compile_runner(capture_python, tmp_path_factory):
    """Compiles a C++ file by the docs' own command."""

    def build(source):
        folder = tmp_path_factory.mktemp("runner")
        (folder / "main.cpp").write_text(source)
        command = recipe("bash", "g++").replace("$(python ", f"$({capture_python} ")
        subprocess.run(["sh", "-ec", command], cwd=folder, check=True, capture_output=True)
        return folder / "runner"

    return build


@pytest.fixture(scope="module")
def runner(compile_runner):
    return compile_runner((HERE / "runner.cpp").read_text())


def recipe(language, word):
    (block,) = [
        b for b in re.findall(rf"```{language}\n(.*?)```", RECIPES.read_text(), re.DOTALL) if word in b
    ]
    return block


def report_of(*paths):
    report = etstudio.load(*paths).to_dict()
    assert "mismatch" not in [warning["code"] for warning in report["warnings"]]
    return next(method for method in report["methods"] if method["runs"])


def kernel_names(method):
    return " ".join(kernel["name"] for each in method["instructions"] for kernel in each["kernels"])


def logged_tensors(folder):
    """The float32 results of the method."""
    log = read_tensor_log(Path(folder, "run.etdp").read_bytes())
    data = Path(folder, "run.debug.bin").read_bytes()
    assert len(data) == log.buffer_bytes
    results = np.flatnonzero(log.instruction < 0)
    return [np.frombuffer(data, np.float32, log.nbytes[at] // 4, log.offset[at]) for at in results]


def test_one_command_takes_a_module_to_an_open_profile(capture_python, monkeypatch):
    opened = []
    monkeypatch.setattr("etstudio.cli.open.run", lambda arguments: opened.append(arguments.files) or 0)
    words = ("--dtype", "int8", "--runs", 7, "--threads", 1, "-o", "out", "--open")
    assert capture(f"{MODELS}:build", "--python", capture_python, *words) == 0
    assert opened == [[Path("out")]]
    method = report_of("out")
    assert method["runs"] == 7
    assert "QC8" in kernel_names(method)
    convolution = next(node for node in method["nodes"] if node["op"] == "convolution")
    assert (convolution["module"], Path(convolution["source"]["file"]).name) == ("stem", MODELS.name)
    manifest = manifest_of(Path("out"))
    assert manifest["threads"] == 1
    assert {"executorch", "torch", "python"} < manifest["versions"].keys()


def test_int8_leaves_integer_arithmetic_alone(in_python):
    assert in_python(f"{MODELS}:positioned", "--dtype", "int8", "-o", "out") == 0
    assert "QC8" in kernel_names(report_of("out"))


def test_keyword_inputs_dynamic_shapes_and_fp16(in_python, capsys):
    assert in_python(f"{MODELS}:dynamic", "--dtype", "fp16", "-o", "out") == 0
    assert "ran at f16[5, 8], of up to f16[32, 8]" in capsys.readouterr().err
    assert "F16" in kernel_names(report_of("out"))


def test_every_kind_of_input_arrives_and_a_loop_gets_a_larger_debug_buffer(in_python):
    assert in_python(f"{MODELS}:awkward", "--backend", "portable", "--tensors", "-o", "out") == 0
    assert not Path("out/model.etrecord").exists()  # ExecuTorch cannot record a map.
    image, half, looped, single = logged_tensors("out")
    np.testing.assert_array_equal(image, 2 * np.arange(24).reshape(2, 3, 4).transpose(1, 2, 0).ravel())
    assert (half.tolist(), looped.tolist(), single.tolist()) == ([1.5, -3], [2048 * 3 + 0.5] * 40, [4])
    outputs = outputs_of(open_profile([Path("out")]))
    np.testing.assert_array_equal(outputs["output_0"], 2 * np.arange(24).reshape(1, 2, 3, 4))
    assert (outputs["output_1"].tolist(), outputs["output_3"].tolist()) == ([1.5, -3], 4)


def test_tensors_of_two_precisions_compare(in_python):
    a, b = (FIXTURES / case / "model.pte" for case in ("tensors_fp32", "tensors_int8"))
    assert in_python(a, "--vs", b, "--tensors", "-o", "out") == 0
    np.testing.assert_allclose(logged_tensors("out/a"), logged_tensors("out/b"), atol=0.03)
    assert manifest_of(Path("out/a"))["inputs_sha256"] == manifest_of(Path("out/b"))["inputs_sha256"]
    assert any("inflate" in notice.message for notice in open_profile([Path("out/a")]).notices)


def test_tensors_that_the_runtime_cannot_log(in_python, capsys):
    assert in_python(FIXTURES / "convnet_fp16/model.pte", "--tensors") == 4
    assert "export in fp32 or int8" in capsys.readouterr().err


def test_a_language_model_generates_while_its_partner_lacks_a_backend(in_python, capsys):
    program = (FIXTURES / "llm_8da4w/model.pte").read_bytes()
    Path("other.pte").write_bytes(program.replace(b"XnnpackBackend", b"MissingBackend"))
    Path("probe.py").write_text("import torch; print('BLAS threads:', torch.get_num_threads())")
    words = ("--prompt-tokens", 100, "--new-tokens", 12, "--threads", 1, "--import", "probe", "-o", "out")
    assert in_python(FIXTURES / "llm_8da4w/model.pte", "--vs", "other.pte", *words) == 4
    assert "B (other.pte): the runtime has no MissingBackend" in capsys.readouterr().err
    assert report_of("out/a")["runs"] == 13
    assert "BLAS threads: 1\n" in Path("out/a/run.log").read_text()
    assert manifest_of(Path("out/a"))["inputs"] == ["i64[1, 100]", "i64[1]"]


def test_the_export_recipe_then_separate_weights_and_own_kernels(capture_python, in_python):
    shutil.copy(MODELS, "my_model.py")
    separate = (
        "from executorch.exir import ExecutorchBackendConfig as Config\n"
        "apart = to_edge_transform_and_lower(exported).to_executorch(Config(external_constants=True))\n"
        "open('apart.pte', 'wb').write(apart.buffer)\n"
        "apart.write_tensor_data_to_file('.')\n"
    )
    code = recipe("python", "generate_etrecord=True") + recipe("python", "enable_etdump") + separate
    subprocess.run([capture_python, "-c", code], check=True, capture_output=True)
    assert report_of("model.etrecord", "model.pte", "run.etdp")["runs"] == 20
    Path("my_kernels.py").write_text("print('my kernels are in')")
    (data,) = Path().glob("*.ptd")
    assert in_python("apart.pte", "--data", data, "--import", "my_kernels", "-o", "out") == 0
    assert "my kernels are in" in Path("out/run.log").read_text()
    assert Path("out/model.ptd").read_bytes() == data.read_bytes()


def test_the_cpp_recipe(compile_runner):
    shutil.copy(CONVNET / "model.pte", ".")
    subprocess.run([compile_runner(recipe("cpp", "ETDumpGen"))], check=True, capture_output=True)
    assert report_of(CONVNET / "model.etrecord", "run.etdp")["runs"] == 20


@pytest.mark.parametrize("where", [(), ("--adb",)])
def test_a_kit_config_runs_through_to_its_comparison(runner, device, capsys, where):
    experiments = [
        {"name": name, "runner_path": str(runner), "runs": 12, "warmup": 2}
        for name in ("sme2_on", "sme2_off")
    ]
    config = {"model": str(CONVNET / "model.pte"), "output_root": "out", "experiments": experiments}
    Path("config.json").write_text(json.dumps(config))
    assert capture("config.json", *where) == 0
    report = capsys.readouterr().out
    assert "sme2_off_t1 (A) against sme2_on_t1 (B)" in report
    assert report.count("over 12 runs") == 2
    assert report_of("out/model_sme2_on_t1")["runs"] == 12


def test_a_runner_tells_a_slow_layer_and_runs_the_chosen_method(runner):
    slow, base = (FIXTURES / case / "model.pte" for case in ("stack_slow", "stack_base"))
    assert capture(base, "--vs", slow, "--runner", runner, "--threads", 1, "-o", "out") == 0
    (method,) = etstudio.compare(etstudio.load("out/a"), etstudio.load("out/b")).to_dict()["methods"]
    assert method["rows"][0]["module"] == "layers.5"
    assert (
        capture(FIXTURES / "two_methods/model.pte", "--runner", runner, "--method", "encode", "-o", "two")
        == 0
    )
    assert report_of("two")["name"] == "encode"


@pytest.mark.parametrize(
    ("case", "variables", "expected"),
    [
        ("llm_8da4w", {}, "no kernel for llama::"),
        ("convnet_vulkan", {}, "has no VulkanBackend"),
        ("llama_xnnpack", {"ETDUMP_BYTES": "200000"}, "ETDump buffer is full"),
    ],
)
def test_the_runtimes_own_failures_are_explained(runner, monkeypatch, capsys, case, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert capture(FIXTURES / case / "model.pte", "--runner", runner) == 4
    assert expected in capsys.readouterr().err.splitlines()[-1]
