"""The names that captures go by."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etstudio.capture.config import Batch
from etstudio.util.errors import InputError
from etstudio.util.units import count_text


def model_labels(a: str, b: str) -> tuple[str, str]:
    """The last part of their paths that differs: `old` and `new` for old/model.pte and new/model.pte."""
    parts = (reversed(Path(model).absolute().parts) for model in (a, b))
    differing = next((pair for pair in zip(*parts, strict=False) if pair[0] != pair[1]), ("A", "B"))
    return differing[0].removesuffix(".pte"), differing[1].removesuffix(".pte")


def labelled(batch: Batch, labels: Sequence[str]) -> Batch:
    """With one label each, or with one label before the name of each."""
    experiments = batch.experiments
    if not labels:
        return batch
    if len(labels) == 1 < len(experiments):
        labels = [f"{labels[0]} {each.label or each.name}" for each in experiments]
    if len(labels) != len(experiments):
        captures = count_text(len(experiments), "capture")
        raise InputError(f"{len(labels)} labels for {captures}. Give one for each, or one for all.")
    named = {each: replace(each, label=label) for each, label in zip(experiments, labels, strict=True)}
    pairs = [pair._replace(a=named.get(pair.a, pair.a), b=named.get(pair.b, pair.b)) for pair in batch.pairs]
    return replace(batch, experiments=list(named.values()), pairs=pairs)
