"""Comparisons and the gate judge every group of runs."""

import json
import shutil

import numpy as np

import etstudio
from etstudio.analysis.timing import RunChoice
from etstudio.cli import main
from etstudio.comparison import compare_profiles
from tests.support import FIXTURES, generating, generating_files, profile


def diff(a, b, *options):
    return main(["diff", *map(str, a), "--vs", *map(str, b), *options])


def test_a_slower_first_token_trips_the_gate(capsys):
    sides = generating_files("ten"), generating_files("stretched")
    assert diff(*sides, "--fail-over=25%") == 1
    out, err = capsys.readouterr()
    assert "forward, prefill is 100% slower" in err
    assert out.index("Prefill: B is 2.00× slower") < out.index("Decode: B is as fast as A")
    assert "may be the cause" not in out  # The device decoded as fast as before.
    assert diff(*sides, "--fail-over=25%", "--group=decode") == 0


def test_the_json_has_a_verdict_for_each_group(capsys):
    diff(generating_files("ten"), generating_files("stretched"), "--format=json")
    groups = json.loads(capsys.readouterr().out)["methods"][0]["groups"]
    assert [(own["title"], own["verdict"]) for own in groups] == [("decode", "same"), ("prefill", "slower")]


def test_a_language_model_must_pick_the_same_next_tokens(tmp_path):
    logits = 100 + np.eye(10, dtype=np.float32)
    for name, wrong in (("exact", 0), ("offset", 2)):
        (tmp_path / name).mkdir()
        for path in generating_files("ten"):
            shutil.copy(path, tmp_path / name)
        picked = np.concatenate([logits[::-1][:wrong], logits[wrong:]])
        np.savez(tmp_path / name / "held_out.npz", reference_0=logits, output_0=picked)
    profiles = [etstudio.load(tmp_path / name) for name in ("exact", "offset")]
    exact, offset = etstudio.rank(*profiles).to_dict()["profiles"]
    assert (exact["meets_limit"], offset["meets_limit"], offset["agreement"]) == (True, False, 0.8)
    assert offset["cosine"] > 0.9999
    assert exact["decode_tokens_per_s"] == 1e9 / exact["latency"]


def test_a_group_with_too_few_runs_is_named(capsys):
    one = [FIXTURES / "llm_8da4w" / name for name in ("model.pte", "run.etdp")]
    assert diff(one, one, "--fail-over=25%") == 0
    assert "forward, prefill has too few runs to judge (1 of 5)" in capsys.readouterr().err
    assert diff(one, one, "--fail-over=25%", "--strict") == 3


def test_a_method_whose_runs_are_spread_over_small_groups_still_gates(capsys):
    branching = [FIXTURES / "branching"]
    assert diff(branching, branching, "--fail-over=25%") == 0  # as in 0.1.0
    assert "has too few runs to judge (3 of 5)" in capsys.readouterr().err
    assert diff(branching, branching, "--fail-over=25%", "--strict") == 3
    assert diff(branching, branching, "--fail-over=25%", "--min-runs=6") == 2


def test_paths_are_paired_by_what_ran():
    linked = profile("branching")
    comparison = compare_profiles(linked, linked, RunChoice(), RunChoice(span=(1, 2)))
    (pair,), ((side, lone),) = comparison.groups, comparison.lone_groups
    assert (pair.a.runs.tolist(), pair.b.runs.tolist()) == ([1, 4], [1])
    assert (side, lone.runs.tolist()) == ("a", [0, 2, 3])
    assert "missing-group" in [notice.code for notice in comparison.notices]


def test_a_prefill_is_never_compared_with_decoding():
    linked = generating("ten")
    (pair,) = compare_profiles(linked, linked, RunChoice(span=(0, 1)), RunChoice(span=(1, 8))).methods
    assert pair.speed_up is None


def test_whole_prefills_are_compared_however_they_were_cut():
    comparison = compare_profiles(generating("ten"), generating("pieces"), RunChoice(group="prefill"))
    (pair,) = comparison.methods
    assert (pair.runs, len(pair.b.runs)) == (5, 15)
    assert round(sum(row.delta for row in pair.rows)) == round(pair.delta)
