"""Graphviz runs in a process of its own here too: other tests of this process load Qt."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.layout.grouping import GraphGrouping
from etstudio.layout.levels import Levels
from etstudio.layout.opening import Opening
from etstudio.layout.outline import Outline
from etstudio.layout.placement import LANE, Sketch, place_simply, place_with_graphviz
from etstudio.layout.scene import BoxKind, compose, missing_sketches
from etstudio.util.progress import no_progress
from tests.support import profile


@pytest.fixture(scope="module", params=["graphviz", "simple"])
def place(request):
    if request.param == "simple":
        yield place_simply
        return
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield lambda sketches, known: pool.submit(place_with_graphviz, sketches, known, no_progress).result()


def overlaps(first, second):
    return (
        (first[:, None, 0] < second[:, 2] - 0.01)
        & (first[:, None, 2] > second[:, 0] + 0.01)
        & (first[:, None, 1] < second[:, 3] - 0.01)
        & (first[:, None, 3] > second[:, 1] + 0.01)
    )


def assert_tidy(sketch, placement):
    boxes, links = np.array(placement.boxes).reshape(-1, 4), np.array(placement.links).reshape(-1, 7)
    assert overlaps(boxes, boxes).sum() == len(boxes)
    assert (boxes >= 0).all()
    assert (boxes[:, 2:] <= placement.size).all()
    straight = np.column_stack([links[:, 0] - 0.1, links[:, 1], links[:, 0] + 0.1, links[:, 2]])
    curved = np.column_stack(
        [links[:, [0, 3]].min(1) - 0.1, links[:, 2], links[:, [0, 3]].max(1) + 0.1, links[:, 4]]
    )
    assert not overlaps(np.vstack([straight, curved]), boxes).any(), "an edge crosses a box"
    ends = links[links[:, 6] != LANE]
    drawn = [(int(source), int(target)) for source, target in ends[:, 5:]]
    assert sorted([*drawn, *placement.undrawn]) == list(sketch.edges)
    assert (ends[:, 4] == boxes[ends[:, 6].astype(int), 1]).all()


@st.composite
def sketches(draw):
    side = st.sampled_from([18, 38, 160, 900, 2_000_000])
    sizes = draw(st.lists(st.tuples(side, side), min_size=1, max_size=14))
    box = st.integers(0, len(sizes) - 1)
    edges = {
        (min(pair), max(pair))
        for pair in draw(st.lists(st.tuples(box, box), max_size=30))
        if pair[0] != pair[1]
    }
    return Sketch(tuple(sizes), tuple(sorted(edges)), 100)


@given(sketches())
def test_boxes_never_overlap_and_edges_never_cross_them(place, sketch):
    assert_tidy(sketch, place([sketch], {})[0])


def test_a_thicket_of_long_edges_is_left_undrawn(place):
    edges = tuple((source, target) for source in range(60) for target in (source + 1, 61) if target > source)
    sketch = Sketch(((100, 30),) * 62, tuple(sorted({*edges, (60, 61)})), 0)
    (placement,) = place([sketch], {})
    assert_tidy(sketch, placement)
    assert placement.undrawn[0] == (0, 61)
    assert (58, 61) not in placement.undrawn


@pytest.mark.parametrize("grouping", GraphGrouping)
def test_a_real_graph_nests_inside_its_groups(place, grouping):
    outline = Outline(profile("llama_xnnpack").default_method, grouping)
    unfolded = Levels(outline).unfold(Opening(is_all=True))
    missing, known = missing_sketches(unfolded, {})
    scene = compose(outline, unfolded, dict(zip(missing, place(missing, known), strict=True)))
    nodes = scene.kind == BoxKind.NODE
    assert sorted(scene.node[nodes]) == list(range(len(outline.method.graph)))
    assert overlaps(scene.rects[nodes], scene.rects[nodes]).sum() == nodes.sum()
    inner, outer = scene.rects[1:], scene.rects[scene.parent[1:]]
    assert (inner[:, :2] > outer[:, :2]).all()
    assert (inner[:, 2:] < outer[:, 2:]).all()
    box = int(np.flatnonzero(nodes)[-1])
    assert scene.box_at(*(scene.rects[box, :2] + 5)) == box
