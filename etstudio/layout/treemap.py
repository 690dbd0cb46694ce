"""A squarified treemap: boxes in proportion to amounts, as near to square as rows allow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def tiles(amounts: Sequence[float], box: Box) -> Iterator[Box]:
    """A box for each amount. They must be above 0, and largest first."""
    left, top, width, height = box
    remaining, first = sum(amounts), 0
    while first < len(amounts) and min(width, height, remaining) > 0:
        side, scale = min(width, height), width * height / remaining
        end, total = first + 1, amounts[first]
        while end < len(amounts) and _worst(
            amounts[first], amounts[end], total + amounts[end], side, scale
        ) <= _worst(amounts[first], amounts[end - 1], total, side, scale):
            end, total = end + 1, total + amounts[end]
        thickness, along = total * scale / side, 0.0
        is_column = width >= height
        for amount in amounts[first:end]:
            length = side * amount / total
            yield (
                Box(left, top + along, thickness, length)
                if is_column
                else Box(left + along, top, length, thickness)
            )
            along += length
        if is_column:
            left, width = left + thickness, width - thickness
        else:
            top, height = top + thickness, height - thickness
        remaining, first = remaining - total, end


def _worst(largest: float, smallest: float, total: float, side: float, scale: float) -> float:
    """The least square box's ratio of sides, in a row along `side`."""
    squared = (total * scale / side) ** 2
    return max(largest * scale / squared, squared / (smallest * scale))
