"""A's tensors against B's: every pair's metrics, the first layer that diverges, and the inputs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from etstudio.analysis.tensors.distance import CLEAN_DB, DIVERGED_DB, Distance, measure, sqnr_text
from etstudio.analysis.tensors.logged import LoggedTensor, Place, located_name, module_of
from etstudio.analysis.tensors.study import RunTensors, run_tensors
from etstudio.comparison import MethodComparison
from etstudio.comparison.accuracy.divergence import Outcome, judge, unchecked_nodes
from etstudio.comparison.accuracy.pairing import has_records, pair_tensors
from etstudio.comparison.accuracy.quantization import RealValues
from etstudio.model.columns import Floats
from etstudio.model.profile import Method, Notice, Profile
from etstudio.model.sides import Side
from etstudio.readers.manifest import MANIFEST
from etstudio.util.progress import Progress, report_step

_OPENINGS = {
    Outcome.CLOSE: f"No layer falls below {DIVERGED_DB:g} dB. The largest fall is in",
    Outcome.DRIFTS: f"The error builds up over many layers. The first below {DIVERGED_DB:g} dB is",
    Outcome.DIVERGES: "The first layer that diverges is",
}
_SAME_INPUT_DB = 30.0  # An input may have been cast or quantized.
_UNRELATED_DB = 6.0


class TensorPair(NamedTuple):
    a: int  # tensor
    b: int
    metrics: Distance

    def on(self, side: Side) -> int:
        return self.a if side == "a" else self.b


@dataclass(frozen=True)
class Accuracy:
    a: RunTensors
    b: RunTensors
    pairs: list[TensorPair]  # in B's order
    outcome: Outcome
    culprit: int | None  # the pair to look at; None if all are clean
    suspects: list[str]  # B's modules between that pair and the pairs before it
    notices: list[Notice]

    def tensor(self, pair: int, side: Side) -> LoggedTensor:
        return (self.a if side == "a" else self.b).tensors[self.pairs[pair].on(side)]

    def node_sqnr(self, method: Method, side: Side) -> Floats:
        """The worst of each node's pairs; NaN where it has none."""
        sqnr_db = np.full(len(method.graph), np.nan)
        for index, pair in enumerate(self.pairs):
            tensor = self.tensor(index, side)
            if tensor.node >= 0 and _is_used(method, tensor):
                sqnr_db[tensor.node] = np.fmin(sqnr_db[tensor.node], pair.metrics.sqnr_db)
        return sqnr_db

    def verdict(self, b_method: Method) -> str:
        if not self.pairs:
            return "No tensor of A matches one of B."
        if self.culprit is None:
            if all(pair.metrics.sqnr_db == math.inf for pair in self.pairs):
                return "Every matching tensor is identical."
            return f"No layer diverges: all stay above {CLEAN_DB:g} dB."
        name = located_name(b_method, self.tensor(self.culprit, "b"))
        sentence = (
            f"{_OPENINGS[self.outcome]} {name}, at {sqnr_text(self.pairs[self.culprit].metrics.sqnr_db)}."
        )
        if self.suspects and self.suspects != [module_of(b_method, self.tensor(self.culprit, "b"))]:
            first, last, count = self.suspects[0], self.suspects[-1], len(self.suspects)
            listed = (
                " or ".join(self.suspects) if count <= 3 else f"the {count} layers from {first} to {last}"
            )
            sentence += f" Look in {listed}."
        return sentence


def compare_tensors(
    a: Profile, b: Profile, comparison: MethodComparison, run: int = 0, progress: Progress | None = None
) -> Accuracy | None:
    """Of each side's `run`th run that logs tensors. None unless both have one, with a buffer that fits."""
    methods = comparison.a.method, comparison.b.method
    logged_a = run_tensors(a, methods[0], run)
    logged_b = run_tensors(b, methods[1], run) if logged_a.search.buffer else RunTensors()
    if logged_b.search.buffer is None:
        return None
    matches, pairs = pair_tensors(comparison, logged_a.tensors, logged_b.tensors), []
    with logged_a.reading() as read_a, logged_b.reading() as read_b:
        real_a = RealValues(methods[0].graph, logged_a.tensors, read_a)
        real_b = RealValues(methods[1].graph, logged_b.tensors, read_b)
        for done, (i, j) in enumerate(matches):
            report_step(progress, "Comparing tensors", done, len(matches))
            x, y = real_a(logged_a.tensors[i]), real_b(logged_b.tensors[j])
            # Integers whose scale is unknown say nothing about real numbers.
            if x is not None and y is not None and (x.dtype.kind == "f") == (y.dtype.kind == "f"):
                pairs.append(TensorPair(i, j, measure(x, y)))
    tensors = [logged_b.tensors[pair.b] for pair in pairs]
    judged = [at for at, tensor in enumerate(tensors) if _is_used(methods[1], tensor)]
    sqnr_db = np.array([pairs[at].metrics.sqnr_db for at in judged])
    outcome, place = judge(sqnr_db)
    graph, compared = methods[1].graph, {tensor.value for tensor in tensors}
    nodes = [] if place is None else unchecked_nodes(graph, tensors[judged[place]].value, compared)
    suspects = list(dict.fromkeys(filter(None, (graph.module[node] for node in nodes))))
    warning = _input_warning(a, b, methods[1], [(tensors[at], pairs[at].metrics) for at in judged], run)
    notices = [Notice("different-inputs", warning)] if warning else []
    if not has_records(comparison) and methods[0].instructions.name != methods[1].instructions.name:
        notices.append(Notice("few-pairs", "Few tensors can be matched without both records. Add them."))
    return Accuracy(
        logged_a, logged_b, pairs, outcome, None if place is None else judged[place], suspects, notices
    )


def node_sqnr(a: Profile, b: Profile, comparison: MethodComparison, side: Side) -> Floats:
    """In dB, for the nodes of `side`: NaN where nothing was compared."""
    method = comparison.timing(side).method
    accuracy = compare_tensors(a, b, comparison)
    return accuracy.node_sqnr(method, side) if accuracy else np.full(len(method.graph), np.nan)


def _is_used(method: Method, tensor: LoggedTensor) -> bool:
    """A norm's spare outputs, such as its means, lie near zero and harm nothing."""
    graph = method.graph
    return tensor.value < 0 or graph.consumers.counts[tensor.value] > 0 or tensor.value in graph.results


def _input_warning(
    a: Profile, b: Profile, method: Method, pairs: list[tuple[LoggedTensor, Distance]], run: int
) -> str:
    advice = "so the differences may say nothing about the models. Capture both with the same inputs."
    inputs = [(tensor, metrics) for tensor, metrics in pairs if tensor.place == Place.INPUT]
    for tensor, metrics in inputs:
        if metrics.sqnr_db < _SAME_INPUT_DB:
            return f"A and B ran on different inputs ({tensor.name}: {sqnr_text(metrics.sqnr_db)}), {advice}"
    digests = {_inputs_digest(a), _inputs_digest(b)}
    if run == 0 and None not in digests:
        return f"A and B ran on different inputs, by their manifests, {advice}" if len(digests) > 1 else ""
    is_constant = method.graph.is_constant
    first = next((pair for pair in pairs if pair[0].node < 0 or not is_constant[pair[0].node]), None)
    if not inputs and first and -math.inf < first[1].sqnr_db < _UNRELATED_DB:
        return (
            "A and B probably ran on different inputs: their very first tensors are unrelated "
            f"({first[0].name}: {sqnr_text(first[1].sqnr_db)}). If not, that layer is at fault."
        )
    return ""


def _inputs_digest(profile: Profile) -> str | None:
    return next((own.inputs_sha256 for own in MANIFEST.among(profile.side_files).values()), None)
