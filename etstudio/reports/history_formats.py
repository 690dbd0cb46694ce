"""A history in each format, for the command line and the File menu."""

from etstudio.comparison.history import History
from etstudio.reports.formats import json_text, render_page, render_table
from etstudio.reports.json.history import HISTORY_HEADINGS, history_document, history_table
from etstudio.reports.pages.history import history_page
from etstudio.util.units import TimeFormat


def render_history(history: History, format: str, time_format: TimeFormat, table: str | None = None) -> str:
    """The whole history, or one table of it. CSV is always one table."""
    if table or format == "csv":
        name = table or "points"
        return render_table(name, history_table(history, name), format, HISTORY_HEADINGS)
    if format == "json":
        return json_text(history_document(history))
    return render_page(history_page(history, time_format), format)
