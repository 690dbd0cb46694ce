import csv
from collections import defaultdict

import pytest

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.reports.exports.kit_csv import write_kit_csv
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat
from tests.support import DUMP, PROGRAM, profile


def written(folder, *arguments, choice=None, **options):
    paths = write_kit_csv(profile(*arguments), choice or RunChoice(), folder, **options)
    return {path.name: list(csv.DictReader(path.read_text().splitlines())) for path in paths}


def test_the_files_have_the_kits_names_and_columns(tmp_path):
    tables = written(tmp_path / "new", "convnet_xnnpack")
    start = "model_id name type delegate_backend "
    timeline = start + "start_us end_us duration_ms pct_total node_id run_index block"
    assert {name: " ".join(rows[0]) for name, rows in tables.items()} == {
        "run_exec_all_runs_timeline.csv": timeline,
        "run_exec_run0_timeline.csv": timeline,
        "run_exec_ops_stats.csv": start + "count total_ms avg_ms pct_total",
    }
    kinds = {(row["type"], row["delegate_backend"]): row for row in tables["run_exec_ops_stats.csv"]}
    assert kinds["DELEGATE_CALL", "XnnpackBackend"]["count"] == "3"
    assert ("native_call_native_group_norm.out", "portable") in kinds
    assert not any("#" in kind for kind, _ in kinds)


@pytest.mark.parametrize("arguments", [("convnet_xnnpack",), ("branching",), ("stack_slow", DUMP)])
def test_nothing_is_counted_twice_and_latencies_are_the_runs(tmp_path, arguments):
    timeline, first, stats = written(tmp_path, *arguments, choice=RunChoice(skip=2)).values()
    latencies_ms = Timing(profile(*arguments).default_method, RunChoice(skip=2)).latencies / 1e6
    executes = [float(row["duration_ms"]) for row in timeline if row["name"] == "Method::execute"]
    assert executes == pytest.approx(latencies_ms)
    percents = defaultdict(float)
    for row in timeline:
        assert float(row["pct_total"]) >= 0
        percents[row["run_index"]] += float(row["pct_total"])
    assert list(percents.values()) == pytest.approx([100] * len(latencies_ms), abs=0.01)
    assert sum(float(row["pct_total"]) for row in stats) == pytest.approx(100, abs=0.01)
    assert float(stats[0]["total_ms"]) == pytest.approx(latencies_ms.mean(), abs=1e-6)
    assert first == [row for row in timeline if row["run_index"] == "0"]


def test_methods_are_kept_apart(tmp_path):
    assert {name.split("_")[1] for name in written(tmp_path, "two_methods")} == {"encode", "decode"}
    assert len(written(tmp_path, "two_methods", method="decode")) == 3


def test_what_has_no_milliseconds_is_refused(tmp_path):
    with pytest.raises(InputError, match="--clock-mhz"):
        written(tmp_path, "convnet_xnnpack", time_format=TimeFormat("cycles"))
    with pytest.raises(InputError, match="Add a dump"):
        written(tmp_path, "convnet_xnnpack", PROGRAM)
