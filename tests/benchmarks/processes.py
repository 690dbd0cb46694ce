"""Whole programs, from their start: etstudio beside the Inspector, a bare window, and itself."""

import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import mean

from tests.benchmarks import DONE
from tests.benchmarks.inputs import CAPTURE_PYTHON, ROOT, dump_alone, model, with_record
from tests.benchmarks.measuring import ETSTUDIO, Figure, process_cost, typical_costs

_INSPECTOR = f"""
import sys
from executorch.devtools import Inspector
folder = sys.argv[1]
table = Inspector(etdump_path=folder + "/run.etdp", etrecord=folder + "/model.etrecord").to_dataframe()
print({DONE!r} if len(table) else sys.exit("The table is empty."), flush=True)
"""
_BARE_WINDOW = f"""
import pyqtgraph
application = pyqtgraph.mkQApp()
plot = pyqtgraph.plot([1, 2, 3])
while not plot.windowHandle().isExposed():
    application.processEvents()
application.processEvents()
print({DONE!r}, flush=True)
"""


@cache
def _inspector(name):
    return process_cost([CAPTURE_PYTHON, "-c", _INSPECTOR, model(name)])


def _report(folder):
    return [*ETSTUDIO, "report", folder, "--format", "json"]


def _diff(folder):
    return [*ETSTUDIO, "diff", folder, "--vs", folder, "--format", "json"]


def _window(folder):
    return [sys.executable, "-m", "tests.benchmarks.until_drawn", folder]


def _speed_up(work, ours, name, at_least):
    theirs = _inspector(name)
    basis = f"{ours}; the Inspector {theirs}"
    return Figure(
        f"{work}, {name}: speed over the Inspector's",
        theirs.seconds / ours.seconds,
        "×",
        None,
        at_least,
        basis,
    )


def _slowdown(work, ours, theirs, at_most):
    basis = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
    return Figure(work, ours.seconds / theirs.seconds, "×", at_most, basis=basis)


def report():
    deep, gpt2 = typical_costs(_report(model("llama_deep")), _report(model("gpt2")))
    yield _speed_up("JSON report", deep, "llama_deep", 30)
    yield Figure("  memory over the Inspector's", deep.mib / _inspector("llama_deep").mib, "×", 1 / 3)
    yield _speed_up("JSON report", gpt2, "gpt2", 20)
    yield Figure("  memory", gpt2.mib, "MiB", 200)


def start():
    targets = {"llama_portable": 1.55, "llama_xnnpack": 2}
    windows = [_window(model(name)) for name in targets]
    # A shared machine flips between two speeds, and two medians can each land on a different one.
    bare, *small = typical_costs([sys.executable, "-c", _BARE_WINDOW], *windows, rounds=21, average=mean)
    (deep,) = typical_costs(_window(model("llama_deep")))
    for (name, at_most), ours in zip(targets.items(), small, strict=True):
        yield _slowdown(f"Start until drawn, {name}: over a bare window", ours, bare, at_most)
    yield _speed_up("Start until drawn", deep, "llama_deep", 20)


def packed():
    app = ROOT / "dist" / "etstudio" / "etstudio"
    if not app.exists():
        print("Not measured: `make installer` builds the packed app.")
        return
    with tempfile.TemporaryDirectory() as folder:
        words = "--demo", "--screenshot", Path(folder, "demo.png")
        costs = typical_costs([app, *words], [*ETSTUDIO, *words])
    yield _slowdown("A picture of the demo: the packed app over the pip install", *costs, 1.3)


def growth():
    pairs = {
        "5 M events": (dump_alone(500_000, 650), dump_alone(5_000_000, 6_500)),
        "100,000 runs": (dump_alone(250_000, 10), dump_alone(2_500_000, 10)),
        "30,000 nodes": (with_record(3_000), with_record(30_000)),
        "30,000 flat nodes": (with_record(3_000, flat=True), with_record(30_000, flat=True)),
    }
    for size, folders in pairs.items():
        for work, command in {"Report": _report, "Diff": _diff, "Window": _window}.items():
            small, large = typical_costs(*map(command, folders), rounds=1)
            yield _slowdown(f"{work}, {size}: time over that of a tenth", large, small, 12)
            basis = f"{large.mib:.0f} MiB against {small.mib:.0f} MiB"
            yield Figure("  memory", large.mib / small.mib, "×", 12, basis=basis)
