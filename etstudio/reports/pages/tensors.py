"""Logged tensors and accuracy in words and tables, for the reports and the window alike."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from etstudio.analysis.accuracy.compared import compare_tensors
from etstudio.analysis.accuracy.metrics import Metrics, sqnr_text
from etstudio.analysis.tensors.logged import LoggedTensor, located_name, where_text
from etstudio.analysis.tensors.study import Study, run_tensors, study_tensors
from etstudio.analysis.tensors.values import Summary, number_text
from etstudio.analysis.units import UNKNOWN, count_text
from etstudio.model.profile import Method, Profile
from etstudio.reports.columns import Column
from etstudio.reports.pages.blocks import Block, Grid, Heading, Paragraph

if TYPE_CHECKING:
    from etstudio.analysis.comparison import MethodComparison

_BRIEF_ROWS = 12


def tensor_blocks(profile: Profile, method: Method) -> list[Block]:
    logged = run_tensors(profile, method)
    if logged.search.buffer is None:
        return []
    study = study_tensors(method, logged)
    tone: Literal["plain", "warning"] = "plain" if study.first_nan is None else "warning"
    columns = [*name_columns(method, logged.tensors), *summary_columns(study)]
    return [
        Heading("Tensors"),
        Paragraph(nan_sentence(method, study), tone),
        Grid(columns, brief=_BRIEF_ROWS),
    ]


def accuracy_blocks(a: Profile, b: Profile, comparison: "MethodComparison") -> list[Block]:
    if (accuracy := compare_tensors(a, b, comparison)) is None:
        return []
    method = comparison.b.method
    blocks: list[Block] = [
        Heading("Accuracy"),
        *(Paragraph(notice.message, "warning") for notice in accuracy.notices),
    ]
    blocks.append(Paragraph(accuracy.verdict(method)))
    if accuracy.pairs:
        tensors = [accuracy.tensor(index, "b") for index in range(len(accuracy.pairs))]
        columns = [*name_columns(method, tensors), *metric_columns([pair.metrics for pair in accuracy.pairs])]
        blocks.append(Grid(columns, brief=_BRIEF_ROWS))
    return blocks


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


def metric_columns(metrics: Sequence[Metrics | None]) -> list[Column]:
    sqnr_db, cosines, errors = ([own[at] if own else None for own in metrics] for at in range(3))
    return [
        Column("SQNR", sqnr_db, sqnr_text, explanation="A's power over that of B's error. Higher is closer."),
        Column("Cosine", cosines, _cosine_text),
        Column("Max error", errors, number_text),
    ]


def _cosine_text(cosine: float | None) -> str:
    return UNKNOWN if cosine is None or math.isnan(cosine) else f"{cosine:.5f}".replace("-", "−")
