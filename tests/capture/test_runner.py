import hashlib
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import etstudio
from etstudio.capture import session
from etstudio.capture.monitor import Monitor
from etstudio.capture.request import CaptureRequest
from etstudio.capture.session import runs_in_round
from tests.capture.support import (
    CONVNET,
    TEN_RUNS,
    WRITES_DUMP,
    calls_in,
    capture,
    hanging,
    has_ended,
    manifest_of,
    script,
    wait_until,
)
from tests.support import FIXTURES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the runners are shell scripts")

PROGRAM = CONVNET / "model.pte"


def capture_with(runner, *words, model=PROGRAM):
    return capture(model, "--runner", runner, "-o", "out", *TEN_RUNS, *words)


def test_a_capture_opens_elsewhere_without_its_warm_up(tmp_path, capsys):
    assert capture_with(script(tmp_path / "runner"), "--threads", 2) == 0
    printed = capsys.readouterr()
    assert "7 runs" in printed.out
    assert "etstudio open out" in printed.err
    archive = shutil.make_archive("sent", "zip", ".", "out")
    manifest = manifest_of(Path("out"))
    shutil.rmtree("out")
    (method,) = etstudio.load(archive).to_dict()["methods"]
    assert method["runs"] == 7
    assert "stem" in [module["path"] for module in method["modules"]]
    assert manifest["sha256"]["model.pte"] == hashlib.sha256(PROGRAM.read_bytes()).hexdigest()
    assert manifest["dumps"] == {"run.etdp": {"warmup_runs": 3, "runs": 7, "before": None, "after": None}}
    assert (manifest["method"], manifest["threads"]) == ("forward", 2)
    assert manifest["command"][:3] == ["etstudio", "capture", str(PROGRAM)]


def test_an_old_runner_gets_no_flag_that_it_does_not_need(tmp_path):
    capture_with(script(tmp_path / "runner"))
    ((_, *flags),) = calls_in(tmp_path)
    assert [flag.partition("=")[0] for flag in flags] == ["--model_path", "--num_executions", "--etdump_path"]
    assert "--num_executions=10" in flags


def test_inputs_reach_the_runner_as_raw_files_of_the_methods_type(tmp_path):
    values = np.random.default_rng(1).random((1, 3, 32, 32))
    np.save("x.npy", values)
    body = f'for w; do case $w in --inputs=*) cp "${{w#*=}}" {tmp_path}/seen;; esac; done; {WRITES_DUMP}'
    assert capture_with(script(tmp_path / "runner", body), "--inputs", "x.npy") == 0
    assert Path("seen").read_bytes() == values.astype(np.float32).tobytes()


def test_two_models_take_turns_and_each_folder_opens_as_one_profile(tmp_path, capsys):
    runner = script(tmp_path / "runner")
    shutil.copy(PROGRAM, "other.pte")
    assert capture_with(runner, "--vs", "other.pte", "--runs", 21, "--rounds", 3) == 0
    first, second, *rest = [call[1] for call in calls_in(tmp_path)]
    assert first != second
    assert rest == [first, second] * 2
    assert "(A) against other (B)" in capsys.readouterr().out
    for side in ("out/a", "out/b"):
        report = etstudio.load(side).to_dict()
        assert report["methods"][0]["runs"] == 21
        assert "pooled" not in [warning["code"] for warning in report["warnings"]]
    with pytest.raises(etstudio.InputError, match="2 experiments"):
        etstudio.load("out", pool=True)


@pytest.mark.parametrize(("runs", "rounds"), [(7, 5), (1, 5), (100, 5), (3, 1)])
def test_rounds_are_even_and_add_up(runs, rounds):
    sizes = [runs_in_round(runs, rounds, number) for number in range(rounds)]
    assert sum(sizes) == runs
    assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "echo \"ERROR: unknown command line flag 'etdump_path'\"; exit 1",
            "EXECUTORCH_ENABLE_EVENT_TRACER=ON",
        ),
        ("echo \"ERROR: unknown command line flag 'method_name'\"; exit 1", "has no --method_name"),
        ("true", "wrote no dump"),
        (': > "$dump"', "wrote no dump"),
        (f'head -c 900 {CONVNET}/run.etdp > "$dump"', "truncated"),
        (f'cp {FIXTURES}/llama_xnnpack/run.etdp "$dump"', "another program"),
        ("echo 'Missing operator: [3] my::op.out'; kill -ABRT $$", "no kernel for my::op.out"),
        ("echo 'Backend QnnBackend is not registered.'; exit 1", "has no QnnBackend"),
        ("echo 'ETDump emitter out of memory: requested 9, have 2'; kill -ABRT $$", "buffer is full"),
        ("kill -SEGV $$", "SIGSEGV"),
        ("kill -ILL $$", "this processor lacks"),
        ("exit 3", "exit status 3"),
    ],
)
def test_a_failure_names_its_cause_shows_the_log_and_leaves_nothing(tmp_path, capsys, body, expected):
    assert capture_with(script(tmp_path / "runner", f"echo from the runner; {body}")) == 4
    *log, message = capsys.readouterr().err.splitlines()
    assert expected in message
    assert "  | from the runner" in log
    assert not Path("out").exists()


def test_a_dump_with_too_few_runs_is_refused(tmp_path, capsys):
    assert capture_with(script(tmp_path / "runner"), "--runs", 50) == 4
    assert "10 complete runs of 53" in capsys.readouterr().err


def test_a_time_out_ends_the_runner_and_its_children(tmp_path, capsys):
    assert capture_with(script(tmp_path / "runner", hanging(tmp_path / "pids")), "--timeout", 2) == 4
    assert "timed out after 2 s" in capsys.readouterr().err
    wait_until(lambda: all(map(has_ended, Path("pids").read_text().split())))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupt_leaves_no_process_and_no_folder(tmp_path, name):
    runner = script(tmp_path / "runner", hanging(tmp_path / "pids"))
    command = [sys.executable, "-m", "etstudio", "capture", PROGRAM, "--runner", runner, "-o", "deep/out"]
    # A background job inherits an ignored SIGINT.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(Path("pids").exists)
        process.send_signal(getattr(signal, name))
    assert process.returncode == 130
    wait_until(lambda: all(map(has_ended, Path("pids").read_text().split())))
    assert not Path("deep").exists()


def test_an_earlier_capture_goes_only_when_asked_and_only_for_a_good_one(tmp_path, capsys):
    good, bad = script(tmp_path / "good"), script(tmp_path / "bad", "exit 1")
    capture_with(good)
    Path("out/notes.txt").write_text("mine")
    before = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    assert capture_with(good) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert capture_with(bad, "--overwrite") == 4
    assert {file.name: file.read_bytes() for file in Path("out").iterdir()} == before
    shutil.copy(PROGRAM, "alone.pte")
    assert capture_with(good, "--overwrite", model="alone.pte") == 0
    assert {file.name for file in Path("out").iterdir()} == before.keys() - {"model.etrecord"}


@pytest.mark.parametrize("words", [[], ["--overwrite"]])
def test_a_second_capture_cannot_take_a_folder_that_is_being_filled(tmp_path, capsys, words):
    waits = f"touch {tmp_path}/started; until test -f {tmp_path}/go; do sleep 0.05; done; {WRITES_DUMP}"
    runner = script(tmp_path / "slow", waits)
    with ThreadPoolExecutor() as pool:
        request = CaptureRequest(str(PROGRAM), output=Path("out"), runner=runner, runs=7)
        first = pool.submit(session.capture, request, Monitor())
        wait_until(Path("started").exists)
        code = capture_with(script(tmp_path / "quick"), *words)
        Path("go").touch()
    assert (code, first.result().failures) == (2, {})
    assert "another capture is being made there" in capsys.readouterr().err
    assert manifest_of(Path("out"))["runtime"] == "slow"


def test_a_folder_of_other_files_is_never_written_to(tmp_path, capsys):
    shutil.copytree(CONVNET, "out")
    assert capture_with(script(tmp_path / "runner"), "--overwrite") == 2
    assert "holds other files" in capsys.readouterr().err


def test_without_a_folder_each_capture_gets_a_new_one(tmp_path):
    for _ in range(2):
        assert capture(PROGRAM, "--runner", script(tmp_path / "runner"), *TEN_RUNS) == 0
    assert sorted(folder.name for folder in Path("captures").iterdir()) == ["model-1", "model-2"]


def test_a_record_of_another_export_is_left_out(tmp_path, capsys):
    shutil.copy(PROGRAM, "model.pte")
    shutil.copy(FIXTURES / "stack_base/model.etrecord", "model.etrecord")
    assert capture_with(script(tmp_path / "runner"), model="model.pte") == 0
    assert "of another export" in capsys.readouterr().err
    assert not Path("out/model.etrecord").exists()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["missing.pte"], "missing.pte: no such file"),
        ([CONVNET / "run.etdp"], "not an ExecuTorch program"),
        ([PROGRAM, "--method", "decode"], "It has: forward"),
        ([PROGRAM, "--dtype", "int8"], "--dtype does not go with"),
        ([PROGRAM, "--adb", "--import", "kernels"], "--import does not go with"),
        ([PROGRAM, "--runner", "nowhere"], "no such runner"),
        ([PROGRAM, "--runner", PROGRAM, "--tensors"], "--tensors does not go with"),
        ([PROGRAM, "--cpu-affinity", "1; id"], "not a CPU affinity mask"),
        ([PROGRAM, "--data", PROGRAM], "not an ExecuTorch weights file"),
        ([PROGRAM, "--record", FIXTURES / "stack_base/model.etrecord"], "not the ETRecord of"),
        ([PROGRAM, "--prompt-tokens", 4], "not token ids"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(capsys, words, expected):
    assert capture(*words) == 2
    assert expected in capsys.readouterr().err.splitlines()[-1]
    assert not list(Path().iterdir())
