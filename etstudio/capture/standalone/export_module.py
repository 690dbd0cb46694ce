"""Exports a model with its ETRecord. Needs Python 3.10 and no etstudio.

Its argument is a JSON file that describes the job.
"""

import gc
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import torch  # noqa: F401  First, so that a Python without it says so.

# isort: split
import executorch  # noqa: F401  Likewise.
import numpy as np
from accelerators import import_compiler
from messages import Refusal, tell
from recipes import Recipe, arrays_of, make
from subjects import subject_of_file
from user_code import import_kernels


def load_subject(job: dict[str, Any]) -> Any:
    gc.set_threshold(100_000)  # An export makes millions of objects, and most of them stay.
    warnings.filterwarnings("ignore", category=FutureWarning)  # torch's, to itself, on each copy of a graph
    import_kernels(job["imports"])
    if "file" in job["source"]:
        return subject_of_file(**job["source"])
    from hub_models import HubJob, subject_of_hub

    return subject_of_hub(HubJob(**job["source"]))


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    import_compiler(job["recipe"]["backend"])
    subject = load_subject(job)
    tell(step=job["step"])
    np.savez(job["example"], *arrays_of(subject.build.inputs))
    subject.build.calibration = subject.samples[::2]  # `tune` judges on the others.
    make(subject.build, Recipe(**job["recipe"]), Path(job["program"]), Path(job["record"]))


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        tell(refusal=str(refusal))
