"""Where a .pte or a .ptd keeps its data. These are descriptions: nothing here needs the file again."""

from dataclasses import field
from typing import NamedTuple

from etstudio.model.columns import NONE
from etstudio.util.frozen import frozen


class Span(NamedTuple):
    start: int  # in its file
    nbytes: int

    @property
    def end(self) -> int:
        return self.start + self.nbytes


class Section(NamedTuple):
    """A named part of a blob whose operators cannot be read."""

    title: str
    span: Span
    holds_weights: bool
    key: str = ""  # if it lies in named data instead


class BlobWeight(NamedTuple):
    """A tensor that a delegate keeps, inside its blob or under a key in named data."""

    value: int  # of the delegate's graph
    nbytes: int
    key: str
    start: int = NONE  # in the .pte, if it has no key
    scales: tuple[str, int] | None = None  # their type and number, if it holds `value`'s scales instead


@frozen
class Storage:
    nbytes: int  # of the file
    table_bytes: int  # the header and the flatbuffer, with any data that lies inside it
    segments: list[Span]
    named: dict[str, Span]
    # Where the data of each `PlanValues.constant` starts: of weights, and of mutable state's first values.
    constant_starts: list[int] = field(default_factory=list)
    state_starts: list[int] = field(default_factory=list)
    digests: dict[Span, int] = field(default_factory=dict)  # of the weights that may have an equal elsewhere
