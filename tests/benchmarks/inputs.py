"""The profiles that are measured. Each is a folder, made once and kept under build/bench."""

import os
import subprocess
from pathlib import Path

from tests.benchmarks.measuring import in_new_process

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
CAPTURE_PYTHON = ROOT / ".venv-capture" / "bin" / "python"
MODELS = "ETSTUDIO_BENCH_MODELS"
_MADE = ROOT / "build" / "bench"


def model(name):
    """A real export: a fixture, or one of make_models.py."""
    for parent in (FIXTURES, Path(os.environ.get(MODELS, _MADE)), _MADE):
        if (parent / name / "run.etdp").exists():
            return parent / name
    print(f"Exporting {name}, which takes some minutes.")
    command = [CAPTURE_PYTHON, "-m", "tests.benchmarks.make_models", name, _MADE / name]
    subprocess.run(command, cwd=ROOT, check=True)
    return _MADE / name


def dump_alone(events, instructions):
    return _generated(f"events_{events}_of_{instructions}", events, instructions, None)


def with_record(nodes, events=None, flat=False):
    """Ten runs, unless `events` says otherwise."""
    events = events or 20 * nodes
    return _generated(f"{'flat' if flat else 'nested'}_{nodes}_events_{events}", events, nodes, flat)


def _generated(name, *recipe):
    if not (_MADE / name / "run.etdp").exists():
        in_new_process(_write, _MADE / name, *recipe)
    return _MADE / name


def _write(folder, events, instructions, flat):
    from tests.benchmarks.big_dump import write_big_dump
    from tests.benchmarks.big_record import write_big_record

    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / "unfinished"
    if flat is None:
        write_big_dump(unfinished, events, instructions, delegate_every=5)
    else:
        operators = write_big_record(folder / "model.etrecord", instructions, flat)
        write_big_dump(unfinished, events, operators=operators)
    unfinished.rename(folder / "run.etdp")
