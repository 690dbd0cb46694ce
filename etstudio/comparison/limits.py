"""The gates on accuracy, size and memory. One that cannot judge raises InputError."""

from collections.abc import Iterator

import numpy as np

from etstudio.analysis.tensors.logged import Place
from etstudio.comparison.accuracy.compared import Accuracy, compare_tensors
from etstudio.comparison.accuracy.results import ResultError, least_closeness, worst_of
from etstudio.comparison.footprint import file_sizes, lacks_weights, planned_bytes
from etstudio.comparison.memory import Growth
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.profiles import Comparison
from etstudio.model.profile import Profile
from etstudio.util.errors import InputError

_MOST_RUNS = 16  # that log tensors, spread from the first to the last


def inexact_results(comparison: Comparison, min_cosine: float) -> list[tuple[str, ResultError]]:
    """Each method's furthest result if it misses the limit, and where it is."""
    missed = []
    for pair in _judged(comparison, comparison.traced, "results"):
        runs = list(_runs_on_same_inputs(comparison, pair))
        place, accuracy = min(runs, key=lambda run: least_closeness(run[1].results) or 0.0)
        if (worst := worst_of(accuracy.results)) and (worst.closeness or 0.0) < min_cosine:
            missed.append((f"{worst.name} of {pair.name}{place}", worst))
    return missed


def size_growth(comparison: Comparison) -> Growth:
    """Of the .pte and its .ptd files together."""
    a, b = (_size(profile) for profile in (comparison.a, comparison.b))
    if lacks_weights(comparison.a) != lacks_weights(comparison.b):
        lacking = comparison.a if lacks_weights(comparison.a) else comparison.b
        raise InputError(
            f"cannot gate on the size of {lacking.paths[0]}: its weights are in a .ptd. Add that."
        )
    return Growth(a, b)


def memory_growths(comparison: Comparison) -> dict[str, Growth]:
    """The planned bytes of each method."""
    growths = {}
    for pair in _judged(comparison, list(comparison.methods), "memory"):
        a, b = planned_bytes(pair.a.method), planned_bytes(pair.b.method)
        if a is None or b is None:
            path = (comparison.a if a is None else comparison.b).paths[0]
            raise InputError(
                f"cannot gate on the memory of {path}: no program plans {pair.name}. Add the .pte."
            )
        growths[pair.name] = Growth(a, b)
    return growths


def _size(profile: Profile) -> int:
    if (sizes := file_sizes(profile)) is None:
        raise InputError(f"cannot gate on the size of {profile.paths[0]}: it has no program. Add the .pte.")
    return sizes.total


def _judged(comparison: Comparison, pairs: list[MethodComparison], what: str) -> list[MethodComparison]:
    for profile in (comparison.a, comparison.b):
        if mismatch := next((notice for notice in profile.notices if notice.code == "mismatch"), None):
            raise InputError(f"cannot gate on {profile.paths[0]}: {mismatch.message}")
    for side, timing in comparison.lone:
        if what == "memory" or len(timing.method.runs):
            raise _refusal(
                comparison,
                f"only {side.upper()} has the method {timing.method.name}. Choose one with --method.",
            )
    if not pairs:
        raise _refusal(comparison, f"there is no method whose {what} can be compared. Capture both.")
    return pairs


def _runs_on_same_inputs(comparison: Comparison, pair: MethodComparison) -> Iterator[tuple[str, Accuracy]]:
    """A later run may take what an earlier one returned, so only the first must have the same inputs."""

    def measured(run: int) -> Accuracy:
        accuracy = compare_tensors(comparison.a, comparison.b, pair, run, places=(Place.INPUT, Place.RESULT))
        if accuracy is None or not accuracy.results:
            cure = "Capture both with etstudio capture, or log their tensors."
            raise _refusal(comparison, f"the results of {pair.name} are not among the files. {cure}")
        return accuracy

    first = measured(0)
    if first.inputs_differ:
        raise _refusal(comparison, "they ran on different inputs. Capture both with the same.")
    if least_closeness(first.results) is None:
        raise _refusal(comparison, f"the results of {pair.name} differ in number, shape or type.")
    yield "", first
    logged = min(len(first.a.run_titles), len(first.b.run_titles))
    for run in np.linspace(0, logged - 1, min(logged, _MOST_RUNS)).astype(int).tolist()[1:]:
        later = measured(run)
        if not later.inputs_differ and least_closeness(later.results) is not None:
            yield f" in {later.b.run_titles[run]}", later


def _refusal(comparison: Comparison, cause: str) -> InputError:
    return InputError(f"cannot gate {comparison.a.paths[0]} against {comparison.b.paths[0]}: {cause}")
