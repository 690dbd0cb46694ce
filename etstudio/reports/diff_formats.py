"""A comparison in each format, for the command line and the File menu."""

from etstudio.comparison import Comparison
from etstudio.reports.formats import json_text, render_page, render_table
from etstudio.reports.json.diff import comparison_document, comparison_table
from etstudio.reports.json.headings import DIFF_HEADINGS
from etstudio.util.units import TimeFormat


def render_diff(
    comparison: Comparison, format: str, time_format: TimeFormat, table: str | None = None
) -> str:
    """The whole comparison, or one table of it. CSV is always one table."""
    if table or format == "csv":
        name = table or "rows"
        return render_table(name, comparison_table(comparison, name), format, DIFF_HEADINGS)
    if format == "json":
        return json_text(comparison_document(comparison))
    from etstudio.reports.pages.diff import comparison_page

    return render_page(comparison_page(comparison, time_format, is_brief=format != "html"), format)
