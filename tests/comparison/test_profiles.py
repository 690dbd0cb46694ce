"""Methods, warnings, and dumps with made-up times from devices that the fixtures lack."""

import json
import re

import numpy as np
import pytest

from etstudio.analysis.groupings import Grouping
from etstudio.cli import main
from etstudio.comparison.deltas import graph_deltas
from etstudio.comparison.explaining import culprit_of, explain
from etstudio.loading.opening import open_profile
from etstudio.presentation.headline import headline
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.json.diff import comparison_document, comparison_table
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat
from tests import dumps
from tests.comparison.pairs import compared, comparison_of, layers
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, codes, files, profile

US = 1000


@pytest.fixture
def traced(tmp_path):
    """A dump of one partition with these kernels and microseconds, opened with `others`."""

    def make(name, kernels, *others, runs=8, slack_us=5):
        blocks, length = [], (sum(us for _, us in kernels) + slack_us) * US
        for start in range(US, US + runs * 2 * length, 2 * length):
            events, at = [], start + US
            for title, us in kernels:
                events.append(dumps.kernel(title, at, at := at + us * US))
            blocks.append(
                dumps.run(start, start + length + US, dumps.delegate(0, start, start + length, *events))
            )
        return open_profile([dumps.write_dump(tmp_path / name, *blocks), *others])

    return make


def products(precision, *microseconds):
    return [(f"Fully Connected (NC, {precision}) GEMM #{at + 1}", us) for at, us in enumerate(microseconds)]


def test_sme2_kernels_pair_by_kind_and_order_whatever_their_names_and_numbers(traced):
    off = [*products("F16", 100, 900, 300), ("Softmax (NC, F16) #1", 40)]
    on = [products("F16", 100)[0], ("Pack LH (X16) #1", 20), *products("PF16", 200, 90), off[-1]]
    comparison = comparison_of(traced("off", off), traced("on", on))
    pair = comparison.methods[0]
    assert pair.matching.work_pairs == [(0, 0), (-1, 1), (1, 2), (2, 3), (3, 4)]
    assert [(row.delta / US, row.verdict, explain(pair, row).cause) for row in pair.rows[:2]] == [
        (-700, "faster", "F16 → PF16 (SME)"),
        (-210, "faster", "F16 → PF16 (SME)"),
    ]
    assert pair.rows[2].verdict == "only_b"
    assert pair.changes(Grouping.CATEGORY)[0].title == "Matrix multiply"
    assert comparison_table(comparison, "by_instruction")[0]["delta"] == pair.delta
    assert codes(comparison) == []


def test_one_factor_on_every_row_points_at_the_device(traced):
    a = traced("a", products("F32", 100, 200, 300, 400, 500))
    assert codes(comparison_of(a, traced("b", products("F32", 150, 305, 445, 600, 760)))) == [
        "uniform-change"
    ]
    assert codes(comparison_of(a, traced("c", products("F32", 100, 200, 300, 400, 1260)))) == []
    assert codes(comparison_of(a, a)) == []


def test_layers_inside_a_partition_that_logs_nothing_are_unknown_not_fast(traced):
    npu = traced("npu", [], *files("convnet_coreml", RECORD, PROGRAM), slack_us=500)
    pair = comparison_of(profile("convnet_portable"), npu).methods[0]
    body = layers(pair)["body"]
    assert (body.verdict, body.measured[1], explain(pair, body).cause) == (
        "unknown",
        None,
        "moved into Core ML",
    )
    assert sum(row.delta for row in pair.rows) == pytest.approx(pair.delta)
    assert [row.b for row in pair.rows if row.kind == "delegate_other"] == [500 * US]
    assert headline(pair, TimeFormat()).endswith("moved into Core ML.")


@pytest.mark.parametrize("format", ["text", "md", "html", "csv"])
def test_names_stay_text(traced, format):
    a, b = (traced(name, [("=<b>x|\x1b", us)]) for name, us in (("a", 100), ("b", 300)))
    text = render_diff(comparison_of(a, b), format, TimeFormat())
    assert "x" in text
    assert "\x1b" not in text
    assert {"md": "<b>", "html": "<b>x", "csv": ",=", "text": "\x1b"}[format] not in text


def test_methods_match_by_name_or_else_by_their_instructions():
    assert {pair.name for pair in comparison_of(*[profile("two_methods")] * 2).methods} == {
        "encode",
        "decode",
    }
    comparison = comparison_of(profile("two_methods", DUMP), profile("two_methods", "decode_only.etdp"))
    assert [(p.a.method.name, p.b.method.name) for p in comparison.methods] == [("method_1", "method_0")]
    assert comparison.method("method_0", "b") is comparison.method("method_1", "a") is comparison.methods[0]
    assert comparison.method("method_0", "a") is None
    assert codes(comparison) == ["missing-method", "few-runs"]
    lone = comparison_document(comparison)["methods"][1]["execute"]
    assert (lone["b"], lone["verdict"], lone["delta"]) == (None, "only_a", -lone["a"])


@pytest.mark.parametrize("names", [(), (DUMP,)])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("stack_base", "convnet_xnnpack"),
        ("mobilenet_xnnpack", "llama_xnnpack"),
        ("branching", "dynamic_cache"),
    ],
)
def test_unrelated_models_pair_nothing(a, b, names):
    assert "unrelated" in codes(comparison_of(profile(a, *names), profile(b, *names)))
    assert all(-1 in nodes for nodes in compared(a, b, *names).node_pairs)
    assert np.isnan(graph_deltas(compared(a, b, *names), "b")).all()


def test_different_units_are_refused():
    with pytest.raises(InputError, match=r"nanoseconds and .* cycles"):
        comparison_of(profile("stack_base"), open_profile(files("stack_slow"), unit="cycles"))


def test_no_row_raises_an_alarm_on_a_busy_device():
    comparison = comparison_of(profile("stack_base"), profile("stack_base", RECORD, "noisy.etdp"))
    assert {row.verdict for row in comparison.methods[0].rows} == {"same", "noisy"}
    assert codes(comparison) == ["noisy"]


def test_a_dump_stays_related_to_one_whose_norms_and_activations_are_fused(tmp_path, traced):
    ops = ["convolution.out", "_native_batch_norm_legit_no_training.out", "hardtanh.out"] * 4
    calls = [dumps.operator(at, op, (at + 1) * US, (at + 2) * US) for at, op in enumerate(ops)]
    portable = open_profile([dumps.write_dump(tmp_path / "portable", dumps.run(US, 20 * US, *calls))])
    assert (
        comparison_of(portable, traced("lowered", products("F32", 1, 1, 1, 1))).methods[0].matching.is_related
    )


@pytest.mark.parametrize(("factor", "verdict", "warning"), [(1, "noisy", "noisy"), (2, "slower", "stalls")])
def test_a_core_that_is_shared_throughout_is_no_regression_but_hides_none(tmp_path, factor, verdict, warning):
    def traced(name, ticks):
        blocks = []
        for run, row in enumerate(ticks):
            ends = (run * 10**7 + np.cumsum([0, *row])).tolist()
            calls = (dumps.operator(at, "add.out", ends[at], ends[at + 1]) for at in range(len(row)))
            blocks.append(dumps.run(ends[0], ends[-1], *calls))
        return open_profile([dumps.write_dump(tmp_path / name, *blocks)])

    calm = np.full((20, 5), 100 * US)
    stalled = factor * calm + 2000 * US * (np.arange(20)[:, None] % 5 == np.arange(5))
    a, b = traced("a.etdp", calm), traced("b.etdp", stalled)
    assert comparison_of(a, b).methods[0].verdict == verdict and warning in codes(comparison_of(a, b))
    assert comparison_of(b, a).methods[0].verdict == verdict.replace("slower", "faster")


def test_a_group_names_no_cause_from_members_that_are_not_partners(traced):
    kinds = "Convolution (NHWC, F32) IGEMM #1", "Deconvolution (NHWC, F32) IGEMM #1"
    a, b = (
        traced(name, list(zip(kinds, us, strict=True))) for name, us in (("a", (90, 300)), ("b", (400, 80)))
    )
    pair = comparison_of(a, b).methods[0]
    assert {explain(pair, row).cause for by in pair.groupings for row in pair.changes(by)} == {""}


def test_a_group_names_the_cause_behind_most_of_its_change(traced):
    after = [*products("F32", 900), ("Fully Connected (NC, QS8) GEMM #1", 100)]
    pair = comparison_of(traced("a", products("F32", 900, 400)), traced("b", after)).methods[0]
    assert explain(pair, pair.changes(Grouping.OPERATOR)[0]).cause == "F32 → QS8"


def test_a_faster_build_is_announced_by_its_speed_up(traced):
    pair = comparison_of(traced("a", products("F32", 1474)), traced("b", products("F32", 994))).methods[0]
    assert headline(pair, TimeFormat()).startswith("B is 1.48× faster")


def test_the_headline_names_what_cancels_the_largest_change(traced):
    a, b = traced("a", products("F32", 100, 195)), traced("b", products("F32", 233, 100))
    text = headline(comparison_of(a, b).methods[0], TimeFormat())
    assert "the largest change is +133 µs" in text
    assert text.endswith("; the rest changed by −95 µs.")


def test_a_repeated_layer_with_no_cause_can_be_the_largest_change(capsys):
    """The int8 products gain less than the six activations, whose `pow` ran far slower beside them."""
    a, b = (str(FIXTURES / f"distilgpt2/{name}.etprofile") for name in ("fp32", "int8-dynamic"))
    assert main(["diff", a, "--vs", b, "--group", "prefill"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert re.search(r"slower .*; the largest change is \+\d+ ms in \S+mlp.act and 5 other layers;", text)


def test_work_that_a_backend_hides_changes_only_by_what_is_left(traced):
    npu = traced("npu", [], *files("convnet_coreml", RECORD, PROGRAM), slack_us=500)
    for sides in ((profile("convnet_portable"), npu), (npu, profile("convnet_portable"))):
        pair = comparison_of(*sides).methods[0]
        assert culprit_of(pair).delta == pytest.approx(pair.delta, rel=0.02)


@pytest.mark.parametrize(("minute", "was_in_turns"), [(0, True), (7, False)])
def test_a_capture_in_turns_is_not_told_to_trace_in_turns(traced, tmp_path, minute, was_in_turns):
    sides = []
    for side, at, us in (("a", 0, 100), ("b", minute, 150)):
        (folder := tmp_path / side).mkdir()
        rounds = {f"round{number}.etdp": {"runs": 8} for number in range(2)}
        for name in rounds:
            traced(f"{side}/{name}", products("F32", *[us] * 5))
        created = f"2026-01-01T10:0{at}:00+00:00"
        manifest = {"capture_manifest": 1, "created": created, "label": side, "dumps": rounds}
        (folder / "manifest.json").write_text(json.dumps(manifest))
        sides.append(open_profile([folder]))
    message = dict(comparison_of(*sides).notices)["uniform-change"]
    assert ("Trace A and B in turns" in message) != was_in_turns
