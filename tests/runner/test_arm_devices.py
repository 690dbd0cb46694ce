"""The aarch64 runner under QEMU."""

import json
import subprocess
from pathlib import Path

import pytest

import etstudio
from tests.capture.support import CONVNET, capture, manifest_of
from tests.support import FIXTURES

pytestmark = pytest.mark.runner

PROGRAM = CONVNET / "model.pte"
BRIEF = ("--runs", 1, "--warmup", 0, "--threads", 1)


def convolutions(folder):
    (method,) = etstudio.load(folder).to_dict()["methods"]
    kernels = [kernel for own in method["instructions"] for kernel in own["kernels"]]
    modules = {node["name"]: node["module"] for node in method["nodes"]}
    return [(k["name"], modules[k["nodes"][0]]) for k in kernels if "GEMM" in k["name"]]


def test_sme_off_against_on_over_ssh(board, arm, capsys):
    assert capture(PROGRAM, "--ssh", "board", "--sme", "both", "--runs", 4, "--rounds", 2, "-o", "out") == 0
    assert "SME (off against on)" in capsys.readouterr().out
    off, on = convolutions("out/sme_off"), convolutions("out/sme_on")
    assert all("F32" in name and "PF32" not in name for name, _ in off)
    assert all("PF32" in name for name, _ in on)
    assert [module for _, module in off] == [module for _, module in on]
    assert len({module for _, module in on}) == len(on) > 1
    traced = [line for line in (arm / "starts").read_text().splitlines() if ".etdp" in line]
    assert ["--sme=on" in line for line in traced] == [False, True, False, True]
    for state in ("off", "on"):
        manifest = manifest_of(Path(f"out/sme_{state}"))
        assert manifest["sme"] == ("sme2" in manifest["processor"]["features"]) == (state == "on")
        assert manifest["device"]["host"] == "board"
        assert manifest["ceilings"]["flops"]
    (kept,) = (board / "my cache/etstudio").iterdir()
    assert kept.name.startswith("etstudio-runner-")

    listing = f"env -i '{kept}/ld-linux-aarch64.so.1' --library-path '{kept}' --list '{kept}/etstudio-runner'"
    loaded = subprocess.check_output(["ssh", "board", listing], text=True)
    assert {str(kept) in line for line in loaded.splitlines() if "=>" in line} == {True}


def test_a_phone_keeps_the_runner_until_its_checksum_differs(phone, arm):
    def times_sent():
        assert capture(PROGRAM, "--adb", "--tensors", *BRIEF) == 0
        return sum('"push"' in line and "runner.tar" in line for line in (phone / "calls").open())

    assert [times_sent(), times_sent()] == [1, 1]
    (kept,) = (phone / "tmp").iterdir()
    (kept / "libexecutorch.so").write_bytes(b"cut short")
    assert times_sent() == 2
    assert all("PF32" in name for name, _ in convolutions("captures/model-3"))


def test_a_kit_config_with_no_runner_switches_sme_by_name(phone, capsys):
    experiments = [{"name": name, "runs": 1, "warmup": 0} for name in ("sme2_off", "sme2_on")]
    Path("kit.json").write_text(json.dumps({"model": str(PROGRAM), "experiments": experiments}))
    assert capture("kit.json", "--adb", "--tensors", "-o", "out") == 0
    assert "sme2_off_t1 (A) against sme2_on_t1 (B)" in capsys.readouterr().out
    for state in ("off", "on"):
        assert {"PF32" in name for name, _ in convolutions(f"out/model_sme2_{state}_t1")} == {state == "on"}


def test_a_processor_with_no_sme_is_told_so(phone, arm, capsys):
    (arm / "cpu").write_text("cortex-a76")
    assert capture(PROGRAM, "--adb", "--sme", "both", "-o", "out") == 4
    assert "Cortex-A76) has no SME" in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_missing_backend_is_named(phone, capsys):
    assert capture(FIXTURES / "convnet_vulkan/model.pte", "--adb") == 4
    last = capsys.readouterr().err.splitlines()[-1]
    assert "no VulkanBackend" in last
    assert "--runner" in last


def test_a_board_that_drops_off_leaves_no_half_capture(board, arm, capsys):
    # In the second round the server stops, and so does the session's own sshd.
    own_sshd = 'p=$$; until grep -q ^sshd /proc/$p/comm; do p=$(cut -d" " -f4 /proc/$p/stat); done'
    (arm / "hook").write_text(f'case "$*" in *run-2*) {own_sshd}; kill $(cat {board}/pid) $p; exit;; esac\n')
    assert capture(PROGRAM, "--ssh", "board", "--runs", 2, "--rounds", 2, "-o", "out") == 4
    assert "went away" in capsys.readouterr().err.splitlines()[-1]
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("emptied", "expected"), [("key.pub", "ssh-copy-id board"), ("known_hosts", "Run `ssh board` once")]
)
def test_ssh_trouble_names_its_cure(board, capsys, emptied, expected):
    (board / emptied).write_text("")
    assert capture(PROGRAM, "--ssh", "board") == 4
    assert expected in capsys.readouterr().err.splitlines()[-1]
