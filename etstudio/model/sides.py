"""The two profiles of a comparison: A from before, and B from after."""

from typing import Literal

Side = Literal["a", "b"]

SIDES: tuple[Side, Side] = ("a", "b")


def opposite(side: Side) -> Side:
    return "b" if side == "a" else "a"
