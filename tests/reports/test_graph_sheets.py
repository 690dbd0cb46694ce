"""The graph in an HTML report. test_formats.py uses it in a browser."""

from xml.etree import ElementTree

import pytest

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison import compare_profiles
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.pages import graph_sheets
from etstudio.reports.pages.blocks import Diagram
from etstudio.util.units import TimeFormat
from tests.support import PROGRAM, profile


def drawn(method):
    """The sheets, and each one's boxes with their details."""
    sheets = graph_sheets.graph_sheets(Diagram("Graph", Timing(method), TimeFormat()), "g")
    return sheets, [ElementTree.fromstring(own.svg).findall("rect[title]") for own in sheets.sheets]


@pytest.mark.parametrize(
    "case", [("llama_xnnpack",), ("branching",), ("stack_ethos_u",), ("convnet_xnnpack", PROGRAM)]
)
def test_every_node_is_on_one_sheet_and_every_sheet_can_be_reached(case):
    method = profile(*case).default_method
    _, sheets = drawn(method)
    boxes = [box for sheet in sheets for box in sheet]
    names = [box[0].text.partition("\n")[0] for box in boxes if "→" in box[0].text]
    assert sorted(names) == sorted(method.graph.name)
    assert sorted(int(box.get("data-sheet", 0)) for box in boxes if box.get("role")) == [
        *range(1, len(sheets))
    ]


def test_a_large_graph_keeps_its_hottest_modules(monkeypatch):
    monkeypatch.setattr(graph_sheets, "MOST_BOXES", 40)
    timing = Timing(profile("mobilenet_xnnpack").default_method)
    sheets, _ = drawn(timing.method)
    assert "cannot be opened" in sheets.caption
    titles = [sheet.trail[-1][1] for sheet in sheets.sheets[1:] if len(sheet.trail) == 2]
    times = [timing.typical_modules[title] for title in titles]
    assert len(times) > 1
    assert times == sorted(times, reverse=True)


def test_a_comparison_shows_the_change_on_the_graph():
    comparison = compare_profiles(profile("stack_base"), profile("stack_slow"), RunChoice())
    change = TimeFormat().change(comparison.methods[0].rows[0].delta)
    html = render_diff(comparison, "html", TimeFormat())
    assert f"<title>aten_convolution_default_5\n{change}\n" in html
    assert "Graph of B" not in render_diff(comparison, "md", TimeFormat())
