import numpy as np
import pytest

from etstudio.analysis.selection import Selection, select_events, select_module, select_nodes
from etstudio.comparison.deltas import graph_deltas, module_deltas
from etstudio.comparison.explaining import largest_change
from etstudio.comparison.kinds import is_work
from tests.comparison.pairs import PAIRS, compared, layers
from tests.support import DUMP


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_pairs_hold_everything_once(a, b):
    pair, bare = compared(a, b), compared(a, b, DUMP)
    for column, side in enumerate("ab"):
        method, dump = getattr(pair, side).method, getattr(bare, side).method
        for pairs, items in (
            (pair.node_pairs, range(len(method.graph))),
            (bare.matching.work_pairs, is_work(dump).nonzero()[0]),
            (bare.matching.instruction_pairs, range(len(dump.instructions))),
        ):
            assert sorted(found[column] for found in pairs if found[column] >= 0) == list(items)


def test_a_module_selects_its_partner_under_its_new_name():
    pair = compared("edits/base", "edits/added")
    assert pair.partner(select_module(pair.a.method, "features.4"), "a").module == "features.6"
    assert pair.partner(select_module(pair.b.method, "features.6"), "b").module == "features.4"
    assert not pair.partner(select_module(pair.b.method, "features.2"), "b")
    assert not pair.partner(Selection(), "a")


def test_an_operator_selects_the_kernel_that_replaced_it():
    pair = compared("convnet_portable", "convnet_xnnpack")
    a, b = pair.a.method, pair.b.method
    found = pair.partner(select_nodes(a, a.graph.modules["body"]), "a")
    assert [b.kernels.title[kernel] for kernel in found.kernels] == ["Convolution"]
    assert [a.instructions.op[at] for at in pair.partner(found, "b").instructions] == ["convolution"]


@pytest.mark.parametrize("names", [(), (DUMP,)])
def test_inserted_kernels_and_whole_partitions_have_partners(names):
    pair = compared("stack_base", "stack_slow", *names)
    assert pair.partner(select_events(pair.a.method, kernels=[9]), "a") == select_events(
        pair.b.method, kernels=[9]
    )
    assert pair.partner(select_events(pair.a.method, [0]), "a") == select_events(pair.b.method, [0])


def test_node_deltas_agree_with_the_rows_from_either_side():
    pair = compared("stack_base", "stack_slow")
    for side, selection in zip("ab", largest_change(pair), strict=True):
        assert np.nansum(pair.node_deltas(side)[list(selection.nodes)]) == pytest.approx(pair.rows[0].delta)
        assert np.isnan(pair.node_deltas(side)[1])  # a fused relu
    added = compared("edits/base", "edits/added")
    assert np.nanmax(added.node_deltas("b")) == added.rows[0].delta


def test_one_sides_graph_shows_the_change_of_nodes_that_only_the_other_has():
    pair = compared("llama_portable", "llama_xnnpack")
    (linear,) = pair.b.method.graph.modules["model.lm_head"]
    assert (
        graph_deltas(pair, "b")[linear]
        == layers(pair)["model.lm_head"].delta
        < 5 * pair.node_deltas("b")[linear]
    )
    inside = sum(row.delta for path, row in layers(pair).items() if path.startswith("model.model.layers."))
    for side in "ab":
        assert module_deltas(pair, side)["model.model.layers"] == pytest.approx(inside)
    wrapped = compared("edits/base", "edits/wrapped")
    assert module_deltas(wrapped, "b")["norm"] == layers(wrapped)["norm"].b
    assert module_deltas(wrapped, "b")["model.features"] == module_deltas(wrapped, "a")["features"]
