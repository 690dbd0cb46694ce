import re

import numpy as np
import pytest

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.loading.opening import open_profile
from etstudio.model.graph import module_prefixes
from etstudio.presentation.timeline.blocks import Standing, block_standings, run_blocks
from etstudio.presentation.timeline.module_levels import module_ticks
from etstudio.presentation.timeline.spans import Track
from etstudio.presentation.timeline.tracks import Tracks
from tests.benchmarks.big_dump import write_big_dump
from tests.support import DUMP, FIXTURES, RECORD, files, profile

CASES = ["llama_xnnpack", "llama_portable", "mobilenet_int8", "branching", "two_methods", "llm_8da4w"]


def everything(tracks, track=None):
    rows = [spans for spans in tracks.spans(lambda whole: whole) if track in (None, spans.track)]
    return [spans.at(place) for spans in rows for place in range(len(spans))]


def in_first_run(tracks, track):
    run = tracks.block(int(run_blocks(tracks.profile, tracks.profile.default_method)[0]))
    return [span for span in everything(tracks, track) if run.start <= span.start <= run.end]


def nesting(path):
    """["a", "a.b.3", "a.b.3.0"] for "a.b.3.0": the container `a.b` is no level."""
    return [
        prefix
        for prefix in module_prefixes(path)
        if not re.match(r".*\D \.\d", f"{prefix} {path[len(prefix) :]}")
    ]


@pytest.mark.parametrize("case", CASES)
def test_every_event_is_on_a_row_and_rows_never_overlap(case):
    opened = profile(case)
    rows = list(Tracks(opened).spans(lambda whole: whole))
    for spans in rows:
        assert (spans.ticks >= 0).all()
        assert ((spans.start + spans.ticks)[:-1] <= spans.start[1:]).all()
    counts = {track: sum(len(spans) for spans in rows if spans.track == track) for track in Track}
    assert counts[Track.METHOD] == len(opened.blocks)
    assert counts[Track.OUTER] == len(opened.outer_events.name)
    assert counts[Track.INSTRUCTIONS] == sum(len(method.calls.start) for method in opened.methods)
    assert counts[Track.KERNELS] == sum(len(method.kernel_calls.start) for method in opened.methods)


@pytest.mark.parametrize("case", CASES)
def test_work_lies_under_its_own_modules_and_no_others(case):
    tracks = Tracks(profile(case))
    method = tracks.profile.default_method
    modules = in_first_run(tracks, Track.MODULES)
    operators = [
        span for span in in_first_run(tracks, Track.INSTRUCTIONS) if span.item not in method.partitions
    ]
    work = [
        span for span in operators + in_first_run(tracks, Track.KERNELS) if span.ticks and tracks.nodes(span)
    ]
    assert work
    for span in work:
        above = [tracks.name(module) for module in modules if module.start <= span.start < module.end]
        node = tracks.nodes(span)[0]
        if method.graph.module[node] or "quantize" not in method.graph.op[node]:
            assert above == nesting(method.graph.module[node])


def test_layers_inside_one_partition_are_one_span_each():
    tracks = Tracks(profile("stack_slow"))
    layers = [span for span in in_first_run(tracks, Track.MODULES) if span.row == 1]
    assert [tracks.name(span) for span in layers if "layers" in tracks.name(span)] == [
        path
        for path in tracks.profile.default_method.graph.modules
        if nesting(path) == [path] and "." in path
    ]
    slowest = max(layers, key=lambda span: span.ticks)
    assert tracks.name(slowest) == "layers.5"
    assert module_ticks(tracks.profile.default_method, "layers.5", 0) == slowest.ticks


def test_quantize_nodes_do_not_cut_modules_apart():
    tracks = Tracks(profile("mobilenet_int8"))
    assert [tracks.name(span) for span in in_first_run(tracks, Track.MODULES) if span.row == 1] == ["model"]


def test_with_little_room_the_layers_and_the_innermost_modules_stay():
    tracks = Tracks(profile("llama_portable"))
    tracks.fit(4)
    assert [row.track for row in tracks.rows] == [Track.METHOD, *[Track.MODULES] * 2, Track.INSTRUCTIONS]
    names = {
        (span.row, tracks.name(span).partition("layers.")[2]) for span in in_first_run(tracks, Track.MODULES)
    }
    assert {(1, "2"), (2, "2.self_attn.q_proj")} <= names


def test_steps_go_along_a_row_and_across_rows():
    tracks = Tracks(profile("convnet_xnnpack"))
    for track in (Track.INSTRUCTIONS, Track.KERNELS, Track.MODULES):
        first, second, *_ = in_first_run(tracks, track)
        assert tracks.beside(first, forward=True) == second
        assert tracks.beside(second, forward=False) == first
        assert tracks.beside(first, forward=False) is None
    kernel = max(in_first_run(tracks, Track.KERNELS), key=lambda span: span.ticks)
    call = tracks.across(kernel, downward=False)
    assert call.item == tracks.profile.default_method.kernels.instruction[kernel.item]
    assert tracks.across(kernel, downward=True) is None


def test_standings_follow_the_chosen_runs():
    opened = profile("two_methods")
    timing = Timing(opened.method("decode"), RunChoice(skip=1))
    standings = block_standings(opened, timing)
    own = standings[run_blocks(opened, timing.method)]
    assert np.flatnonzero(own == Standing.TYPICAL).tolist() == timing.typical_runs.tolist()
    assert np.flatnonzero(own == Standing.SKIPPED).tolist() == [0]
    assert (standings == Standing.OTHER_METHOD).sum() == len(opened.method("encode").runs)


def test_a_failed_run_is_named_and_keeps_its_events():
    tracks = Tracks(open_profile([FIXTURES / "forms/failed_run.etdp"]))
    failed = everything(tracks, Track.METHOD)[-1]
    assert "failed" in tracks.name(failed).lower()
    assert block_standings(tracks.profile, Timing(tracks.profile.default_method))[-1] == Standing.FAILED
    assert everything(tracks, Track.INSTRUCTIONS)[-1].start >= failed.start


def test_only_a_missing_record_is_asked_for():
    def notes(*paths):
        return "".join(row.note for row in Tracks(open_profile(paths)).rows)

    assert ".etrecord" in notes(*files("stack_base", DUMP))
    assert not notes(*files("stack_base", RECORD, DUMP))


def test_the_generated_dump_reads_as_written(tmp_path):
    written = write_big_dump(tmp_path / "big.etdp", 2000, 7, ["add.out", "mm.out"], delegate_every=3)
    method = open_profile([tmp_path / "big.etdp"]).default_method
    assert method.instructions.op[:2] == ["add", "mm"]
    assert (method.partitions, len(method.kernels)) == ([2, 5], 6)
    assert written == len(method.runs) * (5 * 2 + 2 * 4 + 1) + 2 == pytest.approx(2000, abs=19)


def test_a_captures_warm_up_runs_stand_apart_from_skipped_ones(tmp_path):
    (tmp_path / DUMP).write_bytes((FIXTURES / "stack_base" / DUMP).read_bytes())
    (tmp_path / "manifest.json").write_text(
        '{"capture_manifest": 1, "dumps": {"run.etdp": {"warmup_runs": 2}}}'
    )
    opened = open_profile([tmp_path])
    method = opened.default_method
    standings = block_standings(opened, Timing(method, RunChoice(3)))[run_blocks(opened, method)]
    assert standings[:3].tolist() == [Standing.WARM_UP, Standing.WARM_UP, Standing.SKIPPED]
    assert set(standings[3:].tolist()) == {Standing.TYPICAL, Standing.COUNTED}
