from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.layout.treemap import Box, tiles


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=20), st.integers(10, 900), st.integers(10, 900))
def test_boxes_fill_the_whole_in_proportion_and_never_overlap(amounts, width, height):
    amounts.sort(reverse=True)
    boxes = list(tiles(amounts, Box(0, 0, width, height)))
    areas = [box.width * box.height for box in boxes]
    assert areas == pytest.approx([own / sum(amounts) * width * height for own in amounts], rel=1e-5)
    assert all(
        box.left + box.width <= width + 1e-6 and box.top + box.height <= height + 1e-6 for box in boxes
    )
    for a, b in combinations(boxes, 2):
        across = min(a.left + a.width, b.left + b.width) - max(a.left, b.left)
        down = min(a.top + a.height, b.top + b.height) - max(a.top, b.top)
        assert min(across, down) < 1e-6


def test_equal_amounts_get_squares():
    assert {box[2:] for box in tiles([1] * 6, Box(0, 0, 30, 20))} == {(10, 10)}
