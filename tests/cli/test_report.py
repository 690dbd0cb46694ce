import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from etstudio.cli import main
from etstudio.reports.exports import EXPORT_FORMATS
from tests.support import DUMP, RECORD, files

CONVNET = [str(path) for path in files("convnet_xnnpack")]
WRITERS = [["report", "--format", "html"], ["export", "--format", "perfetto"], ["export", "--format", "dot"]]


def test_results_go_to_stdout_and_warnings_to_stderr(capsys):
    assert main(["report", *map(str, files("forms", "failed_run.etdp")), "--format", "json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["warnings"][0]["message"] in err


def test_options_choose_the_method_and_its_runs(capsys):
    assert main(["report", *map(str, files("two_methods")), "--method", "decode", "--skip", "2"]) == 0
    out = capsys.readouterr().out
    assert "median of 4 runs" in out
    assert "encode" not in out


@pytest.mark.parametrize(
    ("name", "start"),
    [("r.HTML", "<!doctype"), ("r.json", "{"), ("r.md", "# "), ("r.csv", "method,name"), ("r", "Profile of")],
)
def test_the_outputs_name_chooses_the_format(tmp_path, name, start):
    assert main(["report", *CONVNET, "-o", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_an_unknown_table_is_bad_input(capsys):
    assert main(["report", *CONVNET, "--table", "hot"]) == 2
    assert "hot_spots" in capsys.readouterr().err


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_each_export_holds_the_profile(tmp_path, format):
    target = tmp_path / "out"
    command = [sys.executable, "-m", "etstudio", "export", *CONVNET, "--format", format, "-o", target]
    subprocess.run(command, check=True)  # Graphviz must not be loaded into the process that tests Qt.
    written = [target] if EXPORT_FORMATS[format].suffix else sorted(target.iterdir())
    assert any("native_group_norm" in path.read_text(encoding="utf-8") for path in written)


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_a_failed_write_leaves_no_half_file_and_harms_no_old_one(tmp_path, monkeypatch, capsys, command):
    target = tmp_path / "out"
    target.write_text("old")

    def fill_the_disk(path, data):
        with path.open("wb") as stream:
            stream.write(data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert main([*command, *CONVNET, "-o", str(target)]) == 2
    assert f"{target}: cannot be written (No space left" in capsys.readouterr().err
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_an_output_never_replaces_an_input(tmp_path, command):
    record, dump = files("convnet_xnnpack", RECORD, DUMP)
    copy = tmp_path / DUMP
    copy.write_bytes(dump.read_bytes())
    assert main([*command, str(record), str(copy), "-o", str(copy)]) == 2
    assert copy.read_bytes() == dump.read_bytes()


def test_json_imports_nothing_that_draws():
    code = (
        "import sys; from etstudio.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", code, "report", *CONVNET, "--format", "json"]
    modules = set(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split())
    assert "etstudio.analysis.findings" in modules
    assert not modules & {
        "PySide6",
        "jinja2",
        "rich",
        "pygments",
        "graphviz",
        "etstudio.reports.pages.blocks",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="no file can have such a name there")
@pytest.mark.parametrize("names", [["gone\x1b[2J.etdp"], ["one\x1b[2J.etdp", "two.etdp"]])
def test_a_name_in_an_error_or_a_warning_cannot_steer_the_terminal(tmp_path, capsys, names):
    paths = [tmp_path / name for name in names]
    for path in paths if len(paths) > 1 else ():
        path.write_bytes(files("stack_base", DUMP)[0].read_bytes())
    main(["report", *map(str, paths), "--format", "json"])
    message = capsys.readouterr().err
    assert "\\x1b[2J.etdp" in message
    assert "\x1b" not in message
