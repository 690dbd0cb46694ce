import json
import shutil
import sys
from pathlib import Path

import pytest

import etstudio
from tests.capture.support import (
    CONVNET,
    NEON_ADD,
    SME2_GEMM,
    TEN_RUNS,
    WRITES_DUMP,
    calls_in,
    capture,
    has_ended,
    manifest_of,
    script,
    wait_until,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in device needs sh and taskset")

PROGRAM = CONVNET / "model.pte"


def on_device(runner, *words):
    return capture(PROGRAM, "--runner", runner, "--adb", "-o", "out", *TEN_RUNS, *words)


def config(**experiment):
    Path("config.json").write_text(
        json.dumps(
            {"model": "my model's.pte", "experiments": [{"name": "one", "runs": 7, "warmup": 3} | experiment]}
        )
    )
    shutil.copy(PROGRAM, "my model's.pte")
    return "config.json"


def test_it_pushes_runs_pulls_and_cleans_up(tmp_path, device):
    body = f'test -f "${{1#*=}}" && test -f "${{LD_LIBRARY_PATH%%:*}}/libc++_shared.so" && {WRITES_DUMP}'
    runner = script(tmp_path / "build dir" / "executor runner", body)
    runner.with_name("libc++_shared.so").touch()
    assert on_device(runner) == 0
    assert etstudio.load("out").to_dict()["methods"][0]["runs"] == 7
    assert manifest_of(Path("out"))["device"]["model"] == "stand-in ro.product.model"
    assert not list((device / "tmp").iterdir())


def test_the_runner_is_pinned_to_the_cores_asked_for(tmp_path, device):
    import psutil

    mask = 1 << psutil.Process().cpu_affinity()[-1]
    runner = script(tmp_path / "runner", f"taskset -p $$; {WRITES_DUMP}")
    assert on_device(runner, "--cpu-affinity", hex(mask)) == 0
    assert f"affinity mask: {mask:x}\n" in Path("out/run.log").read_text()


def test_arguments_reach_the_runner_as_they_were_written(tmp_path, device):
    awkward = ["--note=two words", "--tag=it's; echo $HOME > leaked", "$(touch leaked)", "*", ""]
    assert capture(config(runner_path=str(script(tmp_path / "runner")), extra_args=awkward), "--adb") == 0
    (call,) = calls_in(tmp_path)
    assert call[3:-2] == awkward
    assert (tmp_path / "android" / "my model's_one_t1" / "run.etdp").exists()


@pytest.mark.parametrize("is_old", [False, True])
def test_a_crash_is_never_answered_with_a_dump(tmp_path, device, capsys, is_old):
    if is_old:
        (device / "old").touch()
    stale = "01-01 1 1 E ExecuTorch: Backend OldBackend is not registered."
    (device / "logcat").write_text(f"{stale}\n")
    logs = f'echo "01-01 $$ $$ E ExecuTorch: its last words" >> {device}/logcat'
    assert on_device(script(tmp_path / "runner", f"{WRITES_DUMP}; {logs}; kill -SEGV $$")) == 4
    errors = capsys.readouterr().err
    assert "SIGSEGV" in errors
    assert "its last words" in errors
    assert not Path("out").exists()
    assert not list((device / "tmp").iterdir())


def test_a_round_that_writes_nothing_does_not_get_the_one_before(tmp_path, device, capsys):
    runner = script(tmp_path / "runner", f"test -f once && exit; touch once; {WRITES_DUMP}")
    assert on_device(runner, "--runs", 14, "--rounds", 2) == 4
    assert "wrote no dump" in capsys.readouterr().err


def test_a_time_out_ends_the_runner_on_the_device(tmp_path, device):
    runner = script(tmp_path / "runner", f"echo $$ > {tmp_path}/pid; exec sleep 600")
    assert on_device(runner, "--timeout", 3) == 4
    wait_until(lambda: has_ended(Path("pid").read_text()))
    assert not list((device / "tmp").iterdir())


@pytest.mark.parametrize(
    ("listed", "words", "expected"),
    [
        ("", [], "no Android device"),
        ("one\tdevice\ntwo\tdevice\n", [], "one, two. Choose one with --serial"),
        ("one\tunauthorized\n", [], "allow USB debugging"),
        ("one\toffline\n", [], "Reconnect"),
        ("one\tno permissions (missing udev rules?); see [url]\n", [], "udev rule"),
        ("one\tdevice\n", ["--serial", "two"], "no device two"),
        ("one\tdevice\n", ["--remote-device", "phone.invalid:5555"], "cannot connect"),
    ],
)
def test_device_trouble_names_its_cure(tmp_path, device, capsys, listed, words, expected):
    (device / "devices").write_text(listed)
    assert on_device(script(tmp_path / "runner"), *words) == 4
    assert expected in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("serial", "other", "words"),
    [
        ("adb-R5C (2)._adb-tls-connect._tcp", "", []),
        ("phone1", "emulator-5554\toffline\n", []),
        ("phone.invalid:5555", "phone1\tdevice\n", ["--remote-device", "phone.invalid"]),
    ],
)
def test_the_device_that_was_meant_is_found(tmp_path, device, serial, other, words):
    (device / "devices").write_text(f"{other}{serial}\tdevice\n")
    assert on_device(script(tmp_path / "runner"), *words) == 0
    assert manifest_of(Path("out"))["device"]["serial"] == serial


def test_no_adb(tmp_path, monkeypatch, capsys):
    for name in ("PATH", "ANDROID_HOME", "ANDROID_SDK_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    assert on_device(script(tmp_path / "runner")) == 4
    assert "platform tools" in capsys.readouterr().err


@pytest.mark.parametrize("can_be_cleared", [True, False])
def test_a_kernel_log_comes_from_logcat_of_the_remote_device(tmp_path, device, capsys, can_be_cleared):
    if not can_be_cleared:
        (device / "old").touch()
    (device / "devices").write_text("phone1\tdevice\nphone.invalid:5555\tdevice\n")
    line = "01-01 7 7 I XNNPACK : Using gemm microkernel '{}'."
    (device / "logcat").write_text(line.format(NEON_ADD) + "\n")
    runner = script(tmp_path / "runner", f'echo "{line.format(SME2_GEMM)}" >> {device}/logcat')
    assert (
        capture(config(runner_path=str(runner), mode="xnntrace"), "--remote-device", "phone.invalid:5555")
        == 0
    )
    report = capsys.readouterr().out
    assert SME2_GEMM in report
    assert NEON_ADD not in report
    assert "phone1" not in (device / "calls").read_text()
