"""A page for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from etstudio.presentation.columns import Column
from etstudio.reports.pages.blocks import Block, Figures, Grid, Heading, Notes, Page, Paragraph, Split
from etstudio.util.escaping import printable

_WIDTH = 100
_WIDEST_CELL = 50
_BAR_WIDTH = 10
_INDENT = "  "
_GLUE = "\N{NO-BREAK SPACE}"


def page_text(page: Page) -> str:
    lines = _wrapped(page.title)
    for previous, block in zip((None, *page.blocks), page.blocks, strict=False):
        if block_lines := list(_lines(block)):
            starts_part = isinstance(block, Heading) or (isinstance(block, Grid) and type(previous) is Grid)
            lines += [""] * starts_part + block_lines
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield printable(text)
            if level == 2:
                yield "=" * min(len(text), _WIDTH)
        case Paragraph(text):
            yield from _wrapped(text, _INDENT)
        case Figures(pairs):
            glued = (f"{title} {value}".replace(" ", _GLUE) for title, value in pairs)
            yield from (line.replace(_GLUE, " ") for line in _wrapped(", ".join(glued), _INDENT))
        case Split(pieces):
            titles, texts = [piece.title for piece in pieces], [piece.text for piece in pieces]
            bars = [_bar(piece.fraction, 3 * _BAR_WIDTH) for piece in pieces]
            yield from _joined([_padded(titles), _padded(texts, right=True), bars])
        case Notes(notes):
            for note in notes:
                yield from _wrapped(": ".join(filter(None, (note.title, note.figure))), _INDENT)
                yield from _wrapped(note.text, 2 * _INDENT)
        case Grid():
            rows, rest = block.rows(block.brief)
            is_brief = block.brief is not None
            yield from _joined([cells for each in block.columns for cells in _cells(each, rows, is_brief)])
            yield from _wrapped(rest, _INDENT)


def _cells(column: Column, rows: list[int], is_brief: bool) -> Iterator[list[str]]:
    """The column, then its details and its bars as columns of their own."""
    texts, details = [column.text(row) for row in rows], [column.detail(row) for row in rows]
    if is_brief:
        texts, details = list(map(_shortened, texts)), list(map(_shortened, details))
    yield _padded([column.title, *texts], right=column.number_text is not None)
    if any(details):
        yield _padded(["", *details])
    if column.bar:
        yield _padded(["", *(_bar(column.fraction(row), _BAR_WIDTH) for row in rows)])


def _padded(texts: Sequence[str], right: bool = False) -> list[str]:
    cells = [printable(text) for text in texts]
    width = max(map(len, cells), default=0)
    return [cell.rjust(width) if right else cell.ljust(width) for cell in cells]


def _shortened(text: str) -> str:
    """A path is known by its end, a sentence by its start."""
    if len(text) <= _WIDEST_CELL:
        return text
    return f"{text[: _WIDEST_CELL - 1]}…" if " " in text else f"…{text[1 - _WIDEST_CELL :]}"


def _joined(columns: Sequence[Sequence[str]]) -> Iterator[str]:
    return (_INDENT + "  ".join(cells) for cells in zip(*columns, strict=True))


def _bar(fraction: float, width: int) -> str:
    whole, eighths = divmod(round(fraction * width * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
