"""Prints each speed target beside what this machine does. `make bench` runs it on a 1920x1080 screen."""

import argparse
import compileall
import importlib
import os
import sys
import tempfile

from tests.benchmarks.inputs import MODELS, ROOT
from tests.benchmarks.measuring import CPU_TIME

# Each is a function of this name, in this module. Whole programs come first, while this process is small.
SECTIONS = {
    **dict.fromkeys(("report", "start", "packed", "growth"), "processes"),
    **dict.fromkeys(("reading", "comparing"), "analysis"),
    **dict.fromkeys(("responses", "stalls", "frames"), "window"),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of: {', '.join(SECTIONS)}")
    parser.add_argument("--models", metavar="FOLDER", help="a folder that already holds llama_deep/ or gpt2/")
    parser.add_argument("--cpu-time", action="store_true", help="for tuning on a busy machine")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    os.environ |= {MODELS: given.models} if given.models else {}
    os.environ |= {CPU_TIME: "1"} if given.cpu_time else {}
    compileall.compile_dir(ROOT / "etstudio", quiet=1)  # as pip does, even under PYTHONDONTWRITEBYTECODE
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ETSTUDIO_SETTINGS"] = f"{folder}/settings.ini"
        for name in [name for name in SECTIONS if name in (given.sections or SECTIONS)]:
            print(f"\n{name}", flush=True)
            for figure in getattr(importlib.import_module(f"tests.benchmarks.{SECTIONS[name]}"), name)():
                print(f"  {figure}", flush=True)
                missed += figure.is_missed
    print(f"\nTargets missed: {missed}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
