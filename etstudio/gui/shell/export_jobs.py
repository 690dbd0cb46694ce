"""Reports and exports of what the window shows. These are jobs for a worker process."""

from pathlib import Path
from typing import NamedTuple

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.model.profile import Profile
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.exports import EXPORT_FORMATS, write_export
from etstudio.reports.formats import render_report
from etstudio.util.saving import save_text
from etstudio.util.units import TimeFormat


class Shown(NamedTuple):
    profile: Profile
    compared: tuple[Profile, ...]  # A and B, or none
    method: str
    choice: RunChoice
    time_format: TimeFormat

    @property
    def reported_method(self) -> str | None:
        """None is all methods."""
        return self.method if self.choice.is_narrowed else None


def write_report(shown: Shown, format: str, target: Path) -> Path:
    save_text(
        target, render_report(shown.profile, shown.choice, format, shown.time_format, shown.reported_method)
    )
    return target


def write_diff(shown: Shown, format: str, target: Path) -> Path:
    a, b = shown.compared
    comparison = compare_profiles(a, b, shown.choice, method=shown.reported_method)
    save_text(target, render_diff(comparison, format, shown.time_format))
    return target


def write_for_tool(shown: Shown, format: str, target: Path) -> Path:
    method = shown.method if EXPORT_FORMATS[format].is_of_one_method else shown.reported_method
    write_export(shown.profile, shown.choice, format, shown.time_format, target, method)
    return target
