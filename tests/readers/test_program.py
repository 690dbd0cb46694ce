import flatbuffers

import etstudio
from tests.support import DUMP, FIXTURES, PROGRAM, profile


def test_a_program_alone_has_a_graph_with_its_partitions_opened():
    method = profile("convnet_xnnpack", PROGRAM).default_method
    graph = method.graph
    assert [graph.op[node] for node in method.instructions.nodes[0]] == [
        "permute_copy",
        "convolution",
        "permute_copy",
    ]
    norm = graph.op.index("native_group_norm")
    assert graph.values.producer[graph.inputs[norm][0]] == method.instructions.nodes[0][-1]
    assert graph.output_text(len(graph) - 1) == graph.values.text(graph.results[0]) == "f32[1, 4]"


def test_static_views_do_not_break_the_data_flow():
    graph = profile("llama_portable", PROGRAM).default_method.graph
    products = [node for node, op in enumerate(graph.op) if op == "mm"]
    assert products
    assert all(graph.values.producer[graph.inputs[node][0]] >= 0 for node in products)


def test_other_backends_tell_what_they_can():
    details = profile("stack_ethos_u", PROGRAM).default_method.instructions.details[1]
    assert (details["Inputs"], details["Outputs"]) == ("1", "1")
    assert {"Blob", "Command stream", "Scratch memory"} <= details.keys()
    assert any("ethos-u55-128" in text for text in details.values())


def test_a_bundle_opens_like_its_program(tmp_path):
    case, builder = FIXTURES / "convnet_xnnpack", flatbuffers.Builder()
    program = builder.CreateByteVector((case / PROGRAM).read_bytes())
    builder.StartObject(3)
    builder.PrependUOffsetTRelativeSlot(2, program, 0)
    builder.Finish(builder.EndObject(), b"BP08")
    (tmp_path / "model.bpte").write_bytes(builder.Output())
    bundled = etstudio.load(tmp_path / "model.bpte", case / DUMP)
    assert bundled.to_dict() == etstudio.load(case / PROGRAM, case / DUMP).to_dict()
