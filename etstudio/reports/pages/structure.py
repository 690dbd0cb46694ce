"""The part of a comparison that needs no dumps."""

from collections.abc import Iterator

from etstudio.comparison import Comparison, MethodComparison
from etstudio.comparison.size import size_change
from etstudio.comparison.structure import layer_edits
from etstudio.presentation.columns import Column
from etstudio.presentation.structure import (
    edit_remark,
    edit_title,
    edits_text,
    method_change_figures,
    size_figures,
    work_column,
)
from etstudio.reports.pages.blocks import Block, Grid, Heading, Paragraph
from etstudio.util.units import bytes_change_text

_BRIEF_ROWS = 12


def structure_blocks(comparison: Comparison, pair: MethodComparison) -> Iterator[Block]:
    yield Paragraph(f"{edits_text(pair)}.", "lead")
    yield from (
        Paragraph(f"{title}: {text}")
        for title, text in method_change_figures(comparison.a, comparison.b, pair)
    )
    if edits := layer_edits(pair):
        layers = Column("Layer", list(map(edit_title, edits)))
        yield Grid(
            [layers, work_column(edits), Column("Change", list(map(edit_remark, edits)))], brief=_BRIEF_ROWS
        )


def size_change_blocks(comparison: Comparison) -> Iterator[Block]:
    change = size_change(comparison.a, comparison.b)
    if change is None or not (change.causes or change.program.delta):
        return
    yield Heading("The program", 2)
    yield from (Paragraph(f"{title}: {text}") for title, text in size_figures(comparison.a, comparison.b))
    if len(change.causes) > 1:
        texts, deltas = zip(*change.causes, strict=True)
        yield Grid([Column("Change", deltas, bytes_change_text), Column("Cause", texts)])
