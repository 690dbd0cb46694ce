"""Comparisons and the gate judge every group of runs."""

import json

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
    assert diff(*sides, "--fail-over=25%", "--group=decode") == 0


def test_the_json_has_a_verdict_for_each_group(capsys):
    diff(generating_files("ten"), generating_files("stretched"), "--format=json")
    groups = json.loads(capsys.readouterr().out)["methods"][0]["groups"]
    assert [(own["title"], own["verdict"]) for own in groups] == [("decode", "same"), ("prefill", "slower")]


def test_a_group_with_too_few_runs_is_named(capsys):
    one = [FIXTURES / "llm_8da4w" / name for name in ("model.pte", "run.etdp")]
    assert diff(one, one, "--fail-over=25%") == 0
    assert "forward, prefill has too few runs to judge (1 of 5)" in capsys.readouterr().err
    assert diff(one, one, "--fail-over=25%", "--strict") == 3


def test_a_gate_with_no_group_to_judge_refuses(capsys):
    assert diff([FIXTURES / "branching"], [FIXTURES / "branching"], "--fail-over=25%") == 2
    assert "has 3 runs, and needs 5" in capsys.readouterr().err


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
