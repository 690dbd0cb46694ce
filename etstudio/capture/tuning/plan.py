"""Which variants are worth their export, and what their accuracy rests on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from etstudio.capture.variants import Variant
from etstudio.model.profile import Notice

_LEAST_WEIGHT_SHARE = 0.15  # Quantizing less than this cannot pay.
_NOISE = 1.2  # A few runs tell no smaller difference.
_MOST_REPAIRS = 2
_REPAIRABLE = ("int8", "int8-dynamic", "8da4w")


class Facts(msgspec.Struct, frozen=True):
    """What the exporting Python tells of the model."""

    fingerprint: str
    examples: int  # that judge
    is_held_out: bool  # none of those calibrates
    samples_text: str
    operators: frozenset[str]
    takes_images: bool
    takes_integers: bool
    weight_bytes: int
    linear_bytes: int  # of the layers that can have 4-bit weights
    embedding_bytes: int


class Trial(NamedTuple):
    """A first, short measurement."""

    fastest_s: float
    closeness: float | None
    meets_limit: bool
    by_tokens: bool = False  # Only its next tokens miss, and `closeness` is the share that stayed the same.


def speed_rewrites(facts: Facts) -> list[Variant]:
    """Each that applies, alone."""
    applies = {
        "no-guard": "scaled_dot_product_attention" in facts.operators,
        "channels-last": facts.takes_images and "conv2d" in facts.operators,
    }
    return [Variant(rewrites=(name,)) for name, does in applies.items() if does]


def precisions(facts: Facts, trials: Mapping[Variant, Trial]) -> list[Variant]:
    """Each that applies, with the rewrites that did no harm alone."""
    baseline = trials.get(Variant())
    rewrites = tuple(
        variant.rewrites[0]
        for variant in speed_rewrites(facts)
        if (trial := trials.get(variant)) and trial.meets_limit
        if not baseline or trial.fastest_s < baseline.fastest_s * _NOISE
    )
    least_bytes = facts.weight_bytes * _LEAST_WEIGHT_SHARE
    has_weights = any(name == "linear" or name.startswith("conv") for name in facts.operators)
    applies = {
        Variant("int8-dynamic", rewrites): has_weights,
        Variant("int8", rewrites): has_weights,
        Variant("8da4w", rewrites): facts.linear_bytes > least_bytes,
        Variant("int8-dynamic" if has_weights else "fp32", (*rewrites, "embeddings")): (
            facts.embedding_bytes > least_bytes
        ),
        Variant("fp16", rewrites): True,
        Variant("fp32", rewrites): len(rewrites) > 1,
    }
    return [variant for variant, does in applies.items() if does]


def worth_repairing(among: Sequence[Variant], trials: Mapping[Variant, Trial]) -> list[Variant]:
    """Those that miss the limit and might beat all that meet it; of each precision, the fastest."""
    to_beat = min((trial.fastest_s for trial in trials.values() if trial.meets_limit), default=float("inf"))
    chosen: dict[str, Variant] = {}
    for variant in sorted(filter(trials.__contains__, among), key=lambda each: trials[each].fastest_s):
        trial = trials[variant]
        misses = trial.closeness is not None and not trial.meets_limit
        if misses and variant.precision in _REPAIRABLE and trial.fastest_s < to_beat * _NOISE:
            chosen.setdefault(variant.precision, variant)
    return list(chosen.values())[:_MOST_REPAIRS]


def accuracy_notices(facts: Facts, has_data: bool) -> Iterator[Notice]:
    cure = "Tune on data of your own before you ship."
    if not facts.is_held_out:
        yield Notice("one-example", f"Accuracy rests on one example, which also calibrated int8. {cure}")
    elif not has_data and "built-in" in facts.samples_text:
        judged = "one example" if facts.examples == 1 else f"{facts.examples} examples"
        message = f"Accuracy rests on {judged}, held out from {facts.samples_text}. {cure}"
        yield Notice("built-in-inputs", message)
    elif facts.examples == 1:
        yield Notice("one-example", "Accuracy rests on one example. Give more before you ship.")
    if not (has_data or facts.samples_text) and facts.takes_integers and "embedding" in facts.operators:
        yield Notice(
            "made-up-inputs",
            "The example holds token ids. If they are made up, the errors say little about real text.",
        )
