import csv
import io
import json

import pytest

import etstudio
from etstudio.cli import main
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, files

BASE, SLOW = files("stack_base"), files("stack_slow")
RERUN, BUSY = (files("stack_base", RECORD, PROGRAM, dump) for dump in ("rerun.etdp", "noisy.etdp"))
GATE = ("--fail-over", "25%")


@pytest.fixture
def diff(capsys):
    def run(a, b, *options):
        code = main(["diff", *map(str, a), "--vs", *map(str, b), *map(str, options)])
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("a", "b", "options", "code"),
    [
        (BASE, SLOW, (), 0),
        (BASE, SLOW, GATE, 1),
        (BASE, SLOW, (*GATE, "--strict"), 1),
        (BASE, SLOW, ("--fail-over", "200%"), 0),
        (SLOW, BASE, GATE, 0),
        (BASE, RERUN, ("--fail-over", "0%", "--strict"), 0),
        (BASE, BUSY, GATE, 0),
        (BASE, BUSY, (*GATE, "--strict"), 3),
        (BASE, SLOW, (*GATE, "--run-range", "2:5", "--min-runs", "3"), 1),
        (
            files("llm_8da4w", RECORD, "etdump.in"),
            files("llm_8da4w", RECORD, "etdump.in"),
            (*GATE, "--min-runs", "1"),
            0,
        ),
    ],
)
def test_exit_codes(diff, a, b, options, code):
    assert diff(a, b, *options)[0] == code


@pytest.mark.parametrize(
    ("a", "b", "options", "words"),
    [
        (BASE, SLOW, ("--min-runs", "31"), "has 30 runs, and needs 31"),
        (BASE, SLOW, ("--skip", "27"), "has 3 runs, and needs 5"),
        (BASE, files("convnet_xnnpack"), (), "different models"),
        (BASE, [*files("stack_base", RECORD), *files("convnet_xnnpack", DUMP)], (), "cannot gate on"),
        (files("stack_base", PROGRAM), files("stack_slow", PROGRAM), (), "no runs"),
        (files("stack_base", PROGRAM), SLOW, ("--min-runs", "0"), "stack_base"),
        (
            files("two_methods", DUMP),
            files("two_methods", "decode_only.etdp"),
            ("--min-runs", "1"),
            "only A has",
        ),
    ],
)
def test_a_gate_that_cannot_judge_says_why_in_one_line(diff, a, b, options, words):
    code, out, err = diff(a, b, *GATE, *options)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert words in err


@pytest.mark.parametrize("limit", ["0.25", "-5%", "nan%", "%"])
def test_a_limit_is_a_percentage(diff, capsys, limit):
    with pytest.raises(SystemExit, match="2"):
        diff(BASE, SLOW, f"--fail-over={limit}")
    assert "such as 10%" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["text", "md", "html", "csv", "json"])
def test_every_format_names_the_layer_and_its_cause(diff, format):
    code, out, _ = diff(BASE, SLOW, "--format", format)
    assert code == 0
    assert "layers.5" in out
    assert "weight 3×3 → 11×11" in out


def test_json_csv_and_the_api_agree(diff):
    compared = etstudio.compare(etstudio.load(*BASE), etstudio.load(*SLOW))
    document = json.loads(diff(BASE, SLOW, "--format", "json")[1])
    assert document == compared.to_dict()
    method = document["methods"][0]
    assert (
        method["execute"]["speed_up_low"] < method["execute"]["speed_up"] < method["execute"]["speed_up_high"]
    )
    assert [row["module"] for row in compared.table("rows")] == [row["module"] for row in method["rows"]]
    for table in ("rows", "categories"):
        records = list(csv.DictReader(io.StringIO(diff(BASE, SLOW, "--format", "csv", "--table", table)[1])))
        assert list(records[0]) == list(compared.table(table)[0])
        assert sum(float(record["delta"]) for record in records) == pytest.approx(method["execute"]["delta"])


def test_a_dump_alone_is_read_with_the_other_sides_record(diff):
    for sides in ((BASE, files("stack_base", "rerun.etdp")), (files("stack_base", "rerun.etdp"), BASE)):
        document = json.loads(diff(*sides, "--format", "json", "--method", "forward")[1])
        assert [warning["code"] for warning in document["warnings"]] == ["borrowed-files"]
        assert "layers.5" in [row["module"] for row in document["methods"][0]["rows"]]


def test_a_dump_of_another_lowering_is_not(diff):
    document = json.loads(
        diff(files("convnet_portable"), files("convnet_xnnpack", DUMP), "--format", "json")[1]
    )
    assert document["warnings"] == []
    assert (document["methods"][0]["name"], document["methods"][0]["rows"][0]["kind"]) == (
        "forward",
        "instruction",
    )


def test_two_programs_have_no_times_but_compare_memory(diff):
    sides = files("stack_base", PROGRAM), files("stack_slow", PROGRAM)
    assert "no times to compare" in diff(*sides)[1]
    method = json.loads(diff(*sides, "--format", "json")[1])["methods"][0]
    assert (method["execute"]["delta"], method["execute"]["verdict"], method["rows"]) == (None, "unknown", [])
    assert method["memory"]["weight_bytes"]["delta"] == 16 * 16 * (121 - 9) * 4


def test_unrelated_models_get_a_message_and_no_table(diff):
    code, out, _ = diff(BASE, files("llama_xnnpack"))
    assert code == 0
    assert "different models" in out
    assert "layers.5" not in out


def test_a_tripped_gate_still_writes_its_report(diff, tmp_path):
    code, out, err = diff(BASE, SLOW, *GATE, "-o", tmp_path / "comment.md")
    assert (code, out) == (1, "")
    assert "over the limit of 25%" in err
    assert "| layers.5 |" in (tmp_path / "comment.md").read_text(encoding="utf-8")


def test_the_output_cannot_be_an_input(diff, tmp_path):
    dump = tmp_path / DUMP
    dump.write_bytes(before := (FIXTURES / "stack_slow" / DUMP).read_bytes())
    assert diff(BASE, [dump], "-o", dump)[0] == 2
    assert dump.read_bytes() == before
