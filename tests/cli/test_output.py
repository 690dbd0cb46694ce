"""Where results go, and what happens when they cannot."""

import json
import os
import shlex
import shutil
import stat
import subprocess
import sys

import pytest

from etstudio.cli import main
from tests.support import FIXTURES, files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's shell and devices")

BASE, SLOW = ([str(path) for path in files(case)] for case in ("stack_base", "stack_slow"))
REPORT = ["report", *BASE, "--format", "json"]
TRIPPED = ["diff", *BASE, "--vs", *SLOW, "--fail-over", "10%"]


@pytest.fixture
def dead_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def run(words, redirection="", **streams):
    command = f"{shlex.join([sys.executable, '-m', 'etstudio', *words])} {redirection}"
    return subprocess.run(command, shell=True, text=True, **({"stderr": subprocess.PIPE} | streams))


@pytest.mark.parametrize(("words", "code"), [(TRIPPED, 1), (REPORT, 0), (["report", "absent"], 2)])
def test_the_exit_code_is_the_same_with_nobody_listening(dead_pipe, words, code):
    assert run(words, stdout=dead_pipe, stderr=dead_pipe).returncode == code
    assert run(words, ">&- 2>&-").returncode == code


@pytest.mark.parametrize(("words", "code"), [(TRIPPED, 1), (REPORT, 2)])
def test_a_full_disk_is_an_error_that_hides_no_tripped_gate(words, code):
    done = run(words, "> /dev/full")
    assert done.returncode == code and "Traceback" not in done.stderr
    assert "standard output: cannot be written (No space left" in done.stderr


def test_a_dash_is_standard_output(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words, key in ((REPORT, "methods"), (["export", *BASE, "--format", "perfetto"], "traceEvents")):
        assert main([*words, "-o", "-"]) == 0
        assert json.loads(capfd.readouterr().out)[key]
    assert main(["export", *BASE, "--format", "kit-csv", "-o", "-"]) == 2
    assert not list(tmp_path.iterdir())


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real.name)
    assert main([*REPORT, "-o", str(link)]) == 0
    assert link.is_symlink() and json.loads(real.read_text())["methods"]
    assert stat.S_IMODE(real.stat().st_mode) == 0o600 and len(list(tmp_path.iterdir())) == 2


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cat", pipe], stdout=(copy := (tmp_path / "copy").open("wb"))), copy:
        assert main([*REPORT, "-o", str(pipe)]) == 0
    assert pipe.is_fifo() and json.loads((tmp_path / "copy").read_text())["methods"]


def test_an_open_descriptor_keeps_what_it_holds(tmp_path):
    with (tmp_path / "summary").open("a") as summary:
        print("before", file=summary, flush=True)
        assert main([*REPORT, "-o", f"/dev/fd/{summary.fileno()}"]) == 0
    assert (tmp_path / "summary").read_text().startswith("before\n{")


@pytest.mark.parametrize(
    "case",
    [
        *(f"tensors_int8/{name}" for name in ("model.etrecord", "model.pte", "run.etdp", "run.debug.bin")),
        "etstudio_0_1/xnnpack/manifest.json",
    ],
)
def test_no_result_is_written_over_another_profiles_file(tmp_path, capsys, case):
    target = shutil.copy(FIXTURES / case, tmp_path)
    (link := tmp_path / "link.bin").symlink_to(target)
    for words in (REPORT, TRIPPED, ["export", *BASE, "--format", "dot"]):
        assert main([*words, "-o", target]) == main([*words, "-o", str(link)]) == 2
    assert "which would be lost" in capsys.readouterr().err
    assert link.read_bytes() == (FIXTURES / case).read_bytes()


def test_a_name_that_is_not_utf_8(tmp_path, capfd):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    paths = [shutil.copy(path, folder / (folder.name + path[-5:])) for path in BASE]
    named = list(map(str, paths))
    commands = [
        *(["report", str(folder), "--format", own] for own in ("text", "json", "csv", "md", "html")),
        *(["diff", *named, "--vs", named[-1], "--format", own] for own in ("text", "json", "md", "html")),
        *(["export", *named, "--format", own] for own in ("perfetto", "dot", "svg", "kit-csv")),
    ]
    for at, words in enumerate(commands):
        assert main([*words, "-o", str(tmp_path / f"{folder.name}{at}")]) == 0, words
    assert main(["report", str(folder / "absent")]) == 2
    assert "Traceback" not in capfd.readouterr().err
