"""Reports and exports of what the window shows. These are jobs for a worker process."""

from pathlib import Path
from typing import NamedTuple

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.comparison.history import History
from etstudio.comparison.ranking import rank_entries
from etstudio.loading.candidates import Lineup
from etstudio.model.profile import Profile
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.exports import EXPORT_FORMATS, write_export
from etstudio.reports.exports.bundle import BundleOptions, save_bundle
from etstudio.reports.formats import render_report
from etstudio.reports.history_formats import render_history
from etstudio.reports.rank_formats import render_ranking
from etstudio.util.saving import save_text
from etstudio.util.units import TimeFormat


class Shown(NamedTuple):
    profile: Profile
    compared: tuple[Profile, ...]  # A and B, or none
    method: str
    choice: RunChoice
    time_format: TimeFormat
    lineup: Lineup | None = None  # only for a ranking, since each of its profiles must be sent
    history: History | None = None

    @property
    def reported_method(self) -> str | None:
        """None is all methods."""
        return self.method if self.choice.is_narrowed or self.choice.group else None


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


def write_ranking(shown: Shown, format: str, target: Path) -> Path:
    assert shown.lineup is not None
    lineup = shown.lineup
    method = lineup.method_among([shown.method])
    ranking = rank_entries(lineup.candidates, shown.choice, lineup.min_cosine, lineup.notices, method)
    save_text(target, render_ranking(ranking, format, shown.time_format))
    return target


def write_history(shown: Shown, format: str, target: Path) -> Path:
    assert shown.history is not None
    save_text(target, render_history(shown.history, format, shown.time_format))
    return target


def write_bundle(options: BundleOptions, shown: Shown, _format: str, target: Path) -> Path:
    return save_bundle(shown.profile, target, options)


def write_for_tool(shown: Shown, format: str, target: Path) -> Path:
    method = shown.method if EXPORT_FORMATS[format].is_of_one_method else shown.reported_method
    write_export(shown.profile, shown.choice, format, shown.time_format, target, method)
    return target
