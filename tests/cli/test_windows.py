"""What only Windows does: cmd's quoting, files that cannot be replaced while open, consoles and Ctrl-C."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from etstudio.capture.folders import reserved
from etstudio.cli import main
from etstudio.util.escaping import command_line
from tests.capture.support import CONVNET, TEN_RUNS, capture, has_ended, manifest_of, wait_until
from tests.support import DUMP, PROGRAM, files

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it is about Windows")

ETSTUDIO = [sys.executable, "-m", "etstudio"]
ODD_NAME = "R&D (модель) 模型's"
WRITES_DUMP = f"""
import shutil, sys
(dump,) = (word.partition("=")[2] for word in sys.argv if word.startswith("--etdump_path="))
shutil.copyfile({str(CONVNET / DUMP)!r}, dump)
"""
# Only a process on the same console can press its keys.
PRESSES_CTRL_C = """
import ctypes, pathlib, signal, subprocess, sys, time
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
signal.signal(signal.SIGINT, lambda *_: None)
command = subprocess.Popen(sys.argv[2:])
while command.poll() is None and not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.1)
ctypes.windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
sys.exit(command.wait())
"""


def runner(folder, body=WRITES_DUMP):
    (folder / "runner.py").write_text(body, "utf-8")
    (folder / "runner.cmd").write_text(f'@"{sys.executable}" "%~dp0runner.py" %*\n')
    return folder / "runner.cmd"


def trace(folder, *words):
    return capture(CONVNET / PROGRAM, "--runner", runner(folder), *TEN_RUNS, *words)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("word", ["plain", "a b", "a&b", "(x)^y", "C:\\a b\\", "it's", "模型 é", "a,b;c", ""])
def test_a_printed_command_gives_cmd_the_same_words(word):
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", word, "next"]
    assert json.loads(subprocess.check_output(command_line(echo), shell=True)) == [word, "next"]


def test_a_capture_prints_a_command_that_opens_it(tmp_path, capsys):
    assert trace(tmp_path, "-o", tmp_path / "my runs é") == 0
    assert f'etstudio open "{tmp_path / "my runs é"}"' in capsys.readouterr().err


def test_names_in_any_alphabet_reach_a_pipe_as_utf8_whatever_the_code_page(tmp_path):
    folder = shutil.copytree(CONVNET, tmp_path / ODD_NAME)
    dump = (folder / DUMP).rename(folder / f"{ODD_NAME}.etdp")
    environment = os.environ | {"PYTHONIOENCODING": "cp437", "PYTHONUTF8": "0"}
    text = subprocess.check_output([*ETSTUDIO, "report", folder], env=environment).decode()
    assert dump.name in text and "µs" in text
    table = subprocess.check_output([*ETSTUDIO, "report", folder, "--format", "csv"], env=environment)
    assert b"\r\r" not in table


def test_a_report_that_is_open_elsewhere_is_kept(tmp_path, capsys):
    target = tmp_path / "report.csv"
    target.write_text("old")
    with target.open():
        assert main(["report", str(CONVNET), "--format", "csv", "-o", str(target)]) == 2
    assert f"{target}: cannot be written" in capsys.readouterr().err
    assert contents(tmp_path) == {target.name: b"old"}


def test_a_capture_with_a_file_open_elsewhere_is_kept_whole(tmp_path, capsys):
    out = tmp_path / "out"
    assert trace(tmp_path, "-o", out, "--label", "first") == 0
    before = contents(out)
    with (out / DUMP).open():
        assert trace(tmp_path, "-o", out, "--overwrite") == 2
    assert DUMP in capsys.readouterr().err
    assert contents(out) == before
    assert trace(tmp_path, "-o", out, "--overwrite", "--label", "second") == 0
    assert manifest_of(out)["label"] == "second"


def test_two_captures_cannot_share_a_folder(tmp_path, capsys):
    with reserved(tmp_path / "out", overwrite=False):
        assert trace(tmp_path, "-o", tmp_path / "out") == 2
    assert "another capture is being made" in capsys.readouterr().err
    assert trace(tmp_path, "-o", tmp_path / "out") == 0


def test_the_exit_code_is_the_same_with_nobody_listening():
    reader, writer = os.pipe()
    os.close(reader)
    report = [*ETSTUDIO, "report", *files("stack_base"), "--format", "json"]
    done = subprocess.run(report, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_ends_the_runner_and_what_it_started_and_leaves_nothing(tmp_path):
    note = tmp_path / "pid"
    hangs = f"""
import os, pathlib, time
new = pathlib.Path({str(note)!r} + ".new")
new.write_text(str(os.getpid()))
new.rename({str(note)!r})
time.sleep(600)
"""
    words = ["capture", CONVNET / PROGRAM, "--runner", runner(tmp_path, hangs), "-o", tmp_path / "out"]
    pressing = [sys.executable, "-c", PRESSES_CTRL_C, note, *ETSTUDIO, *words]
    done = subprocess.run(
        pressing, creationflags=subprocess.CREATE_NO_WINDOW, capture_output=True, timeout=60
    )
    assert done.returncode == 130, done.stderr
    wait_until(lambda: has_ended(note.read_text()))
    assert not (tmp_path / "out").exists()
