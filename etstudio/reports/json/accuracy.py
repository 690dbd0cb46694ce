"""Accuracy in a diff's JSON."""

import math

from etstudio.analysis.tensors.distance import Distance
from etstudio.comparison import MethodComparison
from etstudio.comparison.accuracy.compared import compare_tensors
from etstudio.comparison.accuracy.results import ResultError
from etstudio.model.profile import Profile
from etstudio.reports.json.fields import Document, finite, source_field
from etstudio.reports.json.tensors import tensor_fields
from etstudio.util.errors import ChangedFileError


def accuracy_document(a: Profile, b: Profile, comparison: MethodComparison) -> Document | None:
    """None unless both sides have tensors or results to read."""
    try:
        accuracy = compare_tensors(a, b, comparison)
    except ChangedFileError:
        return None
    if accuracy is None:
        return None
    graph, origin = comparison.b.method.graph, accuracy.origin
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
                "remark": pair.remark.value or None,
            }
            for index, pair in enumerate(accuracy.pairs)
        ],
        "outputs": [result_fields(error) for error in accuracy.results],
        "module": graph.module[origin] if origin >= 0 else None,
        "source": source_field(graph.source[origin] if origin >= 0 else None),
    }


def result_fields(error: ResultError) -> Document:
    numbers = error.distance or (math.nan,) * 3
    return {
        "name": error.name,
        **{name: finite(number) for name, number in zip(Distance._fields, numbers, strict=True)},
        "agreement": error.agreement,
    }
