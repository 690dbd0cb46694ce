"""What the command line works out, shows and suggests, so that nobody has to look it up."""

import argparse
from dataclasses import replace
from pathlib import Path

import pytest
import rich.progress

import etstudio
from etstudio.capture.request import CaptureRequest
from etstudio.cli import capturing, main, tune
from tests.support import files

PROFILE = [str(path) for path in files("convnet_xnnpack")]


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.etprofile", "bundle"), ("a.SVG", "svg"), ("a.dot", "dot"), ("a.json", "perfetto")],
)
def test_an_export_takes_its_format_from_its_name(tmp_path, name, format):
    assert main(["export", *PROFILE, "-o", str(tmp_path / name)]) == 0
    assert main(["export", *PROFILE, "--format", format, "-o", str(tmp_path / "named")]) == 0
    assert (tmp_path / name).read_bytes() == (tmp_path / "named").read_bytes()


def test_a_given_format_wins_over_the_name(tmp_path):
    assert main(["export", *PROFILE, "--format", "bundle", "-o", str(tmp_path / "a.svg")]) == 0
    assert etstudio.load(tmp_path / "a.svg").to_dict()["methods"][0]["runs"] > 0


@pytest.mark.parametrize("name", ["out", "out.png"])
def test_an_export_of_no_known_format_is_refused(tmp_path, capsys, name):
    assert main(["export", *PROFILE, "-o", str(tmp_path / name)]) == 2
    assert f"{name}: give --format" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_the_suggested_tuning_keeps_the_place_and_the_inputs():
    kept = CaptureRequest(
        "hf:a/b", threads=2, input_size=64, samples=(Path("a b.txt"),), python="env", ssh="pi", cool_to=40
    )
    words = replace(kept, dtype="int8", output=Path("out"), labels=("x",), data=Path("a.ptd")).tune_command
    parser = argparse.ArgumentParser()
    tune.add_arguments(parser)
    assert words[:2] == ["etstudio", "tune"]
    assert capturing.request_of(parser.parse_args(words[2:])) == kept


@pytest.mark.parametrize(
    "asked",
    [
        CaptureRequest("model.pte"),
        CaptureRequest("config.json"),
        CaptureRequest("a.py", vs="b.py"),
        CaptureRequest("a.py", backend="ethos-u55-128"),
    ],
)
def test_no_tuning_is_suggested_where_none_is_possible(asked):
    assert asked.tune_command is None


def test_the_bar_and_its_clock_go_on_after_a_download(monkeypatch):
    made = []

    class Kept(rich.progress.Progress):
        def start(self):
            made.append(self)

    monkeypatch.setattr(rich.progress, "Progress", Kept)
    with capturing.monitored(shows_log=False) as monitor:
        monitor.progress("model", "downloading", 1)
        (task,) = made[0].tasks
        assert task.finished
        monitor.progress("model", "exporting", None)
        assert (task.finished, task.total) == (False, None)
        monitor.progress("model", "exported", 1)
        assert task.finished
