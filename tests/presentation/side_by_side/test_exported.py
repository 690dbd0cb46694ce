import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.analysis.selection import select_events, select_named
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from etstudio.model.profile import Link
from etstudio.presentation.side_by_side.cells import CellStyle
from etstudio.presentation.side_by_side.exported import ExportedAlignment
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind, Ribbon
from etstudio.util.units import TimeFormat
from tests import dumps
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, files, profile

CASES = [
    "convnet_xnnpack", "convnet_portable", "mobilenet_int8", "llama_xnnpack", "llm_8da4w", "branching",
    "dynamic_cache", "post_delegation", "separate_convnet", "two_methods", "release_0_4",
]  # fmt: skip
FILE_SETS = [(), (RECORD, DUMP), (PROGRAM, DUMP), (RECORD,), (PROGRAM,), (DUMP,)]


def aligned(opened, method=None):
    timing = Timing(method or opened.default_method)
    return ExportedAlignment(opened, timing, TimeFormat(opened.unit))


def outline(alignment):
    """The titles in each row of cells, and of each heading."""
    titles = [[alignment.cell(row, column) for column in (LEFT, RIGHT)] for row in range(len(alignment.rows))]
    return [tuple(cell.title if cell else "" for cell in cells) for cells in titles]


def row_of(alignment, left, right):
    return outline(alignment).index((left, right))


def check_adds_up(alignment):
    rows, ticks, timing = alignment.rows, alignment.ticks[RIGHT], alignment.timings[RIGHT]
    assert np.nansum(ticks[rows.is_cells]) == pytest.approx(timing.typical)
    assert np.nansum(ticks[rows.headings]) == pytest.approx(timing.typical)
    partitions = [(row, rows[row].right.number) for row in rows.headings if rows[row].right.number >= 0]
    assert [partition for _, partition in partitions] == timing.method.partitions
    for row, partition in partitions:
        assert ticks[row] == pytest.approx(timing.typical_instructions[partition], nan_ok=True)


@pytest.mark.parametrize("names", FILE_SETS)
@pytest.mark.parametrize("case", CASES)
def test_every_node_and_every_tick_has_a_row(case, names):
    opened = profile(case, *names)
    for method in opened.methods:
        alignment = aligned(opened, method)
        every = range(len(alignment.rows))
        assert {item.number for item in alignment.rows.items(every, LEFT)} == set(range(len(method.graph)))
        work = alignment.rows.items(every, RIGHT)
        assert len(work) == len(set(work))
        check_adds_up(alignment)
        assert all(
            alignment.description(row) or alignment.rows[row].kind == AlignedRowKind.CAPTION
            for row in every[:60]
        )


def test_a_small_model_reads_like_its_lowering():
    alignment = aligned(profile("convnet_xnnpack"))
    assert outline(alignment)[:11] == [
        ("", "XNNPACK partition 0"),
        ("inserted", "Transpose"),
        ("x = self.norm(self.stem(x).relu())", ""),
        ("convolution", "Convolution"),
        ("relu", "fused"),
        ("inserted", "Transpose"),
        ("", "Delegate overhead"),
        ("", "CPU operators"),
        ("x = self.norm(self.stem(x).relu())", ""),
        ("native_group_norm", "native_group_norm"),
        ("", "XNNPACK partition 2"),
    ]
    assert alignment.cell(3, LEFT)[2:4] == ("stem", "f32[1,8,32,32]")
    assert alignment.cell(3, RIGHT)[1:4] == ("20.8 µs", "NHWC, F32, IGEMM", "18%")
    assert alignment.cell(2, LEFT).aside == "models.py:18"
    assert alignment.cell(1, RIGHT).look == CellStyle.INSERTED
    assert alignment.rows.ribbons[0] == Ribbon(range(3, 5), range(3, 4))
    assert (alignment.link(3), alignment.link(9)) == (Link.INFERRED, Link.RECORDED)


@pytest.mark.parametrize("case", ["mobilenet_int8", "mobilenet_xnnpack", "llama_xnnpack", "llm_8da4w"])
def test_a_ribbon_joins_a_kernel_to_its_own_nodes_and_no_others(case):
    alignment = aligned(profile(case))
    rows, kernels = alignment.rows, alignment.method(RIGHT).kernels
    joined = set()
    for ribbon in rows.ribbons:
        if held := [item.number for item in rows.items(ribbon.right, RIGHT) if item.kind == ItemKind.KERNEL]:
            assert {item.number for item in rows.items(ribbon.left, LEFT)} == set(kernels.nodes.gather(held))
            joined.update(held)
    assert joined == set(np.flatnonzero(kernels.nodes.counts))


def test_absorbed_quantize_nodes_fold_but_nothing_with_a_time_does():
    alignment = aligned(profile("mobilenet_int8"))
    hidden = alignment.rows.fold >= 0
    assert hidden.sum() > len(alignment.method(LEFT).graph) / 3
    assert np.isnan(alignment.ticks[RIGHT][hidden]).all()
    fold = int(alignment.rows.fold[hidden][0])
    assert alignment.cell(fold, LEFT).title == f"{len(alignment.rows.members(fold))} quantize nodes"


def test_a_fused_node_lights_the_kernel_that_holds_it():
    alignment = aligned(profile("convnet_xnnpack"))
    selection = select_named(alignment.method(LEFT), "aten_relu_default")
    assert np.argwhere(alignment.lit(selection, selection)).tolist() == [[3, RIGHT], [4, LEFT]]


def test_clicks_select_what_the_other_views_would():
    alignment = aligned(profile("convnet_xnnpack"))
    method = alignment.method(LEFT)
    assert alignment.selections([0], RIGHT)[0] == select_events(method, [0])
    assert alignment.selections([3], RIGHT)[0] == select_events(method, kernels=[1])
    assert alignment.selections([3], LEFT)[0] == select_named(method, "aten_convolution_default")
    assert alignment.selections([1], LEFT)[0] == select_events(method, kernels=[0])
    assert alignment.selections([7], LEFT)[0] == select_events(method, [1])


def test_shares_of_a_call_say_so_and_keep_what_was_logged():
    alignment = aligned(
        open_profile([*files("convnet_coreml", RECORD), FIXTURES / "forms/synthetic_coreml.etdp"])
    )
    row = row_of(alignment, "conv2d", "conv")
    cell = alignment.cell(row, RIGHT)
    assert cell.value.startswith("≈") and cell.detail.startswith("share · ") and cell.aside.endswith(" ns")
    assert "Compute unit" in alignment.description(row) and "not a measurement" in alignment.description(row)
    check_adds_up(alignment)


def test_a_delegate_with_no_inner_events_shows_no_zeros(tmp_path):
    dump = dumps.write_dump(tmp_path / DUMP, dumps.run(0, 9000, dumps.delegate(0, 1000, 8000)))
    alignment = aligned(open_profile([*files("convnet_coreml", RECORD), dump]))
    whole = row_of(alignment, "all the nodes below", "Whole call")
    assert alignment.cell(whole, RIGHT)[1:3] == ("7 µs", "no times inside")
    for row in np.flatnonzero(alignment.rows.has(LEFT, ItemKind.NODE)):
        assert math.isnan(alignment.ticks[RIGHT][row])
        assert alignment.cell(row, RIGHT).text == "timed with partition"


@pytest.mark.parametrize(
    ("names", "missing"),
    [((), []), ((RECORD,), ["dump"]), ((DUMP,), ["record"]), ((PROGRAM,), ["record", "dump"])],
)
def test_it_needs_no_further_file_and_leaves_asking_for_one_to_the_banner(names, missing):
    alignment = aligned(profile("convnet_xnnpack", *names))
    assert not alignment.notes()
    assert np.isnan(alignment.ticks[RIGHT]).all() == ("dump" in missing)


def test_files_that_do_not_fit_show_events_and_no_nodes():
    alignment = aligned(open_profile([*files("llama_xnnpack", RECORD), *files("convnet_xnnpack", DUMP)]))
    assert "do not belong together" in alignment.notes()[0]
    assert not alignment.rows.has(LEFT, ItemKind.NODE).any()
    assert Item(ItemKind.KERNEL, 0) in alignment.rows.items(range(len(alignment.rows)), RIGHT)


@given(st.lists(st.none() | st.lists(st.integers(0, 5000), max_size=4), min_size=1, max_size=8))
def test_any_trace_adds_up(tmp_path_factory, calls):
    """A call is an operator, or the durations of a delegate's events, which may overrun it."""
    events = []
    for at, durations in enumerate(calls):
        start = 100 + at * 10_000
        inner = [
            dumps.kernel(f"step {n}", start + n, start + n + ticks) for n, ticks in enumerate(durations or ())
        ]
        is_operator = durations is None
        events.append(
            dumps.operator(at, "add.out", start, start + 900)
            if is_operator
            else dumps.delegate(at, start, start + 4000, *inner)
        )
    dump = dumps.write_dump(tmp_path_factory.mktemp("dump") / DUMP, dumps.run(0, 100_000, *events))
    alignment = aligned(open_profile([dump]))
    check_adds_up(alignment)
    assert alignment.rows[0].kind == AlignedRowKind.HEADING


def test_a_counter_shows_its_value_and_adds_nothing(tmp_path):
    events = dumps.kernel("conv:OpId_1 (cycles)", 0, 3000), dumps.kernel("Peak memory (bytes)", 0, 4096)
    dump = dumps.write_dump(tmp_path / DUMP, dumps.run(0, 9000, dumps.delegate(0, 1000, 8000, *events)))
    alignment = aligned(open_profile([dump]))
    assert alignment.cell(row_of(alignment, "no node known", "Peak memory"), RIGHT).value == "4,096 bytes"
    assert alignment.cell(row_of(alignment, "no node known", "conv"), RIGHT).aside == "3,000 cycles"
    check_adds_up(alignment)
