"""A profile's report in each format, for the command line and the File menu.

Each format's code is imported when it is chosen, since scripts call `report` in a loop.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from etstudio.analysis.timing import RunChoice
from etstudio.model.profile import Profile
from etstudio.reports.json.headings import REPORT_HEADINGS
from etstudio.reports.json.tables import csv_text, profile_table
from etstudio.util.units import TimeFormat

if TYPE_CHECKING:
    from etstudio.reports.pages.blocks import Page


class FileFormat(NamedTuple):
    title: str
    suffix: str


REPORT_FORMATS = {
    "text": FileFormat("Text", ".txt"),
    "json": FileFormat("JSON", ".json"),
    "csv": FileFormat("CSV", ".csv"),
    "md": FileFormat("Markdown", ".md"),
    "html": FileFormat("HTML", ".html"),
}


def format_of(output: Path | None) -> str:
    """The format that a file's name asks for; text if it asks for none."""
    suffix = output.suffix.lower() if output else ""
    return next((name for name, format in REPORT_FORMATS.items() if format.suffix == suffix), "text")


def render_report(
    profile: Profile,
    choice: RunChoice,
    format: str,
    time_format: TimeFormat,
    method: str | None = None,
    table: str | None = None,
) -> str:
    """The whole report, or one table of it. CSV is always one table."""
    if table or format == "csv":
        name = table or ("hot_spots" if profile.dumps else "nodes")
        return render_table(name, profile_table(profile, choice, name, method), format, REPORT_HEADINGS)
    if format == "json":
        from etstudio.reports.json.profile import profile_document

        return json_text(profile_document(profile, choice, method))
    from etstudio.reports.pages.profile import profile_page

    return render_page(profile_page(profile, choice, time_format, method), format)


def render_table(name: str, records: list[dict[str, Any]], format: str, headings: dict[str, str]) -> str:
    if format in ("csv", "json"):
        return csv_text(records, headings.get(name, "")) if format == "csv" else json_text(records)
    from etstudio.reports.pages.blocks import records_page

    return render_page(records_page(name, records), format)


def render_page(page: "Page", format: str) -> str:
    if format == "html":
        from etstudio.reports.pages.as_html import page_html

        return page_html(page)
    from etstudio.reports.pages.as_markdown import page_markdown
    from etstudio.reports.pages.as_text import page_text

    return page_markdown(page) if format == "md" else page_text(page)


def json_text(document: Any) -> str:
    return json_bytes(document).decode()


def json_bytes(document: Any) -> bytes:
    """Encoded as one line of many, since adding the line's end afterwards would copy it all."""
    try:
        return msgspec.json.Encoder().encode_lines([document])
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return json_bytes(_encodable(msgspec.to_builtins(document)))


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encodable, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
