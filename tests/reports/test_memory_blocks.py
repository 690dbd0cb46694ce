"""Memory, tensors and accuracy as the command line prints them."""

import json

import pytest

from etstudio.cli import main
from tests.support import FIXTURES, PROGRAM
from tests.tensor_support import FP32, INT8


@pytest.fixture
def output(capsys):
    def run(*arguments):
        assert main([str(argument) for argument in arguments]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


def test_a_program_alone_reports_its_plan(output):
    program = FIXTURES / "llm_8da4w" / PROGRAM
    methods = json.loads(output("report", program, "--format", "json"))["methods"]
    assert [m["memory"]["planned_bytes"] for m in methods if m["name"] == "forward"] == [684_864]
    assert "The plan is not total memory" in output("report", program)


@pytest.mark.parametrize("form", ["text", "md", "html"])
def test_every_form_has_every_section(output, form):
    report = output("report", FIXTURES / INT8, "--format", form)
    assert "peaks at instruction 1" in report
    assert "No NaN in the 11 tensors of run 0" in report
    diff = output("diff", FIXTURES / FP32, "--vs", FIXTURES / INT8, "--format", form)
    assert "96 KiB → 64.1 KiB" in diff
    assert "result is close: cosine 0.99998" in diff
