"""The part of a comparison that needs no dumps."""

from collections.abc import Iterator

from etstudio.analysis.metrics import leading_metric
from etstudio.comparison import Comparison, MethodComparison
from etstudio.comparison.metric_changes import differing_metrics, metric_changes
from etstudio.comparison.size import size_change
from etstudio.comparison.structure import layer_edits
from etstudio.presentation.columns import Column
from etstudio.presentation.metric_changes import metric_change_columns, total_change_text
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


def metric_change_blocks(pair: MethodComparison) -> Iterator[Block]:
    """With times, the totals of the other metrics. Without, the table of an estimate that stands in."""
    differing = differing_metrics(pair)
    for metric in differing:
        if pair.speed_up or metric.is_estimate:
            yield Paragraph(total_change_text(pair, metric))
    if (leading := leading_metric(pair.b)) in differing and (pair.speed_up or leading.is_estimate):
        yield Heading(f"By {leading.name}")
        yield Grid(metric_change_columns(leading, "Name", metric_changes(pair, leading)), brief=_BRIEF_ROWS)


def size_change_blocks(comparison: Comparison) -> Iterator[Block]:
    change = size_change(comparison.a, comparison.b)
    if change is None or not (change.causes or change.program.delta):
        return
    yield Heading("The program", 2)
    yield from (Paragraph(f"{title}: {text}") for title, text in size_figures(comparison.a, comparison.b))
    if len(change.causes) > 1:
        texts, deltas = zip(*change.causes, strict=True)
        yield Grid([Column("Change", deltas, bytes_change_text), Column("Cause", texts)])
