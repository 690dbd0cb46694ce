"""Readable names for a record's dynamic sizes, which torch calls s11 or u0."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from etstudio.model.graph import Graph, Shape, ValueKind
from etstudio.model.sizes import BOUND_SIGN, formula_text, size_at

_SYMBOL = re.compile(r"\b[su]\d+\b")
_TOKEN_IDS = re.compile(r"token|ids")
_LEAST_TOLD = 3  # torch writes a least size of 2 even where 1 works.


def with_named_sizes(graph: Graph) -> Graph:
    """A symbol takes the name of the first tensor that has it, which is an input if there is one."""
    if not graph.size_ranges:
        return graph
    names: dict[str, str] = {}
    taken = set(graph.size_ranges)
    for symbol, name in _suggestions(graph):
        if symbol not in names and name.isidentifier() and name not in taken:
            names[symbol] = name
            taken.add(name)

    def renamed(size: int | str) -> int | str:
        return size if isinstance(size, int) else _SYMBOL.sub(lambda at: names.get(at[0], at[0]), size)

    shapes: dict[Shape | None, Shape | None] = {
        shape: shape and tuple(map(renamed, shape)) for shape in set(graph.values.shape)
    }
    ranges = {str(renamed(symbol)): limits for symbol, limits in graph.size_ranges.items()}
    dynamic = {size for shape in shapes.values() for size in shape or () if isinstance(size, str)}
    values = replace(
        graph.values,
        shape=[shapes[shape] for shape in graph.values.shape],
        size_texts={size: _with_range(size, ranges) for size in dynamic},
    )
    return replace(graph, values=values, size_ranges=ranges)


def _suggestions(graph: Graph) -> Iterator[tuple[str, str]]:
    values, unnamed = graph.values, set(graph.size_ranges)
    for value in np.argsort(values.kind != ValueKind.INPUT, kind="stable").tolist():
        for axis, size in enumerate(shape := values.shape[value] or ()):
            if isinstance(size, str) and size in unnamed:
                unnamed.remove(size)
                if (
                    len(shape) == 2
                    and values.dtype[value] in ("i32", "i64")
                    and _TOKEN_IDS.search(values.name[value])
                ):
                    yield size, ("batch", "tokens")[axis]
                yield size, f"{values.name[value].rpartition('.')[2].removeprefix('aten_')}_dim{axis}"
        if not unnamed:
            return


def _with_range(size: str, ranges: dict[str, tuple[int, int | None]]) -> str:
    """Such as "tokens≤127", "8≤x_dim0≤64" or "2*tokens≤254"."""
    least, most = ranges.get(size, (0, None))
    if size not in ranges:
        ends = [
            size_at(size, {name: end for name, limits in ranges.items() if (end := limits[at]) is not None})
            for at in (0, 1)
        ]
        # Only what grows with its symbols has its bound where they have theirs.
        most = int(ends[1]) if ends[1] > ends[0] and not re.search(r"Mod|%|-", size) else None
    below = f"{least}{BOUND_SIGN}" if least >= _LEAST_TOLD else ""
    return below + formula_text(size) + ("" if most is None else f"{BOUND_SIGN}{most}")
