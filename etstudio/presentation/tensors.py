"""Logged tensors in words and tables."""

from collections.abc import Sequence

from etstudio.analysis.tensors.logged import LoggedTensor, located_name, where_text
from etstudio.analysis.tensors.study import Study
from etstudio.analysis.tensors.values import Summary, number_text
from etstudio.model.profile import Method
from etstudio.presentation.columns import Column
from etstudio.util.units import count_text


def nan_sentence(method: Method, study: Study) -> str:
    logged = study.logged
    if study.first_nan is not None:
        return f"The first NaN is in {located_name(method, logged.tensors[study.first_nan])}."
    read = [summary for summary in study.summaries if summary]
    with_infinities = sum(summary.infinities > 0 for summary in read)
    return (
        f"No NaN in the {count_text(len(read), 'tensor')} of {logged.run_titles[logged.run]}"
        f"{f'; infinities in {with_infinities:,}' if with_infinities else ', and no infinity'}."
    )


def summary_text(tensor: LoggedTensor, summary: Summary | None) -> str:
    """For a tooltip."""
    if summary is None:
        return tensor.form.text
    low, high, mean = map(number_text, (summary.min, summary.max, summary.mean))
    counts = f"{summary.zeros:,} zero, {summary.nans:,} NaN, {summary.infinities:,} infinite"
    return f"{tensor.form.text} from {low} to {high}, mean {mean}\n{counts}"


def name_columns(method: Method, tensors: Sequence[LoggedTensor]) -> list[Column]:
    return [
        Column("Tensor", [t.name for t in tensors], details=[where_text(method, t) for t in tensors]),
        Column("Shape", [tensor.form.text for tensor in tensors]),
    ]


def summary_columns(study: Study) -> list[Column]:
    fields = {"Min": "min", "Max": "max", "NaN": "nans", "Inf": "infinities"}
    return [
        Column(
            title, [getattr(summary, field) if summary else None for summary in study.summaries], number_text
        )
        for title, field in fields.items()
    ]
