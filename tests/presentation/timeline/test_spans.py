import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from etstudio.presentation.timeline.spans import Spans, Track, bucket_edges


def row(gaps, ticks):
    ticks, places = np.array(ticks, np.int64), np.arange(len(ticks))
    return Spans(
        Track.INSTRUCTIONS, np.cumsum(np.array(gaps, np.int64) + ticks) - ticks, ticks, places, places
    )


@given(
    st.lists(st.tuples(st.integers(0, 90), st.integers(0, 300)), max_size=40),
    st.integers(-200, 3000),
    st.integers(10, 6000),
)
def test_bars_lose_no_wide_event_and_no_busy_bucket_and_invent_nothing(events, left, width):
    spans = row([gap for gap, _ in events], [ticks for _, ticks in events])
    edges = bucket_edges(0, left, left + width, 50)
    bars = spans.near(edges).bars(edges)
    shown = np.full(50, -1)
    for event, first, last in zip(bars.spans.event, bars.left, bars.right, strict=True):
        shown[first:last] = event
    starts, ends = spans.start, spans.start + spans.ticks
    for bucket, event in enumerate(shown):
        touching = np.flatnonzero((starts < edges[bucket + 1]) & (ends >= edges[bucket]))
        assert event == (touching[-1] if len(touching) else -1)
    wide = (spans.ticks > width / 50 + 1) & (starts >= edges[0]) & (ends <= edges[-1])
    assert set(np.flatnonzero(wide)) <= set(shown)


def test_a_million_events_are_read_one_a_bucket():
    spans = row([2] * 1_000_000, [8] * 1_000_000)
    assert len(spans.near(bucket_edges(0, 0, 1e7, 1000))) == 1000
    assert set(range(500, 600)) < set(spans.near(bucket_edges(0, 5000, 6000, 10)).event)


def test_buckets_keep_their_places_while_panning_far_from_zero():
    origin = 1_700_000_000_000_000_001
    before, after = (bucket_edges(origin, left, left + 1000, 100) for left in (0, 33))
    assert before[0] == origin
    assert before[3:].tolist() == after[:-3].tolist()
