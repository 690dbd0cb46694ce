import json
import shutil
import sys
from pathlib import Path

import pytest

import etstudio
from etstudio.capture.config import read_config
from etstudio.capture.request import CaptureRequest
from etstudio.cli import main
from etstudio.util.errors import ChoiceError, InputError
from tests.capture.support import (
    CONVNET,
    NEON_ADD,
    NEON_GEMM,
    SME2_GEMM,
    calls_in,
    capture,
    kernel_log,
    script,
)
from tests.support import FIXTURES

X_T2 = {"experiment": "x", "threads": 2}

needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="the runners are shell scripts")


def write_config(*experiments, path="config.json", **rest):
    Path(path).parent.mkdir(exist_ok=True)
    for suffix in (".pte", ".etrecord"):
        shutil.copy(CONVNET / f"model{suffix}", f"net{suffix}")
    Path(path).write_text(json.dumps({"model": "net.pte", "experiments": experiments} | rest))
    return path


def timing(name, runner="runner", **rest):
    return {"name": name, "runner_path": runner, "runs": 35, "warmup": 3} | rest


def pairs_of(batch):
    return [(pair.a.name, pair.b.name, pair.label) for pair in batch.pairs]


def test_the_kits_defaults_and_aliases():
    (experiment,) = read_config(
        CaptureRequest(write_config({"name": "x", "quiet_runner": "r", "note": 1}))
    ).experiments
    assert (experiment.request.runs, experiment.request.warmup, experiment.request.threads) == (100, 10, 1)
    assert experiment.request.runner == Path("r")
    assert experiment.folder == Path("results/net_x_t1")


def test_an_experiments_own_model_is_used():
    config = write_config({"name": "x"}, {"name": "y", "model": "other.pte", "threads": 2})
    chosen = [
        (each.request.model, each.folder.name) for each in read_config(CaptureRequest(config)).experiments
    ]
    assert chosen == [("net.pte", "net_x_t1"), ("other.pte", "other_y_t2")]


def test_every_key_without_effect_is_named():
    entry = {"name": "x", "Warmups": 1, "cpu_affinity": "0x80", "extra_args": ["-x"], "_comment": ""}
    config = write_config(entry, runs=5, description="", compare_pairs=[], analysis={"plot": True})
    assert [
        notice.removeprefix("config.json: ") for notice in read_config(CaptureRequest(config)).notices
    ] == [
        "experiments[0].Warmups is ignored. Did you mean warmup?",
        "runs is ignored. It belongs in each experiment.",
        "compare_pairs is ignored. It belongs in analysis.",
        "analysis.plot is ignored. The keys there are compare_pairs.",
        "the cpu_affinity of x is ignored. It is for a device.",
        "the extra_args of x are ignored. They are for a runner_path.",
    ]


def test_a_key_that_is_there_twice_is_refused():
    Path("config.json").write_text('{"model": "a.pte", "experiments": [{"name": "x", "runs": 1, "runs": 2}]}')
    with pytest.raises(InputError, match="'runs' twice"):
        read_config(CaptureRequest("config.json"))


def test_sme2_off_is_a_and_sme2_on_is_b_at_equal_threads():
    config = write_config(
        timing("mac_sme2_on", threads=[1, 2, 4]), timing("mac_sme2_off", threads=[4, 1]), timing("z")
    )
    assert pairs_of(read_config(CaptureRequest(config))) == [
        ("mac_sme2_off_t4", "mac_sme2_on_t4", ""),
        ("mac_sme2_off_t1", "mac_sme2_on_t1", ""),
    ]


def test_given_pairs_replace_the_usual_ones():
    pair = {
        "baseline": {"experiment": "sme2_on", "threads": 1},
        "candidate": {"experiment": "sme2_on", "threads": 4},
    }
    experiments = timing("sme2_on", threads=[1, 4]), timing("sme2_off")
    config = write_config(*experiments, analysis={"compare_pairs": [pair | {"label": "scaling"}]})
    assert pairs_of(read_config(CaptureRequest(config))) == [("sme2_on_t1", "sme2_on_t4", "scaling")]


def test_paths_are_found_from_a_folder_above_the_config(tmp_path, monkeypatch):
    config = tmp_path / write_config({"name": "x"}, path="configs/run.json")
    monkeypatch.chdir(tmp_path.parent)
    assert read_config(CaptureRequest(str(config))).experiments[0].request.model == str(tmp_path / "net.pte")


def test_a_runner_built_for_android_runs_there():
    Path("runner").write_bytes(b"\x7fELF" + bytes(600) + b"/system/bin/linker64\0")
    batch = read_config(CaptureRequest(write_config(timing("x", cpu_affinity="0x80"))))
    assert (batch.root, batch.experiments[0].request.cpu_affinity) == (Path("android"), "0x80")


@pytest.mark.parametrize(
    ("experiments", "rest", "expected"),
    [
        ([], {}, r"\$.experiments"),
        ([{"runs": 3}], {}, "`name`"),
        ([{"name": "../up"}], {}, "'../up' cannot name a folder"),
        ([timing("x", "a\0b")], {}, "runner_path"),
        ([timing("x", mode="fast")], {}, "'fast'"),
        ([timing("x", runs=0)], {}, r"experiments\[0\].runs"),
        ([timing("x", cpu_affinity="fast")], {}, "affinity mask"),
        ([timing("x"), timing("X")], {}, "twice"),
        (
            [timing("x")],
            {"analysis": {"compare_pairs": [{"baseline": X_T2, "candidate": X_T2}]}},
            "names x_t2. It has: x_t1",
        ),
    ],
)
def test_a_bad_config_says_where(experiments, rest, expected):
    with pytest.raises(InputError, match=expected):
        read_config(CaptureRequest(write_config(*experiments, **rest)))


@needs_sh
def test_a_config_runs_through_to_its_comparison_and_kernel_view(tmp_path, capsys):
    script(tmp_path / "on"), script(tmp_path / "off")
    script(tmp_path / "log_on", f'echo "{kernel_log(SME2_GEMM, NEON_ADD)}" >&2')
    script(tmp_path / "log_off", f'echo "{kernel_log(NEON_GEMM, NEON_ADD)}" >&2')
    traces = [timing(f"sme2_{state}_trace", f"log_{state}", mode="xnntrace") for state in ("on", "off")]
    assert capture(write_config(timing("sme2_on", "on"), timing("sme2_off", "off"), *traces)) == 0
    assert [call[0] for call in calls_in(tmp_path)] == ["on", "off", "log_on", "log_off", *["on", "off"] * 4]
    printed = capsys.readouterr()
    assert "sme2_off_t1 (A) against sme2_on_t1 (B)" in printed.out
    assert "over 35 runs" in printed.out
    assert "not when it calls it" in " ".join(printed.out.split())
    assert "--vs results/net_sme2_on_t1 results/net_sme2_on_trace_t1/xnntrace.log" in printed.err
    assert f"| B only | gemm | pf32 | 32x32 | neonsme2 | yes | {SME2_GEMM} |" in Path(
        "results/etstudio-report.md"
    ).read_text().replace("\\", "")
    with pytest.raises(ChoiceError) as choice:
        etstudio.load("results")
    assert etstudio.load(*choice.value.options[0].paths).to_dict()["methods"][0]["runs"] == 35


@needs_sh
def test_the_others_survive_a_failure_and_only_completes_the_pair(tmp_path, capsys):
    script(tmp_path / "runner"), script(tmp_path / "second", "echo boom; exit 1")
    config = write_config(timing("sme2_off"), timing("sme2_on", "second"), timing("typo", "nowhere", run=1))
    assert capture(config) == 4
    errors = capsys.readouterr().err
    assert "boom" in errors
    assert all("run is ignored" in text for text in (errors, Path("results/etstudio-report.md").read_text()))
    assert "2 of 3 experiments failed" in errors
    kept = Path("results/net_sme2_off_t1/manifest.json").stat().st_mtime_ns
    script(tmp_path / "second")
    assert capture(config, "--only", "sme2_on", "--runs", 7) == 0
    assert "sme2_off_t1 (A) against sme2_on_t1 (B)" in capsys.readouterr().out
    assert Path("results/net_sme2_off_t1/manifest.json").stat().st_mtime_ns == kept


@needs_sh
def test_a_runner_that_logs_no_kernels_is_told_how_to(tmp_path, capsys):
    script(tmp_path / "runner", "true")
    assert capture(write_config(timing("x", mode="xnntrace"))) == 4
    assert "-DXNN_LOG_LEVEL=5" in capsys.readouterr().err


@pytest.mark.parametrize("layout", ["results/net_{0}_t1.etdump", "results/{0}/{0}_t1.etdump"])
def test_analysis_only_compares_the_kits_own_results(capsys, layout):
    config = write_config(
        timing("sme2_on", "gone"), timing("sme2_off", "gone"), model="gone/net.pte", output_root="results"
    )
    assert capture(config, "--analysis-only") == 2
    for name, case in (("sme2_off", "stack_slow"), ("sme2_on", "stack_base")):
        Path(layout.format(name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(FIXTURES / case / "run.etdp", layout.format(name))
    assert capture(config, "--analysis-only") == 0
    assert "faster" in capsys.readouterr().out


@needs_sh
@pytest.mark.parametrize(
    ("experiment", "rest", "expected"),
    [
        (timing("x"), {"model": "~no-such-user/net.pte"}, "~no-such-user/net.pte: no such file"),
        (timing("x"), {"model": "a" * 5000}, "File name too long"),
        (timing("x", "a" * 5000), {}, "File name too long"),
        (timing("x" * 5000), {"output_root": "."}, "File name too long"),
    ],
)
def test_a_path_that_the_system_refuses_is_bad_input(capsys, experiment, rest, expected):
    assert capture(write_config(experiment, **rest)) == 2
    assert expected in capsys.readouterr().err


@needs_sh
def test_opening_a_config_runs_nothing(tmp_path):
    script(tmp_path / "runner")
    assert main(["report", write_config(timing("x"))]) == 2
    assert not Path("calls").exists()
