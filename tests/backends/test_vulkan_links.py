"""Vulkan's dispatches and operators against the nodes that the exporter made them from."""

import json
import random
import re
from unittest import mock

import pytest

from etstudio.analysis.size.uses import weight_uses
from etstudio.backends import read_program_with_blobs
from etstudio.backends.base import Partition
from etstudio.backends.vulkan import Vulkan, blob, calls, matching
from etstudio.backends.vulkan.flow import is_size, kind
from etstudio.backends.vulkan.fusion import origins
from etstudio.loading.opening import open_profile
from etstudio.model.profile import InstructionKind, NodeStatus
from etstudio.model.trace import LoggedEvent
from etstudio.util.errors import InputError
from tests import dumps
from tests.support import DUMP, PROGRAM, RECORD, codes, files, profile, unpacked

TRACED = ["vulkan/convnet", "vulkan/mobilenet", "vulkan/llama"]
EXPORTED = [
    f"vulkan/{name}"
    for name in ("twins", "recurrent", "residual_int8", "residual_dynamic", "encoder_int8_weights", "llm")
]
PREPACK = "et_vk.prepack.default"


def read_json(case, name):
    return json.loads(unpacked(case).joinpath(name).read_text())


def dispatches(method, case):
    """Each dispatch's kernel, with what the exporter knew of it."""
    for instruction, wanted in read_json(case, "links.json").items():
        own = [k for k in method.kernels.of(int(instruction)) if "ETVK_" not in method.kernels.name[k]]
        yield from zip(own, wanted, strict=True)


def names_of(method, kernel):
    return [method.graph.name[node] for node in method.kernels.nodes[kernel]]


def made_up_dump(path, method, names_in):
    """One run of the method, in which each partition logs `names_in(instruction)`."""
    events, instructions = [], method.instructions
    for at, own in enumerate(instructions.kind):
        span = at * 10**4, at * 10**4 + 9000
        if own == InstructionKind.DELEGATE:
            events.append(dumps.delegate(at, *span, *(dumps.kernel(name, 0, 9) for name in names_in(at))))
        elif own == InstructionKind.OPERATOR:
            events.append(dumps.operator(at, instructions.name[at], *span))
    return dumps.write_dump(path, dumps.run(0, len(instructions) * 10**4, *events))


def with_ids(path, case, change):
    method = profile(case).default_method
    kernels = method.kernels
    return made_up_dump(
        path, method, lambda at: [change(kernels.name[k]) for k in kernels.of(at) if "{" in kernels.name[k]]
    )


def assert_all_linked(method, case):
    for kernel, wanted in dispatches(method, case):
        got = names_of(method, kernel)
        assert method.kernels.inserted[kernel] == (wanted["node"] is None)
        assert set(got) >= {wanted["node"], *wanted.get("fused", ())} - {None}
        assert not got or got[0] in (wanted["node"], *wanted.get("fused", ()))


@pytest.mark.parametrize("names", [(RECORD, PROGRAM, DUMP), (RECORD, DUMP)])
@pytest.mark.parametrize("case", TRACED)
def test_every_dispatch_is_on_its_node_and_every_node_is_accounted_for(case, names):
    linked = profile(case, *names)
    method = linked.default_method
    assert not codes(linked)
    assert_all_linked(method, case)
    assert not {NodeStatus.IN_PARTITION, NodeStatus.UNLINKED} & set(method.links.status.tolist())


@pytest.mark.parametrize("case", TRACED)
def test_without_a_record_dispatches_are_on_the_blobs_operators(case):
    method, exported = profile(case, PROGRAM, DUMP).default_method, profile(case).default_method
    assert method.kernels.inserted.tolist() == exported.kernels.inserted.tolist()
    for name, node, other in zip(
        method.kernels.name, method.kernels.primary, exported.kernels.primary, strict=True
    ):
        assert (node >= 0) == (other >= 0)
        if node >= 0:
            assert method.graph.name[node].endswith("_" + re.search(r'node_id": (\d+)', name)[1])


@pytest.mark.parametrize("names", [(RECORD, PROGRAM), (RECORD,)])
def test_ids_need_no_node_id(tmp_path, names):
    case = "vulkan/llama"
    dump = with_ids(tmp_path / "dump", case, lambda name: re.sub(r'"delegate_node_id": \d+, ', "", name))
    assert_all_linked(open_profile([*files(case, *names), dump]).default_method, case)


def as_in_1_0(name):
    return "_".join(re.search(r'"kernel_name": "(\w+)".*"dispatch_id": (\d+)', name).groups())


@pytest.mark.parametrize("names", [(RECORD, PROGRAM), (RECORD,)])
@pytest.mark.parametrize("case", TRACED)
def test_shader_names_alone_link_the_heavy_layers_and_nothing_wrongly(tmp_path, case, names):
    dump = with_ids(tmp_path / "dump", case, as_in_1_0)
    method = open_profile([*files(case, *names), dump]).default_method
    for kernel, wanted in dispatches(method, case):
        got = names_of(method, kernel)[:1]
        assert set(got) <= {wanted["node"], *wanted.get("fused", ())}
        assert got or not wanted["kernel"].startswith(("conv2d", "linear", "matmul", "group_norm"))


def partitions(method, case):
    """Each partition, with the exporter's notes on it."""
    notes = read_json(case, "origins.json")
    for partition in method.partitions:
        names = {method.graph.name[node] for node in method.instructions.nodes[partition]}
        (own,) = (own for own in notes if names == {name for name in own["nodes"] if "getitem" not in name})
        yield partition, [pair for pair in own["operators"] if pair[0] != PREPACK]


def assert_same_origin(graph, nodes, name, origin):
    """The exporter forgets the origin of some fused operators, and names a getitem for others."""
    if origin and "getitem" not in origin:
        assert origin in [graph.name[node] for node in nodes]
    else:
        own = kind(calls.operator_named(name).op)
        assert kind(graph.op[nodes[0]]) in matching.PATTERN_ENDS.get(own, [own])


@pytest.mark.parametrize("case", EXPORTED)
def test_every_operator_of_a_blob_finds_its_origin(case):
    method = profile(case).default_method
    for partition, operators in partitions(method, case):
        planned = method.plan.delegates[method.plan.callee[partition]].graph
        found = origins(planned, method.graph, method.instructions.nodes[partition])
        assert found.is_complete
        assert found.dropped.union(*found.nodes.values()) == set(method.instructions.nodes[partition])
        for at, (name, origin) in enumerate(operators):
            if at in found.inserted:
                assert name == calls.LAYOUT_CHANGE or origin is None
            elif not is_size(planned, at):
                assert_same_origin(method.graph, found.nodes[at], name, origin)


def ids_from_blobs(case):
    """For each delegate, the ids that a runtime would give its operators. The shaders' names are made up."""
    with mock.patch.object(blob, "CallGraph", wraps=calls.CallGraph) as made:
        read_program_with_blobs(unpacked(case).joinpath(PROGRAM).read_bytes())

    def argument(ref, value):
        match value:
            case calls.Members(refs):
                return {"type": "VALUELIST", "value_ref": ref, "values": list(refs)}
            case calls.Tensor(_, shape, is_weight) if shape is not None:
                return {"type": "TENSORREF" if is_weight else "TENSOR", "value_ref": ref, "sizes": shape}
            case calls.Literal(literal):
                return {"type": "DOUBLE", "value_ref": ref, "value": literal}
        return {"type": "SYMINT", "value_ref": ref}

    def dispatch_id(call, values):
        operator = {"name": call.name, "args": [argument(ref, values[ref]) for ref in call.refs]}
        return json.dumps({"operator": operator, "kernel_name": "shader"})

    return [
        [
            dispatch_id(call, values)
            for call in own
            if call.name != PREPACK and values[call.refs[-1]] != calls.SIZE
        ]
        for (own, values, _), _ in made.call_args_list
    ]


@pytest.mark.parametrize("case", EXPORTED)
def test_the_record_alone_links_as_the_program_does(tmp_path, case):
    exported, ids = profile(case).default_method, ids_from_blobs(case)
    dump = made_up_dump(tmp_path / "dump", exported, lambda at: ids[exported.plan.callee[at]])
    whole, alone = (open_profile([*own, dump]).default_method for own in (files(case), files(case, RECORD)))
    assert alone.kernels.nodes.tolist() == whole.kernels.nodes.tolist()
    assert ((alone.kernels.primary >= 0) != alone.kernels.inserted).all()
    assert alone.links.partition.tolist() == exported.links.partition.tolist()


@pytest.mark.parametrize("name", [RECORD, PROGRAM])
def test_a_trace_of_another_model_is_a_mismatch(name):
    """Each is one partition, so only the operators can tell."""
    linked = open_profile([*files("vulkan/recurrent", name), *files("vulkan/mobilenet", DUMP)])
    assert "mismatch" in codes(linked)


def test_a_program_of_another_model_is_a_mismatch():
    linked = open_profile([*files("vulkan/recurrent", PROGRAM), *files("vulkan/mobilenet", RECORD)])
    assert "mismatch" in codes(linked)


@pytest.mark.parametrize("seed", range(6))
def test_with_jumbled_ids_a_node_still_has_one_main_node(seed):
    method, chance = profile("vulkan/llama").default_method, random.Random(seed)
    partition = Partition(method.graph, method.instructions.nodes[21], [], {}, None)

    def jumbled(found):
        return str(chance.randrange(200)) if chance.random() < 0.02 * seed else found[0]

    names = [re.sub(r"\b\d+\b", jumbled, method.kernels.name[kernel]) for kernel in method.kernels.of(21)]
    events = [LoggedEvent(name, b"") for name in names if chance.random() > 0.03 * seed]
    links = Vulkan().link(events, partition)
    Vulkan().conflict(events, partition)
    members = [node for node, _ in {(node, own[0]) for own in links.nodes.values() for node in own}]
    assert len(members) == len(set(members)) > 0
    assert set(members) <= set(partition.nodes)
    assert links.inserted.isdisjoint(links.nodes)


@pytest.mark.parametrize("case", EXPORTED)
def test_weights_have_the_module_of_the_node_that_reads_them(case):
    linked = profile(case)
    method, checked = linked.default_method, 0
    modules = {use.key: use.module for use in weight_uses(method.plan, method)}
    for partition in method.partitions:
        delegate = method.plan.delegates[method.plan.callee[partition]]
        keys = {weight.value: weight.key for weight in delegate.weights}
        for at, nodes in origins(
            delegate.graph, method.graph, method.instructions.nodes[partition]
        ).nodes.items():
            if delegate.graph.op[at] in ("convolution", "linear") and (
                key := keys.get(delegate.graph.inputs[at][1])
            ):
                assert modules[key] == method.graph.module[nodes[0]]
                checked += 1
    assert checked


def test_too_many_ways_to_match_are_refused(monkeypatch):
    monkeypatch.setattr(matching, "MOST_OPTIONS", 50)
    with pytest.raises(InputError, match="ways to match"):
        open_profile(files("vulkan/recurrent"))


def test_dispatches_of_other_sizes_fit_a_partition_less_well():
    method = profile("vulkan/llama").default_method
    partition = Partition(method.graph, method.instructions.nodes[21], [], {}, None)
    names = [method.kernels.name[kernel] for kernel in method.kernels.of(21)]
    own, shorter = (
        Vulkan().distance([LoggedEvent(name.replace("[16, ", length), b"") for name in names], partition)
        for length in ("[16, ", "[1, ")
    )
    assert own < shorter
