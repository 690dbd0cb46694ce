import csv
import io
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

import etstudio
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.reports.formats import REPORT_FORMATS, render_report
from etstudio.reports.json.headings import DIFF_HEADINGS, REPORT_HEADINGS
from etstudio.reports.json.tables import profile_table
from etstudio.util.units import TimeFormat
from tests.hostile import NAMES, hostile_profile
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, files, profile

ADDING_TABLES = ("hot_spots", "operators", "categories", "backends", "source_lines")
TIME = TimeFormat().text


def report(opened, format, **options):
    return render_report(opened, RunChoice(), format, TimeFormat(opened.unit), **options)


def csv_rows(opened, table):
    return list(csv.DictReader(io.StringIO(report(opened, "csv", table=table))))


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.tables = [], set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= set(attributes)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag == "td":
            self.tables[-1][-1].append(dict(attributes).get("data-value"))

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize("case", [("llama_xnnpack",), ("mobilenet_int8",), ("convnet_xnnpack", DUMP)])
def test_every_format_gives_the_same_totals(case):
    opened = profile(*case)
    method = json.loads(report(opened, "json"))["methods"][0]
    execute = method["execute"]
    for table in ADDING_TABLES:
        rows = csv_rows(opened, table)
        assert sum(int(row["time_total"]) for row in rows) == execute["total"]
        assert sum(float(row["time_typical"]) for row in rows) == pytest.approx(execute["typical"])
    html = Parsed(report(opened, "html"))
    for table in html.tables[:3]:
        assert sum(float(row[1]) for row in table[1:]) == pytest.approx(execute["typical"])
    for text in (report(opened, "text"), report(opened, "md").replace("\\", ""), html.text):
        words = " ".join(text.split())
        assert f"{TIME(execute['median'])} median of {method['runs']} runs" in words
        assert f"typical run, {TIME(execute['typical'])}" in words
        assert "assumed to be nanoseconds" in words
        assert all(
            TIME(row["time"]["typical"]) in words for row in method["backends"] + method["hot_spots"][:5]
        )
        assert all(finding["message"] in words for finding in method["findings"])


@pytest.mark.parametrize(
    "case",
    [
        ("convnet_xnnpack", RECORD),
        ("convnet_xnnpack", PROGRAM),
        ("convnet_coreml",),
        ("two_methods", RECORD, "decode_only.etdp"),
        ("llm_8da4w", RECORD, "etdump.in"),
        ("tensors_fp32", RECORD, DUMP, "run.debug.bin"),
        ("forms", "synthetic_ethos_u.log"),
        ("forms", "synthetic_coreml.etdp"),
        ("forms", "failed_run.etdp"),
    ],
    ids=" ".join,
)
def test_any_files_give_every_format_with_no_raw_unknowns(case):
    opened = profile(*case)
    for format in REPORT_FORMATS:
        text = report(opened, format)
        assert opened.default_method.name in text.replace("\\", "")
        shown = Parsed(text).text.partition('"use strict"')[0] if format == "html" else text
        assert not re.search(r"\b(nan|None|inf)\b", shown), format


def test_csv_and_python_have_the_json_lists_with_stats_flattened():
    opened, front = profile("convnet_xnnpack"), etstudio.load(*files("convnet_xnnpack"))
    method = front.to_dict()["methods"][0]
    for name in ("nodes", "modules", "instructions", "findings", "partitions", *ADDING_TABLES):
        records, rows = front.table(name), csv_rows(opened, name)
        assert len(records) == len(rows) == len(method[name]) > 0
        assert {tuple(record) for record in records} == {tuple(rows[0])}
    assert [(node["time_total"], node["source_line"]) for node in front.table("nodes")] == [
        (node["time"] and node["time"]["total"], node["source"]["line"]) for node in method["nodes"]
    ]
    assert len(front.table("kernels")) == sum(len(each["kernels"]) for each in method["instructions"])
    assert front.table("methods")[0]["accounting_kernels"] == method["accounting"]["kernels"]


def test_a_table_has_the_same_columns_whatever_ran():
    timed, untimed = (csv_rows(profile("convnet_xnnpack", *names), "nodes") for names in ((), (RECORD,)))
    assert list(timed[0]) == list(untimed[0])


def test_a_table_is_of_one_method_or_of_all():
    opened = profile("two_methods")
    assert {row["method"] for row in profile_table(opened, RunChoice(), "nodes")} == {"encode", "decode"}
    assert {row["method"] for row in profile_table(opened, RunChoice(), "nodes", "decode")} == {"decode"}


@pytest.mark.parametrize(("name", "method", "way_out"), [("node", None, "nodes"), ("nodes", "x", "forward")])
def test_an_unknown_name_is_answered_with_the_known_ones(name, method, way_out):
    with pytest.raises(etstudio.InputError, match=f"Choose from.*{way_out}"):
        profile_table(profile("convnet_xnnpack"), RunChoice(), name, method)


def test_a_clock_rate_turns_cycles_into_time():
    opened = profile("forms", "synthetic_ethos_u.log")
    cycles = Timing(opened.default_method).execute.median
    assert f"{TIME(cycles * 10)} in 1 run" in render_report(
        opened, RunChoice(), "text", TimeFormat("cycles", 1e8)
    )


@pytest.mark.parametrize("table", [None, "nodes"])
def test_no_control_character_reaches_a_terminal(table):
    text = report(hostile_profile(), "text", table=table)
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b[2J\r\n" in text


@pytest.mark.parametrize("table", ["nodes", "kernels", "findings", "warnings", *ADDING_TABLES])
def test_no_csv_cell_is_a_formula(table):
    cells = [cell for row in csv_rows(hostile_profile(), table) for cell in row.values()]
    assert any("=1+1" in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@")) or not cell.isprintable()]


@pytest.mark.parametrize("format", ["html", "md"])
def test_hostile_names_add_no_markup(format):
    as_html = MarkdownIt("commonmark").enable("table").render if format == "md" else str
    hostile, plain = (
        Parsed(as_html(report(each, format))) for each in (hostile_profile(), profile("convnet_xnnpack"))
    )
    assert set(hostile.tags) <= {*plain.tags, "blockquote"}
    assert hostile.tags.count("script") == plain.tags.count("script")
    assert {name for name, _ in hostile.attributes} <= {name for name, _ in plain.attributes}
    assert all(name in hostile.text for name in NAMES if name.isprintable())


def test_the_html_refers_to_nothing_outside_itself():
    html = report(profile("llama_xnnpack"), "html")
    links = [value for name, value in Parsed(html).attributes if name in ("src", "href")]
    assert all(link.startswith("#") for link in links)
    assert not re.search(r"url\(|@import|https?:", html)


BROWSER_STEPS = """<iframe src="report.html"></iframe><script>onload = () => {
  const grid = frames[0].document.querySelector(".grid"), filter = grid.querySelector("input");
  const rows = () => [...grid.querySelectorAll("tbody tr:not([hidden])")];
  const times = () => rows().map(row => +row.cells[1].dataset.value);
  const before = times();
  grid.querySelectorAll("th button")[1].click();
  const turned = times();
  filter.value = "lm_head LINEAR";
  filter.dispatchEvent(new Event("input"));
  document.body.textContent = JSON.stringify([before, turned, times()]);
}</script>"""


GRAPH_STEPS = """<iframe src="report.html" width="1300" height="900"></iframe><script>onload = () => {
  const page = frames[0].document, seen = [];
  const sheet = () => page.querySelector(".sheet:not([hidden])");
  const parts = () => [sheet().querySelector(".trail"), page.querySelector(".chosen")];
  const box = name => [...sheet().querySelectorAll(".target")].find(own => own.textContent.startsWith(name));
  const click = target => {
    target.scrollIntoView({block: "center"});
    const {x, y, width, height} = target.getBoundingClientRect();
    const hit = page.elementFromPoint(x + width / 2, y + height / 2);
    hit.dispatchEvent(new MouseEvent("click", {bubbles: true}));
    seen.push(parts().map(part => part.textContent));
  };
  click(box("model.model.layers"));
  box("model.model.layers.0.mlp").dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", bubbles: true}));
  click(box("aten_linear"));
  const fills = new Set([...sheet().querySelectorAll("rect")].map(own => getComputedStyle(own).fill));
  click(sheet().querySelector("button"));
  document.body.textContent = JSON.stringify([seen, fills.size]);
}</script>"""


def in_chromium(tmp_path, steps):
    """What `steps` leave on the page, after they have used a report."""
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    (tmp_path / "report.html").write_text(report(profile("llama_xnnpack"), "html"), encoding="utf-8")
    (tmp_path / "steps.html").write_text(steps)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--dump-dom"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += ["--allow-file-access-from-files", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'user'}", (tmp_path / "steps.html").as_uri()]
    alone = os.environ | {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
    return json.loads(Parsed(subprocess.check_output(command, text=True, env=alone)).text)


def test_the_graph_opens_its_modules_in_a_browser(tmp_path):
    (opened, chosen, back), fills = in_chromium(tmp_path, GRAPH_STEPS)
    assert opened[0] == "forward › model.model.layers"
    assert chosen[0] == "forward › model.model.layers › model.model.layers.0.mlp"
    assert re.search(
        r"µs · aten.linear.default · model.model.layers.0.mlp.\w+_proj .* modeling_llama.py", chosen[1]
    )
    assert fills > 4
    assert back == ["forward", ""]


def test_tables_sort_and_filter_in_a_browser(tmp_path):
    before, turned, filtered = in_chromium(tmp_path, BROWSER_STEPS)
    assert before == sorted(before, reverse=True)
    assert turned == sorted(before)
    assert len(filtered) == 1


def offered_tables(source):
    with pytest.raises(etstudio.InputError) as error:
        source.table("?")
    return set(str(error.value).partition("from: ")[2].rstrip(".").split(", ")) - {"methods"}


def test_every_offered_table_opens_and_has_the_headings_of_an_empty_one():
    fp32, int8 = (etstudio.load(FIXTURES / case) for case in ("tensors_fp32", "tensors_int8"))
    sources = [
        (int8, REPORT_HEADINGS),
        (etstudio.load(*files("llm_8da4w")), REPORT_HEADINGS),
        (etstudio.compare(fp32, int8), DIFF_HEADINGS),
    ]
    for source, headings in sources:
        for name in offered_tables(source):
            expected = headings[name].split()
            for record in source.table(name)[:1]:
                assert [column for column in record if not column.startswith("details")] == expected


def test_a_csv_with_no_rows_has_its_headings():
    assert report(profile("convnet_xnnpack"), "csv", table="warnings") == "code,message\n"
