"""A profile for other tools, for the command line and the File menu."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.model.profile import Profile
from etstudio.util.saving import save_text
from etstudio.util.units import TimeFormat


class ExportRequest(NamedTuple):
    profile: Profile
    choice: RunChoice
    time_format: TimeFormat
    target: Path
    method: str | None

    @property
    def timing(self) -> Timing:
        """For formats that hold one method."""
        return Timing(self.profile.method(self.method or "") or self.profile.default_method, self.choice)


class ExportFormat(NamedTuple):
    title: str
    suffix: str  # "" for a folder
    write: Callable[[ExportRequest], None]  # imports its code, since the menu only lists the formats
    is_of_one_method: bool = False


def write_export(
    profile: Profile,
    choice: RunChoice,
    format: str,
    time_format: TimeFormat,
    target: Path,
    method: str | None = None,
) -> None:
    EXPORT_FORMATS[format].write(ExportRequest(profile, choice, time_format, target, method))


def _perfetto(request: ExportRequest) -> None:
    from etstudio.reports.exports.perfetto import perfetto_trace

    save_text(
        request.target, perfetto_trace(request.profile, request.choice, request.time_format, request.method)
    )


def _dot(request: ExportRequest) -> None:
    from etstudio.reports.exports.dot import graph_dot

    save_text(request.target, graph_dot(request.timing, request.time_format))


def _svg(request: ExportRequest) -> None:
    from etstudio.reports.exports.svg import graph_svg

    save_text(request.target, graph_svg(request.timing, request.time_format))


def _kit_csv(request: ExportRequest) -> None:
    from etstudio.reports.exports.kit_csv import write_kit_csv

    write_kit_csv(request.profile, request.choice, request.target, request.time_format, request.method)


EXPORT_FORMATS = {
    "perfetto": ExportFormat("Perfetto trace", ".json", _perfetto),
    "dot": ExportFormat("Graph as Graphviz DOT", ".dot", _dot, is_of_one_method=True),
    "svg": ExportFormat("Graph as SVG", ".svg", _svg, is_of_one_method=True),
    "kit-csv": ExportFormat("CSV files of Arm's SME2 kit", "", _kit_csv),
}
