"""A profile's report in each format, for the command line and the File menu."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from etstudio.analysis.timing import RunChoice
from etstudio.analysis.units import TimeFormat
from etstudio.model.profile import Profile
from etstudio.reports.document import profile_document


class ReportFormat(NamedTuple):
    title: str
    suffix: str


REPORT_FORMATS = {"json": ReportFormat("JSON", ".json")}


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
    return json_text(profile_document(profile, choice, method))


def json_text(document: Any) -> str:
    return msgspec.json.encode(document).decode() + "\n"
