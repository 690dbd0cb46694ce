"""The accuracy of B against A, in words and tables."""

import math
from collections.abc import Sequence
from pathlib import PureWindowsPath

from etstudio.analysis.tensors.distance import Distance, cosine_text, sqnr_text
from etstudio.analysis.tensors.logged import located_name
from etstudio.analysis.tensors.values import number_text
from etstudio.comparison.accuracy.compared import Accuracy, TensorPair
from etstudio.comparison.accuracy.divergence import Outcome
from etstudio.comparison.accuracy.likeness import Remark
from etstudio.comparison.accuracy.results import ResultError, worst_of
from etstudio.model.profile import Method
from etstudio.presentation.columns import Column
from etstudio.util.units import UNKNOWN, capitalised, count_text

_RUINED_DB = 10.0  # The error is a third of the signal.
_OPENINGS = {
    Outcome.CLOSE: "The largest lasting fall is in",
    Outcome.DRIFTS: "The error builds up over many layers, and passes a tenth of the signal in",
    Outcome.DIVERGES: "The lasting damage begins in",
}


def result_title(accuracy: Accuracy) -> str:
    """Such as "B's result is ruined"."""
    worst = worst_of(accuracy.results)
    if worst is None or worst.distance is None:
        return "The results cannot be compared"
    if accuracy.inputs_differ:
        return "The inputs differ"
    if all(error.distance and error.distance.sqnr_db == math.inf for error in accuracy.results):
        return "B’s result is identical"
    if accuracy.outcome in (Outcome.CLEAN, Outcome.CLOSE):
        return "B’s result agrees" if accuracy.outcome == Outcome.CLEAN else "B’s result is close"
    return "B’s result is ruined" if worst.distance.sqnr_db < _RUINED_DB else "B’s result is damaged"


def result_sentence(accuracy: Accuracy) -> str:
    """The outcome, with the figures of the furthest result."""
    worst, unknown = worst_of(accuracy.results), [e.name for e in accuracy.results if e.distance is None]
    sentence = result_title(accuracy)
    if worst and worst.distance and worst.distance.sqnr_db != math.inf:
        which = f" ({worst.name})" if len(accuracy.results) > 1 else ""
        sentence += f": {figures_text(worst)}{which}"
    return f"{sentence}." + f" The shape or type of {' and '.join(unknown[:3])} differs." * bool(unknown)


def result_headline(accuracy: Accuracy) -> tuple[str, str, str, bool]:
    """The one figure, the outcome, the other figures, and whether it is bad news."""
    worst, title = worst_of(accuracy.results), result_title(accuracy)
    is_bad = accuracy.inputs_differ or accuracy.outcome in (Outcome.DRIFTS, Outcome.DIVERGES)
    figure, _, others = (figures_text(worst) if worst else "No result").partition(", ")
    return capitalised(figure), title, others, is_bad or worst is None


def figures_text(error: ResultError) -> str:
    """Such as "cosine 0.99940, SQNR 29.2 dB, largest error 0.12"."""
    if error.distance is None:
        return "not comparable"
    if error.holds_indices:
        return f"{agreement_text(error.agreement)} of its values are equal"
    if error.distance.max_error == math.inf:
        return "only one side has a NaN or an infinity"
    sqnr_db, cosine, max_error = error.distance
    figures = (
        f"cosine {cosine_text(cosine)}, SQNR {sqnr_text(sqnr_db)}, largest error {number_text(max_error)}"
    )
    return figures + f", same top class in {agreement_text(error.agreement)}" * (error.agreement is not None)


def explanation(accuracy: Accuracy, b_method: Method) -> str:
    """Where the error comes from, as far as the logged tensors tell."""
    if not accuracy.pairs:
        is_bad = accuracy.outcome == Outcome.DIVERGES and not accuracy.inputs_differ
        if accuracy.b.tensors:
            return "No tensor of A matches one of B."
        return "To find the layer at fault, capture both with their tensors." if is_bad else ""
    if accuracy.culprit is None:
        excused = sum(pair.remark not in (Remark.NONE, Remark.OUTLIERS) for pair in accuracy.pairs)
        return f"{count_text(excused, 'inner tensor')} differ{'s' * (excused == 1)}, harmlessly." * bool(
            excused
        )
    pair, tensor = accuracy.pairs[accuracy.culprit], accuracy.tensor(accuracy.culprit, "b")
    opening, level, suspects = _OPENINGS[accuracy.outcome], sqnr_text(pair.judged_db), accuracy.suspects
    if accuracy.origin < 0 and len(suspects) > 1:
        layers = f"one of the {len(suspects)} layers from {suspects[0]} to {suspects[-1]}"
        return (
            f"{opening} {' or '.join(suspects) if len(suspects) <= 3 else layers}, between which nothing is "
            "logged. To look inside a partition, capture a portable export."
        )
    place = layer_text(b_method, accuracy.origin) if accuracy.origin >= 0 else located_name(b_method, tensor)
    if pair.remark == Remark.OUTLIERS:
        return f"{opening} {place}: a few huge values leave the others {level}."
    others = [
        module
        for module in suspects
        if accuracy.origin < 0 or module != b_method.graph.module[accuracy.origin]
    ]
    return f"{opening} {place}, at {level}." + f" It may also lie in {' or '.join(others[:3])}." * bool(
        others
    )


def layer_text(method: Method, node: int) -> str:
    """Such as "layers.2 (addmm, model.py:12)"."""
    graph, source = method.graph, method.graph.source[node]
    line = f", {PureWindowsPath(source.file).name}:{source.line}" if source else ""
    return f"{graph.module[node] or graph.name[node]} ({graph.op[node]}{line})"


def result_columns(errors: Sequence[ResultError]) -> list[Column]:
    columns = [Column("Result", [e.name for e in errors]), *distance_columns([e.distance for e in errors])]
    if any(error.agreement is not None for error in errors):
        columns.append(agreement_column([error.agreement for error in errors]))
    return columns


def distance_columns(metrics: Sequence[Distance | None]) -> list[Column]:
    sqnr_db, cosines, errors = ([own[at] if own else None for own in metrics] for at in range(3))
    return [
        Column("SQNR", sqnr_db, sqnr_text, explanation="A's power over that of B's error. Higher is closer."),
        Column("Cosine", cosines, cosine_text),
        Column("Max error", errors, number_text),
    ]


def agreement_column(shares: Sequence[float | None]) -> Column:
    return Column("Same top", shares, agreement_text, explanation="How often the top class is the same.")


def remark_columns(pairs: Sequence[TensorPair | None]) -> list[Column]:
    """None if there is nothing to remark on."""
    remarks = [remark_text(pair) if pair else "" for pair in pairs]
    return [Column("Remark", remarks)] if any(remarks) else []


def remark_text(pair: TensorPair) -> str:
    if pair.remark == Remark.OUTLIERS:
        return f"{sqnr_text(pair.judged_db)} without outliers"
    return f"only {pair.remark}" if pair.is_harmless else pair.remark.value


def agreement_text(share: float | None) -> str:
    """Rounded down, so that 100% means all."""
    return UNKNOWN if share is None or math.isnan(share) else f"{math.floor(share * 1000 + 1e-6) / 10:g}%"
