"""Where the boxes of one group go, and the edges between them.

Boxes are put in rows, and an edge that passes a row gets a lane in it. Graphviz then orders and aligns
each row. It never sees a height, so an open module may be any size. This module imports no numpy, so
that the layout worker starts quickly.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from etstudio.layout.ranks import BOX_GAP_PX, Edge, Ranks
from etstudio.util.progress import Progress, no_progress

HEADER_PX = 28
PADDING_PX = 12
LANE = -1  # the target of a link that ends in a lane

_LANE_PX = 2
_ROW_GAP_PX = 20
_MOST_EXTRA_GAP_PX = 44
_MANY_LANES = 100
_MOST_LANES = 700  # Beyond this, the longest edges are drawn only for a selected box.

Size = tuple[float, float]


class Sketch(NamedTuple):
    """All that a group's layout depends on, so that equal layers share one."""

    boxes: "tuple[Size | Sketch, ...]"  # a sketch for each open group
    edges: tuple[Edge, ...]  # each from an earlier box to a later one
    least_width_px: float


class Placement(NamedTuple):
    """Relative to the group's top left corner. A link joins two rows: down to its bend, then a curve."""

    size: Size
    boxes: "array[float]"  # left, top, right and bottom of each
    links: "array[float]"  # start x, start y, bend y, end x, end y, source box, target box or LANE
    undrawn: tuple[Edge, ...]


Aligner = Callable[[Ranks], list[float]]  # gives each cell's centre


def place_with_graphviz(
    sketches: Sequence[Sketch], known: Mapping[Sketch, Size], progress: Progress
) -> list[Placement]:
    """Never in the window's process, which Graphviz can crash or hang."""
    from etstudio.layout.engine import align_rows

    return _place_all(sketches, known, align_rows, progress)


def place_simply(sketches: Sequence[Sketch], known: Mapping[Sketch, Size]) -> list[Placement]:
    """Centred rows, for when Graphviz fails."""
    return _place_all(sketches, known, _centred, no_progress)


def _place_all(
    sketches: Sequence[Sketch],
    known: Mapping[Sketch, Size],
    align: Aligner,
    progress: Progress,
) -> list[Placement]:
    """A sketch inside another is in `known`, or comes before it."""
    sizes, placements = dict(known), []
    for done, sketch in enumerate(sketches, 1):
        boxes = [sizes[box] if isinstance(box, Sketch) else box for box in sketch.boxes]
        placements.append(_place(sketch, boxes, align))
        sizes[sketch] = placements[-1].size
        if done % 16 == 0:
            progress("Laying out", done / len(sketches))
    return placements


def _place(sketch: Sketch, sizes: list[Size], align: Aligner) -> Placement:
    row = _rows_of_boxes(len(sizes), sketch.edges)
    drawn, undrawn = _within_lane_budget(row, sketch.edges)
    rows = _with_lanes(row, [width for width, _ in sizes], drawn)
    centres = _spread(rows, _centred(rows) if _is_stack(rows, len(sizes)) else align(rows))

    left = min((x - width / 2 for x, width in zip(centres, rows.width_px, strict=True)), default=0)
    right = max((x + width / 2 for x, width in zip(centres, rows.width_px, strict=True)), default=0)
    width_px = max(right - left + 2 * PADDING_PX, sketch.least_width_px)
    centres = [x - (left + right - width_px) / 2 for x in centres]
    tops, bottoms = _row_bands(rows, sizes, centres)

    boxes, links = array("d"), array("d")
    has_inputs = {target for _, target in sketch.edges}
    for box, (width, height) in enumerate(sizes):
        top = tops[row[box]] if box in has_inputs else bottoms[row[box]] - height
        boxes.extend((centres[box] - width / 2, top, centres[box] + width / 2, top + height))
    for upper, lower in rows.steps:
        at, is_to_box = rows.row[upper], lower < len(sizes)
        start_y = boxes[4 * upper + 3] if upper < len(sizes) else tops[at]
        # Edges from the side come in off centre, so that their arrowheads stay apart.
        room = max(rows.width_px[lower] / 2 - BOX_GAP_PX, 0)
        end_x = centres[lower] + min(max((centres[upper] - centres[lower]) / 4, -room), room)
        links.extend((centres[upper], start_y, bottoms[at], end_x, tops[at + 1]))
        links.extend((rows.source[upper], lower if is_to_box else LANE))
    return Placement((width_px, max(bottoms, default=HEADER_PX) + PADDING_PX), boxes, links, undrawn)


def _rows_of_boxes(count: int, edges: Sequence[Edge]) -> list[int]:
    """As high as each box can go; then side inputs come down to just above their first use."""
    row, inputs = [0] * count, [0] * count
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in sorted(edges):
        row[target] = max(row[target], row[source] + 1)
        targets[source].append(target)
        inputs[target] += 1
    for box in reversed(range(count)):
        if targets[box] and inputs[box] <= 1:
            row[box] = min(row[target] for target in targets[box]) - 1
    return row


def _within_lane_budget(row: list[int], edges: Sequence[Edge]) -> tuple[list[Edge], tuple[Edge, ...]]:
    lanes: dict[int, int] = {}
    for source, target in edges:
        lanes[source] = max(lanes.get(source, 0), row[target] - row[source] - 1)
    dropped, needed = set(), sum(lanes.values())
    for source in sorted(lanes, key=lanes.__getitem__, reverse=True):
        if needed > _MOST_LANES:
            dropped.add(source)
            needed -= lanes[source]
    undrawn = {(s, t) for s, t in edges if s in dropped and row[t] - row[s] > 1}
    return [edge for edge in edges if edge not in undrawn], tuple(sorted(undrawn))


def _with_lanes(row: list[int], widths_px: list[float], edges: Sequence[Edge]) -> Ranks:
    """All the edges of one box share their lanes."""
    rows = Ranks(list(row), widths_px, list(range(len(row))), [])
    trunks = [[box] for box in range(len(row))]
    for source, target in edges:
        trunk = trunks[source]
        while len(trunk) < row[target] - row[source]:
            rows.steps.append((trunk[-1], len(rows.row)))
            trunk.append(len(rows.row))
            rows.row.append(row[source] + len(trunk) - 1)
            rows.width_px.append(_LANE_PX)
            rows.source.append(source)
        rows.steps.append((trunk[row[target] - row[source] - 1], target))
    return rows


def _is_stack(rows: Ranks, box_count: int) -> bool:
    """A chain, or many layers with lanes down their sides: Graphviz would take long to do no better."""
    row_count, lane_count = max(rows.row, default=-1) + 1, len(rows.row) - box_count
    return len(rows.row) == row_count or (lane_count > _MANY_LANES and box_count < 1.2 * row_count)


def _centred(rows: Ranks) -> list[float]:
    """Boxes in the middle, and lanes on alternate sides of them, the longest outermost."""
    rooms = [width + BOX_GAP_PX for width in rows.width_px]
    lanes = [cell for cell, source in enumerate(rows.source) if source != cell]
    box_count = len(rooms) - len(lanes)
    filled = [0.0] * (max(rows.row, default=0) + 1)
    centres = []
    for row, room in zip(rows.row[:box_count], rooms, strict=False):
        centres.append(filled[row] + room / 2)
        filled[row] += room
    centres = [x - filled[row] / 2 for x, row in zip(centres, rows.row, strict=False)] + [0.0] * len(lanes)
    reach = {side: [width / 2 for width in filled] for side in (-1, 1)}
    longest_first = Counter(rows.source[lane] for lane in lanes).most_common()
    rank = {source: at for at, (source, _) in enumerate(longest_first)}
    for lane in sorted(lanes, key=lambda lane: -rank[rows.source[lane]]):
        side, row = 1 if rank[rows.source[lane]] % 2 == 0 else -1, rows.row[lane]
        centres[lane] = side * (reach[side][row] + rooms[lane] / 2)
        reach[side][row] += rooms[lane]
    return centres


def _spread(rows: Ranks, wanted: list[float]) -> list[float]:
    """Moves the cells of each row apart until none overlap."""
    centres = list(wanted)
    cells_of_row: dict[int, list[int]] = {}
    for cell in sorted(range(len(wanted)), key=wanted.__getitem__):
        cells_of_row.setdefault(rows.row[cell], []).append(cell)
    for cells in cells_of_row.values():
        for before, cell in pairwise(cells):
            distance = (rows.width_px[before] + rows.width_px[cell]) / 2 + BOX_GAP_PX - 2
            centres[cell] = max(centres[cell], centres[before] + distance)
        shift = (centres[cells[-1]] - wanted[cells[-1]]) / 2
        for cell in cells:
            centres[cell] -= shift
    return centres


def _row_bands(rows: Ranks, sizes: list[Size], centres: list[float]) -> tuple[list[float], list[float]]:
    """Each row's top and bottom. Rows lie further apart where edges travel far sideways."""
    count = max(rows.row, default=-1) + 1
    heights, travel = [0.0] * count, [0.0] * count
    for box, (_, height) in enumerate(sizes):
        heights[rows.row[box]] = max(heights[rows.row[box]], height)
    for upper, lower in rows.steps:
        travel[rows.row[upper]] = max(travel[rows.row[upper]], abs(centres[upper] - centres[lower]))
    tops, bottoms, top = [], [], HEADER_PX + 4.0
    for height, sideways in zip(heights, travel, strict=True):
        tops.append(top)
        bottoms.append(top + height)
        top += height + _ROW_GAP_PX + round(min(sideways / 14, _MOST_EXTRA_GAP_PX))
    return tops, bottoms
