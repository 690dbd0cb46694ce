"""A history for people to read, as text, Markdown or HTML."""

from collections.abc import Iterator

from etstudio.comparison.history import History
from etstudio.comparison.history.points import Work
from etstudio.presentation.colours import LIGHT, SERIES
from etstudio.presentation.history import (
    ORDER_TEXTS,
    history_headline,
    point_columns,
    point_names,
    step_cause,
    step_figure,
    step_title,
    unconfirmed_sentences,
)
from etstudio.reports.pages.blocks import Block, Chart, Grid, Heading, Note, Notes, Page, Paragraph, Series
from etstudio.util.units import UNIT_TITLES, TimeFormat, bytes_text

_BRIEF_POINTS = 30


def history_page(history: History, time_format: TimeFormat) -> Page:
    names, count = point_names(history), len(history.points)
    assumed = f" Ticks are assumed to be {UNIT_TITLES[history.unit]}." * (
        history.unit_assumed and bool(history.works)
    )
    blocks: list[Block] = [
        *(Paragraph(f"Warning: {notice.message}", "warning") for notice in history.notices),
        Paragraph(history_headline(history, time_format), "lead"),
        *map(Paragraph, unconfirmed_sentences(history)),
        Paragraph(f"{count:,} profiles, {ORDER_TEXTS[history.order]}.{assumed}", "muted"),
        *_charts(history, names, time_format),
    ]
    if len(history.steps) > 1:
        notes = [
            Note(
                step_title(history, step, names),
                step_figure(step, time_format),
                step_cause(step, time_format),
            )
            for step in history.steps
        ]
        blocks += [Heading("Steps"), Notes(notes)]
    works: list[Work | None] = [*history.works] or [None]
    for work in works:
        columns = point_columns(history, work, time_format, LIGHT)
        blocks += [Heading(work.title if work else "Profiles"), Grid(columns, None, _BRIEF_POINTS, count)]
    return Page(f"History of {history.folder.resolve().name}", blocks)


def _charts(history: History, names: list[str], time_format: TimeFormat) -> Iterator[Chart]:
    def name_at(x: float) -> str:
        return names[int(x)][:12] if 0 <= x < len(names) else ""

    for work in history.works:
        known = {at: own.latencies[work] for at, own in enumerate(history.points) if work in own.latencies}
        ranges = [(own.low, own.high) for own in known.values()]
        series = Series("Latency", list(known), [own.typical for own in known.values()], SERIES[0], ranges)
        yield Chart(f"Latency of {work.title}, with its middle half", [series], name_at, time_format.text)
    for title, sizes in (
        ("Size", [point.program_bytes for point in history.points]),
        ("Planned memory", [point.planned_bytes for point in history.points]),
    ):
        if shown := {at: size for at, size in enumerate(sizes) if size is not None}:
            yield Chart(
                title, [Series(title, list(shown), list(shown.values()), SERIES[0])], name_at, bytes_text
            )
