import numpy as np
import pytest

from etstudio.analysis.fallbacks import fallbacks_of
from etstudio.analysis.findings import find
from etstudio.analysis.partitions import partition_table
from etstudio.analysis.selection import select_nodes
from etstudio.analysis.timing import Timing
from etstudio.backends.xnnpack.refusals import refusal
from etstudio.presentation.details.describing import details_of
from etstudio.presentation.side_by_side.cells import explanation_of, work_cell
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.util.units import TimeFormat
from tests.support import PROGRAM, RECORD, profile

XNNPACK_CASES = [
    "convnet_xnnpack",
    "llama_xnnpack",
    "llm_8da4w",
    "mobilenet_int8",
    "zoo_vision",
    "zoo_sequence",
    "zoo_lstm",
]


def kinds_of(*case):
    method = profile(*case).default_method
    return {method.graph.op[node]: own.refusal.kind for node, own in fallbacks_of(method).items()}


@pytest.mark.parametrize("case", XNNPACK_CASES)
def test_the_table_refuses_nothing_that_xnnpack_took_and_explains_what_it_left(case):
    method = profile(case).default_method
    taken = np.flatnonzero(method.links.partition >= 0).tolist()
    assert {method.graph.target[node] for node in taken if refusal(method.graph, node)} == set()
    assert "unknown" not in kinds_of(case).values()


@pytest.mark.parametrize("names", [(), (RECORD,), (PROGRAM,)])
def test_export_llm_without_extended_ops_is_restricted(names):
    kinds = kinds_of("llm_8da4w", *names)
    assert (kinds["sigmoid"], kinds["embedding"]) == ("restricted", "operator")


def test_the_finding_does_not_ask_to_rewrite_what_the_backend_has():
    opened = profile("llm_8da4w")
    finding = next(own for own in find(opened, Timing(opened.default_method)) if own.code == "cpu-fallback")
    assert "extended_ops" in finding.next_step.split("For ")[1]
    assert "no mul" not in finding.message


def test_every_view_gives_the_reason():
    timing = Timing(profile("convnet_xnnpack").default_method)
    method, reason = timing.method, "XNNPACK has no native_group_norm (inferred)."
    node = method.graph.op.index("native_group_norm")
    call = Item(ItemKind.INSTRUCTION, int(method.links.instruction[node]))
    assert reason in str(details_of(timing, select_nodes(method, [node]), TimeFormat()))
    assert f"Not delegated. {reason}" in explanation_of(timing, call)
    assert work_cell(timing, call, 1.0, TimeFormat()).detail == "no such operator"
    assert partition_table(timing)[0].fallback.text == reason


def test_a_method_with_no_partition_has_no_fallbacks():
    assert kinds_of("convnet_portable") == {}
