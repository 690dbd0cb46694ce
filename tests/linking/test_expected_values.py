"""Real exports and traces, against what ExecuTorch's own deserializers found in them."""

import json
from collections import Counter

import numpy as np
import pytest

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.model.profile import NodeStatus
from tests.event_sums import complete_runs, parts_of_run
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, codes, profile

ANSWERS = sorted(FIXTURES.glob("*/run.expected.json"))
TRACED = sorted(path.parent.name for path in FIXTURES.glob("*/run.etdp") if (path.parent / PROGRAM).exists())


@pytest.mark.parametrize("names", [(RECORD, DUMP), (RECORD, PROGRAM, DUMP)], ids=["record", "with program"])
@pytest.mark.parametrize("answer", ANSWERS, ids=lambda path: path.parent.name)
def test_times_and_links(answer, names):
    linked = profile(answer.parent.name, *names)
    assert set(codes(linked)) <= {"inflated-times"}
    for name, expected in json.loads(answer.read_text()).items():
        method = linked.method(name)
        timing, node_names = Timing(method), np.array(method.graph.name)
        assert (timing.execute.count, timing.execute.median) == (expected["runs"], expected["median"])
        assert timing.execute.total == expected["total"]
        for index, row in ((int(index), row) for index, row in expected["instructions"].items()):
            assert timing.instruction_stats[index][:2] == (row["count"], row["total"])
            if row["candidates"]:
                assert set() < set(node_names[method.instructions.nodes[index]]) <= set(row["candidates"])
            for kernel in method.kernels.of(index):
                right = row["kernels"][method.kernels.name[kernel]]
                assert timing.kernel_stats[kernel].total == right["total"]
                if nodes := right.get("right_nodes") or right.get("small_nodes"):
                    assert node_names[method.kernels.primary[kernel]] in nodes


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda path: path.parent.name)
def test_each_part_of_each_run_is_what_its_time_stamps_add_up_to(answer):
    linked, found = profile(answer.parent.name), []
    for method, run in zip(linked.blocks.method.tolist(), linked.blocks.run.tolist(), strict=True):
        if run >= 0:
            parts = Timing(linked.methods[method], RunChoice(span=(run, run + 1))).accounting
            found.append(Counter({part.text: ticks for part, ticks in parts.items()}))
    assert found == [parts_of_run(events) for events in complete_runs(answer.with_name(DUMP))]


@pytest.mark.parametrize("case", TRACED)
def test_every_kernel_has_a_node_or_is_inserted_with_and_without_the_program(case):
    for with_program, without in zip(
        profile(case).methods, profile(case, RECORD, DUMP).methods, strict=False
    ):
        kernels = with_program.kernels
        assert ((kernels.primary >= 0) != kernels.inserted).all()
        assert kernels.primary.tolist() == without.kernels.primary.tolist()
        assert not np.isin(with_program.links.status, [NodeStatus.UNLINKED, NodeStatus.IN_PARTITION]).any()


@pytest.mark.parametrize("case", TRACED)
def test_any_part_of_the_files_gives_the_same_latency(case):
    def latencies(*names):
        linked = profile(case, *names)
        assert "mismatch" not in codes(linked)
        return sorted(tick for method in linked.methods for tick in method.runs.ticks.tolist())

    assert latencies(DUMP) == latencies(PROGRAM, DUMP) == latencies(RECORD, DUMP) == latencies() != []


def test_a_record_alone_finds_the_same_partitions():
    for case in ("llama_xnnpack", "llm_8da4w", "tensors_int8", "release_1_0"):
        alone, whole = profile(case, RECORD).default_method, profile(case).default_method
        assert alone.links.partition.tolist() == whole.links.partition.tolist()


def test_fused_nodes_point_at_their_host_and_carry_no_time():
    method = profile("mobilenet_xnnpack").default_method
    graph, links, ticks = method.graph, method.links, Timing(method).typical_nodes
    fused = np.flatnonzero(links.status == NodeStatus.FUSED)
    assert {graph.op[node] for node in fused} == {
        "_native_batch_norm_legit_no_training",
        "hardtanh",
        "constant_pad_nd",
    }
    assert {graph.op[links.fused_into[node]] for node in fused} == {"convolution"}
    assert np.isnan(ticks[fused]).all()
    assert sum(graph.op[node] == "constant_pad_nd" for node in fused) == 17


def test_a_module_is_not_the_prefix_of_another():
    timing = Timing(profile("mobilenet_xnnpack").default_method)
    layer, graph = "model.mobilenet_v2.layer.1", timing.method.graph
    own = [node for node, path in enumerate(graph.module) if f"{path}.".startswith(f"{layer}.")]
    assert timing.module_stats[layer].typical == pytest.approx(np.nansum(timing.typical_nodes[own]))
    assert timing.typical_modules[layer] == pytest.approx(timing.module_stats[layer].typical)
