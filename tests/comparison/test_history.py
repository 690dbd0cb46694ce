"""Steps in a series of profiles. The fixture is ten real captures on a machine that other work kept busy."""

import json
import random
import shutil

import pytest

from etstudio.analysis.timing import RunChoice
from etstudio.cli import main
from etstudio.comparison.history import history_of
from etstudio.comparison.history.shifts import shifts_in
from etstudio.loading.series import is_series
from etstudio.presentation.history import history_headline, point_remarks
from etstudio.util.units import TimeFormat
from tests.ranking_support import capture
from tests.support import FIXTURES

HISTORY = FIXTURES / "history"
BASE, SLOW = "stack_base", "stack_slow"


def commits(folder, cases, **changes):
    """Named against their order. `changes` gives a manifest's field for each."""
    for at, case in enumerate(cases):
        revision = {"commit": f"{at:07}" * 5, "committed": f"2026-01-{at + 1:02}T00:00:00+00:00"}
        fields = {name: values[at] for name, values in changes.items()}
        capture(folder / f"run {99 - at}", case, revision=revision, **fields)
    return history_of(folder, RunChoice())


def test_names_the_commit_and_the_layer_of_a_planted_regression(capsys):
    assert main(["history", str(HISTORY), "--format", "json"]) == 0
    history = json.loads(capsys.readouterr().out)
    assert [point["label"] for point in history["points"]] == [f"commit {at}" for at in range(1, 11)]
    latency, size = history["steps"]
    assert (latency["before"], latency["after"], size["after"]) == (5, 6, 6)
    assert latency["commit"] == history["points"][6]["setup"]["commit"]
    assert (latency["layer"], latency["cause"]) == ("layers.5", "weight 3×3 → 11×11")
    assert 2.3 < latency["new"] / latency["old"] < 2.8  # 2.5 on a quiet machine
    assert size["cause"] == "layers.5.weight changed shape"


@pytest.mark.parametrize("format", ["text", "md", "html", "csv"])
def test_every_format_names_the_commit(format, capsys):
    name = history_of(HISTORY, RunChoice()).points[6].commit
    assert main(["history", str(HISTORY), "--format", format, *["--table", "steps"] * (format == "csv")]) == 0
    text = capsys.readouterr().out
    assert (f",{name}," if format == "csv" else f"slower at {name}") in text


def test_one_slow_point_is_no_step_but_two_are(tmp_path):
    history = commits(tmp_path, [BASE, BASE, SLOW, BASE, BASE, SLOW, SLOW, BASE])
    (step,) = (step for step in history.steps if step.work)
    assert (step.before, step.after, step.blame.layer, step.is_of_calm_runs) == (4, 5, "layers.5", False)
    assert (history.strays[step.work], history.unconfirmed[step.work]) == ([2], [7])
    assert is_series(tmp_path)


def test_a_new_set_up_is_marked_and_doubted(tmp_path):
    history = commits(tmp_path, [BASE, BASE, SLOW, SLOW], threads=[4, 4, 1, 1])
    assert "new set-up: threads (4 → 1)" in point_remarks(history, history.works[0])[2]
    assert "The set-up changed too, which may be the cause: threads" in history_headline(
        history, TimeFormat()
    )


def test_memory_is_followed_and_blamed_too(tmp_path):
    history = commits(tmp_path, ["convnet_xnnpack", "convnet_portable"])
    (step,) = (step for step in history.steps if step.quantity == "memory")
    assert step.blame.delta * (step.new - step.old) > 0
    assert step.blame.cause == "tensors at the peak"


def test_a_bad_file_is_left_out_and_one_profile_is_no_history(tmp_path, capsys):
    folder = shutil.copytree(HISTORY, tmp_path / "history")
    (folder / "cut.etprofile").write_bytes(next(HISTORY.iterdir()).read_bytes()[:500])
    history = history_of(folder, RunChoice())
    assert len(history.points) == 10
    assert ["cut.etprofile" in notice.message for notice in history.notices] == [True]
    assert main(["history", str(FIXTURES / BASE)]) == main(["history", str(HISTORY), "--method", "no"]) == 2
    assert "fewer than two profiles" in capsys.readouterr().err
    packed = shutil.make_archive(tmp_path / "all", "zip", HISTORY)
    assert len(history_of(tmp_path / packed, RunChoice()).steps) == 2


def measured(levels, scatter, chance):
    """One point in 20 is far slower, and says so by being noisy."""
    noisy = [chance.random() < 0.05 for _ in levels]
    stalls = (chance.uniform(1.2, 3) if own else 1 for own in noisy)
    return [x * chance.lognormvariate(0, scatter) * y for x, y in zip(levels, stalls, strict=True)], noisy


@pytest.mark.parametrize("scatter", [0.005, 0.03, 0.1])
def test_noise_is_seldom_a_step(scatter):
    chance = random.Random(scatter)
    found = [bool(shifts_in(*measured([1] * 50, scatter, chance)).lasting) for _ in range(100)]
    assert sum(found) <= 3


@pytest.mark.parametrize(("factor", "scatter"), [(1.1, 0.005), (1.3, 0.02), (0.5, 0.03)])
def test_a_step_is_found_where_it_is(factor, scatter):
    chance, right = random.Random(factor), 0
    for _ in range(100):
        at = chance.randrange(4, 26)
        found = shifts_in(*measured([1] * at + [factor] * (30 - at), scatter, chance)).lasting
        right += [own.old[-1] < at <= own.new[0] for own in found] == [True]
    assert right >= 95
