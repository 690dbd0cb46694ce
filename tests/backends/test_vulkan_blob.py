"""The graphs inside real Vulkan exports."""

import pytest

from etstudio.backends import read_program_with_blobs
from etstudio.backends.vulkan import calls
from etstudio.model.graph import ValueKind
from tests.support import PROGRAM, RECORD, profile, unpacked


def delegates(case):
    return read_program_with_blobs(unpacked(case).joinpath(PROGRAM).read_bytes()).plans["forward"].delegates


def test_a_fused_convolution_is_atens():
    first = delegates("vulkan/convnet")[0]
    graph, inputs = first.graph, first.graph.inputs[0]
    assert graph.op == ["convolution", "native_group_norm", "convolution", "add"]
    assert graph.target[0] == "et_vk.conv_with_clamp.default"
    assert list(map(graph.values.text, inputs)) == ["f32[1, 3, 32, 32]", "f32[8, 3, 3, 3]", "f32[8]"]
    assert graph.values.kind[inputs].tolist() == [ValueKind.INPUT, ValueKind.CONSTANT, ValueKind.CONSTANT]
    assert {"stride": [1, 1], "transposed": False, "groups": 1}.items() <= graph.attributes(0).items()
    assert [own.nbytes for own in first.weights if own.value in inputs] == [8 * 27 * 4, 8 * 4]


@pytest.mark.parametrize("case", ["vulkan/mobilenet", "vulkan/llama"])
def test_every_weight_is_found_at_its_size(case):
    program = profile(case, PROGRAM).program
    found = {}
    for own in program.plans["forward"].delegates:
        for value, _, key, *_ in own.weights:
            found[key] = own.graph.values.nbytes(value)
            assert own.graph.consumers[value]
    assert found == {key: span.nbytes for key, span in program.storage.named.items()}


@pytest.mark.parametrize("case", ["vulkan/convnet", "vulkan/mobilenet", "vulkan/llama"])
def test_a_program_alone_opens_to_one_graph_with_the_records_matrix_work(case):
    def heavy(graph):
        kinds = ("convolution", "linear", "addmm", "mm", "bmm")
        return sorted(graph.output_text(node) for node, op in enumerate(graph.op) if op in kinds)

    graph = profile(case, PROGRAM).default_method.graph
    assert heavy(graph) == heavy(profile(case, RECORD).default_method.graph) != []
    read = graph.inputs.items
    assert (graph.values.producer[read][graph.values.kind[read] == ValueKind.ACTIVATION] >= 0).all()
    assert (graph.values.kind[read] == ValueKind.INPUT).sum() == 1


def test_a_partition_over_the_limit_stays_closed(monkeypatch):
    monkeypatch.setattr(calls, "MOST_ARGUMENTS", 5)
    assert [own.graph for own in delegates("vulkan/convnet")] == [None, None]
