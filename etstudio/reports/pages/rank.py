"""A ranking for people to read, as text, Markdown or HTML."""

from dataclasses import replace

from etstudio.comparison.ranking.layers import ranked_layers
from etstudio.comparison.ranking.rows import Ranking
from etstudio.presentation.colours import LIGHT
from etstudio.presentation.columns import Column
from etstudio.presentation.ranking import choice_sentence, layer_columns, ranking_columns, reference_sentence
from etstudio.reports.pages.blocks import Block, Grid, Heading, Note, Notes, Page, Paragraph
from etstudio.util.units import UNIT_TITLES, TimeFormat

_BRIEF_LAYERS = 8
_WIDEST_LABELS = 50


def ranking_page(ranking: Ranking, time_format: TimeFormat, is_narrow: bool) -> Page:
    """A narrow page heads the layers' columns with numbers, where the labels would not fit a terminal."""
    labels = [row.label for row in ranking.rows]
    numbers = {label: f"#{at}" for at, label in enumerate(labels, 1)}
    is_numbered = is_narrow and len("".join(labels)) > _WIDEST_LABELS
    columns = [Column("", list(numbers.values()))] * is_numbered + ranking_columns(
        ranking, time_format, LIGHT
    )
    is_timed = any(row.latency for row in ranking.rows)
    remarks = (
        "Latency is of a typical run, with its 95% interval." * is_timed,
        f"Ticks are assumed to be {UNIT_TITLES[ranking.unit]}." * (is_timed and ranking.unit_assumed),
        reference_sentence(ranking),
    )
    blocks: list[Block] = [
        *(Paragraph(f"Warning: {notice.message}", "warning") for notice in ranking.notices),
        Paragraph(choice_sentence(ranking, time_format), "lead"),
        Heading("Profiles"),
        Grid(columns),
        Paragraph(" ".join(filter(None, remarks)), "muted"),
    ]
    if failures := [Note(row.label, "", row.reason) for row in ranking.rows if row.reason]:
        blocks += [Heading("Failed"), Notes(failures)]
    if layers := ranked_layers(ranking):
        names, *times = layer_columns(ranking, layers, time_format, LIGHT)
        times = [replace(own, title=numbers[own.title]) if is_numbered else own for own in times]
        title = ", of ".join(["By layer", *ranking.group_titles[:1]])
        blocks += [Heading(title), Grid([names, *times], brief=_BRIEF_LAYERS)]
    timing = ranking.baseline and ranking.baseline.timing
    return Page(f"Ranking of {timing.method.name}" if timing else "Ranking", blocks)
