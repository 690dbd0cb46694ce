"""What a capture records of its set-up."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import etstudio
from etstudio.capture.processors import processor_in
from etstudio.capture.revisions import revision_of
from etstudio.loading.opening import open_profile
from etstudio.readers.manifest import Processor
from etstudio.readers.outputs import outputs_of
from tests.capture.support import CONVNET, TEN_RUNS, WRITES_DUMP, capture, manifest_of, script
from tests.support import FIXTURES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs sh, git and /proc/cpuinfo")

CORE = "processor\t: 0\nFeatures\t: fp asimd aes asimddp sme sme2\nCPU implementer\t: {}\nCPU part\t: {}\n\n"


def git(*words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", "-C", "tree", *identity, *words], text=True).strip()


@pytest.fixture
def tree():
    Path("tree").mkdir()
    shutil.copy(CONVNET / "model.pte", "tree")
    Path("tree/net.py").write_text("first")
    git("init", "-q")
    git("add", "net.py")
    git("commit", "-qm", "First")
    return Path("tree")


def test_a_capture_says_what_ran_where_and_at_which_commit(tmp_path, tree):
    runner = script(tmp_path / "runner", f"echo Resetting threadpool with num threads = 6; {WRITES_DUMP}")
    assert capture(tree / "model.pte", "--runner", runner, "-o", tree / "before", *TEN_RUNS) == 0
    manifest = manifest_of(tree / "before")
    assert (manifest["label"], manifest["threads"], manifest["runtime"]) == ("before", 6, "runner")
    assert (manifest["revision"]["commit"], manifest["revision"]["is_clean"]) == (
        git("rev-parse", "HEAD"),
        True,
    )
    assert manifest["processor"]["name"]
    files = [file for file in (tree / "before").iterdir() if file.name != "manifest.json"]
    assert manifest["sizes"] == {file.name: file.stat().st_size for file in files}


def test_a_changed_or_untracked_source_is_not_clean(tree):
    (tree / "new.py").touch()
    assert [revision_of(tree / name).is_clean for name in ("net.py", "new.py")] == [True, False]
    (tree / "net.py").write_text("second")
    assert revision_of(tree / "model.pte").is_clean is False
    shutil.rmtree(tree / ".git")
    assert revision_of(tree / "net.py") is None


@pytest.mark.parametrize(("setting", "is_clean"), [("core.fsmonitor", False), ("filter.mine.clean", None)])
def test_no_program_that_a_repository_names_is_run(tmp_path, tree, setting, is_clean):
    git("config", setting, str(script(tmp_path / "named", "true")))
    (tree / ".gitattributes").write_text("* filter=mine\n")
    (tree / "net.py").write_text("later")
    assert revision_of(tree / "net.py").is_clean is is_clean
    assert not Path("calls").exists()
    git("status")
    assert Path("calls").exists()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], ["old", "new"]),
        (["--label", "main", "--label", "my change"], ["main", "my change"]),
        (["--label", "int8"], ["int8 old", "int8 new"]),
    ],
)
def test_two_models_get_labels_that_tell_them_apart(tmp_path, words, expected):
    for folder in ("old", "new"):
        shutil.copytree(CONVNET, folder)
    options = ("--runner", script(tmp_path / "runner"), "--rounds", 1, "-o", "out", *TEN_RUNS)
    assert capture("old/model.pte", "--vs", "new/model.pte", *options, *words) == 0
    assert [manifest_of(Path("out", side))["label"] for side in "ab"] == expected


def test_a_runner_that_can_write_outputs_is_asked_to(tmp_path):
    values = np.arange(4, dtype=np.float32)
    values.tofile("values")
    writes = f'for w; do case $w in --output_file=*) cp {tmp_path}/values "${{w#*=}}-0.bin";; esac; done'
    runner = script(tmp_path / "runner", f"{writes}; {WRITES_DUMP}")
    assert capture(CONVNET / "model.pte", "--runner", runner, "-o", "out", *TEN_RUNS) == 0
    outputs = outputs_of(open_profile([Path(shutil.make_archive("sent", "zip", ".", "out"))]))
    assert {name: array.tolist() for name, array in outputs.items()} == {"output_0": [values.tolist()]}


def test_only_a_captures_unit_is_known():
    folder = FIXTURES / "etstudio_0_1/xnnpack"
    for path, is_assumed in ((folder, False), (folder / "run.etdp", True)):
        report = etstudio.load(path).to_dict()
        assert (report["unit"], report["unit_assumed"]) == ("ns", is_assumed)


def test_an_arm_chip_goes_by_its_cores():
    cpuinfo = CORE.format("0x41", "0xd05") * 2 + CORE.format("0x41", "0xd44") + CORE.format("0x51", "0x001")
    assert processor_in(cpuinfo.replace("\n", "\r\n")) == Processor(
        "2× Cortex-A55 + 1× Cortex-X1 + 1× core 0x51/0x1", ["asimd", "asimddp", "sme", "sme2"]
    )
    assert processor_in("") is None
