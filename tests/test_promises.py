"""What etstudio 0.1.0 wrote still opens whole, and nothing that it offered has gone."""

import argparse
import importlib
import inspect
import json
from functools import reduce

import pytest

import etstudio
from tests.support import FIXTURES

RELEASED = FIXTURES / "etstudio_0_1"
SURFACE = json.loads((RELEASED / "surface.json").read_text())


@pytest.fixture(scope="module")
def results():
    a, b = etstudio.load(RELEASED / "portable"), etstudio.load(RELEASED / "xnnpack")
    return {"report": b, "diff": etstudio.compare(a, b)}


def fields(value, path=""):
    """Every path in a document, with the type of what lies there."""
    if isinstance(value, dict):
        return {found for key, inner in value.items() for found in fields(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {(path, "list")} | {found for inner in value for found in fields(inner, f"{path}[]")}
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {(path, "present")} | (set() if value is None else {(path, kind)})


@pytest.mark.parametrize("command", ["report", "diff"])
def test_no_json_field_has_gone_or_changed_its_type(results, command):
    old = json.loads((RELEASED / f"{command}.json").read_text())
    assert fields(old) - fields(results[command].to_dict()) == set()


def test_a_capture_folder_opens_whole(results):
    old, new = json.loads((RELEASED / "report.json").read_text()), results["report"].to_dict()
    assert [warning["code"] for warning in new["warnings"]] == ["inflated-times"]
    (before,), (after,) = old["methods"], new["methods"]
    assert after["runs"] == 8  # The manifest's two warm-up runs are left out.
    for key in ("execute", "accounting", "typical_runs"):
        assert after[key] == before[key]
    assert [node["time"] for node in after["nodes"]] == [node["time"] for node in before["nodes"]]
    assert after["tensors"]["logged"] == before["tensors"]["logged"]


@pytest.mark.parametrize("command", ["report", "diff"])
def test_no_table_or_column_has_gone(results, command):
    for name, columns in SURFACE["tables"][command].items():
        if rows := results[command].table(name):
            assert [word for word in " ".join(rows[0]).split() if word in columns.split()] == columns.split()


@pytest.mark.parametrize("command", SURFACE["options"])
def test_no_option_or_choice_has_gone(command):
    parser = argparse.ArgumentParser()
    importlib.import_module(f"etstudio.cli.{command}").add_arguments(parser)
    offered = {option: action.choices for action in parser._actions for option in action.option_strings}
    for option, choices in SURFACE["options"][command].items():
        assert option == "--version" or set(choices) <= set(offered[option] or choices), option


def test_no_name_or_parameter_has_gone():
    assert set(SURFACE["names"]) <= set(etstudio.__all__)
    for name, old in SURFACE["parameters"].items():
        parameters = list(inspect.signature(reduce(getattr, name.split("."), etstudio)).parameters.values())
        assert [[each.name, each.kind.name] for each in parameters[: len(old)]] == old
        assert all(each.default is not each.empty for each in parameters[len(old) :])
