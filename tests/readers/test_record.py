import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.loading.opening import open_profile
from etstudio.model.graph import Frame
from etstudio.readers.etrecord import read_graph_member, read_node_origins
from etstudio.readers.node_metadata import MetadataParser
from etstudio.readers.record_json import Metadata, decode_with_non_finite
from etstudio.util.errors import InputError
from tests.support import RECORD, profile, rewritten_record

CONVNET = ["convolution", "relu", "native_group_norm", "convolution", "relu", "add", "mean"]


@pytest.mark.parametrize(
    "case", ["release_0_4", "release_0_7", "release_1_0", "release_1_6", "post_delegation"]
)
def test_every_release_gives_the_same_graph(case):
    graph = profile(case, RECORD).default_method.graph
    assert graph.op[:7] == CONVNET
    assert graph.module[:4] == ["stem", "", "norm", "body"]
    assert graph.output_text(0) == "f32[1, 8, 32, 32]"
    assert graph.attributes(0)["padding"] == [1, 1]
    assert graph.values.qualified_name[graph.inputs[0][1]] == "stem.weight"
    assert (graph.source[2].file, graph.source[2].line) == ("models.py", 18)
    assert [int(graph.values.producer[value]) for value in graph.inputs[5]] == [2, 4]


def test_dynamic_sizes_and_custom_operators():
    assert profile("dynamic_cache", RECORD).default_method.graph.output_text(0) == "f32[x_dim0≤256, 32]"
    graph = profile("llm_8da4w", RECORD).default_method.graph
    assert graph.target[graph.name.index("auto_functionalized_v2")] == "llama.update_cache.default"


def test_branches_are_inlined_under_their_node():
    graph = profile("branching", RECORD).default_method.graph
    sine = graph.name.index("submodule_0.aten_sin_default")
    assert graph.op[graph.parent[sine]] == "cond"
    assert graph.op[graph.values.producer[graph.inputs[sine][0]]] == "addmm"


def test_origins_lead_to_the_aten_graph():
    linked = profile("convnet_xnnpack", RECORD)
    method, file = linked.default_method, linked.files[0]
    assert method.other_graphs == ("exported_program",)
    origins = read_node_origins(file, method.graph_member)
    assert [*map(set, origins[:3])] == [
        {name} for name in read_graph_member(file, "exported_program").name[:3]
    ]


def test_odd_arguments_keep_the_rest_of_the_graph(tmp_path):
    def change(name, member):
        if name.startswith("edge"):
            nodes = member["graph_module"]["graph"]["nodes"]
            nodes[1]["inputs"] += [
                {"name": "novel", "arg": {"as_hologram": {"depth": [1, 2]}}},
                {"name": "floor", "arg": {"as_floats": [float("-inf"), float("nan")]}},
                {"name": "word", "arg": {"as_string": 'say ": Infinity'}},
            ]
            nodes[1]["outputs"] += [None, {"as_none": True}]
            del nodes[1]["metadata"]

    graph = open_profile([rewritten_record("convnet_xnnpack", tmp_path / "r", change)]).default_method.graph
    assert graph.op[:7] == CONVNET
    assert graph.attributes(1) == {
        "novel": {"depth": [1, 2]},
        "floor": ["-inf", "nan"],
        "word": 'say ": Infinity',
    }


def test_unions_spelled_out_as_in_2023(tmp_path):
    def change(name, member):
        if name.startswith("edge"):
            graph = member["graph_module"]["graph"]
            graph["tensor_values"] = {key: {"meta": value} for key, value in graph["tensor_values"].items()}
            for named in (named for node in graph["nodes"] for named in node["inputs"]):
                named["arg"] = {"as_none": None, "as_tensor": None, "as_int": None} | named["arg"]
        elif name.endswith("_map"):
            member.clear()

    graph = open_profile([rewritten_record("release_0_4", tmp_path / "r", change)]).default_method.graph
    assert (graph.op[:7], graph.output_text(0), len(graph.inputs[0])) == (CONVNET, "f32[1, 8, 32, 32]", 3)


def test_record_with_no_graph(tmp_path):
    with zipfile.ZipFile(tmp_path / "etrecord.bin", "w") as archive:
        archive.writestr("ETRECORD_V0", "")
    with pytest.raises(InputError, match="no graph"):
        open_profile([tmp_path / "etrecord.bin"])


words = st.sampled_from(["NaN", "Infinity", '": NaN', 'x\\": [-Infinity]', "plain"])


@given(st.dictionaries(st.sampled_from(["a", "NaN", "b"]), st.floats() | st.lists(st.floats()) | words))
def test_only_bare_non_finite_numbers_are_quoted(document):
    def quoted(value):
        if isinstance(value, list):
            return [quoted(item) for item in value]
        return repr(value) if isinstance(value, float) and value - value != 0 else value

    decoded = decode_with_non_finite(json.dumps(document).encode(), object)
    assert decoded == {key: quoted(value) for key, value in document.items()}


@pytest.mark.parametrize(
    ("stack", "module"),
    [
        ("L__self__,,m.Net;L__self__a,blocks.3.attn,m.Attention", "blocks.3.attn"),
        ("_empty_nn_module_stack_from_metadata_hook,_empty_nn_module_stack_from_metadata_hook,x", ""),
        *(
            (
                f"L__self__,,m.Net;L__self__d.{name}{turn},d.{name},m.Block{inner}",
                f"d.{name}{'.fc' * bool(inner)}",
            )
            for name in ("x,y", "p;q", "a,b,c", "a,b;c", "k(1", "(1, 2)", ";", ",")
            for turn in ("", "@1")
            for inner in ("", f";L__self__d.{name}.fc,d.{name}.fc,torch.nn.Linear")
        ),
        ("L__self___d_x_y,d.x,y,m.Block", "d.x,y"),
        ("L__self___d_p_q,L['self'].d['p;q'],m.Block", "d.p;q"),
        ("L__self___0,L['self'].blocks[3].attn,m.Attention", "blocks.3.attn"),
        ("k,getattr(L['self'].blocks, '3').attn,m.Attention", "blocks.3.attn"),
        ("k_slice(2, 4, None),blocks.slice(2, 4, None)._modules.1.attn,m.Attention", "blocks.3.attn"),
    ],
)
def test_module_paths(stack, module):
    assert MetadataParser({}).place(Metadata(nn_module_stack=stack))[0] == module


@pytest.mark.parametrize(
    "torch_file", ["site-packages/torch/nn/a.py", "C:\\env\\Lib\\site-packages\\torch\\a.py"]
)
def test_source_is_the_innermost_frame_outside_torch(torch_file):
    trace = 'File "/me/torch/net.py", line 7, in forward\n    y = f(x)\n    ^^^\n'
    trace += f'  File "{torch_file}", line 9, in f\n'
    assert MetadataParser({}).place(Metadata(stack_trace=trace))[2] == Frame(
        "/me/torch/net.py", 7, "forward", "y = f(x)"
    )
