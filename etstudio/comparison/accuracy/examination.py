"""All that the window shows of one run's tensors, as one job for a worker process."""

from typing import NamedTuple

from etstudio.analysis.tensors.study import Study, run_tensors, study_tensors
from etstudio.comparison import MethodComparison
from etstudio.comparison.accuracy.compared import Accuracy, compare_tensors
from etstudio.model.profile import Method, Profile
from etstudio.model.sides import Side
from etstudio.util.progress import Progress


class Examination(NamedTuple):
    study: Study  # of the shown side
    accuracy: Accuracy | None


def examine(
    profiles: dict[Side, Profile],
    side: Side,
    method: Method,
    comparison: MethodComparison | None,
    run: int,
    progress: Progress | None = None,
) -> Examination:
    study = study_tensors(method, run_tensors(profiles[side], method, run), progress)
    if comparison is None:
        return Examination(study, None)
    return Examination(
        study, compare_tensors(profiles["a"], profiles["b"], comparison, run, progress, with_overlays=True)
    )
