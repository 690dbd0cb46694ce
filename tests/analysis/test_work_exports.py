"""Work and the reasons for fallbacks, against what the installed torch and partitioner say."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from etstudio.analysis.fallbacks import fallbacks_of, merged_partitions
from etstudio.analysis.findings import find
from etstudio.analysis.timing import Timing
from etstudio.analysis.work import work_of
from etstudio.backends.xnnpack import refusals
from etstudio.loading.opening import open_profile
from tests.support import DUMP, PROGRAM, RECORD

pytestmark = pytest.mark.capture


@pytest.fixture(scope="module")
def folder(capture_python, tmp_path_factory):
    made = tmp_path_factory.mktemp("exports")
    path = f"{Path(capture_python).parent}{os.pathsep}{os.environ['PATH']}"  # for flatc
    script = Path(__file__).with_name("work_exports.py")
    subprocess.run(
        [capture_python, script, made], check=True, env=os.environ | {"PATH": path, "OMP_NUM_THREADS": "1"}
    )
    return made


@pytest.fixture(scope="module")
def told(folder):
    return json.loads((folder / "told.json").read_text())


def method_of(folder, case, names=(RECORD, PROGRAM)):
    return open_profile([folder / case / name for name in names]).default_method


@pytest.mark.parametrize("case", ["portable", "xnnpack"])
def test_multiply_accumulates_agree_with_torch(folder, told, case):
    method = method_of(folder, case)
    work = work_of(Timing(method))
    assert {name: 2 * work.macs[method.graph.modules[name]].sum() for name in told["flops"]} == told["flops"]
    assert work.parameters.sum() == told["parameters"]
    alone = work_of(Timing(method_of(folder, case, [PROGRAM])))
    assert 2 * alone.macs.sum() == sum(told["flops"].values())


def test_the_table_lists_the_partitioners_operators(told):
    assert {
        name.partition(".")[0]
        for name in told["operators"]
        if "qparams" not in name and "quantize" not in name
    } == refusals.OPERATORS


def test_each_refusal_is_of_its_kind_and_nothing_taken_is_refused(folder):
    method = method_of(folder, "refused")
    graph, fallbacks = method.graph, fallbacks_of(method)
    for name in (path for path in graph.modules if "." not in path):
        kinds = {fallbacks[node].refusal.kind for node in graph.modules[name] if node in fallbacks}
        assert kinds == {name.partition("_")[0]} - {"taken"}, name
    assert not any(refusals.refusal(graph, node) for node in np.flatnonzero(method.links.partition >= 0))


def test_a_program_alone_gives_no_other_reasons(folder):
    with_record, alone = (method_of(folder, "refused", names) for names in ((RECORD, PROGRAM), [PROGRAM]))
    kinds = [
        {int(m.links.instruction[n]): own.refusal.kind for n, own in fallbacks_of(m).items()}
        for m in (with_record, alone)
    ]
    assert all(kind in (kinds[0][at], "unknown") for at, kind in kinds[1].items())
    assert list(kinds[1].values()).count("type") == list(kinds[0].values()).count("type")


def test_the_partitioners_own_words_reach_their_nodes(folder):
    reasons = json.loads((folder / "refused/reasons.json").read_text())
    method = replace(method_of(folder, "refused"), refusals=reasons)
    texts = {method.graph.module[node]: own.text for node, own in fallbacks_of(method).items()}
    assert "The partitioner said: “dim must be the last dim" in texts["arguments_softmax"]
    assert "alpha" in texts["arguments_alpha"].partition("said")[2]
    assert texts["operator_cumsum"] == "XNNPACK has no cumsum (inferred)."


@pytest.mark.parametrize(
    ("case", "cured", "cure", "promised", "merged"),
    [
        ("guarded", "cured", "plain softmax", 0, 4),  # The variant also drops the copies around the guard.
        ("restricted", "unrestricted", "extended_ops", 1, 1),
        ("matmul", "bmm", "torch.bmm", 1, 1),
    ],
)
def test_a_cure_works_and_merges_no_fewer_partitions_than_it_promised(
    folder, case, cured, cure, promised, merged
):
    before, after = method_of(folder, case), method_of(folder, cured)
    ill, still_ill = (
        [node for node, own in fallbacks_of(method).items() if cure in own.refusal.cure]
        for method in (before, after)
    )
    assert ill and not still_ill
    assert merged_partitions(before, ill) == promised
    assert len(before.partitions) - len(after.partitions) == merged


def test_a_layer_that_was_left_out_is_slower_than_its_equals(folder):
    opened = open_profile([folder / "one_left" / name for name in (RECORD, PROGRAM, DUMP)])
    method = opened.default_method
    finding = next(own for own in find(opened, Timing(method)) if own.code == "slow-among-equals")
    assert list(fallbacks_of(method)) == [n for n in finding.nodes if method.links.partition[n] < 0]
    assert "It runs as a CPU operator, and that one as XNNPACK's Convolution" in finding.message
