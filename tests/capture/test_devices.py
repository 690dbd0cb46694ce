"""Clusters, heat and SME's options. The sensors are files in the stand-in device's /sys."""

import json
import sys
from pathlib import Path

import pytest

import etstudio
from etstudio.capture import heat
from etstudio.capture.request import CaptureRequest
from etstudio.capture.sensors import Sensors
from etstudio.capture.session import batch_of
from etstudio.util.errors import InputError
from tests.capture.support import CONVNET, TEN_RUNS, WRITES_DUMP, capture, manifest_of, script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in device needs sh and taskset")

PROGRAM = CONVNET / "model.pte"
CORES, THERMAL = "sys/devices/system/cpu", "sys/class/thermal"
LIMIT, HEAT = f"{CORES}/cpu0/cpufreq/scaling_max_freq", f"{THERMAL}/thermal_zone1/temp"
PHONE = {
    f"{CORES}/cpu0/cpu_capacity": 1024,
    f"{CORES}/cpu0/cpufreq/cpuinfo_max_freq": 3_300_000,
    f"{CORES}/cpu0/cpufreq/scaling_cur_freq": 2_500_000,
    LIMIT: 3_000_000,
    f"{CORES}/cpu1/cpu_capacity": 300,
    f"{CORES}/cpu1/cpufreq/scaling_max_freq": 1_800_000,
    f"{THERMAL}/thermal_zone0/type": "cpu-hw-trip-0",
    f"{THERMAL}/thermal_zone0/temp": 95_000,
    f"{THERMAL}/thermal_zone1/type": "cpu-1-0",
    HEAT: 41_500,
    f"{THERMAL}/thermal_zone2/type": "battery",
    f"{THERMAL}/thermal_zone2/temp": 50_000,
}


@pytest.fixture
def phone(device):
    for name, value in PHONE.items():
        (device / name).parent.mkdir(parents=True, exist_ok=True)
        (device / name).write_text(f"{value}\n")
    return device


def on_device(body, *words):
    runner = script(Path("runner").absolute(), f"{body}; {WRITES_DUMP}")
    return capture(PROGRAM, "--runner", runner, "--adb", "-o", "out", *TEN_RUNS, *words)


def warnings():
    return {own["code"]: own["message"] for own in etstudio.load("out").to_dict()["warnings"]}


def sensors(values):
    return Sensors(f"/{name}:{value}" for name, value in values.items())


def test_a_cluster_goes_by_name_and_its_heat_is_recorded(phone):
    assert on_device(f"taskset -p $$; echo 60000 > {phone / HEAT}", "--cpu-affinity", "big") == 0
    assert "affinity mask: 1\n" in Path("out/run.log").read_text()
    made = manifest_of(Path("out"))["dumps"]["run.etdp"]
    assert made["before"] == {"celsius": 41.5, "mhz": 2500, "limit_mhz": 3000, "is_throttled": False}
    assert made["after"]["celsius"] == 60
    assert "throttled" not in warnings()


def test_a_limit_that_falls_is_a_warning(phone):
    assert on_device(f"echo 2000000 > {phone / LIMIT}; echo 88000 > {phone / HEAT}") == 0
    assert "88 °C" in warnings()["throttled"]


def test_it_waits_for_the_device_to_cool(phone, monkeypatch):
    monkeypatch.setattr(heat, "_POLL_S", 0)
    adb, heats = phone / "adb", phone / "heats"
    heats.write_text("70000\n55000\n39000\n45000\n")
    cool = f'case "$*" in *thermal*) head -1 {heats} > {phone / HEAT}; sed -i 1d {heats};; esac'
    adb.write_text(adb.read_text().replace("exec ", f"{cool}; exec "))
    assert on_device("true", "--cool-to", 40) == 0
    assert manifest_of(Path("out"))["dumps"]["run.etdp"]["before"]["celsius"] == 39


def test_a_device_that_shows_nothing_says_so(device, capsys):
    assert on_device("true", "--cool-to", 40) == 0
    assert "shows no temperature" in capsys.readouterr().err
    assert manifest_of(Path("out"))["dumps"]["run.etdp"]["before"] is None


@pytest.mark.parametrize(
    ("speeds", "names", "expected"),
    [
        ([1, 1, 1, 1, 5, 5, 6, 9], "big", 0x80),
        ([1, 1, 1, 1, 5, 5, 6, 9], "mid+big", 0xF0),
        ([9, 9, 2, 2], "little", 0xC),
        ([9, 9, 2, 2], "mid", r"It has little \(0xc\), big \(0x3\)"),
        ([4, 4], "big", "no cores of different speeds"),
    ],
)
def test_clusters_go_by_speed(speeds, names, expected):
    shown = sensors({f"{CORES}/cpu{at}/cpufreq/cpuinfo_max_freq": own for at, own in enumerate(speeds)})
    if isinstance(expected, int):
        assert shown.cluster_mask(names) == expected
    else:
        with pytest.raises(InputError, match=expected):
            shown.cluster_mask(names)


@pytest.mark.parametrize(
    ("cooler", "mask", "expected"),
    [("cpufreq-cpu1", 0, True), ("cpufreq-cpu1", 2, True), ("cpufreq-cpu1", 1, False), ("pwm-fan", 0, False)],
)
def test_only_a_cooler_that_slows_the_cores_in_use_is_throttling(cooler, mask, expected):
    active = {f"{THERMAL}/cooling_device0/type": cooler, f"{THERMAL}/cooling_device0/cur_state": 2}
    assert sensors(PHONE | active).reading(mask, {}).is_throttled == expected


def test_sme_both_pairs_a_configs_experiments_unless_their_names_or_runners_decide():
    experiments = [{"name": "plain"}, {"name": "x_sme2_off"}, {"name": "theirs", "runner_path": "runner"}]
    Path("kit.json").write_text(json.dumps({"model": str(PROGRAM), "experiments": experiments}))
    batch = batch_of(CaptureRequest("kit.json", ssh="board", sme="both"))
    assert {each.name: each.request.sme for each in batch.experiments} == {
        "plain_t1_sme_off": "off",
        "plain_t1_sme_on": "on",
        "x_sme2_off_t1": "off",
        "theirs_t1": None,
    }
    assert [(pair.a.name, pair.b.name) for pair in batch.pairs] == [("plain_t1_sme_off", "plain_t1_sme_on")]
    assert "--sme is ignored for theirs" in batch.notices[0]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--ssh=-oProxyCommand=x"], "is not a host"),
        (["--ssh", "board", "--adb"], "name the device once"),
        (["--sme", "off", "--runner", PROGRAM], "for the built-in runner"),
        (["--sme", "both", "--vs", PROGRAM], "--vs does not go"),
        (["--cool-to", 40], "is for a device"),
    ],
)
def test_options_that_would_be_ignored_are_refused(capsys, words, expected):
    assert capture(PROGRAM, *words) == 2
    assert expected in capsys.readouterr().err


def test_a_runner_that_is_not_built_names_the_command(device, capsys):
    assert capture(PROGRAM, "--adb") == 4
    assert "`etstudio runners " in capsys.readouterr().err
