"""Accuracy in a diff's JSON."""

from etstudio.comparison import MethodComparison
from etstudio.comparison.accuracy.compared import compare_tensors
from etstudio.model.profile import Profile
from etstudio.reports.json.fields import Document, finite
from etstudio.reports.json.tensors import tensor_fields


def accuracy_document(a: Profile, b: Profile, comparison: MethodComparison) -> Document | None:
    """None unless both sides have tensors to read."""
    if (accuracy := compare_tensors(a, b, comparison)) is None:
        return None
    return {
        "warnings": [notice._asdict() for notice in accuracy.notices],
        "outcome": accuracy.outcome.value,
        "culprit": accuracy.culprit,
        "suspects": accuracy.suspects,
        "pairs": [
            {
                "a": tensor_fields(comparison.a.method, accuracy.tensor(index, "a")),
                "b": tensor_fields(comparison.b.method, accuracy.tensor(index, "b")),
                **{name: finite(number) for name, number in pair.metrics._asdict().items()},
            }
            for index, pair in enumerate(accuracy.pairs)
        ],
    }
