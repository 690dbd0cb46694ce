import csv
import io
import json
import math
import shutil

import numpy as np
import pytest

import etstudio
from etstudio.cli import main
from etstudio.comparison.ranking.rows import trade_offs
from tests.ranking_support import SCORES, capture, noisy, tuned
from tests.support import DUMP, FIXTURES, PROGRAM, generating_files

CONVNETS = [FIXTURES / f"convnet_{name}" for name in ("portable", "xnnpack", "fp16")]


@pytest.fixture
def rank(capsys):
    def run(*words, code=0):
        assert main(["rank", *map(str, words)]) == code
        out, error = capsys.readouterr()
        return error if code else json.loads(out) if "json" in words else out

    return run


def column(document, name):
    return [row[name] for row in document["profiles"]]


def test_each_row_has_the_figures_of_its_own_report_and_diff(rank):
    document, profiles = rank(*CONVNETS, "--format", "json"), list(map(etstudio.load, CONVNETS))
    assert column(document, "label") == [folder.name for folder in CONVNETS]
    for at, (row, folder, profile) in enumerate(zip(document["profiles"], CONVNETS, profiles, strict=True)):
        (method,), (pair,) = (
            profile.to_dict()["methods"],
            etstudio.compare(profiles[0], profile).to_dict()["methods"],
        )
        assert row["latency_low"] < row["latency"] == method["execute"]["typical"] < row["latency_high"]
        assert row["program_bytes"] == (folder / PROGRAM).stat().st_size
        assert row["planned_bytes"] == method["memory"]["planned_bytes"]
        assert (row["speed_up"], row["verdict"]) == (pair["execute"]["speed_up"], pair["execute"]["verdict"])
        assert (row["cosine"], row["meets_limit"]) == (None, None)
        assert sum(layer["times"][at] or 0 for layer in document["layers"]) == pytest.approx(row["latency"])
    assert document["best"] == min(document["profiles"], key=lambda row: row["latency"])["label"]
    assert "unknown-accuracy" in [warning["code"] for warning in document["warnings"]]
    assert etstudio.rank(*profiles).to_dict() == document


def test_an_unknown_error_never_meets_a_limit_that_was_asked_for(rank):
    assert rank(*CONVNETS, "--min-cosine", "0.5", "--format", "json")["best"] is None


def test_a_tuned_folder_keeps_its_order_failures_and_limit(rank, tmp_path):
    document = rank(tuned(tmp_path), "--format", "json")
    assert column(document, "label") == ["fp32", "dynamic", "a_static", "fp16"]
    assert column(document, "meets_limit") == [True, True, False, None]
    assert column(document, "cosine") == pytest.approx([1, 1 / math.hypot(1, 0.05), 0.5**0.5, None], abs=0.02)
    assert column(document, "examples") == [8, 8, 8, None]
    assert column(document, "latency")[3] is None
    assert document["best"] == "dynamic"
    assert document["warnings"][0]["code"] == "one-example"
    assert rank(tmp_path, "--min-cosine", "0.9999", "--format", "json")["best"] == "fp32"
    shutil.rmtree(tmp_path / "dynamic")
    shutil.rmtree(tmp_path / "a_static")
    assert column(rank(tmp_path, "--format", "json"), "runs") == [30, 0, 0, 0]


@pytest.mark.parametrize("form", ["text", "md", "html"])
def test_every_page_names_the_choice_and_the_failure(rank, tmp_path, form):
    page = " ".join(rank(tuned(tmp_path), "--format", form).split())
    assert "dynamic is the fastest that reaches cosine 0.99" in page
    assert "against the PyTorch model on 8 examples" in page
    assert "No kernel takes" in page
    assert form == "text" or "<b>Half" not in page


@pytest.mark.parametrize(
    ("outputs", "digest", "meets_limit"),
    [
        ([noisy(SCORES, 0.01)], "same", True),
        ([noisy(SCORES, 1)], "same", False),
        ([SCORES * np.nan], "same", False),
        ([SCORES * 0], "same", False),
        ([SCORES[:2]], "same", False),
        ([SCORES, SCORES], "same", False),
        ([SCORES], "other", None),
    ],
)
def test_captures_are_held_against_the_baseline(rank, tmp_path, outputs, digest, meets_limit):
    a = capture(tmp_path / "a", "stack_slow", [SCORES], inputs_sha256="same", label="mine")
    b = capture(tmp_path / "b", "stack_base", outputs, inputs_sha256=digest)
    document = rank(a, b, "--min-cosine", "0.99", "--format", "json")
    assert column(document, "meets_limit") == [True, meets_limit]
    assert document["best"] == ("b" if meets_limit else "mine")
    assert "mine" in rank(a, b)


def test_another_model_is_never_the_best(rank):
    document = rank(FIXTURES / "mobilenet_xnnpack", FIXTURES / "llama_xnnpack", "--format", "json")
    assert document["best"] == "mobilenet_xnnpack"
    assert "unrelated" in [warning["code"] for warning in document["warnings"]]


def test_every_group_of_runs_counts():
    """Both decode equally fast, and the baseline's prefill is twice as long."""
    slow, fast = (etstudio.load(*generating_files(dump)) for dump in ("stretched", "ten"))
    ranking = etstudio.rank(slow, fast, labels=["slow", "fast"])
    groups = [(own["title"], own["verdict"]) for own in ranking.table("groups") if own["profile"] == "fast"]
    assert groups == [("decode", "same"), ("prefill", "faster")]
    assert ranking.to_dict()["best"] == "fast"
    assert ranking.table()[1]["latency"] == fast.to_dict()["methods"][0]["execute"]["typical"]
    assert "do not tell" not in str(ranking)
    assert "prefill slower" in str(etstudio.rank(fast, slow))


def test_a_high_cosine_does_not_hide_another_top_class(rank, tmp_path):
    scores = np.float32([[100, 101, 100, 100], [101, 100, 100, 100]])
    a = capture(tmp_path / "a", "convnet_portable", [scores])
    b = capture(tmp_path / "b", "convnet_xnnpack", [scores[[0, 0]]])
    assert "cosine 0.99998. But its top class is the same in only 50%" in " ".join(rank(a, b).split())
    assert "top class" not in rank(a, a)


def test_a_tie_is_called_one(rank):
    assert "The runs do not tell it from" in " ".join(
        rank(FIXTURES / "stack_base" / DUMP, FIXTURES / "stack_base" / "rerun.etdp").split()
    )


def test_labels_differ(rank, tmp_path):
    old, new = (capture(tmp_path / name / "out", "stack_base") for name in ("old", "new"))
    assert column(rank(old, new, old, "--format", "json"), "label") == ["old/out", "new/out", "old/out (2)"]
    assert column(rank(tmp_path, "--format", "json"), "label") == ["new/out", "old/out"]


def test_programs_alone_give_sizes(rank):
    rows = list(csv.DictReader(io.StringIO(rank(*(own / PROGRAM for own in CONVNETS), "--format", "csv"))))
    assert [(row["latency"], row["is_best"]) for row in rows] == [("", "False")] * 3
    assert all(int(row["program_bytes"]) > 0 for row in rows)


def test_bad_input_is_refused(rank, tmp_path):
    assert "one profile" in rank(CONVNETS[0], code=2)
    assert "no such file" in rank(CONVNETS[0], tmp_path / "gone", code=2)
    assert "nope" in rank(*CONVNETS, "--method", "nope", code=2)
    (tuned(tmp_path) / "ranking.json").write_text('{"profiles": 3}')
    assert "ranking.json: the ranking is damaged" in rank(tmp_path, code=2)
    with pytest.raises(etstudio.InputError, match="two profiles or more"):
        etstudio.rank("a", "b")


def test_each_profile_of_the_api_keeps_its_own_skip():
    ranking = etstudio.rank(
        etstudio.load(CONVNETS[1]), etstudio.load(CONVNETS[1], skip=2), labels=["all", "warm"]
    )
    (every, warm) = ranking.table()
    assert (every["label"], warm["label"], every["runs"] - warm["runs"]) == ("all", "warm", 2)


def test_a_notebook_shows_each_summary():
    a, b = map(etstudio.load, CONVNETS[:2])
    for shown, words in (
        (a, "Hot spots"),
        (etstudio.compare(a, b), "faster"),
        (etstudio.rank(a, b), "fastest"),
    ):
        assert shown._repr_markdown_().startswith("# ")
        assert words in shown._repr_markdown_()
        assert words in str(shown)


def test_a_folder_named_rank_still_opens(tmp_path, monkeypatch):
    opened = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("etstudio.cli.open.run", lambda arguments: opened.extend(arguments.files) or 0)
    (tmp_path / "rank").mkdir()
    assert (main(["rank"]), [str(path) for path in opened]) == (0, ["rank"])


def test_trade_offs_are_the_points_that_none_beats():
    points = [(1, 5), (2, 2), (3, 3), None, (5, 1), (2, 2), (1, 6)]
    assert trade_offs(points) == [True, True, False, False, True, True, False]
