"""Graphviz itself. It holds the GIL and can crash Qt, so the window imports this only in a worker."""

from functools import lru_cache

import pygraphviz

from etstudio.layout.ranks import BOX_GAP_PX, Ranks

_POINTS_PER_INCH = 72
_WIDEST_POINTS = 4000  # Graphviz refuses distances over 65,535 points.


def align_rows(rows: Ranks) -> list[float]:
    """The centre of each cell, for few crossings and straight edges."""
    px_per_point = max(max(rows.width_px) / _WIDEST_POINTS, 1)
    px_per_inch = px_per_point * _POINTS_PER_INCH
    lines = [
        f"digraph {{ splines=none; nslimit=20; nodesep={BOX_GAP_PX / px_per_inch:.3f}",
        'node [shape=box, fixedsize=true, label=""]',
    ]
    lines += [f"{cell} [width={width / px_per_inch:.3f}]" for cell, width in enumerate(rows.width_px)]
    for upper, lower in rows.steps:
        # Chains of boxes and long lanes stay straight; an edge bends where it enters or leaves a lane.
        is_alike = (rows.source[upper] == upper) == (rows.source[lower] == lower)
        lines.append(f"{upper} -> {lower} [weight={8 if is_alike else 1}]")
    return [x * px_per_point for x in _centres("\n".join([*lines, "}"]), len(rows.row))]


@lru_cache(maxsize=64)
def _centres(source: str, count: int) -> list[float]:
    """The groups around an opened one often grow only in height, and then ask the same again."""
    graph = pygraphviz.AGraph(string=source)
    graph.layout("dot")
    return [float(graph.get_node(cell).attr["pos"].partition(",")[0]) for cell in range(count)]
