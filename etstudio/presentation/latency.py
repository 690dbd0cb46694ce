"""Latency figures as titles and values, ready to show."""

from etstudio.analysis.latency import LatencySummary, Spread
from etstudio.util.units import TimeFormat, count_text, percent_text


def spread_figures(spread: Spread, time_format: TimeFormat) -> list[tuple[str, str]]:
    """Titles and values, ready to show."""
    time = time_format.text
    return [
        ("Median", time(spread.median)),
        ("Mean", time(spread.mean)),
        ("Fastest", time(spread.min)),
        ("Slowest", time(spread.max)),
        ("Outliers", f"{len(spread.outliers):,} of {spread.count:,}"),
        *((f"p{percent}", time(ticks)) for percent, ticks in spread.percentiles.items()),
        ("Deviation", time(spread.deviation)),
        ("CV", percent_text(spread.cv, 1)),
        *((f"{percent}% trimmed mean", time(ticks)) for percent, ticks in spread.trimmed_means.items()),
    ]


def phase_figures(summary: LatencySummary, time_format: TimeFormat) -> list[tuple[str, str]]:
    """Load time, first run, steady state and the cost of tracing, ready to show."""
    load = f"Load of {count_text(summary.loads, 'method')}" if summary.loads > 1 else "Load"
    figures = [
        (load, time_format.text(summary.load)),
        ("First run", time_format.text(summary.first_run)),
        ("Steady state", time_format.text(summary.steady)),
    ]
    if cost := summary.tracing:
        added = cost.traced - cost.untraced
        figures += [
            ("With no tracer", time_format.text(cost.untraced)),
            ("Tracing adds", percent_text(added, cost.untraced) if added > 0 else "none seen"),
        ]
    return figures
