import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.memory import memory_plan, node_bytes
from etstudio.analysis.memory.lifetimes import Role
from etstudio.analysis.selection import select_named
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.size.pieces import Store
from etstudio.analysis.timing import Timing
from etstudio.comparison.matching import Matching
from etstudio.comparison.memory import Holding, compare_memory
from etstudio.loading.opening import open_profile
from etstudio.reports.json.memory import memory_document
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, profile

PROGRAMS = sorted(FIXTURES.glob(f"*/{PROGRAM}"))
CASES = [path.parent.name for path in PROGRAMS]
KIB = 1024


def plan_of(case, *names):
    return memory_plan(profile(case, *names).default_method)


def weights_of(case, *names):
    loaded = profile(case, *names)
    return Weights(loaded, loaded.default_method)


def test_the_peak_names_its_tensors_nodes_and_lines():
    loaded = profile("convnet_portable")
    document = memory_document(loaded, loaded.default_method)
    (arena,) = document["arenas"]
    assert (document["planned_bytes"], document["peak_bytes"], document["gap_bytes"]) == (
        96 * KIB,
        96 * KIB,
        0,
    )
    assert arena["peak_instruction"] == 4
    assert [
        (t["module"], t["offset"], t["first_instruction"], t["last_instruction"]) for t in arena["at_peak"]
    ] == [
        ("norm", 64 * KIB, 2, 5),
        ("body", 0, 3, 4),
        ("", 32 * KIB, 4, 5),
    ]
    memory = plan_of("convnet_portable")
    assert [memory.source(at).line for at in memory.alive_at(memory.arenas[0], 4)] == [18, 19, 19]


def test_there_is_no_memory_without_a_program():
    loaded = profile("convnet_portable", RECORD, DUMP)
    assert memory_document(loaded, loaded.default_method) is None
    assert np.isnan(node_bytes(loaded.default_method)).all()


@pytest.mark.parametrize("case", CASES)
def test_the_planner_never_overlaps_what_we_hold_alive(case):
    """So no lifetime is too long. Only a first branch's result may meet tensors of the second branch."""
    of_two_branches = {"branching": [[6, 8]], "zoo_branches": [[4, 7], [4, 9]]}
    for method in profile(case, PROGRAM).methods:
        memory = memory_plan(method)
        a = memory.allocations
        together = (a.first[:, None] <= a.last) & (a.last[:, None] >= a.first) & (a.arena[:, None] == a.arena)
        overlap = (a.offset[:, None] < a.offset + a.nbytes) & ((a.offset + a.nbytes)[:, None] > a.offset)
        assert np.argwhere(np.triu(together & overlap, 1)).tolist() == of_two_branches.get(case, [])
        assert memory.peak_bytes + memory.gap_bytes == memory.planned_bytes


@pytest.mark.parametrize("case", [case for case in CASES if (FIXTURES / case / RECORD).exists()])
def test_the_record_changes_names_but_no_figure(case):
    alone, named = plan_of(case, PROGRAM), plan_of(case, PROGRAM, RECORD)
    assert [arena.alive.tolist() for arena in alone.arenas] == [
        arena.alive.tolist() for arena in named.arenas
    ]
    size = (FIXTURES / case / PROGRAM).stat().st_size
    weight_bytes = weights_of(case, PROGRAM).nbytes
    assert weight_bytes == weights_of(case, PROGRAM, RECORD).nbytes < size
    assert (weight_bytes == 0) == (case in ("zoo_branches", "zoo_map"))  # These have no parameters.


def test_a_cache_is_state_under_its_own_name():
    memory = plan_of("llm_8da4w")
    assert {memory.owner(at).name for at in memory.state} == {
        f"layers.0.attention.kv_cache.{name}_cache" for name in "kv"
    }
    assert memory.state_bytes == 2 * 1024 * 2 * 16 * 4
    assert memory.is_upper_bound
    assert memory.arenas[0].alive.min() >= memory.state_bytes


def test_a_partitions_outputs_of_one_shape_go_to_their_own_layers():
    memory = plan_of("llm_8da4w")
    made = np.flatnonzero(memory.allocations.writer == memory.method.partitions[0])
    assert [memory.owner(at).module.rpartition(".")[2] for at in made] == ["wq", "wk", "wv"]


def test_a_branchs_result_stays_where_the_branch_made_it():
    memory = plan_of("branching")
    alive = memory.alive_at(memory.arenas[0], 12)
    assert {memory.method.graph.op[memory.owner(at).node] for at in alive} >= {"cos", "exp"}
    assert (memory.allocations.role == Role.RESERVED).sum() == 1
    assert memory.arenas[0].alive[12] == 4096 + 4 + 4096


def test_tensors_and_nodes_select_each_other():
    memory = plan_of("convnet_xnnpack")
    graph, last = memory.method.graph, len(memory.allocations) - 1
    selection = memory.selection(np.array([last]))
    assert [graph.module[node] for node in selection.nodes] == ["head"]
    assert np.flatnonzero(memory.selected(select_named(memory.method, "head"))).tolist() == [last]
    assert node_bytes(memory.method)[selection.nodes[0]] == 16


@pytest.mark.parametrize("case", ["convnet_portable", "convnet_xnnpack", "release_0_4", "post_delegation"])
def test_weights_go_to_their_modules(case):
    sizes = weights_of(case).by_module()
    assert (sizes["stem"], sizes["body"]) == (4 * (8 * 3 * 9 + 8), 4 * (8 * 8 * 9 + 8))


def test_named_data_is_told_from_blobs():
    stores = weights_of("stack_base").by_store()
    assert stores[Store.NAMED_DATA] == 8 * 4 * (16 * 16 * 9 + 16)
    assert stores[Store.DELEGATE] == profile("stack_base").default_method.plan.delegates[0].blob_bytes


def change(a, b):
    return compare_memory(
        profile(a), profile(b), Matching(profile(a).default_method, profile(b).default_method)
    )


def test_a_wider_kernel_is_the_one_layer_that_grew():
    (key, growth), *_ = change("stack_base", "stack_slow").rows.items()
    assert (key, growth.delta) == ((Holding.WEIGHTS, "layers.5"), 16 * 16 * (121 - 9) * 4)


@pytest.mark.parametrize(("case", "added"), [("edits/rewritten", []), ("edits/wrapped", ["norm"])])
def test_a_renamed_layer_keeps_its_weights(case, added):
    assert [
        path for kind, path in change("edits/base", case).rows if kind == Holding.WEIGHTS and path
    ] == added


@pytest.mark.parametrize("cases", [("llama_portable", "llama_xnnpack"), ("branching", "dynamic_cache")])
def test_growth_adds_up(cases):
    found = change(*cases)
    planned = sum(growth.delta for (kind, _), growth in found.rows.items() if kind != Holding.WEIGHTS)
    assert planned == found.planned.delta != 0
    assert sum(growth.delta for growth in found.rows.values()) == planned + found.weights.delta


def test_only_a_large_gap_is_a_finding():
    loaded = profile("convnet_portable")
    method = loaded.default_method
    roomy = replace(method, plan=replace(method.plan, arena_bytes=[0, 192 * KIB]))
    assert "memory-gap" not in [finding.code for finding in find(loaded, Timing(method))]
    (finding,) = [finding for finding in find(loaded, Timing(roomy)) if finding.code == "memory-gap"]
    assert "50% of it is unused" in finding.evidence
    assert len(finding.nodes) == 3


@pytest.mark.capture
def test_sizes_and_offsets_are_executorchs_own(capture_python, tmp_path):
    script, answers = Path(__file__).with_name("executorch_figures.py"), tmp_path / "figures.json"
    subprocess.run([capture_python, script, answers, *PROGRAMS], check=True)
    for path, figures in json.loads(answers.read_text()).items():
        loaded = open_profile([Path(path)])
        assert {method.name for method in loaded.methods} == set(figures["plans"])
        for method in loaded.methods:
            memory, expected = memory_plan(method), figures["plans"][method.name]
            a = memory.allocations
            places = np.stack([a.arena, a.offset, a.nbytes], axis=1).tolist()
            assert {str(value): places[at] for value, at in enumerate(a.of_value) if at >= 0} == {
                value: place for value, place in expected["planned"].items() if place[2]
            }
            assert memory.planned_bytes == sum(expected["arenas"])
            assert Weights(loaded, method).by_store()[Store.PROGRAM] == expected["constant_bytes"]
