"""Whether two profiles ran on the same inputs. If not, their differences say nothing about the models."""

import math
from collections.abc import Sequence

from etstudio.analysis.tensors.distance import Distance, sqnr_text
from etstudio.analysis.tensors.logged import LoggedTensor, Place
from etstudio.comparison.accuracy.divergence import heavy_nodes, unchecked_nodes
from etstudio.model.profile import InstructionKind, Method, Profile
from etstudio.readers.manifest import MANIFEST

_SAME_INPUT_DB = 30.0  # An input may have been cast or quantized.
_UNRELATED_DB = 6.0
_ADVICE = "so the differences may say nothing about the models. Capture both with the same inputs."

Measured = Sequence[tuple[LoggedTensor, Distance]]  # B's tensors that have a partner


def input_difference(a: Profile, b: Profile, pairs: Measured = (), run: int = 0) -> str:
    """A sentence if the files show that the inputs differ."""
    for tensor, metrics in pairs:
        if tensor.place == Place.INPUT and metrics.sqnr_db < _SAME_INPUT_DB:
            return f"A and B ran on different inputs ({tensor.name}: {sqnr_text(metrics.sqnr_db)}), {_ADVICE}"
    if run == 0 and _have_digests(a, b) and _digest(a) != _digest(b):
        return f"A and B ran on different inputs, by their manifests, {_ADVICE}"
    return ""


def input_doubt(a: Profile, b: Profile, method: Method, pairs: Measured, run: int) -> str:
    """A sentence if the files do not show the inputs, and the very first layer already disagrees."""
    if (run == 0 and _have_digests(a, b)) or any(tensor.place == Place.INPUT for tensor, _ in pairs):
        return ""
    is_constant = method.graph.is_constant
    first = next((pair for pair in pairs if pair[0].node < 0 or not is_constant[pair[0].node]), None)
    if first and -math.inf < first[1].sqnr_db < _UNRELATED_DB and _is_of_first_layer(method, first[0]):
        return (
            "A and B probably ran on different inputs: their very first tensors are unrelated "
            f"({first[0].name}: {sqnr_text(first[1].sqnr_db)}). If not, that layer is at fault."
        )
    return ""


def _is_of_first_layer(method: Method, tensor: LoggedTensor) -> bool:
    """What leaves a partition may have passed through the whole model."""
    if tensor.value >= 0:
        return len(heavy_nodes(method.graph, unchecked_nodes(method.graph, tensor.value, ()))) <= 1
    before = method.instructions.kind[: tensor.instruction + 1].tolist()
    return tensor.instruction >= 0 and InstructionKind.DELEGATE not in before


def _have_digests(a: Profile, b: Profile) -> bool:
    return None not in (_digest(a), _digest(b))


def _digest(profile: Profile) -> str | None:
    return next((own.inputs_sha256 for own in MANIFEST.among(profile.side_files).values()), None)
