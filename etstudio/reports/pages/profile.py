"""What the text, Markdown and HTML reports of a profile say."""

from collections.abc import Iterator

import numpy as np

from etstudio.analysis.costs import Costs
from etstudio.analysis.findings import Finding
from etstudio.analysis.findings.groups import find_by_group
from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots import first_grouping, hot_spots
from etstudio.analysis.hot_spots.modules import ModuleTree
from etstudio.analysis.latency import latency_summary
from etstudio.analysis.metrics import TIME, Metric, leading_metric, stand_in
from etstudio.analysis.metrics.rates import has_timed_nodes
from etstudio.analysis.partitions import partition_table
from etstudio.analysis.profile_labels import label_of
from etstudio.analysis.roofline import roofline_of
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.model.inputs import FileKind
from etstudio.model.profile import Profile
from etstudio.presentation.colours import SERIES, backend_colour
from etstudio.presentation.columns import Column
from etstudio.presentation.estimates import npu_sentence
from etstudio.presentation.glance import method_figures
from etstudio.presentation.latency import phase_figures, spread_figures
from etstudio.presentation.roofline import ceilings_text, ranked_nodes, roofline_columns
from etstudio.presentation.setup import setup_figures
from etstudio.presentation.time_columns import cost_columns, hot_spot_columns, partition_columns, total_text
from etstudio.reports.pages.blocks import (
    Block,
    Chart,
    Diagram,
    Figures,
    Grid,
    Heading,
    Icicle,
    Note,
    Notes,
    Page,
    Paragraph,
    Piece,
    Series,
    Split,
)
from etstudio.reports.pages.generation import generation_blocks
from etstudio.reports.pages.memory import memory_blocks
from etstudio.reports.pages.program import need_blocks, program_blocks
from etstudio.reports.pages.tensors import tensor_blocks
from etstudio.util.units import UNIT_TITLES, UNKNOWN, TimeFormat, counts_text, percent_text

_BRIEF_ROWS = 8
_MOST_POINTS = 2000
_BINS = 32
_NARROWEST_PIECE = 0.002  # of an icicle's width
_PARTS = {Grouping.NODE: "Hot spots", Grouping.OPERATOR: "Operators", Grouping.CATEGORY: "Categories"}


def profile_page(
    profile: Profile, choice: RunChoice, time_format: TimeFormat, method: str | None = None
) -> Page:
    methods = [each for each in profile.methods if each.name == method or not (method or each.is_constant)]
    blocks = list(_opening(profile, time_format))
    for each in sorted(methods, key=lambda each: each is not profile.default_method):
        blocks += _method_blocks(profile, Timing(each, choice), time_format)
    blocks += () if method else program_blocks(profile)
    names = [
        file.path.name
        for file in profile.files_of(FileKind.BUNDLE) or profile.files
        if file.kind != FileKind.OTHER
    ]
    shown = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
    return Page(f"Profile of {label_of(profile) or shown}", blocks)


def _unit_sentence(time_format: TimeFormat, is_assumed: bool) -> str:
    rate = f" at {time_format.clock_hz / 1e6:g} MHz" if time_format.clock_hz else ""
    unit = UNIT_TITLES[time_format.unit] + rate
    return f"Ticks are assumed to be {unit}; --unit changes that." if is_assumed else f"Ticks are {unit}."


def _opening(profile: Profile, time_format: TimeFormat) -> Iterator[Block]:
    if setup := [(title, text) for title, text in setup_figures(profile) if title != "Label"]:
        yield Figures(setup)
    if profile.dumps:
        is_assumed = profile.unit_assumed and time_format.unit == profile.unit
        yield Paragraph(_unit_sentence(time_format, is_assumed), "muted")
    if not profile.dumps:
        yield Paragraph("Add a dump (.etdp) to see times.", "muted")
    elif not profile.files_of(FileKind.RECORD):
        yield Paragraph("Add the model's record (.etrecord) to see modules and source lines.", "muted")
    for notice in profile.notices:
        yield Paragraph(f"Warning ({notice.code}): {notice.message}", "warning")


def _method_blocks(profile: Profile, timing: Timing, time_format: TimeFormat) -> Iterator[Block]:
    method, groups = timing.method, find_by_group(profile, timing, time_format)
    yield Heading(method.name, 2)
    yield from generation_blocks(profile, timing, time_format)
    for own, findings in groups:
        if len(groups) > 1:
            yield Heading(f"{method.name}, {own.group_title}", 2)
        yield from _group_blocks(profile, own, findings, time_format)
    if len(groups) > 1 and method.plan:
        yield Heading(f"{method.name}, in all runs", 2)
    yield from memory_blocks(profile, method)
    yield from need_blocks(profile, method)
    yield from tensor_blocks(profile, method)


def _group_blocks(
    profile: Profile, timing: Timing, findings: list[Finding], time_format: TimeFormat
) -> Iterator[Block]:
    yield from _summary(timing, time_format)
    if findings:
        yield Heading("Findings")
        yield Notes(
            [Note(f.title, time_format.text(f.ticks) if f.ticks else "", f.message) for f in findings]
        )
    if timing.execute:
        yield from _latency(profile, timing, time_format)
        yield from _hot_spots(timing, TIME, time_format)
        yield from _roofline(timing, time_format)
    if metric := stand_in(timing):
        yield from _hot_spots(timing, metric, time_format)
    costs = Costs(timing, leading_metric(timing))
    if len(timing.method.graph):
        yield Diagram("Graph", timing, time_format)
    yield from _modules(costs, time_format)
    if partitions := partition_table(timing):
        yield Heading("Partitions")
        yield Grid(
            partition_columns(partitions, Costs(timing) if timing.execute else costs, time_format),
            1,
            _BRIEF_ROWS,
        )


def _summary(timing: Timing, time_format: TimeFormat) -> Iterator[Block]:
    method, time = timing.method, time_format.text
    sizes = counts_text(
        node=len(method.graph), instruction=len(method.instructions), partition=len(method.partitions)
    )
    sizes += "." if sizes else ""
    if not timing.execute:
        yield from (Paragraph(f"{title}: {text}") for title, text in method_figures(timing))
        yield Paragraph(f"No runs. {sizes}".strip(), "muted")
        return
    runs, typical, noun = len(timing.latencies), timing.typical_count, timing.noun
    yield Paragraph(
        f"{time(timing.execute.median)} {f'median of {runs:,} {noun}s' if runs > 1 else f'in 1 {noun}'}",
        "lead",
    )
    mean = f"the mean of the middle {typical:,}" if typical < runs else "the mean of all"
    basis = f"Times below are those of a typical {noun}, {time(timing.typical)}: {mean}." if runs > 1 else ""
    yield Paragraph(f"{basis} {sizes}".strip(), "muted")
    yield Split(
        [
            Piece(title, _cost(ticks, timing, time_format), ticks / timing.typical, backend_colour(title))
            for title, ticks in timing.split
        ]
    )
    if estimate := npu_sentence(timing, time_format):
        yield Paragraph(f"On the NPU: {estimate}.")


def _cost(ticks: float, timing: Timing, time_format: TimeFormat) -> str:
    return f"{time_format.text(ticks)} ({percent_text(ticks, timing.typical)})"


def _latency(profile: Profile, timing: Timing, time_format: TimeFormat) -> Iterator[Block]:
    summary = latency_summary(profile, timing)
    if summary is None:
        return
    yield Heading("Latency")
    yield Figures([(title, text) for title, text in phase_figures(summary, time_format) if text != UNKNOWN])
    if len(timing.latencies) > 1:
        yield Figures(spread_figures(summary.spread, time_format))
        yield from _latency_charts(timing, time_format)


def _latency_charts(timing: Timing, time_format: TimeFormat) -> Iterator[Block]:
    starts = np.arange(0, len(timing.latencies), len(timing.latencies) // _MOST_POINTS + 1)
    slowest = np.maximum.reduceat(timing.latencies, starts)  # of each stretch of runs, if there are many
    series = Series("Latency", timing.counted_runs[starts].tolist(), slowest.tolist(), SERIES[0])
    yield Chart("Latency by run", [series], "{:,.0f}".format, time_format.text)
    # A range so narrow that three digits cannot tell its marks apart would show nothing.
    span = (0.97 * float(timing.latencies.min()), 1.03 * float(timing.latencies.max()))
    counts, edges = np.histogram(timing.latencies, bins=_BINS, range=span)
    series = Series("Runs", ((edges[:-1] + edges[1:]) / 2).tolist(), counts.tolist(), SERIES[0])
    yield Chart("Runs by latency", [series], time_format.text, "{:,.0f}".format, float(edges[1] - edges[0]))


def _hot_spots(timing: Timing, metric: Metric, time_format: TimeFormat) -> Iterator[Block]:
    parts = _PARTS | ({Grouping.SOURCE_LINE: "Source lines"} if any(timing.method.graph.source) else {})
    for grouping, title in parts.items():
        rows = first_grouping(Costs(timing, metric)) if grouping == Grouping.NODE else grouping
        table = hot_spots(timing, rows, None, metric)
        yield Heading(title if metric is TIME else f"{title} by {metric.name}")
        if metric is not TIME and grouping == Grouping.NODE:
            yield Paragraph(f"{total_text(table.costs, time_format)}. {metric.explanation}", "muted")
        yield Grid(hot_spot_columns(table, time_format), 1, _BRIEF_ROWS)


def _roofline(timing: Timing, time_format: TimeFormat) -> Iterator[Block]:
    if has_timed_nodes(timing) and (roofline := roofline_of(timing)).is_judged.any():
        yield Heading("Time that could be saved")
        yield Paragraph(ceilings_text(roofline, time_format), "muted")
        yield Grid(
            roofline_columns(timing.method, roofline, ranked_nodes(roofline), time_format), 1, _BRIEF_ROWS
        )


def _modules(costs: Costs, time_format: TimeFormat) -> Iterator[Block]:
    modules, total, text = costs.of_modules, costs.total, costs.writer(time_format)
    if not modules or not total:
        return
    tree = ModuleTree(costs.timing, costs.metric)
    (starts, depths), amounts = tree.places, tree.amounts
    yield Heading("Modules" if costs.metric is TIME else f"Modules by {costs.metric.name}")
    yield Icicle(
        [
            Piece(
                tree.rows[row].title,
                f"{tree.full_name(row)}: {text(amounts[row])} ({percent_text(amounts[row], total)})",
                amounts[row] / total,
                backend_colour(tree.backends[row]),
                starts[row] / total,
                int(depths[row]),
            )
            for row in np.flatnonzero(amounts >= _NARROWEST_PIECE * total).tolist()
        ]
    )
    rows = [row for row, entry in enumerate(tree.rows) if entry.module in modules]
    columns = cost_columns(amounts[rows], costs, time_format, lambda at: tree.backends[rows[at]])
    yield Grid(
        [Column("Module, with all it holds", [tree.full_name(row) for row in rows]), *columns], 1, _BRIEF_ROWS
    )
