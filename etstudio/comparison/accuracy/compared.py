"""A against B: the error of the results, and the inner tensors that explain it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory.dataflow import computing_node
from etstudio.analysis.tensors.distance import DIVERGED_DB, Distance, measure
from etstudio.analysis.tensors.logged import LoggedTensor, Place
from etstudio.analysis.tensors.study import RunTensors, run_tensors
from etstudio.analysis.tensors.values import Overlay, overlay
from etstudio.comparison import MethodComparison
from etstudio.comparison.accuracy.divergence import Outcome, heavy_nodes, judge, lasting_sqnr, unchecked_nodes
from etstudio.comparison.accuracy.inputs import input_difference, input_doubt
from etstudio.comparison.accuracy.likeness import Remark, likeness
from etstudio.comparison.accuracy.pairing import has_records, pair_tensors
from etstudio.comparison.accuracy.quantization import RealValues
from etstudio.comparison.accuracy.results import ResultError, can_compare, paired_results, result_errors
from etstudio.model.columns import NONE, Floats
from etstudio.model.profile import Method, Notice, Profile
from etstudio.model.sides import Side
from etstudio.util.cache import cached_while_held
from etstudio.util.progress import Progress, report_step


class TensorPair(NamedTuple):
    a: int  # tensor
    b: int
    metrics: Distance
    remark: Remark
    judged_db: float  # the SQNR, or that of the other values where outliers flatter it
    overlay: Overlay | None

    @property
    def is_harmless(self) -> bool:
        return self.remark in (Remark.SCALED, Remark.REORDERED)

    @property
    def is_damaged(self) -> bool:
        return self.judged_db < DIVERGED_DB and self.remark in (Remark.NONE, Remark.OUTLIERS)

    def on(self, side: Side) -> int:
        return self.a if side == "a" else self.b


@dataclass(frozen=True)
class Accuracy:
    results: list[ResultError]
    result_overlays: list[Overlay | None]
    outcome: Outcome
    notices: list[Notice]
    inputs_differ: bool  # for certain
    # The rest needs tensors that both sides logged.
    a: RunTensors = field(default_factory=RunTensors)
    b: RunTensors = field(default_factory=RunTensors)
    pairs: list[TensorPair] = field(default_factory=list)  # in B's order
    culprit: int | None = None  # the pair where the lasting damage begins; None if there is none
    suspects: list[str] = field(default_factory=list)  # B's modules between that pair and those before it
    origin: int = NONE  # B's node that did it, unless several layers are suspect

    def tensor(self, pair: int, side: Side) -> LoggedTensor:
        return (self.a if side == "a" else self.b).tensors[self.pairs[pair].on(side)]

    def node_sqnr(self, method: Method, side: Side) -> Floats:
        """The worst of each node's pairs; NaN where it has none that says anything."""
        sqnr_db = np.full(len(method.graph), np.nan)
        for index, pair in enumerate(self.pairs):
            tensor = self.tensor(index, side)
            if tensor.node >= 0 and _is_used(method, tensor) and not pair.is_harmless:
                sqnr_db[tensor.node] = np.fmin(sqnr_db[tensor.node], pair.judged_db)
        return sqnr_db


def compare_tensors(
    a: Profile,
    b: Profile,
    comparison: MethodComparison,
    run: int = 0,
    progress: Progress | None = None,
    with_overlays: bool = False,
    places: Collection[Place] = tuple(Place),
) -> Accuracy | None:
    """Of each side's `run`th run that logs tensors, or else of the results that their captures kept."""
    methods = comparison.a.method, comparison.b.method
    of_a, of_b = paired_results(a, methods[0], b, methods[1], run) or ([], [])
    errors = result_errors(of_a, of_b, methods[0].graph)
    overlays = [
        overlay(x, y) if with_overlays and error.distance and x is not None and y is not None else None
        for x, y, error in zip(of_a, of_b, errors, strict=False)
    ]
    logged_a = run_tensors(a, methods[0], run) if b.logs_tensors else RunTensors()
    logged_b = run_tensors(b, methods[1], run) if logged_a.search.buffer else RunTensors()
    if logged_b.search.buffer is None and not errors:
        return None
    pairs = _measure_pairs(comparison, logged_a, logged_b, progress, with_overlays, places)
    measured = [(logged_b.tensors[pair.b], pair.metrics) for pair in pairs]
    used = [(tensor, metrics) for tensor, metrics in measured if _is_used(methods[1], tensor)]
    difference = input_difference(a, b, used, run)
    warning = difference or input_doubt(a, b, methods[1], used, run)
    notices = [Notice("different-inputs", warning)] if warning else []
    is_same_program = methods[0].instructions.name == methods[1].instructions.name
    if logged_b.search.buffer and not has_records(comparison) and not is_same_program:
        notices.append(Notice("few-pairs", "Few tensors can be matched without both records. Add them."))
    worst_db = min((error.distance.sqnr_db for error in errors if error.distance), default=math.inf)
    outcome = judge(np.array([worst_db]))[0]
    accuracy = Accuracy(errors, overlays, outcome, notices, bool(difference), logged_a, logged_b, pairs)
    return _explained(accuracy, methods[1]) if pairs else accuracy


@cached_while_held
def compare_results(a: Profile, b: Profile, comparison: MethodComparison) -> Accuracy:
    """Quick, since it reads no inner tensor, and so explains nothing. Its `results` may be empty."""
    accuracy = compare_tensors(a, b, comparison, places=(Place.INPUT, Place.RESULT))
    return accuracy or Accuracy([], [], Outcome.CLEAN, [], False)


def node_sqnr(a: Profile, b: Profile, comparison: MethodComparison, side: Side) -> Floats:
    """In dB, for the nodes of `side`: NaN where nothing was compared."""
    method = comparison.timing(side).method
    accuracy = compare_tensors(a, b, comparison)
    return accuracy.node_sqnr(method, side) if accuracy else np.full(len(method.graph), np.nan)


def _measure_pairs(
    comparison: MethodComparison,
    a: RunTensors,
    b: RunTensors,
    progress: Progress | None,
    with_overlays: bool,
    places: Collection[Place],
) -> list[TensorPair]:
    if b.search.buffer is None:
        return []
    matches = [
        (i, j) for i, j in pair_tensors(comparison, a.tensors, b.tensors) if b.tensors[j].place in places
    ]
    pairs = []
    with a.reading() as read_a, b.reading() as read_b:
        real_a = RealValues(comparison.a.method.graph, a.tensors, read_a)
        real_b = RealValues(comparison.b.method.graph, b.tensors, read_b)
        for done, (i, j) in enumerate(matches):
            report_step(progress, "Comparing tensors", done, len(matches))
            x, y = real_a(a.tensors[i]), real_b(b.tensors[j])
            if x is not None and y is not None and can_compare(x, y):
                distance = measure(x, y)
                drawn = overlay(x, y) if with_overlays else None
                pairs.append(TensorPair(i, j, distance, *likeness(x, y, distance), drawn))
    return pairs


def _explained(accuracy: Accuracy, method: Method) -> Accuracy:
    """With the place where the lasting damage begins, and a remark on each error that heals."""
    graph = method.graph
    judged = [at for at in range(len(accuracy.pairs)) if _is_used(method, accuracy.tensor(at, "b"))]
    tensors, pairs = [accuracy.tensor(at, "b") for at in judged], [accuracy.pairs[at] for at in judged]
    is_result = np.array([tensor.place == Place.RESULT for tensor in tensors], bool)
    own_db = np.where(is_result, [pair.metrics.sqnr_db for pair in pairs], [pair.judged_db for pair in pairs])
    is_harmless = np.array([pair.is_harmless for pair in pairs], bool)
    # A result that is itself scaled or reordered leads back to where that began.
    is_harmless &= not (is_harmless & is_result).any()
    lasting_db = lasting_sqnr(graph, tensors, np.where(is_harmless, np.nan, own_db))
    outcome, place = judge(np.where(is_harmless, math.inf, lasting_db))
    remarked = list(accuracy.pairs)
    for at in np.flatnonzero((own_db < DIVERGED_DB) & (lasting_db >= DIVERGED_DB) & ~is_harmless).tolist():
        remark = Remark.HEALS if pairs[at].metrics.sqnr_db < DIVERGED_DB else Remark.NONE
        remarked[judged[at]] = pairs[at]._replace(remark=remark, judged_db=pairs[at].metrics.sqnr_db)
    accuracy = replace(accuracy, pairs=remarked, outcome=outcome)
    if place is None:
        return accuracy
    compared = {
        tensor.value for tensor, is_left_out in zip(tensors, is_harmless, strict=True) if not is_left_out
    }
    value = tensors[place].value
    nodes = unchecked_nodes(graph, value, compared)
    layers = heavy_nodes(graph, nodes) or [computing_node(graph, value) if value >= 0 else NONE]
    origin = layers[0] if len(layers) == 1 else NONE
    modules = (graph.module[node] for node in [*nodes, origin] if node >= 0)
    return replace(
        accuracy, culprit=judged[place], suspects=[*filter(None, dict.fromkeys(modules))], origin=origin
    )


def _is_used(method: Method, tensor: LoggedTensor) -> bool:
    """A norm's spare outputs, such as its means, lie near zero and harm nothing."""
    graph = method.graph
    return tensor.value < 0 or graph.consumers.counts[tensor.value] > 0 or tensor.value in graph.results
