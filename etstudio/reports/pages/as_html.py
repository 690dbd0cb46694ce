"""A page as one HTML file that needs no network."""

import base64
import hashlib
import math
from itertools import chain
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from etstudio.presentation.colours import DARK, LIGHT
from etstudio.reports.pages.blocks import Chart, Diagram, Page
from etstudio.util.escaping import printable
from etstudio.util.locations import data_path
from etstudio.util.units import round_step
from etstudio.version import __version__

MOST_ROWS = 1000  # of one table, which keeps the file fit to attach


def page_html(page: Page) -> str:
    folder = data_path("resources", "templates")
    environment = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        finalize=_finalized,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    script = (folder / "page.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        page=page,
        version=__version__,
        light=vars(LIGHT),
        dark=vars(DARK),
        most_rows=MOST_ROWS,
        script=Markup(script),
        # The page's policy lets this one script run, and nothing else.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        kind_of=lambda block: type(block).__name__,
        axes_of=_axes,
        sheets_of=_sheets,
    )


def _sheets(diagram: Diagram, number: int) -> object:
    from etstudio.reports.pages.graph_sheets import graph_sheets  # Not every page has a graph.

    return graph_sheets(diagram, f"g{number}")


def _finalized(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _axes(chart: Chart) -> tuple[list[float], list[float]]:
    """Round marks that span the x and the y values."""
    xs = [x for series in chart.series for x in series.x]
    top = max((y for series in chart.series for y in chain(series.y, *series.ranges)), default=0)
    margin = (chart.bar_width or 0) / 2
    return _marks(min(xs, default=0) - margin, max(xs, default=0) + margin), _marks(0, top)


def _marks(low: float, high: float) -> list[float]:
    step = round_step(max((high - low) / 5, 1))
    first = math.floor(low / step)
    return [at * step for at in range(first, max(math.ceil(high / step), first + 1) + 1)]
