"""Nodes that share a debug handle each get their own kernel, or none."""

import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.timing import Timing
from etstudio.linking import assigning
from etstudio.linking.schedule import Schedule
from etstudio.loading.opening import open_profile
from etstudio.model.profile import NodeStatus
from tests.linking.true_links import misplaced_instructions, misplaced_kernels, true_nodes, unlinked_kernels
from tests.support import DUMP, PROGRAM, RECORD, files, profile, unpacked

EXPORTS = [(RECORD, PROGRAM, DUMP), (RECORD, DUMP)]
RECURRENT = ["two_lstms", "bidirectional_gru"]


def method_of(case, names):
    return profile(f"problems/{case}", *names).default_method


@pytest.mark.parametrize("case", [*RECURRENT, "attention_copies", "relu_both_ways", "convolution_1d"])
def test_each_kernel_has_a_node_of_its_own_with_and_without_the_program(case):
    sure, inferred = (method_of(case, names) for names in EXPORTS)
    nodes = [node for node in sure.kernels.primary.tolist() if node >= 0]
    assert (unlinked_kernels(sure), len(set(nodes))) == ([], len(nodes))
    assert inferred.kernels.primary.tolist() == sure.kernels.primary.tolist()


@pytest.mark.parametrize("names", EXPORTS)
@pytest.mark.parametrize("case", ["relu_both_ways", "older_order", "final_states"])
def test_links_are_the_exporters_own(case, names):
    method, truth = method_of(case, names), true_nodes(unpacked(f"problems/{case}"))
    assert misplaced_instructions(method, truth) + misplaced_kernels(method, truth) == []
    assert unlinked_kernels(method) == []


@pytest.mark.parametrize("names", EXPORTS)
def test_the_large_one_of_two_is_the_slow_one(names):
    modules = Timing(method_of("two_lstms", names)).typical_modules
    assert modules["r0"] > 15 * modules["r1"]
    method = method_of("attention_copies", names)
    large, small = (
        Timing(method).typical_nodes[method.graph.name.index(f"aten_view_copy_default_{n}")] for n in (6, 7)
    )
    assert large > 10 * small


def test_what_only_the_program_tells_stays_unlinked_without_it():
    truth = true_nodes(unpacked("problems/one_operator_each"))
    sure, unsure = (method_of("one_operator_each", names) for names in EXPORTS)
    assert misplaced_instructions(sure, truth) + unlinked_kernels(sure) == []
    assert misplaced_kernels(unsure, truth) == []
    assert 0 < len(unlinked_kernels(unsure)) < len(unsure.kernels)


def test_a_node_in_doubt_shifts_no_kernel_onto_a_sure_one():
    sure, unsure = (method_of("two_partitioners", names).kernels.primary for names in EXPORTS)
    assert (sure >= 0).all()
    assert unsure[unsure >= 0].tolist() == sure[unsure >= 0].tolist() != []


@pytest.mark.parametrize("case", [*RECURRENT, "attention_copies"])
def test_shapes_and_data_flow_alone_give_the_same_links(case, monkeypatch):
    expected = method_of(case, EXPORTS[0])
    handles = set(expected.graph.handle.tolist())
    monkeypatch.setattr(assigning, "schedule_of", lambda *_: Schedule({}, handles))
    method = open_profile(files(f"problems/{case}")).default_method
    assert method.kernels.primary.tolist() == expected.kernels.primary.tolist()


@pytest.mark.parametrize("names", EXPORTS)
def test_a_transpose_that_a_product_reads_in_place_is_fused(names):
    method = method_of("transposed_products", names)
    graph, links = method.graph, method.links
    second, first = (graph.name.index(f"aten_permute_copy_default{n}") for n in ("", "_1"))
    assert (links.status[second], graph.name[links.fused_into[second]]) == (
        NodeStatus.FUSED,
        "aten_bmm_default",
    )
    assert links.status[first] == NodeStatus.TIMED


def test_a_weight_that_the_model_transposes_is_its_own_work():
    loaded = profile("problems/weight_transpose")
    method = loaded.default_method
    findings = {finding.code: finding for finding in find(loaded, Timing(method))}
    assert not method.kernels.inserted.any()
    assert "layout-transposes" not in findings
    assert [method.graph.name[node] for node in findings["constant-work"].nodes] == [
        "aten_permute_copy_default"
    ]
    assert "permute_copy of emb.weight" in findings["constant-work"].evidence


@pytest.mark.parametrize("case", ["dynamic_cache", "llm_8da4w", "mobilenet_int8"])
def test_state_and_quantized_weights_are_no_constant_work(case):
    loaded = profile(case)
    assert "constant-work" not in [finding.code for finding in find(loaded, Timing(loaded.default_method))]
