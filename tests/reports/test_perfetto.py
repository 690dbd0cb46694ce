import json
from collections import defaultdict
from dataclasses import replace

import pytest

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.loading.opening import open_profile
from etstudio.reports.exports.perfetto import perfetto_trace
from etstudio.util.units import TimeFormat
from tests.support import FIXTURES, RECORD, profile

NANOSECONDS, ALL_RUNS = TimeFormat(), RunChoice()


def slices(opened, category=None, choice=ALL_RUNS, time_format=NANOSECONDS, method=None):
    events = json.loads(perfetto_trace(opened, choice, time_format, method))["traceEvents"]
    return [event for event in events if event["ph"] == "X" and category in (None, event["cat"])]


def runs(*arguments, **options):
    return [event for event in slices(*arguments, "method", **options) if event["args"]["kind"] == "run"]


def assert_nested(events):
    open_ends = defaultdict(list)
    for event in events:
        start = round(event["ts"] * 1000)
        end, stack = start + round(event["dur"] * 1000), open_ends[event["tid"]]
        while stack and stack[-1] <= start:
            stack.pop()
        assert not stack or end <= stack[-1], event
        stack.append(end)
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)


@pytest.mark.parametrize("case", ["llama_xnnpack", "mobilenet_int8", "two_methods", "branching"])
@pytest.mark.parametrize("time_format", [NANOSECONDS, TimeFormat("cycles", 7.3e9)])
def test_slices_nest(case, time_format):
    assert_nested(slices(profile(case), time_format=time_format))


@pytest.mark.parametrize("name", ["synthetic_coreml.etdp", "synthetic_ethos_u.log", "failed_run.etdp"])
def test_slices_of_other_backends_and_failed_runs_nest(name):
    assert_nested(slices(open_profile([FIXTURES / "forms" / name])))


def test_totals_are_those_of_the_report():
    opened, choice = profile("convnet_xnnpack"), RunChoice(skip=2)
    timing = Timing(opened.default_method, choice)
    assert [event["args"]["run"] for event in runs(opened, choice=choice)] == timing.runs.tolist()
    assert sum(event["dur"] for event in runs(opened, choice=choice)) == pytest.approx(
        timing.execute.total / 1000
    )
    for category, stats in (("instructions", timing.instruction_stats), ("kernels", timing.kernel_stats)):
        total_us = sum(event["dur"] for event in slices(opened, category, choice))
        assert total_us == pytest.approx(sum(each.total for each in stats if each) / 1000)


def test_a_kernel_names_its_node_module_and_source():
    events = slices(profile("stack_slow"), "kernels", RunChoice(span=(3, 4)))
    args = max(events, key=lambda event: event["dur"])["args"]
    assert args["module"].startswith("layers.5")
    assert args["nodes"].split(", ")[0] in profile("stack_slow").default_method.graph.name
    assert "models.py:" in args["source"]
    assert args["link"] == "inferred"


def test_one_method_leaves_out_the_others():
    opened = profile("two_methods")
    assert {event["name"].split()[0] for event in runs(opened)} == {"encode", "decode"}
    assert {event["name"].split()[0] for event in runs(opened, method="decode")} == {"decode"}
    assert len(slices(opened, "instructions", method="decode")) == len(opened.method("decode").calls.start)


def test_cycles_are_not_passed_off_as_time():
    opened = profile("convnet_portable")
    ticks = int(opened.default_method.runs.ticks[0])
    assert (
        "1 µs shown = 1 cycle"
        in json.loads(perfetto_trace(opened, ALL_RUNS, TimeFormat("cycles")))["traceEvents"][0]["args"][
            "name"
        ]
    )
    assert runs(opened, time_format=TimeFormat("cycles"))[0]["dur"] == ticks
    assert runs(opened, time_format=TimeFormat("cycles", 100e6))[0]["dur"] == pytest.approx(ticks / 100)


def test_a_share_says_so_and_keeps_what_was_logged():
    opened = open_profile([FIXTURES / "forms/synthetic_coreml.etdp"])
    args = [event["args"] for event in slices(opened, "kernels")]
    assert [each["logged"] for each in args] == opened.default_method.kernel_calls.raw.tolist()
    assert all("share" in each["duration"] for each in args)


def test_names_stay_text():
    opened, name = profile("convnet_portable"), 'a"}}];\n<b>x'
    renamed = replace(opened, methods=(replace(opened.default_method, name=name),))
    assert runs(renamed)[0]["name"] == f"{name} run 0"


def test_a_record_alone_gives_an_empty_trace():
    assert slices(profile("stack_base", RECORD)) == []
