"""Groups of runs, and a language model's figures."""

import json
from dataclasses import replace

import numpy as np
import pytest

import etstudio
from etstudio.analysis.findings import find
from etstudio.analysis.generation import generation_of
from etstudio.analysis.generation.limits import weight_traffic
from etstudio.analysis.generation.steps import growth_of, steps_of
from etstudio.analysis.roofline.ceilings import with_ceilings
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.analysis.work import work_of
from etstudio.cli import main
from etstudio.loading.opening import open_profile
from etstudio.model.ceilings import Ceilings
from etstudio.model.operators import Category, category_of
from etstudio.util.units import TimeFormat
from tests.support import FIXTURES, files, generating, generating_files, profile

PROMPT_IN_PIECES = [[run, run + 1, run + 2] for run in range(0, 35, 7)]


def figures(linked, **choice):
    return generation_of(linked, linked.default_method, RunChoice(**choice))


def middle_mean(ticks):
    return np.sort(ticks)[len(ticks) // 4 : len(ticks) - len(ticks) // 4].mean()


@pytest.mark.parametrize("export", [slice(0, 2), slice(1, 2), slice(0, 0)], ids=["record", "program", "dump"])
def test_every_prefill_is_found(export):
    paths = generating_files("ten")
    linked = open_profile([*paths[export], paths[-1]])
    found, ticks = figures(linked), linked.default_method.runs.ticks
    assert found.prefill.runs.tolist() == list(range(0, 80, 8))
    assert found.first_token == middle_mean(ticks[::8])
    assert found.step == middle_mean(np.delete(ticks, np.s_[::8]))
    assert found.cache_bytes == (2 * 1024 * 2 * 16 * 4 if paths[export] else None)
    assert found.prompt_tokens is None


def test_a_prompt_in_pieces_is_one_prefill():
    linked = generating("pieces")
    prefill = figures(linked).prefill
    wholes = linked.default_method.runs.ticks[PROMPT_IN_PIECES].sum(axis=1)
    assert prefill.latencies.tolist() == wholes.tolist()
    assert prefill.typical == pytest.approx(middle_mean(wholes))
    assert prefill.typical_centres.sum() == pytest.approx(prefill.typical)
    assert {stats.count for stats in prefill.node_stats if stats} == {5}
    assert figures(linked, skip=1).prefill.latencies.tolist() == wholes[1:].tolist()


@pytest.mark.parametrize("has_program", [True, False])
def test_separate_methods_make_one_model(has_program):
    linked = open_profile(files("generations", *["separate.pte"] * has_program, "separate.etdp"))
    for method in linked.methods:
        found = generation_of(linked, method, RunChoice(prompt_tokens=32))
        assert (len(found.prefill.runs), len(found.decode.runs)) == (10, 30)
        assert found.first_token == middle_mean(found.prefill.method.runs.ticks.reshape(5, 2).sum(axis=1))
        assert found.cache_bytes == (64 * 32 * 4 if has_program else None)


def test_runs_that_look_alike_give_no_rate_until_the_user_counts_the_prompt():
    linked = generating("alike")
    assert figures(linked) is None
    assert figures(linked, prompt_tokens=100).prefill.runs.tolist() == [0]
    assert figures(linked, prompt_tokens=128).prefill.runs.tolist() == [0, 1]  # A run takes at most 127.


@pytest.mark.parametrize("case", ["llama_xnnpack", "dynamic_cache", "two_methods", "zoo_lstm"])
def test_other_models_generate_nothing(case):
    assert all(method.phases is None for method in profile(case).methods)


@pytest.mark.parametrize(("pieces", "prefills"), [([3, 2], [0, 1, 4, 5]), ([], None)])
def test_a_capture_knows_better_than_the_times(tmp_path, pieces, prefills):
    *export, dump = generating_files("alike" if pieces else "ten")
    (tmp_path / "run.etdp").write_bytes(dump.read_bytes())
    manifest = {"capture_manifest": 1, "dumps": {"run.etdp": {}}, "prompt_pieces": pieces, "new_tokens": 2}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    found = figures(open_profile([*export, tmp_path]), prompt_tokens=50)
    assert (found and found.prefill.runs.tolist()) == prefills
    assert not found or found.prompt_tokens == 5


def test_the_json_has_the_rates_and_every_number_its_group(capsys):
    assert main(["report", *map(str, generating_files("ten")), "--prompt-tokens=64", "--format=json"]) == 0
    method = json.loads(capsys.readouterr().out)["methods"][0]
    own, (prefill, decode) = method["generation"], method["run_groups"]
    assert own["prefill_tokens_per_s"] == pytest.approx(64e9 / prefill["execute"]["typical"])
    assert own["decode_tokens_per_s"] == pytest.approx(1e9 / decode["execute"]["typical"])
    assert (method["runs"], method["typical_group"]) == (80, "decode")
    assert method["execute"]["typical"] == own["step"]
    assert {finding["group"] for finding in method["findings"]} == {"prefill", "decode"}


def test_cycles_give_no_rate():
    own = etstudio.load(*generating_files("ten"), unit="cycles").to_dict()["methods"][0]["generation"]
    assert own["step"]
    assert own["decode_tokens_per_s"] is None


def test_the_report_leads_with_tokens_and_has_a_part_for_each_group(capsys):
    assert main(["report", *map(str, generating_files("ten")), "--prompt-tokens=64"]) == 0
    text = capsys.readouterr().out
    assert text.index("tokens/s decode · first token") < text.index("median of 70 decode steps")
    assert "median of 10 prefills" in text


@pytest.mark.parametrize(
    ("paths", "option", "cause"),
    [
        (generating_files("ten"), "--group=warm", "Choose one of: decode, prefill."),
        ([FIXTURES / "convnet_xnnpack"], "--group=decode", "are all alike"),
        ([FIXTURES / "convnet_xnnpack"], "--prompt-tokens=8", "no prompt to count"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(paths, option, cause, capsys):
    assert main(["report", *map(str, paths), option]) == 2
    assert cause in capsys.readouterr().err


def test_work_is_counted_for_the_tokens_of_the_group():
    found = figures(generating("ten"), prompt_tokens=64)
    ops = found.decode.method.graph.op
    first = next(node for node, op in enumerate(ops) if category_of(op) == Category.MATRIX)
    assert [work_of(own).macs[first] for own in (found.decode, found.prefill)] == [64 * 64, 64 * 64 * 64]


def test_a_stall_does_not_hide_the_cost_of_context():
    steps = steps_of(figures(profile("llm_8da4w")).decode)
    assert steps.total.max() > 5 * np.median(steps.total)
    assert sum(steps.ticks.values()).tolist() == steps.total.tolist()
    assert 1500 < growth_of(steps).per_token < 3000  # Attention rises from 20 to 90 µs over 30 steps.


def test_steps_in_no_order_have_no_slope():
    steps = steps_of(figures(profile("llm_8da4w")).decode)
    shuffled = replace(steps, position=np.random.default_rng(0).permutation(steps.position))
    assert growth_of(shuffled).per_token == 0


def test_a_token_reads_every_weight_but_the_tables():
    linked = generating("ten")
    traffic = weight_traffic(linked, figures(linked).decode)
    products = 2 * 64 * 64 + 2 * 64 * 32 + 3 * 64 * 192 + 64 * 256  # of 4 bits each, beside their scales
    assert products / 2 < traffic.nbytes < products * 0.6
    assert traffic.least_ticks is None
    known = with_ceilings(linked, Ceilings(bytes=2e9), TimeFormat())
    assert weight_traffic(known, figures(known).decode).least_ticks == traffic.nbytes / 2


def test_growth_is_found_over_several_generations():
    linked = generating("growing")
    method = linked.default_method
    (growth,) = (own for own in find(linked, Timing(method)) if own.code == "growing-nodes")
    assert [method.graph.op[node] for node in growth.nodes] == ["custom_sdpa"]
