"""Hugging Face models: tiny local ones, and a stand-in hub on this machine."""

import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import etstudio
from etstudio.capture.environment import standalone_script
from etstudio.capture.models import model_stem
from etstudio.capture.request import CaptureRequest
from etstudio.capture.variants import Variant
from tests.capture.support import CONVNET, capture, manifest_of

# Loads each source in one process, since the imports take most of the time.
LOADS_EACH = """
import json, sys
import export_module
from messages import Refusal
for source in json.loads(sys.argv[1]):
    try:
        subject = export_module.load_subject({"imports": [], "source": source})
        inputs = subject.build.inputs[1]
        results = subject.build.model(**inputs)
        answer = {"inputs": {k: list(t.shape) for k, t in inputs.items()}, "samples": subject.samples_text}
        answer |= {"results": [list(t.shape) for t in results]}
        answer |= {"first": subject.samples[0][0].flatten()[:6].tolist()}
    except Refusal as refusal:
        answer = str(refusal)
    print("answer", json.dumps(answer))
"""


def loaded(python, *sources):
    built_in = str(Path(etstudio.__file__).parents[1] / "resources/samples")
    jobs = json.dumps([{"built_in": built_in} | source for source in sources], default=str)
    done = subprocess.run(
        [python, "-c", LOADS_EACH, jobs], cwd=standalone_script(""), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line[7:]) for line in done.stdout.splitlines() if line.startswith("answer ")]


@pytest.fixture(scope="module")
def tiny(capture_python, tmp_path_factory):
    root = tmp_path_factory.mktemp("hub")
    subprocess.run([capture_python, Path(__file__).with_name("tiny_hub_models.py"), root], check=True)
    return root


class RefusingHub(BaseHTTPRequestHandler):
    def do_GET(self):
        if "unreachable" in self.path:
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(401 if "gated" in self.path else 404)
        self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingHub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


def with_config(folder, **config):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.capture
def test_a_folder_is_captured_with_no_script(tiny, capture_python, capsys):
    assert capture(tiny / "speech", "--python", capture_python, "--dtype", "no-guard", "--runs", 3) == 0
    errors = capsys.readouterr().err
    assert "taking its encoder alone" in errors
    assert "etstudio tune " in errors.splitlines()[-1]
    folder = Path("captures/speech-1")
    assert manifest_of(folder)["inputs"] == ["f32[1, 80, 100]"]
    nodes = etstudio.load(folder).to_dict()["methods"][0]["nodes"]
    assert "model.layers.0.self_attn" in {node["module"] for node in nodes if node["op"] == "_softmax"}
    assert "any" not in {node["op"] for node in nodes}


# Feeds a program a prompt and then single tokens, and asks PyTorch with no cache for the same logits.
GENERATES = """
import sys, torch, transformers
from executorch.runtime import Runtime
method = Runtime.get().load_program(sys.argv[2]).load_method("forward")
ids = torch.tensor([[2, 12, 11, 5, 7, 9, 6]])
wanted = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])(ids).logits
for first, end in [(0, 4), (4, 5), (5, 6), (6, 7)] * 2:
    (logits,) = method.execute((ids[:, first:end].contiguous(), torch.tensor([first])))
    torch.testing.assert_close(logits[:, 0], wanted[:, end - 1], atol=1e-4, rtol=1e-3)
"""


@pytest.mark.capture
def test_a_causal_language_model_generates_with_its_cache(tiny, capture_python, capsys):
    assert capture(tiny / "causal", "--python", capture_python, "--prompt", "it is the a and") == 0
    assert "tokens/s" in capsys.readouterr().out
    method = etstudio.load("captures/causal-1").to_dict()["methods"][0]
    wanted = {"prompt_tokens": 7, "prefills": 5, "steps": 80, "is_recorded": True}
    assert method["generation"].items() >= (wanted | {"cache_bytes": 2 * 128 * 16 * 4}).items()
    program = "captures/causal-1/model.pte"
    subprocess.run([capture_python, "-c", GENERATES, tiny / "causal", program], check=True)


@pytest.mark.capture
def test_each_kind_gets_real_inputs_and_each_refusal_one_line(tiny, capture_python, hub, tmp_path):
    own_code = with_config(tmp_path / "own", model_type="acme", auto_map={"AutoConfig": "acme.Config"})
    (own_code / "acme.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    lines = tmp_path / "lines.txt"
    lines.write_text("it is\r\n\r\nthe a\r\n", "utf-16")
    refused = {
        "needs to run code of its own": {"name": own_code},
        "does not know its architecture (acme)": {"name": with_config(tmp_path / "new", model_type="acme")},
        "CLIPModel is not supported": {"name": with_config(tmp_path / "clip", model_type="clip")},
        "has no tokenizer": {"name": with_config(tmp_path / "bare", model_type="bert")},
        "at most 512 tokens": {"name": tiny / "text", "input_size": 513},
        "holds at most 128 tokens": {"name": tiny / "causal", "input_size": 129},
        "120 + 9 tokens do not fit": {"name": tiny / "causal", "prompt_tokens": 120, "new_tokens": 9},
        "generates no tokens": {"name": tiny / "text", "prompt_tokens": 8},
        "not a prompt": {"name": tiny / "image", "prompt": "a cat"},
        "lines.txt is not one": {"name": tiny / "image", "samples": [lines]},
        "lines.txt is not a 16-bit WAV": {"name": tiny / "speech", "samples": [lines]},
        "is gated": {"name": "acme/gated"},
        "has no such model": {"name": "acme/absent"},
        "cannot be reached": {"name": "acme/unreachable"},
    }
    text, prompted, listed, image, *refusals = loaded(
        capture_python,
        {"name": tiny / "text"},
        {"name": tiny / "text", "prompt": "it is the"},
        {"name": tiny / "text", "samples": [lines], "input_size": 6},
        {"name": tiny / "image", "input_size": 48},
        *refused.values(),
    )
    assert (text["inputs"]["input_ids"], text["results"]) == ([1, 128], [[1, 128, 32]])
    assert text["samples"] == "8 built-in texts"
    assert prompted["first"] == [2, 12, 11, 5, 3]
    assert (listed["first"], listed["samples"]) == ([2, 12, 11, 3, 0, 0], "2 given texts")
    assert (image["inputs"], image["results"]) == ({"pixel_values": [1, 3, 48, 48]}, [[1, 5]])
    for cause, refusal in zip(refused, refusals, strict=True):
        assert cause in refusal
        assert "\n" not in refusal
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((CONVNET / "model.pte", "--prompt", "hello"), "--prompt does not go with this model"),
        (("hf:acme/net", "--dtype", "int8+fp16"), "'int8+fp16' is not a variant"),
        (("hf:./absent",), "./absent: no config.json is there"),
        (("hf:acme/net", "--samples", "absent.txt"), "absent.txt: no such file"),
    ],
)
def test_what_cannot_work_is_refused_before_python_starts(words, cause, capsys):
    assert capture(*words, "--python", "absent") == 2
    assert cause in capsys.readouterr().err


def test_names():
    assert model_stem("hf:acme/net-2.5") == "net-2.5"
    assert not CaptureRequest("hf:acme/net.json").is_config
    assert Variant.named("embeddings+No-Guard").name == "fp32+no-guard+embeddings"
