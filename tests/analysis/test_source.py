import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots.table import hot_spots
from etstudio.analysis.source import SourceLines, user_first_stack
from etstudio.analysis.timing import Timing
from etstudio.loading import source_files
from etstudio.loading.source_files import LARGEST_BYTES, SourceFile, find_source
from tests.support import RECORD, profile

CODE, HELD = "import torch\ny = f(x)\n", {2: "y = f(x)"}


def lines_of(case, *names):
    timing = Timing(profile(case, *names).default_method)
    return timing, SourceLines(timing)


def file_named(lines, name):
    return next(file for file in lines.files if file.endswith(name))


@pytest.mark.parametrize("case", ["convnet_xnnpack", "llama_xnnpack", "mobilenet_int8", "llm_8da4w"])
def test_the_margin_agrees_with_the_hot_spots(case):
    timing, lines = lines_of(case)
    table = hot_spots(timing, Grouping.SOURCE_LINE)
    ranked = {table.source(row)[:2]: table.amounts[row] for row in range(len(table)) if table.source(row)}
    margin = {(file, at): line.own for file, held in lines.files.items() for at, line in held.items()}
    assert {place: ticks for place, ticks in margin.items() if ticks >= 0} == pytest.approx(ranked)


def test_a_calling_line_has_a_total_but_no_time_of_its_own():
    timing, lines = lines_of("llama_xnnpack")
    file = file_named(lines, "modeling_llama.py")
    number, line = next(entry for entry in lines.files[file].items() if "self.mlp(" in entry[1].text)
    mlps = [ticks for path, ticks in timing.typical_modules.items() if path.endswith(".mlp")]
    assert np.isnan(line.own) and line.total == pytest.approx(sum(mlps))
    assert all(".mlp" in timing.method.graph.module[node] for node in lines.nodes_at(file, number))


def test_a_line_gives_its_nodes_and_no_time_without_a_dump():
    timing, lines = lines_of("convnet_xnnpack", RECORD)
    file = file_named(lines, "models.py")
    assert [timing.method.graph.op[node] for node in lines.nodes_at(file, 19)] == [
        "convolution",
        "relu",
        "add",
    ]
    assert np.isnan(lines.files[file][19].own)
    assert lines.nodes_at(file, 1) == []


def test_the_users_frame_leads_its_callers_and_torch():
    graph = profile("llama_xnnpack").default_method.graph
    node = next(at for at, path in enumerate(graph.module) if path.endswith("q_proj"))
    frames = user_first_stack(graph, node)
    assert frames[0] == graph.source[node] and "q_proj" in frames[0].text
    assert "self_attn" in frames[1].text and frames[-1].file.endswith("linear.py")
    assert sorted(frames) == sorted(graph.stack[node])


def written(path, text=CODE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "recorded", ["/gone/net/m.py", r"C:\gone\net\m.py", r"\\host\share\net\m.py", "net/m.py"]
)
def test_a_moved_file_is_found_by_the_longest_tail_of_its_path(tmp_path, recorded):
    written(tmp_path / "m.py")
    moved = written(tmp_path / "net/m.py")
    assert find_source(recorded, HELD, [tmp_path]).path == moved


def test_a_file_that_still_has_the_lines_beats_one_that_changed(tmp_path):
    edited, kept = written(tmp_path / "new/m.py", "\n" + CODE), written(tmp_path / "old/m.py")
    assert find_source(str(edited), HELD, []) == SourceFile(edited, None)
    assert find_source(str(edited), HELD, [kept.parent]) == SourceFile(kept, ["import torch", "y = f(x)", ""])


def test_lines_are_counted_and_decoded_as_python_does(tmp_path):
    (tmp_path / "m.py").write_bytes("# coding: latin-1 \x0c\r\ny = f(x)  # é\r\n".encode("latin-1"))
    assert find_source("m.py", HELD, [tmp_path]).lines[1].endswith("é")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_python_in_a_regular_file_of_modest_size_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "folder.py").mkdir()
    (tmp_path / "binary.py").write_bytes(b"\xff\xfe\x80")
    written(tmp_path / "huge.py", CODE + "#" * LARGEST_BYTES)
    written(tmp_path / "notes.txt")
    for name in ("pipe.py", "folder.py", "binary.py", "huge.py", "notes.txt", "nul\0.py", "x" * 5000 + ".py"):
        assert find_source(str(tmp_path / name), HELD, [tmp_path]) == SourceFile()


@pytest.mark.parametrize(
    "recorded",
    [
        "//host/share/m.py", r"\\host\share\m.py", r"\\?\UNC\host\share\m.py", r"\??\UNC\host\share\m.py",
        "/net/host/m.py", "/tmp/../net/host/m.py", "../../m.py", "a/../../m.py",
    ],
)  # fmt: skip
def test_a_recorded_path_never_leads_to_the_network_or_out_of_a_folder(tmp_path, monkeypatch, recorded):
    tried = []
    monkeypatch.setattr(source_files, "_read", tried.append)
    find_source(recorded, HELD, [tmp_path])
    assert tmp_path / "m.py" in tried
    assert all(Path(os.path.normpath(path)).is_relative_to(tmp_path) for path in tried)


def test_a_file_in_a_zip_is_read_within_the_same_limit(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "results.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("net/m.py", CODE)
        packed.writestr("huge.py", CODE + "#" * LARGEST_BYTES)
    assert find_source("/gone/net/m.py", HELD, [archive]) == SourceFile(
        archive / "net/m.py", CODE.split("\n")
    )
    for name in ("huge.py", "missing.py"):
        assert find_source(name, HELD, [archive]) == SourceFile()
