"""Whatever a dump holds, every tick of a run has exactly one cost centre."""

import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etstudio.analysis.statistics import grouped_stats
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from etstudio.model.profile import Part
from tests.dumps import Event, delegate, kernel, operator, run, scope, write_dump
from tests.event_sums import check_calls_fill_their_runs

EVENT_NAMES = (
    ("Add (ND) #1", "Transpose (ND, X32) #1", "Convolution (NHWC, F32) IGEMM #1"),
    ("ETVK_EXECUTE", "ETVK_COMPUTE_GRAPH_EXECUTE", "shader_1", "shader_2"),
    ("x:OpId_1 (cycles)", "y:OpId_2 (cycles)", "Spill (bytes)"),
    ("EthosUBackend::execute()", "+EthosUBackend::execute()NPU"),
    ("a", "b", "c", 5),
)
ticks = st.integers(0, 10**6)
inner_events = st.lists(st.tuples(st.integers(0, 3), ticks, ticks), max_size=6)
programs = st.lists(st.sampled_from(["operator", "jump", *EVENT_NAMES]), min_size=1, max_size=6)


@st.composite
def traces(draw, sane):
    """Blocks, and the ticks of their operators, their delegate calls and the rest."""
    program, now = draw(programs), draw(st.sampled_from([0, 2**32 - 10**6, 10**15]))
    blocks, totals = [], dict.fromkeys(["framework", "operator", "delegate"], 0)
    for _ in range(draw(st.integers(1, 5))):
        began, calls = now, []
        for index, kind in enumerate(program):
            start = now + draw(ticks)
            totals["framework"] += start - now
            now = start + draw(ticks)
            if kind == "jump":
                calls.append([Event("JF_CALL", index, start, now)])
            elif kind == "operator":
                calls.append(operator(index, "add.out", start, now))
            else:
                drawn = [
                    (kind[name % len(kind)], start + at, start + at + size)
                    for name, at, size in draw(inner_events)
                ]
                calls.append(
                    delegate(
                        index,
                        start,
                        now,
                        *((scope if "::" in str(own[0]) else kernel)(*own) for own in drawn),
                    )
                )
            totals[{"jump": "framework", "operator": "operator"}.get(kind, "delegate")] += now - start
        totals["framework"] += (after_last := draw(ticks))
        now = (now if sane else began) + after_last
        blocks.append(run(began, now, *calls))
    return blocks, totals


def opened(tmp_path_factory, blocks):
    return open_profile([write_dump(tmp_path_factory.mktemp("dump") / "run.etdp", *blocks)])


def total(linked, *parts):
    return sum(Timing(method).accounting[part] for method in linked.methods for part in parts)


@given(traces(sane=True), st.booleans())
@settings(max_examples=120)
def test_the_parts_are_the_dumps_own_sums(tmp_path_factory, trace, wraps):
    blocks, totals = trace
    if wraps:
        blocks = [
            (name, [e._replace(start=e.start % 2**32, end=e.end % 2**32) for e in events])
            for name, events in blocks
        ]
    linked = opened(tmp_path_factory, blocks)
    assert total(linked, Part.FRAMEWORK) == totals["framework"]
    assert total(linked, Part.OPERATORS) == totals["operator"]
    assert total(linked, Part.KERNELS, Part.DELEGATE_OTHER) == totals["delegate"]


@given(traces(sane=False))
@settings(max_examples=120)
def test_no_part_is_negative_even_on_a_broken_clock(tmp_path_factory, trace):
    for method in opened(tmp_path_factory, trace[0]).methods:
        events, calls = method.kernel_calls, method.calls
        assert (method.cost_centres.ticks >= 0).all()
        check_calls_fill_their_runs(method)
        assert (events.start >= calls.start[events.call]).all()
        assert (events.start + events.ticks <= (calls.start + calls.ticks)[events.call]).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2**55)), max_size=40))
def test_statistics_agree_with_the_standard_library(samples):
    group, values = np.array(samples, np.int64).reshape(-1, 2).T
    for own, stats in enumerate(grouped_stats(group, values, np.ones(len(group), bool), 1, 4)):
        expected = sorted(value for index, value in samples if index == own)
        assert (stats is None) == (not expected)
        if stats:
            assert stats[:3] == (len(expected), sum(expected), expected[0])
            assert stats.median == pytest.approx(statistics.median(expected))
            assert stats.p90 == next(
                v for rank, v in enumerate(expected, 1) if 10 * rank >= 9 * len(expected)
            )
