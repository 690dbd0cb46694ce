"""How far one method's results are from another's. Accuracy is judged by these first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from etstudio.analysis.tensors.distance import Distance, measure
from etstudio.analysis.tensors.logged import Place
from etstudio.analysis.tensors.study import run_tensors
from etstudio.analysis.tensors.values import Array
from etstudio.comparison.accuracy.pairing import shapes_agree
from etstudio.comparison.accuracy.quantization import RealValues
from etstudio.model.graph import Graph
from etstudio.model.operators import KEEPS_VALUES, is_conversion, kind_of
from etstudio.model.profile import Method, Profile
from etstudio.readers.manifest import MANIFEST
from etstudio.readers.outputs import outputs_of

Results = list[Array | None]  # None for a tensor that cannot be read


class ResultError(NamedTuple):
    name: str
    distance: Distance | None  # None where the two differ in shape or kind
    # The share of rows with the same top class or, of indices and flags, of equal elements.
    agreement: float | None = None
    holds_indices: bool = False

    @property
    def closeness(self) -> float | None:
        """What a limit on the cosine is held against. It is −∞ for a new NaN, or zeros on one side only."""
        if self.distance is None or self.holds_indices:
            return self.agreement
        if math.isnan(self.distance.cosine):
            return 1.0 if self.distance.sqnr_db == math.inf else -math.inf
        return 1.0 if self.distance.sqnr_db == math.inf else self.distance.cosine


def paired_results(
    a: Profile, a_method: Method, b: Profile, b_method: Method, run: int = 0
) -> tuple[Results, Results] | None:
    """The logged ones if both sides log tensors, and else those that the captures kept."""
    if a.logs_tensors and b.logs_tensors:
        logged = _logged_results(a, a_method, run), _logged_results(b, b_method, run)
        if all(logged):
            return logged
    of_a = stored_results(a, a_method) or _logged_results(a, a_method, 0)
    of_b = of_a and (stored_results(b, b_method) or _logged_results(b, b_method, 0))
    return (of_a, of_b) if of_b else None


def stored_results(profile: Profile, method: Method) -> Results:
    """Empty unless its capture ran this method, and kept what it returned."""
    ran = {manifest.method for manifest in MANIFEST.among(profile.side_files).values()} - {None}
    is_its_own = method.name in ran if ran else method is profile.default_method
    return list((outputs_of(profile) or {}).values()) if is_its_own else []


def result_errors(a: Results, b: Results, graph: Graph) -> list[ResultError]:
    """One for each result of either side. `graph` is A's, and tells which results are class scores."""
    values = [value for value in graph.results.tolist() if graph.values.shape[value] is not None]
    values = values[-len(a) :] if len(values) >= len(a) else []  # Changed buffers come first.
    errors = []
    for at in range(max(len(a), len(b))):
        x, y = (own[at] if at < len(own) else None for own in (a, b))
        errors.append(_error(f"result {at}", x, y, at < len(values) and _holds_scores(graph, values[at])))
    return errors


def worst_of(errors: Sequence[ResultError]) -> ResultError | None:
    """The furthest among those that could be compared."""
    known = [error for error in errors if error.distance]
    return min(known, key=lambda error: (error.closeness, error.distance), default=None)


def least_closeness(errors: Sequence[ResultError]) -> float | None:
    """None unless every result could be compared."""
    known = [error.closeness for error in errors if error.closeness is not None]
    return min(known) if known and len(known) == len(errors) else None


def _error(name: str, a: Array | None, b: Array | None, holds_scores: bool) -> ResultError:
    if a is None or b is None or not can_compare(a, b):
        return ResultError(name, None)
    b, distance = b.reshape(a.shape), measure(a, b)
    if a.dtype.kind == "b" or (a.dtype.kind == "i" and a.dtype.itemsize >= 4):
        return ResultError(name, distance, float(np.mean(a == b)) if a.size else 1.0, holds_indices=True)
    if holds_scores and a.ndim and a.size:
        return ResultError(name, distance, float(np.mean(a.argmax(-1) == b.argmax(-1))))
    return ResultError(name, distance)


def can_compare(a: Array, b: Array) -> bool:
    """Integers whose scale is unknown say nothing about real numbers."""
    kinds = a.dtype.kind, b.dtype.kind
    return shapes_agree(a.shape, b.shape) and kinds.count("f") != 1 and "c" not in kinds


def _holds_scores(graph: Graph, value: int) -> bool:
    """It comes from a softmax, or from a linear layer that changes the width, as a classifier's head does."""
    width = (graph.values.shape[value] or (1,))[-1]
    while (node := int(graph.values.producer[value])) >= 0 and width != 1 and graph.inputs[node]:
        op, inputs = graph.op[node], graph.inputs[node]
        if kind_of(op) == "linear":
            taken = inputs[1] if op == "addmm" and len(inputs) > 1 else inputs[0]
            return (graph.values.shape[taken] or (width,))[-1] != width
        if not (op in KEEPS_VALUES or is_conversion(op)) or graph.values.producer[inputs[0]] >= node:
            return op.endswith("softmax")
        value = inputs[0]
    return False


def _logged_results(profile: Profile, method: Method, run: int) -> Results:
    logged = run_tensors(profile, method, run)
    if logged.search.buffer is None:
        return []
    with logged.reading() as read:
        real = RealValues(method.graph, logged.tensors, read)
        results = (real(tensor) for tensor in logged.tensors if tensor.place == Place.RESULT)
        return [None if values is None else values.copy() for values in results]
