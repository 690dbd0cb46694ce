"""A page in GitHub's Markdown, for an issue or a pull request."""

from collections.abc import Iterable, Iterator

from etstudio.reports.pages.blocks import Block, Figures, Grid, Heading, Notes, Page, Paragraph, Split
from etstudio.util.escaping import markdown_text


def page_markdown(page: Page) -> str:
    parts = ["\n".join(_lines(block)) for block in page.blocks]
    return "\n\n".join([f"# {markdown_text(page.title)}", *filter(None, parts)]) + "\n"


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield f"{'#' * level} {markdown_text(text)}"
        case Paragraph(text, tone):
            yield {"lead": "**{}**", "warning": "> {}"}.get(tone, "{}").format(markdown_text(text))
        case Figures(pairs):
            yield " · ".join(f"{markdown_text(title)} **{markdown_text(value)}**" for title, value in pairs)
        case Split(pieces):
            yield from (f"- {markdown_text(piece.title)}: {markdown_text(piece.text)}" for piece in pieces)
        case Notes(notes):
            for note in notes:
                title = ": ".join(filter(None, (note.title, note.figure)))
                yield f"- **{markdown_text(title)}.** {markdown_text(note.text)}"
        case Grid():
            yield from _table(block)


def _table(grid: Grid) -> Iterator[str]:
    rows, rest = grid.rows(grid.brief)
    yield _row(markdown_text(column.title) for column in grid.columns)
    yield _row("---:" if column.number_text else "---" for column in grid.columns)
    for row in rows:
        yield _row(markdown_text(column.full_text(row)) for column in grid.columns)
    if rest:
        yield from ("", rest)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
