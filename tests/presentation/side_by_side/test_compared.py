import numpy as np
import pytest

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison import MethodComparison
from etstudio.comparison.explaining import largest_change
from etstudio.presentation.side_by_side.compared import ComparedAlignment
from etstudio.presentation.side_by_side.lowering import ItemKind
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind
from etstudio.util.units import TimeFormat
from tests.support import DUMP, PROGRAM, RECORD, profile

PAIRS = [
    ("stack_base", "stack_slow"),
    ("convnet_portable", "convnet_xnnpack"),
    ("llama_portable", "llama_xnnpack"),
    ("mobilenet_xnnpack", "mobilenet_int8"),
    ("edits/base", "edits/added"),
    ("edits/base", "edits/rewritten"),
    ("edits/base", "edits/removed"),
    ("convnet_xnnpack", "separate_convnet"),
]
FILE_SETS = [((), ()), ((DUMP,), (DUMP,)), ((PROGRAM, DUMP), ()), ((RECORD,), ()), ((PROGRAM,), (PROGRAM,))]


def compared(a, b, names_a=(), names_b=None):
    sides = profile(a, *names_a), profile(b, *(names_a if names_b is None else names_b))
    pair = MethodComparison(*(Timing(side.default_method) for side in sides))
    return pair, ComparedAlignment(pair, TimeFormat())


def changes(alignment):
    return [alignment.line(row).title for row in np.flatnonzero(alignment.rows.kind == AlignedRowKind.CHANGE)]


def first_screen(a, b):
    pair, alignment = compared(a, b)
    return alignment, alignment.focus(alignment.lit(*largest_change(pair)), is_opening=True)


@pytest.mark.parametrize("names", FILE_SETS)
@pytest.mark.parametrize("cases", [*PAIRS, *(cases[::-1] for cases in PAIRS)])
def test_each_side_is_there_once_and_adds_up(cases, names):
    pair, alignment = compared(*cases, *names)
    rows = alignment.rows
    for column, timing in enumerate((pair.a, pair.b)):
        items = rows.items(range(len(rows)), column)
        assert len(items) == len(set(items))
        assert np.nansum(alignment.ticks[column][rows.headings]) == pytest.approx(timing.typical)
        if pair.matching.by_module:
            assert rows.has(column, ItemKind.NODE).sum() == len(timing.method.graph)
    for kept in (rows.is_cells, rows.headings):
        assert np.nansum(alignment.deltas[kept]) == pytest.approx(pair.delta if pair.runs else 0)
    assert all(
        alignment.description(row) or alignment.rows[row].kind == AlignedRowKind.CAPTION
        for row in range(min(len(rows), 40))
    )


@pytest.mark.parametrize("cases", PAIRS[:4])
def test_rows_pair_the_nodes_that_the_comparison_pairs(cases):
    pair, alignment = compared(*cases)
    both = np.flatnonzero(alignment.rows.has(LEFT, ItemKind.NODE) & alignment.rows.has(RIGHT, ItemKind.NODE))
    shown = {(alignment.rows[row].left.number, alignment.rows[row].right.number) for row in both}
    assert shown == {nodes for nodes in pair.node_pairs if -1 not in nodes}
    rows = alignment.rows
    for row in both[rows.kind[both] == AlignedRowKind.CELLS]:
        marked = alignment.line(row + 1).title if rows.kind[row + 1] == AlignedRowKind.CHANGE else ""
        assert marked == " · ".join(pair.causes(rows[row].left.number, rows[row].right.number))


def test_the_first_screen_names_the_slow_layer_and_its_cause():
    alignment, row = first_screen("stack_base", "stack_slow")
    assert alignment.line(row - 1).detail == "layers.5"
    assert changes(alignment) == [alignment.line(row + 1).title] == ["weight 3×3 → 11×11"]
    assert alignment.weights[row] == 1


def test_what_moved_is_marked_both_ways_under_the_partitions_of_the_side_that_has_them():
    for cases, moved, column in ((PAIRS[1], "into", RIGHT), (PAIRS[1][::-1], "out of", LEFT)):
        _, alignment = compared(*cases)
        assert changes(alignment)[0].startswith(f"moved {moved} XNNPACK")
        assert [alignment.cell(0, side).title for side in (1 - column, column)] == [
            "CPU",
            "XNNPACK partition 0",
        ]


def test_a_new_layer_is_only_in_b():
    _, alignment = compared("edits/base", "edits/added")
    lone = np.flatnonzero(alignment.rows.has(RIGHT, ItemKind.NODE) & ~alignment.rows.has(LEFT, ItemKind.NODE))
    assert {alignment.cell(row, LEFT).title for row in lone} == {"only in B"}
    assert np.nansum(alignment.deltas[lone]) == pytest.approx(np.nansum(alignment.ticks[RIGHT][lone]))


def test_two_dumps_pair_by_kernel_and_show_the_variant():
    _, alignment = compared("convnet_xnnpack", "convnet_fp16", (DUMP,))
    assert (
        alignment.rows.has(LEFT, ItemKind.KERNEL).tolist()
        == alignment.rows.has(RIGHT, ItemKind.KERNEL).tolist()
    )
    assert changes(alignment).count("F32 → F16") == 3


def test_a_heading_selects_its_partition_and_the_partners_on_the_cpu():
    pair, alignment = compared("convnet_portable", "convnet_xnnpack")
    a, b = alignment.selections([0], LEFT)
    assert b.instructions == (0,)
    assert [pair.a.method.graph.op[node] for node in a.nodes] == ["convolution", "relu"]
    assert alignment.lit(a, b)[0].all()


def test_a_removed_layer_does_not_share_a_caption_with_the_one_that_took_its_number():
    _, alignment = compared("edits/base", "edits/removed", (RECORD,))
    captions = [
        alignment.line(row).detail for row in np.flatnonzero(alignment.rows.kind == AlignedRowKind.CAPTION)
    ]
    assert captions[:3] == ["features.0", "features.1 of A", "features.1"]


@pytest.mark.parametrize("case", ["convnet_xnnpack", "convnet_portable", "stack_base"])
@pytest.mark.parametrize("names", [((), (DUMP,)), ((DUMP,), ())])
@pytest.mark.parametrize("skips", [(0, 1000), (1000, 0)])
def test_a_side_with_no_graph_when_every_run_of_one_side_is_skipped(case, names, skips):
    pair = MethodComparison(
        *(
            Timing(profile(case, *own).default_method, RunChoice(skip))
            for own, skip in zip(names, skips, strict=True)
        )
    )
    alignment = ComparedAlignment(pair, TimeFormat())
    for column, timing in enumerate((pair.a, pair.b)):
        if len(timing.runs):
            assert np.nansum(alignment.ticks[column][alignment.rows.headings]) == pytest.approx(
                timing.typical
            )
        assert alignment.rows.has(column, ItemKind.NODE).sum() == len(timing.method.graph)
