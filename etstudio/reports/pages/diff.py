"""A comparison for people to read, as text, Markdown or HTML."""

from collections.abc import Iterator, Sequence
from typing import Literal

from etstudio.analysis.groupings import Grouping
from etstudio.analysis.profile_labels import pair_labels
from etstudio.comparison import Comparison, MethodComparison
from etstudio.comparison.accuracy import compare_tensors
from etstudio.comparison.changes import Change
from etstudio.comparison.explaining import explain
from etstudio.model.profile import Profile
from etstudio.presentation.colours import LIGHT
from etstudio.presentation.columns import Column
from etstudio.presentation.diff_colours import SIDE_COLOURS, row_colour, step_colour
from etstudio.presentation.headline import (
    VERDICT_TITLES,
    grouping_title,
    headline,
    interval_text,
    speed_up_text,
)
from etstudio.presentation.setup import setup_columns
from etstudio.presentation.verdict_plots import waterfall
from etstudio.reports.pages.blocks import (
    Block,
    Chart,
    Diagram,
    Figures,
    Grid,
    Heading,
    Page,
    Paragraph,
    Piece,
    Series,
    Waterfall,
)
from etstudio.reports.pages.generation import generation_change_blocks
from etstudio.reports.pages.memory import memory_change_blocks
from etstudio.reports.pages.structure import metric_change_blocks, size_change_blocks, structure_blocks
from etstudio.reports.pages.tensors import accuracy_blocks
from etstudio.util.errors import ChangedFileError
from etstudio.util.units import UNIT_TITLES, TimeFormat, capitalised, count_text

_BRIEF_ROWS = 12
_BRIEF_GROUPS = 6
_BRIEF_GROUPINGS = (Grouping.LAYER, Grouping.CATEGORY, Grouping.BACKEND)
_WATERFALL_STEPS = 8


def comparison_page(comparison: Comparison, time_format: TimeFormat, is_brief: bool) -> Page:
    """A brief page fits a terminal or a pull-request comment."""
    blocks: list[Block] = [
        Paragraph(f"A: {_files(comparison.a)}", "muted"),
        Paragraph(f"B: {_files(comparison.b)}", "muted"),
        *(Paragraph(f"Warning: {notice.message}", "warning") for notice in comparison.notices),
    ]
    for pair in comparison.traced or comparison.methods:
        blocks.append(Heading(pair.name, 2))
        try:
            accuracy = compare_tensors(comparison.a, comparison.b, pair)
        except ChangedFileError as error:
            accuracy = None
            blocks.append(Paragraph(f"The values are not compared. {error}", "warning"))
        leads = accuracy is not None and (comparison.a.logs_tensors or comparison.b.logs_tensors)
        if accuracy and leads:  # Logging inflates the times.
            blocks += [
                *accuracy_blocks(accuracy, pair.b.method, "lead"),
                Heading("Time, inflated by logging"),
            ]
        if comparison.a.dumps or comparison.b.dumps:
            blocks += _group_blocks(comparison, pair, time_format, is_brief, "plain" if leads else "lead")
        if not pair.speed_up:
            blocks += structure_blocks(comparison, pair)
        if len((leading := comparison.leading_group(pair)).b.method.graph):
            title = ", ".join(filter(None, ("Graph of B", leading.group_title)))
            blocks.append(Diagram(title, leading.b, time_format, leading))
        blocks += metric_change_blocks(pair)
        blocks += memory_change_blocks(comparison.a, comparison.b, pair.matching)
        if accuracy and not leads:
            blocks += [Heading("Accuracy"), *accuracy_blocks(accuracy, pair.b.method, "plain")]
    blocks += size_change_blocks(comparison)
    labels = pair_labels(comparison.a, comparison.b)
    if setups := setup_columns((comparison.a, comparison.b), ("A", "B")):
        blocks += [Heading("Set-up", 2), Grid(setups)]
    return Page(f"{labels[0]} (A) against {labels[1]} (B)", blocks)


def _group_blocks(
    comparison: Comparison,
    pair: MethodComparison,
    time_format: TimeFormat,
    is_brief: bool,
    tone: Literal["plain", "lead"],
) -> Iterator[Block]:
    """Every group's verdict comes before any detail, and a group that changed before the others."""
    leading = comparison.leading_group(pair)
    groups = sorted(comparison.judged_groups(pair), key=lambda own: own is not leading)
    for own in groups:
        name = f"{capitalised(own.group_title)}: " if own.group_title else ""
        yield Paragraph(name + headline(own, time_format), tone)
    yield from generation_change_blocks(comparison.a, comparison.b, pair.a, pair.b, time_format)
    for own in groups:
        if own.speed_up:
            if len(groups) > 1:
                yield Heading(own.title, 2)
            yield from _timed_blocks(comparison, own, time_format, is_brief)


def _timed_blocks(
    comparison: Comparison, pair: MethodComparison, time_format: TimeFormat, is_brief: bool
) -> Iterator[Block]:
    yield Figures(
        [
            (
                "A",
                f"{time_format.text(pair.a.typical)} over {count_text(len(pair.a.latencies), pair.a.noun)}",
            ),
            (
                "B",
                f"{time_format.text(pair.b.typical)} over {count_text(len(pair.b.latencies), pair.b.noun)}",
            ),
            ("Speed-up", speed_up_text(pair.speed_up)),
            ("95% interval", interval_text(pair.speed_up)),
            ("Verdict", VERDICT_TITLES[pair.verdict]),
        ]
    )
    assumed = f" Ticks are assumed to be {UNIT_TITLES[comparison.unit]}." * comparison.unit_assumed
    yield Paragraph(f"Times are per typical run: the mean of the middle half.{assumed}", "muted")
    if not is_brief:
        yield _runs_chart(pair, time_format)
    if not pair.matching.is_related:
        return
    if not is_brief:
        yield from (Heading("From A to B"), _waterfall(pair, time_format))
    for by in _BRIEF_GROUPINGS if is_brief else pair.groupings:
        title = grouping_title(pair, by)
        columns = _columns(pair, title, pair.shown_changes(by), time_format, has_bars=is_brief)
        yield Heading(f"By {title.lower()}")
        yield Grid(columns, brief=_BRIEF_ROWS if by == Grouping.LAYER else _BRIEF_GROUPS)


def _columns(
    pair: MethodComparison, title: str, changes: Sequence[Change], time_format: TimeFormat, has_bars: bool
) -> list[Column]:
    return [
        Column(title, [change.title for change in changes]),
        Column("A", [change.measured[0] for change in changes], time_format.text),
        Column("B", [change.measured[1] for change in changes], time_format.text),
        Column(
            "Change",
            [change.delta for change in changes],
            time_format.change,
            bar=has_bars,
            colour=lambda row: row_colour(changes[row], LIGHT),
        ),
        Column("Verdict", [VERDICT_TITLES[change.verdict] for change in changes]),
        Column("Cause", [explain(pair, change).remark for change in changes]),
    ]


def _runs_chart(pair: MethodComparison, time_format: TimeFormat) -> Chart:
    series = [
        Series(title, timing.counted_runs.tolist(), timing.latencies.tolist(), colour)
        for (title, colour), timing in zip(SIDE_COLOURS.items(), (pair.a, pair.b), strict=True)
    ]
    return Chart("Latency of each run", series, "run {:.0f}".format, time_format.text)


def _waterfall(pair: MethodComparison, time_format: TimeFormat) -> Waterfall:
    steps = waterfall(pair, Grouping.LAYER, _WATERFALL_STEPS)
    widest = max(step.end for step in steps)
    return Waterfall(
        [
            Piece(
                step.title,
                step.figure(time_format),
                abs(step.end - step.start) / widest,
                step_colour(step, LIGHT),
                min(step.start, step.end) / widest,
            )
            for step in steps
        ]
    )


def _files(profile: Profile) -> str:
    """Their folder once, if they share one."""
    first, *others = profile.paths
    return ", ".join(
        [str(first), *(path.name if path.parent == first.parent else str(path) for path in others)]
    )
