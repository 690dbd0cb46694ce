"""Files that changed after their capture, or after they were opened."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from etstudio.analysis.graph.other_graphs import read_other_graph
from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.comparison.accuracy import compare_tensors
from etstudio.loading import captures
from etstudio.loading.opening import open_profile
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.formats import render_report
from etstudio.util.errors import ChangedFileError
from etstudio.util.units import TimeFormat
from tests.capture.support import CONVNET, TEN_RUNS, capture, script
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, codes, files

BUFFER, MANIFEST = "run.debug.bin", "manifest.json"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FIXTURES / "etstudio_0_1/xnnpack", tmp_path / "capture"))


def warnings(*paths):
    return [notice.message for notice in open_profile(paths).notices if notice.code == "changed-file"]


def typical_runs(path):
    return RunChoice().runs_of(open_profile([path]).default_method).tolist()


def change_last_byte(path):
    """Of a zip, the length of its comment; of the others, padding or a weight."""
    before, data = path.stat(), path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", [RECORD, PROGRAM])
def test_a_changed_file_is_named_though_its_size_and_date_are_kept(folder, name):
    assert not warnings(folder)
    change_last_byte(folder / name)
    for path in (folder, Path(shutil.make_archive(folder, "zip", folder))):
        (message,) = warnings(path)
        assert f", {name} changed after the capture" in message


@pytest.mark.skipif(sys.platform == "win32", reason="the runner is a shell script")
def test_a_large_file_is_sampled_and_never_hashed_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "_SAMPLED_OVER_BYTES", 1000)
    out = tmp_path / "out"
    assert capture(CONVNET / PROGRAM, "--runner", script(tmp_path / "runner"), *TEN_RUNS, "-o", out) == 0
    manifest = json.loads((out / MANIFEST).read_text())
    manifest["sha256"][RECORD] = "not looked at"
    (out / MANIFEST).write_text(json.dumps(manifest))
    assert not warnings(out)
    change_last_byte(out / RECORD)
    assert RECORD in warnings(out)[0]


def test_a_large_file_of_an_old_capture_is_hashed_only_if_it_is_far_newer(folder, monkeypatch):
    monkeypatch.setattr(captures, "_SAMPLED_OVER_BYTES", 1000)
    change_last_byte(folder / PROGRAM)
    os.utime(folder / MANIFEST)
    assert not warnings(folder)
    os.utime(folder / MANIFEST, (0, 0))
    assert f", {PROGRAM} changed" in warnings(folder)[0]


@pytest.mark.parametrize(
    "text", ["", "{", '{"capture_manifest": 1, "du', '{"capture_manifest": 2}', "<<<<<<< HEAD\n{}", "null"]
)
def test_a_manifest_that_cannot_be_read_is_a_warning(folder, text):
    timed = typical_runs(folder)
    (folder / MANIFEST).write_text(text)
    (message,) = warnings(folder)
    assert MANIFEST in message and "warm-up runs count too" in message
    assert len(typical_runs(folder)) > len(timed)


def test_rounds_still_open_together_without_their_manifest(folder):
    shutil.copy((folder / DUMP).rename(folder / "run-1.etdp"), folder / "run-2.etdp")
    (folder / MANIFEST).write_text("")
    assert codes(open_profile([folder])) == ["inflated-times", "changed-file", "pooled"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_manifest_that_an_editor_saved_still_counts(folder, encoding):
    timed = typical_runs(folder)
    (folder / MANIFEST).write_text((folder / MANIFEST).read_text(), encoding, newline="\r\n")
    assert (typical_runs(folder), warnings(folder)) == (timed, [])


def test_another_tools_manifest_is_no_concern(folder):
    (folder / MANIFEST).write_text('{"model": "m.pte", "results": []}')
    assert not warnings(folder)


@pytest.mark.parametrize("overwritten", [(RECORD, DUMP, BUFFER), (BUFFER,)])
@pytest.mark.parametrize("named", [(".",), (RECORD, DUMP)])
def test_the_version_before_is_never_read_from_the_files_that_replaced_it(tmp_path, named, overwritten):
    def write(names):
        for path in files("tensors_fp32", *names):
            shutil.copy2(path, tmp_path)

    write((RECORD, DUMP, BUFFER))
    before = open_profile([tmp_path / name for name in named])
    write(overwritten)
    after = open_profile([tmp_path / name for name in named])
    comparison = compare_profiles(before, after, RunChoice())
    with pytest.raises(ChangedFileError, match="since it was opened"):
        compare_tensors(before, after, comparison.methods[0])
    assert compare_tensors(after, after, comparison.methods[0]).pairs
    time = TimeFormat("ns")
    assert json.loads(render_diff(comparison, "json", time, None))["methods"][0]["accuracy"] is None
    assert "since it was opened" in render_diff(comparison, "md", time, None)
    assert "since it was opened" in render_report(before, RunChoice(), "md", time, None, None)
    assert json.loads(render_report(before, RunChoice(), "json", time, None, None))["methods"][0]["runs"]


def test_a_records_other_graphs_are_not_read_from_a_new_export(folder):
    (record,) = open_profile([folder]).files_of("record")
    members = "exported_program", "edge_dialect_exported_program/forward"
    assert len(read_other_graph(record, *members).graph)
    shutil.copy(FIXTURES / "stack_base" / RECORD, folder)
    with pytest.raises(ChangedFileError, match=RECORD):
        read_other_graph(record, *members)
