"""Boxes and lanes in rows, as Graphviz is asked to order and align them."""

from typing import NamedTuple

BOX_GAP_PX = 14
Edge = tuple[int, int]


class Ranks(NamedTuple):
    """Cells are the boxes, and then the lanes."""

    row: list[int]
    width_px: list[float]
    source: list[int]  # the box whose edges a lane carries; a box itself
    steps: list[Edge]  # between cells of neighbouring rows
