import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.analysis.groupings import HOT_SPOT_LABELS, Grouping
from etstudio.analysis.hot_spots import hot_spots
from etstudio.analysis.hot_spots.modules import ModuleTree
from etstudio.analysis.selection import select_module, selected_centres
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.loading.opening import open_profile
from etstudio.presentation.time_columns import hot_spot_columns, hot_spot_explanation
from etstudio.util.units import TimeFormat
from tests import dumps
from tests.support import DUMP, FIXTURES, PROGRAM, profile

CASES = [
    ("convnet_xnnpack",),
    ("convnet_xnnpack", DUMP),
    ("convnet_xnnpack", PROGRAM, DUMP),
    ("llama_xnnpack",),
    ("mobilenet_int8",),
    ("llm_8da4w",),
    ("branching",),
    ("forms", "synthetic_ethos_u.log"),
    ("forms", "synthetic_coreml.etdp"),
]


def timing_of(*case, choice=None):
    return Timing(profile(*case).default_method, choice)


def times(table):
    return dict(zip(table.names, table.amounts.tolist(), strict=True))


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_every_grouping_adds_up_to_the_run_hottest_first(case):
    timing = timing_of(*case)
    for grouping in HOT_SPOT_LABELS:
        table = hot_spots(timing, grouping)
        assert table.total == pytest.approx(timing.typical)
        assert table.amounts.tolist() == sorted(table.amounts, reverse=True)
        assert all(hot_spot_explanation(table, row) for row in range(len(table)))


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_no_two_rows_read_the_same(case):
    table = hot_spots(timing_of(*case), Grouping.NODE)
    assert len(set(zip(table.names, table.details, strict=True))) == len(table)


def test_a_node_is_named_by_its_module_and_operator():
    timing = timing_of("stack_slow")
    table = hot_spots(timing, Grouping.NODE)
    assert table.names[0].startswith("layers.5")
    assert table.details[0] == "convolution · XNNPACK"
    assert table.amounts[0] == timing.typical_nodes[table.node(0)]
    assert table.select([0]).nodes == (table.node(0),)


def test_backends_are_the_summary_bar():
    timing = timing_of("llama_xnnpack")
    assert hot_spots(timing, Grouping.BACKEND).amounts == pytest.approx(
        [share.ticks for share in timing.split]
    )


def test_an_operator_takes_what_the_reference_reader_counted():
    expected = json.loads((FIXTURES / "convnet_xnnpack" / "run.expected.json").read_text())["forward"]
    timing = timing_of("convnet_xnnpack")
    table = hot_spots(timing, Grouping.OPERATOR)
    stats = timing.stats_of(table.centres)[table.names.index("native_group_norm")]
    assert stats.total == expected["instructions"]["1"]["total"]


def test_converts_are_no_convolutions_with_or_without_a_record():
    linked, alone = (
        times(hot_spots(timing_of("mobilenet_int8", *n), Grouping.CATEGORY)) for n in ((), (DUMP,))
    )
    assert alone["Quantization"] == pytest.approx(linked["Quantization"])
    assert alone["Quantization"] > 0


def test_a_branch_that_the_chosen_runs_passed_over_has_no_row():
    every, first = (
        set(hot_spots(timing_of("branching", choice=choice), Grouping.OPERATOR).names)
        for choice in (None, RunChoice(span=(0, 1)))
    )
    assert first < every


def test_a_row_selects_its_own_time_and_is_found_again():
    timing = timing_of("convnet_xnnpack")
    for grouping in ("hot_spots", "operators", "partition_shares", "source_lines"):
        table = hot_spots(timing, grouping)
        for row, name in enumerate(table.names):
            if "overhead" not in name:
                selection = table.select([row])
                assert set(table.rows_of(selection).tolist()) == {row}
                selected = timing.typical_centres[selected_centres(timing.method, selection)]
                assert selected.sum() == pytest.approx(table.amounts[row])


def test_a_range_around_one_run_is_that_run():
    method = profile("llama_xnnpack").default_method
    start, ticks = int(method.runs.start[7]), int(method.runs.ticks[7])
    of_run = hot_spots(Timing(method, RunChoice(span=(7, 8))), Grouping.OPERATOR)
    in_range = hot_spots(Timing(method), Grouping.OPERATOR, (start, start + ticks))
    whole, part = (
        hot_spots(Timing(method), Grouping.NODE, span) for span in (None, (start, start + ticks // 3))
    )
    assert set(part.labels) < set(whole.labels)
    assert times(in_range) == {name: ticks for name, ticks in times(of_run).items() if ticks}


@given(st.sampled_from([CASES[0], *CASES[-2:]]), st.lists(st.floats(0, 1), min_size=3, max_size=3))
def test_two_ranges_add_up_to_their_union(case, cuts):
    timing = timing_of(*case)
    runs = timing.method.runs
    first, last = int(runs.start[0]) - 50, int(runs.start[-1] + runs.ticks[-1]) + 50
    a, b, c = sorted(round(first + cut * (last - first)) for cut in cuts)
    left, right, whole = (hot_spots(timing, Grouping.BACKEND, span) for span in ((a, b), (b, c), (a, c)))
    assert np.array_equal(left.costs.amounts + right.costs.amounts, whole.costs.amounts)
    assert (
        whole.total == np.maximum(np.minimum(runs.start + runs.ticks, c) - np.maximum(runs.start, a), 0).sum()
    )


def test_a_range_cuts_events_at_its_ends(tmp_path):
    call = dumps.delegate(1, 1300, 1900, dumps.kernel("Add (ND) #1", 1400, 1800))
    path = dumps.write_dump(
        tmp_path / "a.etdp", dumps.run(1000, 2000, dumps.operator(0, "mul.out", 1100, 1200), call)
    )
    method = open_profile([path]).default_method
    start = int(method.runs.start[0])
    table = hot_spots(Timing(method), Grouping.OPERATOR, (start + 150, start + 460))
    assert times(table) == {"mul": 50, "Framework overhead": 100, "Delegate overhead": 100, "add": 60}


def test_a_call_with_no_times_inside_is_no_overhead(tmp_path):
    path = dumps.write_dump(tmp_path / "a.etdp", dumps.run(1000, 2000, dumps.delegate(0, 1100, 1900)))
    table = hot_spots(Timing(open_profile([path]).default_method), Grouping.NODE)
    assert (table.hottest[0].kind, table.amounts[0]) == ("partition", 800)


@pytest.mark.parametrize("case", ["llama_xnnpack", "mobilenet_int8", "branching", "llm_8da4w"])
def test_the_module_tree_adds_up_at_every_level_and_its_icicle_nests(case):
    timing = timing_of(case)
    tree = ModuleTree(timing)
    ticks, (starts, _) = np.nan_to_num(tree.amounts), tree.places
    assert ticks[tree.parents < 0].sum() == pytest.approx(timing.typical)
    for parent in set(tree.parents.tolist()) - {-1}:
        children = tree.parents == parent
        assert ticks[children].sum() == pytest.approx(ticks[parent])
        assert starts[children].min() == pytest.approx(starts[parent])
        assert (starts + ticks)[children].max() == pytest.approx(starts[parent] + ticks[parent])


def test_a_module_row_selects_its_module_and_is_found_again():
    timing = timing_of("stack_base")
    tree = ModuleTree(timing)
    row = [entry.module for entry in tree.rows].index("layers.1")
    assert tree.select([row]) == select_module(timing.method, "layers.1")
    assert tree.rows_of(tree.select([row])).tolist() == [row]


def test_a_row_that_is_hot_through_a_few_stalls_says_what_it_usually_takes(tmp_path):
    blocks = []
    for run in range(12):  # Each run stalls once, so no choice of runs is free of stalls.
        start, ticks = run * 100_000, [1000, 3000, 3000, 3000]
        ticks[run % 3] += 20_000
        ends = (start + np.cumsum([0, *ticks])).tolist()
        names = ("add.out", "mul.out", "sub.out", "div.out")
        calls = (dumps.operator(at, name, ends[at], ends[at + 1]) for at, name in enumerate(names))
        blocks.append(dumps.run(start, ends[-1], *calls))
    timing = Timing(open_profile([dumps.write_dump(tmp_path / DUMP, *blocks)]).default_method)
    table = hot_spots(timing, Grouping.NODE)
    medians = {table.names[row]: median for row, median in table.stalled.items()}
    assert medians == {"add": 1000, "mul": 3000, "sub": 3000}
    details = hot_spot_columns(table, TimeFormat())[0].details
    assert details[table.names.index("add")] == "⚠ usually 1 µs · instruction 0 · CPU"


@pytest.mark.parametrize("case", ["stack_base", "mobilenet_xnnpack", "branching"])
def test_a_calm_trace_has_no_stalled_rows(case):
    assert not hot_spots(timing_of(case), Grouping.NODE).stalled


def test_a_kernel_with_no_node_has_the_name_that_other_views_give_it():
    assert hot_spots(timing_of("forms", "synthetic_ethos_u.log"), Grouping.NODE).names[0] == "NPU"
    assert hot_spots(timing_of("convnet_xnnpack", DUMP), Grouping.NODE).names[0].endswith("IGEMM #1")
