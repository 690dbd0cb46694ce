import math
from dataclasses import replace

import numpy as np
import pytest

from etstudio.analysis.costs import Costs
from etstudio.analysis.groupings import HOT_SPOT_LABELS, Grouping
from etstudio.analysis.hot_spots import first_grouping, hot_spots
from etstudio.analysis.hot_spots.modules import ModuleTree
from etstudio.analysis.metrics import TIME, leading_metric
from etstudio.analysis.metrics.work import FLOPS, MACS, WORK_METRICS
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.analysis.work import work_of
from etstudio.comparison import compare_profiles
from etstudio.comparison.metric_changes import metric_changes, metric_total
from etstudio.loading.opening import open_profile
from etstudio.model.sizes import size_at
from etstudio.reports.json.profile import profile_document
from tests.support import DUMP, PROGRAM, RECORD, files, profile, rewritten_record

STACK_CONVOLUTION = 16 * 16 * 3 * 3  # weights


def timing_of(*case):
    return Timing(profile(*case).default_method)


def of_op(timing, column, op):
    return [getattr(work_of(timing), column)[n] for n, own in enumerate(timing.method.graph.op) if own == op]


def test_a_convolution_counts_each_weight_at_each_place():
    timing = timing_of("stack_base")
    graph = timing.method.graph
    _, channels, *image = graph.values.shape[graph.outputs.first(graph.op.index("convolution"))]
    places = math.prod(image)
    assert set(of_op(timing, "macs", "convolution")) == {STACK_CONVOLUTION * places}
    assert set(of_op(timing, "bytes", "convolution")) == {
        4 * (2 * channels * places + STACK_CONVOLUTION + channels)
    }


def test_bytes_are_at_the_precision_that_ran():
    floats, integers = (timing_of(case) for case in ("stack_base", "stack_per_channel"))
    assert of_op(floats, "macs", "convolution") == of_op(integers, "macs", "convolution")
    assert set(of_op(integers, "precision", "convolution")) == {"i8"}
    assert of_op(integers, "bytes", "convolution") == pytest.approx(
        np.array(of_op(floats, "bytes", "convolution")) / 4, rel=0.03
    )


@pytest.mark.parametrize("case", ["convnet_xnnpack", "convnet_portable", "llama_xnnpack", "mobilenet_int8"])
def test_a_program_alone_has_the_multiply_accumulates_of_its_record(case):
    assert work_of(timing_of(case, PROGRAM)).macs.sum() == work_of(timing_of(case, RECORD)).macs.sum() > 0


def test_custom_attention_counts_as_an_upper_bound():
    timing = timing_of("llm_8da4w", RECORD)
    assert all(macs > 0 for macs in of_op(timing, "macs", "custom_sdpa"))
    assert all(of_op(timing, "is_bound", "custom_sdpa"))


def test_the_inputs_of_a_capture_fix_dynamic_sizes():
    method = profile("dynamic_cache", RECORD).default_method
    (symbol,) = method.graph.size_ranges
    (shape,) = (
        own
        for own, kind in zip(method.graph.values.shape, method.graph.values.kind, strict=True)
        if kind == 1
    )
    bound, largest = work_of(Timing(method)), method.graph.size_ranges[symbol][1]
    exact = work_of(
        Timing(replace(method, input_shapes=(tuple(2 if size == symbol else size for size in shape),)))
    )
    linear = method.graph.op.index("linear")
    assert (bound.is_bound[linear], exact.is_bound[linear]) == (True, False)
    assert exact.macs[linear] * largest == bound.macs[linear] * 2


def test_an_unknown_operator_is_unknown_and_so_are_its_sums(tmp_path):
    def rename(_, parsed):
        for node in parsed.get("graph_module", {}).get("graph", {}).get("nodes", []):
            node["target"] = node["target"].replace("aten.native_group_norm", "acme.mystery")

    opened = open_profile([rewritten_record("convnet_portable", tmp_path / RECORD, rename)])
    (method,) = profile_document(opened, RunChoice())["methods"]
    assert [(node["flops"], node["bytes"]) for node in method["nodes"] if node["op"] == "mystery"] == [
        (None, None)
    ]
    assert (method["work"]["flops"], method["work"]["unknown_nodes"]) == (None, 1)


@pytest.mark.parametrize("metric", WORK_METRICS, ids=lambda metric: metric.name)
def test_every_table_adds_up_to_the_nodes(metric):
    timing = timing_of("llama_xnnpack")
    total = sum(getattr(work_of(timing), metric.field))
    for grouping in HOT_SPOT_LABELS:
        assert hot_spots(timing, grouping, None, metric).total == pytest.approx(total)
    tree = ModuleTree(timing, metric)
    assert np.nansum(tree.amounts[tree.parents < 0]) == pytest.approx(total)


def test_work_leads_only_where_times_do_not_tell_nodes_apart():
    assert leading_metric(timing_of("convnet_xnnpack")) is TIME
    assert leading_metric(timing_of("convnet_xnnpack", DUMP)) is TIME
    assert leading_metric(timing_of("convnet_xnnpack", PROGRAM)) is FLOPS
    opaque = open_profile([*files("stack_ethos_u", RECORD), *files("forms", "synthetic_ethos_u.log")])
    assert leading_metric(Timing(opaque.default_method)) is FLOPS


def test_equal_layers_fold_and_a_wider_one_stays_apart():
    base, slow = timing_of("stack_base"), timing_of("stack_slow")
    assert first_grouping(Costs(base)) == Grouping.REPEATED_LAYER
    assert first_grouping(Costs(timing_of("convnet_xnnpack"))) == Grouping.NODE
    table = hot_spots(base, Grouping.REPEATED_LAYER)
    assert (table.names[0], table.details[0]) == ("layers.*", "convolution · 8 of them · XNNPACK")
    assert table.amounts[0] == pytest.approx(base.typical_nodes[list(table.select([0]).nodes)].sum())
    assert set(hot_spots(slow, Grouping.REPEATED_LAYER).names[:2]) == {"layers.5", "layers.*"}


def test_a_comparison_names_the_layer_whose_work_changed():
    pair = compare_profiles(
        profile("stack_base", RECORD), profile("stack_slow", RECORD), RunChoice()
    ).methods[0]
    first, *others = metric_changes(pair, MACS)
    assert (first.title, first.delta) == ("layers.5", metric_total(pair, MACS).delta)
    assert first.delta > 0 and not any(other.delta for other in others)


@pytest.mark.parametrize(("text", "size"), [("2*s0 + 1", 9), ("FloorDiv(s0, 3)", 1), ("≤7", 7)])
def test_a_size_is_worked_out(text, size):
    assert size_at(text, {"s0": 4}) == size


@pytest.mark.parametrize("text", ["s1", "__import__('os').getpid()", "9**9**9", "1/0", "(" * 300, "-s0"])
def test_any_other_text_is_an_unknown_size(text):
    assert math.isnan(size_at(text, {"s0": 4}))
