"""Logged tensors and accuracy in words and tables, for the reports and the window alike."""

from typing import Literal

from etstudio.analysis.tensors.study import run_tensors, study_tensors
from etstudio.comparison.accuracy.compared import Accuracy
from etstudio.model.profile import Method, Profile
from etstudio.presentation.accuracy import (
    distance_columns,
    explanation,
    remark_columns,
    result_columns,
    result_sentence,
)
from etstudio.presentation.tensors import name_columns, nan_sentence, summary_columns
from etstudio.reports.pages.blocks import Block, Grid, Heading, Paragraph
from etstudio.util.errors import ChangedFileError

_BRIEF_ROWS = 12


def tensor_blocks(profile: Profile, method: Method) -> list[Block]:
    try:
        logged = run_tensors(profile, method)
    except ChangedFileError as error:
        return [Heading("Tensors"), Paragraph(str(error), "warning")]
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


def accuracy_blocks(accuracy: Accuracy, b_method: Method, tone: Literal["plain", "lead"]) -> list[Block]:
    blocks: list[Block] = [
        *(Paragraph(notice.message, "warning") for notice in accuracy.notices),
        Paragraph(f"{result_sentence(accuracy)} {explanation(accuracy, b_method)}".strip(), tone),
    ]
    if len(accuracy.results) > 1:
        blocks.append(Grid(result_columns(accuracy.results), brief=_BRIEF_ROWS))
    if accuracy.pairs:
        tensors = [accuracy.tensor(index, "b") for index in range(len(accuracy.pairs))]
        columns = [
            *name_columns(b_method, tensors),
            *distance_columns([pair.metrics for pair in accuracy.pairs]),
            *remark_columns(accuracy.pairs),
        ]
        first = max((accuracy.culprit or 0) - _BRIEF_ROWS // 2, 0)
        blocks.append(Grid(columns, brief=_BRIEF_ROWS, brief_from=first))
    return blocks
