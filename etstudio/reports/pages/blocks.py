"""A report as plain blocks, which text, Markdown and HTML each render. No block holds markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from etstudio.presentation.columns import Column
from etstudio.util.units import UNKNOWN, TimeFormat, count_text

if TYPE_CHECKING:
    from etstudio.analysis.timing import Timing
    from etstudio.comparison import MethodComparison


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[2, 3] = 3  # 2 is a method, 3 a part of one


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Literal["plain", "lead", "muted", "warning"] = "plain"


@dataclass(frozen=True)
class Figures:
    pairs: Sequence[tuple[str, str]]  # title and value


class Piece(NamedTuple):
    title: str
    text: str
    fraction: float  # of the whole width
    colour: str
    start: float = 0.0  # with `depth`, its place in an icicle
    depth: int = 0


@dataclass(frozen=True)
class Split:
    """A bar in pieces, with its legend."""

    pieces: Sequence[Piece]


@dataclass(frozen=True)
class Icicle:
    """In HTML only."""

    pieces: Sequence[Piece]


@dataclass(frozen=True)
class Waterfall:
    """A line for each piece, as in a waterfall. In HTML only."""

    pieces: Sequence[Piece]


class Note(NamedTuple):
    title: str
    figure: str
    text: str


@dataclass(frozen=True)
class Notes:
    notes: Sequence[Note]


@dataclass(frozen=True)
class Grid:
    """A table. In HTML it sorts, filters and scrolls; the other formats show its first `brief` rows."""

    columns: Sequence[Column]
    sort_by: int | None = None  # largest first
    brief: int | None = None
    brief_from: int = 0  # where those begin

    def rows(self, limit: int | None) -> tuple[list[int], str]:
        """The first rows in order, and a sentence on the rest if there are more."""
        size = len(self.columns[0].values)
        order = range(size) if self.sort_by is None else self.columns[self.sort_by].order(True).tolist()
        rows = list(order if limit is None else order[max(min(self.brief_from, size - limit), 0) :][:limit])
        return rows, f"… and {count_text(size - len(rows), 'more row')}." if len(rows) < size else ""


class Series(NamedTuple):
    title: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str
    ranges: Sequence[tuple[float, float]] = ()  # around each y


@dataclass(frozen=True)
class Chart:
    """In HTML only. The y axis starts at 0."""

    title: str
    series: Sequence[Series]
    x_text: Callable[[float], str]
    y_text: Callable[[float], str]
    bar_width: float | None = None  # draws bars of this width, centred on x, instead of points


@dataclass(frozen=True)
class Diagram:
    """A method's graph, under a heading of its own. In HTML only."""

    text: str
    timing: "Timing"
    time_format: TimeFormat
    pair: "MethodComparison | None" = None  # of which `timing` is B


Block = Diagram | Heading | Paragraph | Figures | Split | Icicle | Waterfall | Notes | Grid | Chart


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]


def records_page(title: str, records: Sequence[Mapping[str, Any]]) -> Page:
    """A flat table as it is, in raw ticks."""
    columns = [_plain_column(name, [record[name] for record in records]) for name in next(iter(records), ())]
    return Page(title, [Grid(columns) if columns else Paragraph("This table has no rows.")])


def _plain_column(title: str, values: list[Any]) -> Column:
    if all(value is None or type(value) in (int, float) for value in values):
        return Column(title, values, lambda value: UNKNOWN if value is None else f"{round(value, 3):.15g}")
    texts = [" ".join(map(str, value)) if isinstance(value, list) else value for value in values]
    return Column(title, [UNKNOWN if text is None else str(text) for text in texts])
