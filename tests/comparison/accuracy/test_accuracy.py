import json
import math

import numpy as np
import pytest

from etstudio.analysis.memory.dataflow import Form
from etstudio.analysis.tensors.distance import measure
from etstudio.analysis.tensors.logged import LoggedTensor
from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.comparison.accuracy import compare_tensors, node_sqnr
from etstudio.comparison.accuracy.divergence import Outcome, judge
from etstudio.comparison.accuracy.quantization import RealValues
from etstudio.comparison.accuracy.results import result_errors
from etstudio.loading.opening import open_profile
from etstudio.model.builder import GraphBuilder
from etstudio.model.graph import ValueKind
from etstudio.presentation.accuracy import explanation, result_sentence
from etstudio.reports.json.accuracy import accuracy_document
from tests.support import DUMP, profile
from tests.tensor_support import BUFFER, FP32, INT8, captured, copy_of, numbers, overwrite

INF = math.inf


def sides(a, b):
    return a, b, compare_profiles(a, b, RunChoice()).method(b.default_method.name, "b")


def expected(name):
    a, b = numbers(FP32, name), numbers(INT8, name)
    norm = np.linalg.norm
    return [20 * np.log10(norm(a) / norm(a - b)), a @ b / norm(a) / norm(b), np.abs(a - b).max()]


def test_metrics_agree_with_plain_numpy():
    accuracy = compare_tensors(*sides(profile(FP32), profile(INT8)))
    pairs = [pair for at, pair in enumerate(accuracy.pairs) if accuracy.tensor(at, "b").form.shape != (1, 2)]
    for pair, name in zip(pairs, ("relu", "norm", "add", "mean", "head", "result"), strict=True):
        assert list(pair.metrics) == pytest.approx(expected(name), rel=1e-9)
    assert (accuracy.outcome, accuracy.suspects, accuracy.notices) == (Outcome.CLOSE, ["stem"], [])


@pytest.mark.parametrize(("side", "case"), [("a", FP32), ("b", INT8)])
def test_each_side_colours_its_own_nodes(side, case):
    sqnr_db = node_sqnr(*sides(profile(FP32), profile(INT8)), side)
    graph = profile(case).default_method.graph
    known = {graph.op[node]: sqnr_db[node] for node in np.flatnonzero(~np.isnan(sqnr_db))}
    assert len(known) == 5
    assert known["add"] == pytest.approx(expected("add")[0])
    assert known["native_group_norm"] == pytest.approx(expected("norm")[0])


def test_a_profile_equals_itself_and_its_json_is_strict():
    found = sides(profile(INT8), profile(INT8))
    assert result_sentence(compare_tensors(*found)) == "B’s result is identical."
    document = json.loads(json.dumps(accuracy_document(*found), allow_nan=False))
    assert {(pair["sqnr_db"], pair["max_error"]) for pair in document["pairs"]} == {(None, 0)}


def spoiled(folder, change, *names):
    """The float model against a copy with these tensors changed."""
    copy_of(FP32, folder)
    for name in names:
        overwrite(folder, FP32, name, change(numbers(FP32, name)))
    a, b, comparison = sides(profile(FP32), open_profile([folder]))
    accuracy = compare_tensors(a, b, comparison)
    return accuracy, explanation(accuracy, b.default_method)


def noisy(values):
    return values + np.random.default_rng(0).normal(size=len(values)) * np.abs(values).mean()


def test_the_damage_begins_where_it_lasts_and_not_where_it_heals(tmp_path):
    accuracy, text = spoiled(tmp_path, noisy, "relu", "body", "body_relu", "add", "mean", "head", "result")
    assert text.startswith("The lasting damage begins in body (convolution, models.py:")
    assert [pair.remark for pair in accuracy.pairs if pair.remark] == ["heals"]


@pytest.mark.parametrize(
    ("change", "remark"), [(noisy, "heals"), (lambda x: x * 3, "scaled"), (lambda x: x[::-1], "reordered")]
)
def test_an_inner_difference_that_spares_the_result_is_no_divergence(tmp_path, change, remark):
    accuracy, text = spoiled(tmp_path, change, "body", "add")
    assert (accuracy.outcome, accuracy.culprit, text) == (
        "clean",
        None,
        "2 inner tensors differ, harmlessly.",
    )
    assert [pair.remark for pair in accuracy.pairs if pair.remark] == [remark] * 2


def test_a_result_that_is_scaled_leads_back_to_where_that_began(tmp_path):
    accuracy, text = spoiled(tmp_path, lambda x: x * 3, "mean", "head", "result")
    assert (accuracy.outcome, "begins in aten_mean_dim (mean, " in text) == ("diverges", True)


def test_two_ways_to_write_attention_agree():
    document = accuracy_document(*sides(profile("attention_fused"), profile("attention_by_hand")))
    assert (document["outcome"], document["culprit"], document["warnings"]) == ("clean", None, [])
    assert [pair["remark"] for pair in document["pairs"] if pair["remark"]] == ["scaled"] * 3
    assert document["outputs"][0]["sqnr_db"] == pytest.approx(141.9, abs=0.1)


def test_a_bias_that_takes_a_layers_whole_range_is_found_though_its_sqnr_is_high():
    document = accuracy_document(
        *sides(*(profile(f"accuracy_culprit/{n}") for n in ("fp32", "int8_portable")))
    )
    culprit = document["pairs"][document["culprit"]]
    assert (document["outcome"], document["module"], document["source"]["line"]) == (
        "diverges",
        "layers.2",
        43,
    )
    assert (culprit["remark"], culprit["sqnr_db"] > 50) == ("outliers", True)


def test_damage_inside_a_partition_blames_no_single_layer_and_not_the_inputs():
    found = sides(*(profile(f"accuracy_culprit/{name}") for name in ("fp32", "int8")))
    document = accuracy_document(*found)
    assert (document["warnings"], document["module"], len(document["suspects"])) == ([], None, 4)
    assert result_sentence(compare_tensors(*found)).startswith("B’s result is ruined: cosine 0.84160")


def test_an_unrelated_first_layer_suggests_other_inputs(tmp_path):
    copy_of(FP32, tmp_path)
    with (tmp_path / BUFFER).open("r+b") as buffer:
        buffer.write(np.random.default_rng(0).normal(size=8192).astype("<f4").tobytes())
    (notice,) = compare_tensors(*sides(profile(FP32), open_profile([tmp_path]))).notices
    assert "probably ran on different inputs" in notice.message


def test_kept_outputs_are_compared_without_tensors(tmp_path):
    scores, ids = np.array([[1, 2, 3, 4], [4, 3, 2, 1]], "f4"), np.arange(4)
    a = captured("convnet_portable", tmp_path / "a", scores)
    b = captured("convnet_xnnpack", tmp_path / "b", scores[[0, 0]], ids)
    document = accuracy_document(*sides(open_profile([a]), open_profile([b])))
    first, second = document["outputs"]
    assert (first["cosine"], first["max_error"], first["agreement"]) == (pytest.approx(5 / 6), 3, 0.5)
    assert (document["outcome"], document["pairs"], second["cosine"]) == ("diverges", [], None)


@pytest.mark.parametrize(
    ("a", "b", "closeness"),
    [
        ([0.0, 0.0], [0.0, 0.0], 1),
        ([1.0, 2.0], [0.0, 0.0], -INF),
        ([1.0, 2.0], [1.0, math.nan], -INF),
        ([1000, 1], [1000, 2], 0.5),
        ([True, False], [True, True], 0.5),
        ([1.0, 2.0], [1, 2], None),
        ([1.0, 2.0], [1.0], None),
    ],
)
def test_what_a_limit_is_held_against(a, b, closeness):
    (error,) = result_errors([np.array(a)], [np.array(b)], GraphBuilder().finish())
    assert error.closeness == closeness


@pytest.mark.parametrize(
    ("case", "shape", "has_classes"),
    [
        ("mobilenet_int8", (1, 10), True),
        ("convnet_portable", (1, 4), True),
        ("attention_fused", (12, 16), False),
    ],
)
def test_only_a_classifiers_result_has_a_top_class(case, shape, has_classes):
    (error,) = result_errors([np.ones(shape)], [np.ones(shape)], profile(case).default_method.graph)
    assert (error.agreement is not None) == has_classes


def test_logged_inputs_that_differ_are_a_warning(tmp_path):
    overwrite(copy_of(INT8, tmp_path), INT8, "input", numbers(INT8, "input")[::-1])
    (notice,) = compare_tensors(*sides(profile(INT8), open_profile([tmp_path]))).notices
    assert (notice.code, "different inputs (input 0" in notice.message) == ("different-inputs", True)


@pytest.mark.parametrize(("digests", "codes"), [("aa", []), ("ab", ["different-inputs"])])
def test_manifests_tell_the_inputs_of_portable_runs(tmp_path, digests, codes):
    folders = [copy_of(FP32, tmp_path / side) for side in "ab"]
    for folder, digest in zip(folders, digests, strict=True):
        (folder / "manifest.json").write_text(json.dumps({"capture_manifest": 1, "inputs_sha256": digest}))
    accuracy = compare_tensors(*sides(*(open_profile([folder]) for folder in folders)))
    assert [notice.code for notice in accuracy.notices] == codes


def test_dumps_alone_pair_only_what_is_sure():
    accuracy = compare_tensors(*sides(profile(FP32, DUMP), profile(INT8, DUMP)))
    names = [accuracy.tensor(at, "b").name.partition("[")[0] for at in range(len(accuracy.pairs))]
    assert names == [*["native_group_norm"] * 3, "mean", "result 0"]
    assert [notice.code for notice in accuracy.notices] == ["few-pairs"]


def test_there_is_no_accuracy_unless_both_sides_log():
    assert accuracy_document(*sides(profile("convnet_portable"), profile(INT8))) is None
    assert accuracy_document(*sides(profile(FP32), profile("convnet_xnnpack"))) is None


@pytest.mark.parametrize(
    ("sqnr_db", "verdict"),
    [
        ([], (Outcome.CLEAN, None)),
        ([INF, 130, 70], (Outcome.CLEAN, None)),
        ([INF, 41, 38, 45], (Outcome.CLOSE, 1)),
        ([INF, 35, 12, 3], (Outcome.DIVERGES, 2)),
        ([40, 23, 21, 19], (Outcome.DIVERGES, 1)),
        ([38, 34, 30, 26, 22, 18], (Outcome.DRIFTS, 5)),
        ([INF, -INF, -INF], (Outcome.DIVERGES, 1)),
    ],
)
def test_where_to_look(sqnr_db, verdict):
    assert judge(np.array(sqnr_db, float)) == verdict


def test_a_shared_mask_is_left_out_but_a_new_nan_is_not():
    masked = np.array([-INF, 3.0, 4.0])
    assert measure(masked, np.array([-INF, 3.0, 4.5])).sqnr_db == pytest.approx(20)
    assert measure(masked, np.array([-INF, 3.0, math.nan])).sqnr_db == -INF
    assert measure(np.zeros(3), np.ones(3)).sqnr_db == -INF


def test_layouts_do_not_matter_across_chunks():
    a = np.random.default_rng(0).normal(size=(700, 800))
    assert measure(a, np.asfortranarray(a) * 1.01).sqnr_db == pytest.approx(40)


@pytest.mark.parametrize(
    ("op", "literals", "scales", "real"),
    [
        ("per_tensor", {"scale": 0.5, "zero_point": 2}, None, [[0, 1], [2, 3]]),
        ("per_token", {}, [[1.0], [10.0]], [[0, 2], [40, 60]]),
        ("per_channel", {"axis": 1}, [1.0, 10.0], [[0, 20], [4, 60]]),
        ("per_channel", {"axis": 1}, None, [[2, 4], [6, 8]]),
    ],
)
@pytest.mark.parametrize("direction", ["quantize", "dequantize"])
def test_integers_become_real_where_the_scale_is_known(direction, op, literals, scales, real):
    builder = GraphBuilder()
    whole, scale, zero, floats = (builder.add_value(name, "", (), ValueKind.ACTIVATION) for name in "qszf")
    source, result = (floats, whole) if direction == "quantize" else (whole, floats)
    builder.add_node(
        name="n",
        op=f"{direction}_{op}",
        target="",
        inputs=[source, scale, zero],
        outputs=[result],
        literals=literals,
    )
    arrays = {whole: np.array([[2, 4], [6, 8]], np.int8)}
    if scales:
        arrays |= {scale: np.array(scales), zero: np.full(2, 2)}
    tensors = [
        LoggedTensor(Form("", array.shape), (), 0, 0, 0, value=value) for value, array in arrays.items()
    ]
    assert (
        RealValues(builder.finish(), tensors, lambda tensor: arrays[tensor.value])(tensors[0]).tolist()
        == real
    )
