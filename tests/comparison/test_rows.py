"""Rows and their causes on real pairs. fixtures/edits holds one network after several edits."""

import pickle
from dataclasses import replace

import pytest

from etstudio.analysis.groupings import Grouping
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison.causes import differences, kernel_work
from etstudio.comparison.explaining import explain
from etstudio.presentation.headline import headline
from etstudio.presentation.verdict_plots import run_sets, waterfall
from etstudio.util.units import TimeFormat
from tests.comparison.pairs import PAIRS, compared, comparison_of, layers
from tests.support import DUMP, PROGRAM, profile


def lone_layers(pair):
    return {path: row.verdict for path, row in layers(pair).items() if None in (row.a, row.b)}


def moves(pair):
    return {a: b for a, b in pair.matching.paths.items() if a != b}


def cause(pair, path):
    return explain(pair, layers(pair)[path]).remark


@pytest.mark.parametrize("names", [(), (DUMP,), (PROGRAM, DUMP)])
@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_every_grouping_adds_up_to_both_runs(a, b, names):
    pair = compared(a, b, *names)
    for grouping in pair.groupings:
        rows = pair.changes(grouping)
        assert sum(row.a or 0 for row in rows) == pytest.approx(pair.a.typical)
        assert sum(row.b or 0 for row in rows) == pytest.approx(pair.b.typical)
        assert [abs(row.delta) for row in rows] == sorted((abs(row.delta) for row in rows), reverse=True)
        assert all("nan" not in explain(pair, row).cause for row in rows)
        first, *steps, last = waterfall(pair, grouping, 5)
        assert [step.start for step in steps] == [step.end for step in (first, *steps[:-1])]
        assert steps[-1].end == pytest.approx(last.end)


def test_the_headline_names_the_slow_layer_and_why():
    assert headline(compared("stack_base", "stack_slow"), TimeFormat()).startswith("B is 2.50× slower")
    assert headline(compared("stack_base", "stack_slow"), TimeFormat()).endswith(": weight 3×3 → 11×11.")
    rows = compared("stack_base", "stack_slow").rows
    assert (rows[0].module, rows[0].verdict) == ("layers.5", "slower")


def test_a_layer_added_to_a_sequential_is_named_and_the_rest_shift():
    pair = compared("edits/base", "edits/added")
    assert lone_layers(pair) == {"features.2": "only_b", "features.3": "only_b"}
    assert (pair.rows[0].module, cause(pair, "features.2")) == ("features.2", "convolution added")
    assert moves(pair) == {f"features.{at}": f"features.{at + 2}" for at in range(2, 8)}
    assert cause(pair, "features.4") == "was features.2"


def test_a_removed_layer_is_named():
    pair = compared("edits/base", "edits/removed")
    gone = [row for row in pair.rows if row.kind == "module" and None in (row.a, row.b)]
    assert [(row.module, row.verdict, row.b) for row in gone] == [("features.1", "only_a", None)]
    assert gone[0].title == "features.1 of A"
    assert moves(pair) == {f"features.{at}": f"features.{at - 1}" for at in range(2, 8)}


def test_a_wrapper_moves_every_path_and_its_own_work_is_new():
    pair = compared("edits/base", "edits/wrapped")
    assert all(b == f"model.{a}".strip(".") for a, b in pair.matching.paths.items())
    assert lone_layers(pair) == {"": "only_b", "norm": "only_b"}
    back = compared("edits/wrapped", "edits/base")
    assert back.matching.paths == {b: a for a, b in pair.matching.paths.items()}


def test_new_names_and_lines_lose_no_layer():
    pair = compared("edits/base", "edits/rewritten")
    assert not lone_layers(pair)
    assert moves(pair)["hidden"] == "projection"
    assert moves(pair)["features.6"] == "backbone.6"
    a, b = pair.a.method.graph, pair.b.method.graph
    assert [(i, b.op[j], b.output_text(j)) for i, j in pair.node_pairs if -1 in (i, j)] == [
        (-1, "tanh", "f32[1, 3, 48, 48]")
    ]
    assert a.source[0].line != b.source[1].line


def test_dynamic_int8_names_the_quantized_layers_only():
    pair = compared("edits/base", "edits/dynamic_int8")
    assert not lone_layers(pair)
    assert cause(pair, "hidden").startswith("F32 → QD")
    assert cause(pair, "features.0") == ""


def test_static_int8_pairs_every_convolution():
    pair = compared("mobilenet_xnnpack", "mobilenet_int8")
    assert cause(pair, "model.mobilenet_v2.layer.3.conv_3x3.convolution") == "F32 → QS8"
    a, b = pair.a.method.graph, pair.b.method.graph
    pairs = [(i, j) for i, j in pair.node_pairs if i >= 0 and a.op[i] == "convolution"]
    assert len(pairs) == 52
    assert all(j >= 0 and a.module[i] == b.module[j] for i, j in pairs)


def test_portable_to_xnnpack_pairs_mm_with_linear():
    pair = compared("llama_portable", "llama_xnnpack")
    path = "model.model.layers.2.self_attn.q_proj"
    assert cause(pair, path) == "moved into XNNPACK"
    assert cause(compared("llama_xnnpack", "llama_portable"), path) == "moved out of XNNPACK"
    assert pair.short_title(layers(pair)[path]) == "layers.2.self_attn.q_proj"
    a, b = pair.a.method.graph, pair.b.method.graph
    assert [(a.op[i], b.op[j]) for i, j in pair.node_pairs if j >= 0 and b.module[j] == path] == [
        ("mm", "linear")
    ]


def test_a_fused_layer_takes_no_time_and_says_where_it_went():
    pair = compared("edits/base", "edits/added")
    row = layers(pair)["features.1"]
    assert (row.a, row.b, explain(pair, row).fused_into) == (0, 0, "features.0")
    assert row not in pair.shown_changes(Grouping.LAYER)


def test_programs_without_records_compare_by_kernel_with_their_shapes():
    pair = compared("stack_base", "stack_slow", PROGRAM, DUMP)
    assert {row.kind for row in pair.rows} == {"instruction", "delegate_other", "framework"}
    assert (pair.rows[0].title, explain(pair, pair.rows[0]).cause) == (
        "Convolution (kernel 0.6)",
        "weight 3×3 → 11×11",
    )
    added = compared("edits/base", "edits/added", PROGRAM, DUMP)
    assert (added.rows[0].title, added.rows[0].verdict) == ("Convolution (kernel 0.2)", "only_b")


def test_warm_up_and_outliers_are_set_apart():
    method = profile("llama_xnnpack").default_method
    steady, warmup, outliers = run_sets(Timing(method))
    assert warmup.tolist() == [0]
    assert outliers.tolist() == [2, 5, 8, 10]
    assert len(steady) == 15
    assert run_sets(Timing(method, RunChoice(skip=3))).warmup.tolist() == [0, 1, 2]


def test_a_comparison_can_be_sent_to_a_worker():
    pair = compared("stack_base", "stack_slow")
    assert pickle.loads(pickle.dumps(pair)).rows[0].module == "layers.5"


def test_a_row_whose_times_lie_far_apart_is_never_the_same():
    calm = profile("stack_base")
    centres = calm.default_method.cost_centres
    ticks = centres.ticks.copy()
    ticks[Timing(calm.default_method).typical_runs[0], ticks[0].argmax()] *= 40
    stalled = replace(
        calm, methods=(replace(calm.default_method, cost_centres=replace(centres, ticks=ticks)),)
    )
    row = comparison_of(calm, stalled).methods[0].rows[0]
    assert row.b > 2 * row.a and row.verdict == "noisy"


def test_the_headline_names_a_block_whose_layers_all_changed_alike():
    def grouped(case):
        method = profile(case).default_method
        graph = replace(method.graph, module=[path and f"net.{path}" for path in method.graph.module])
        return replace(profile(case), methods=(replace(method, graph=graph),))

    pair = comparison_of(grouped("stack_base"), grouped("stack_per_channel")).methods[0]
    assert " in net.layers (8 layers): " in headline(pair, TimeFormat())


def test_the_headline_names_an_added_block_even_if_one_of_its_layers_is_most_of_it():
    base, slow = profile("stack_base"), profile("stack_slow")
    graph = slow.default_method.graph
    moved = {"layers.5": "extra.wide", "layers.6": "extra.last"}
    kinds = graph.module_types | dict.fromkeys(moved.values(), "Other")
    graph = replace(graph, module=[moved.get(path, path) for path in graph.module], module_types=kinds)
    pair = comparison_of(base, replace(slow, methods=(replace(slow.default_method, graph=graph),))).methods[0]
    assert headline(pair, TimeFormat()).endswith(" in extra (2 layers): added.")


def test_operators_added_to_a_layer_are_not_told_as_an_added_layer():
    pair = compared("mobilenet_xnnpack", "mobilenet_int8")
    kept = [explain(pair, row) for row in layers(pair).values() if row.members_a and row.members_b]
    assert {each.theme for each in kept if each.cause.endswith("added")} == {"operators added"}


def test_another_activation_is_named_beside_the_fusion_that_came_or_went_with_it():
    def with_activation(case, op):
        method = profile(case).default_method
        ops, modules = list(method.graph.op), list(method.graph.module)
        node = ops.index("relu")
        ops[node], modules[node] = op, "act"
        return replace(
            profile(case), methods=(replace(method, graph=replace(method.graph, op=ops, module=modules)),)
        )

    gelu, relu = with_activation("convnet_portable", "gelu"), with_activation("convnet_xnnpack", "relu")
    assert cause(comparison_of(gelu, relu).methods[0], "act") == "gelu → relu, fused into stem"
    assert cause(comparison_of(relu, gelu).methods[0], "act") == "relu → gelu, no longer fused"


@pytest.mark.parametrize(("title", "causes"), [("Lookup Table", ["Add → Lookup Table"]), ("Add", [])])
def test_a_kernel_with_no_variant_leaves_no_arrow_to_nothing(title, causes):
    a = profile("convnet_xnnpack").default_method
    count, kernel = len(a.kernels), a.kernels.title.index("Add")
    b = replace(a, kernels=replace(a.kernels, title=[title] * count, variant=[""] * count))
    assert differences(kernel_work(a, kernel), kernel_work(b, kernel)) == causes
