from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.analysis.graph.filters import plumbing_nodes
from etstudio.analysis.timing import Timing
from etstudio.layout.captions import Port, own_nodes
from etstudio.layout.flow import Flow
from etstudio.layout.grouping import GraphGrouping, GroupKind, natural_grouping
from etstudio.layout.levels import Levels
from etstudio.layout.opening import Opening, first_opening, groups_under
from etstudio.layout.outline import MOST_BOXES, Group, Outline, nodes_of
from tests.support import PROGRAM, profile

CASES = ("convnet_xnnpack", "mobilenet_int8", "llama_xnnpack", "branching", "llm_8da4w", "post_delegation")


def method_of(case, *names):
    return profile(case, *names).default_method


def all_groups(outline):
    return [outline.root, *groups_under(outline, outline.root)]


def assert_sound(outline):
    graph, seen = outline.method.graph, []
    producer, consumer, _ = graph.edges
    for group in all_groups(outline):
        children = outline.children(group)
        assert len(children) <= MOST_BOXES
        seen += [child for child in children if not isinstance(child, Group)]
        place = np.full(len(graph), -1)
        for at, child in enumerate(children):
            place[nodes_of(child)] = at
        inside = (place[producer] >= 0) & (place[consumer] >= 0)
        assert (place[producer] <= place[consumer])[inside].all(), "an edge leads backwards"
    assert sorted(seen) == list(range(len(graph)))


@pytest.mark.parametrize("grouping", GraphGrouping)
@pytest.mark.parametrize("case", CASES)
def test_each_node_has_one_box_and_no_group_has_a_cycle(case, grouping):
    assert_sound(Outline(method_of(case), grouping))


@given(st.data())
def test_modules_in_any_order_give_no_cycle(data):
    method = method_of("dynamic_cache")
    paths = st.sampled_from(["", "a", "a.x", "a.y", "b", "b.0.c"])
    modules = data.draw(st.lists(paths, min_size=len(method.graph), max_size=len(method.graph)))
    assert_sound(Outline(replace(method, graph=replace(method.graph, module=modules)), GraphGrouping.MODULE))


@pytest.mark.parametrize("case", ["convnet_xnnpack", "llama_xnnpack", "llm_8da4w"])
def test_a_partition_is_one_group(case):
    method = method_of(case)
    groups = [
        g for g in all_groups(Outline(method, GraphGrouping.PARTITION)) if g.key.kind == GroupKind.PARTITION
    ]
    assert sorted(group.key.owner for group in groups) == method.partitions
    for group in groups:
        assert sorted(group.nodes) == np.flatnonzero(method.links.partition == group.key.owner).tolist()


def test_a_module_that_data_leaves_and_comes_back_to_is_drawn_in_parts():
    method = method_of("convnet_portable")
    modules = ["twice", "twice", "", "twice", "twice"] + [""] * (len(method.graph) - 5)
    method = replace(method, graph=replace(method.graph, module=modules))
    outline = Outline(method, GraphGrouping.MODULE)
    parts = outline.subgroups(outline.root)
    assert [part.nodes for part in parts] == [[0, 1], [3, 4]]
    assert all(part.is_part for part in parts)


def test_quantize_nodes_join_their_layers_and_split_none():
    method = method_of("mobilenet_int8")
    outline = Outline(method, GraphGrouping.MODULE)
    assert max(Counter(group.key for group in all_groups(outline)).values()) == 1
    assert len(outline.children(outline.root)) < 12
    for group in all_groups(outline)[1:]:
        assert sorted(own_nodes(method, group)) == method.graph.modules[group.key.name]


def test_branches_lie_in_a_group_with_their_cond():
    method = method_of("branching")
    outline = Outline(method, GraphGrouping.MODULE)
    (cond,) = (group for group in all_groups(outline) if group.key.kind == GroupKind.CONTROL_FLOW)
    first, *branches = outline.children(cond)
    assert method.graph.op[first] == "cond"
    assert [branch.key.name for branch in branches] == ["if true", "if false"]
    level = Levels(outline).unfold(Opening(is_all=True))[cond].level
    assert {(level.items.index(first), level.items.index(b)) for b in branches} <= set(level.sketch.edges)


def test_control_flow_nests():
    method = method_of("branching")
    graph = method.graph
    sin, cos = graph.op.index("sin"), graph.op.index("cos")
    parent = np.where(np.arange(len(graph)) == cos, sin, graph.parent)
    outline = Outline(replace(method, graph=replace(graph, parent=parent)), GraphGrouping.MODULE)
    assert_sound(outline)
    kinds = [group.key.kind for group in outline.holders(cos)]
    assert kinds[1:] == [GroupKind.CONTROL_FLOW, GroupKind.BRANCH] * 2


def test_a_program_alone_is_grouped_by_partition():
    assert natural_grouping(Timing(method_of("convnet_xnnpack", PROGRAM))) == GraphGrouping.PARTITION
    assert natural_grouping(Timing(method_of("convnet_xnnpack"))) == GraphGrouping.MODULE


def test_a_large_graph_opens_collapsed_but_past_its_wrappers():
    outline = Outline(method_of("mobilenet_xnnpack"), GraphGrouping.MODULE)
    unfolded = Levels(outline).unfold(first_opening(outline))
    assert {group.key.name for group in unfolded} == {"model", "model.mobilenet_v2"}


def test_equal_layers_share_one_sketch():
    outline = Outline(method_of("llama_portable"), GraphGrouping.MODULE)
    unfolded = Levels(outline).unfold(Opening(is_all=True))
    sketches = [each.sketch for group, each in unfolded.items() if group.key.name.endswith("self_attn")]
    assert len(sketches) == 4
    assert len(set(sketches[1:])) == 1


def test_the_root_has_ports_for_inputs_and_results():
    method = method_of("convnet_portable")
    outline = Outline(method, GraphGrouping.MODULE)
    items = Levels(outline).unfold(Opening())[outline.root].level.items
    assert items[0] == Port((method.graph.values.name.index("x"),), is_input=True)
    assert items[-1] == Port(tuple(method.graph.results), is_input=False)


def test_edges_are_led_through_hidden_nodes():
    graph = method_of("mobilenet_int8").graph
    shown = ~plumbing_nodes(graph)
    flow = Flow.of(graph).bridged(shown)
    first, *others = np.flatnonzero(shown).tolist()
    assert [graph.values.name[source] for source in flow.sources[first]] == ["x"]
    for node in others:
        producers = [flow.producer[source] for source in flow.sources[node]]
        assert len(producers) == (2 if graph.op[node] == "add" else 1)
        assert shown[producers].all()


def test_a_trace_leaves_out_parallel_work():
    graph = method_of("llama_portable").graph
    query, key, out = (
        next(
            nodes[-1] for path, nodes in graph.modules.items() if path.endswith(f"layers.1.self_attn.{name}")
        )
        for name in ("q_proj", "k_proj", "o_proj")
    )
    traced = Flow.of(graph).traced([query])
    assert traced[[query, out, graph.op.index("embedding"), len(graph) - 1]].all()
    assert not traced[key]
