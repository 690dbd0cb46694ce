"""Logged tensors and accuracy in words and tables, for the reports and the window alike."""

from typing import TYPE_CHECKING, Literal

from etstudio.analysis.tensors.study import run_tensors, study_tensors
from etstudio.comparison.accuracy.compared import compare_tensors
from etstudio.model.profile import Method, Profile
from etstudio.presentation.tensors import distance_columns, name_columns, nan_sentence, summary_columns
from etstudio.reports.pages.blocks import Block, Grid, Heading, Paragraph

if TYPE_CHECKING:
    from etstudio.comparison import MethodComparison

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
        columns = [
            *name_columns(method, tensors),
            *distance_columns([pair.metrics for pair in accuracy.pairs]),
        ]
        blocks.append(Grid(columns, brief=_BRIEF_ROWS))
    return blocks
