"""A ranking for people to read, as text, Markdown or HTML."""

from etstudio.comparison.ranking.layers import ranked_layers
from etstudio.comparison.ranking.rows import Ranking
from etstudio.presentation.colours import LIGHT
from etstudio.presentation.ranking import choice_sentence, layer_columns, ranking_columns, reference_sentence
from etstudio.reports.pages.blocks import Block, Grid, Heading, Note, Notes, Page, Paragraph
from etstudio.util.units import UNIT_TITLES, TimeFormat

_BRIEF_LAYERS = 8


def ranking_page(ranking: Ranking, time_format: TimeFormat) -> Page:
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
        Grid(ranking_columns(ranking, time_format, LIGHT)),
        Paragraph(" ".join(filter(None, remarks)), "muted"),
    ]
    if failures := [Note(row.label, "", row.reason) for row in ranking.rows if row.reason]:
        blocks += [Heading("Failed"), Notes(failures)]
    if layers := ranked_layers(ranking):
        blocks += [
            Heading("By layer"),
            Grid(layer_columns(ranking, layers, time_format, LIGHT), brief=_BRIEF_LAYERS),
        ]
    timing = ranking.baseline and ranking.baseline.timing
    return Page(f"Ranking of {timing.method.name}" if timing else "Ranking", blocks)
