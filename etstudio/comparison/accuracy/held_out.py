"""How far a program's results were from PyTorch's, on the held-out examples of its capture."""

from typing import NamedTuple, cast

from etstudio.analysis.tensors.distance import Distance
from etstudio.comparison.accuracy.results import ResultError, result_errors
from etstudio.model.profile import Profile
from etstudio.readers.bundle.stored import StoredAccuracy, StoredError
from etstudio.readers.held_out import held_out_of


class HeldOutErrors(NamedTuple):
    errors: list[ResultError]
    examples: int | None


def held_out_errors(profile: Profile) -> HeldOutErrors | None:
    """Of its default method. Raises InputError."""
    if held_out := held_out_of(profile):
        errors = result_errors(held_out.references, held_out.outputs, profile.default_method.graph)
        return HeldOutErrors(errors, held_out.examples)
    stored = cast(StoredAccuracy | None, profile.side_files[profile.bundle]) if profile.bundle else None
    return HeldOutErrors(list(map(_restored, stored.errors)), stored.examples) if stored else None


def stored_accuracy(profile: Profile) -> StoredAccuracy | None:
    """For a bundle, which keeps the errors and not the values."""
    if (found := held_out_errors(profile)) is None:
        return None
    errors = [
        StoredError(own.name, own.distance and own.distance._asdict(), own.agreement, own.holds_indices)
        for own in found.errors
    ]
    return StoredAccuracy(errors, found.examples)


def _restored(error: StoredError) -> ResultError:
    figures = error.distance or {}
    is_whole = figures.keys() >= set(Distance._fields)
    distance = Distance(*(figures[name] for name in Distance._fields)) if is_whole else None
    return ResultError(error.name, distance, error.agreement, error.holds_indices)
