"""A ranking in each format, for the command line and the File menu."""

from etstudio.comparison.ranking import Ranking
from etstudio.reports.formats import json_text, render_page, render_table
from etstudio.reports.json.rank import RANK_HEADINGS, ranking_document, ranking_table
from etstudio.util.units import TimeFormat


def render_ranking(ranking: Ranking, format: str, time_format: TimeFormat, table: str | None = None) -> str:
    """The whole ranking, or one table of it. CSV is always one table."""
    if table or format == "csv":
        name = table or "profiles"
        return render_table(name, ranking_table(ranking, name), format, RANK_HEADINGS)
    if format == "json":
        return json_text(ranking_document(ranking))
    from etstudio.reports.pages.rank import ranking_page

    return render_page(ranking_page(ranking, time_format, is_narrow=format == "text"), format)
