"""Identical layers: modules that run the same operators with the same arguments on the same shapes."""

from typing import NamedTuple

from etstudio.analysis.timing import Timing
from etstudio.model.columns import numbered
from etstudio.model.graph import Graph
from etstudio.util.cache import cached_with_argument


class IdenticalTimes(NamedTuple):
    """Ticks per typical run."""

    own: float
    median: float
    fastest: str
    slowest: str


@cached_with_argument
def identical_modules(graph: Graph) -> dict[str, list[str]]:
    """For each repeated module, all that are identical to it. A wrapper gives way to the module in it."""
    modules = graph.modules
    wrappers = {
        parent
        for path, nodes in modules.items()
        if len(modules.get(parent := path.rpartition(".")[0], ())) == len(nodes)
    }
    work = kinds_of_work(graph) if modules else []
    alike: dict[tuple[int, ...], list[str]] = {}
    for path, nodes in modules.items():
        if path not in wrappers:
            alike.setdefault(tuple([work[node] for node in nodes]), []).append(path)
    return {path: paths for paths in alike.values() if len(paths) > 1 for path in paths}


def identical_times(timing: Timing, path: str, identical: list[str]) -> IdenticalTimes | None:
    """None unless this module and another of its kind have a time."""
    times = timing.typical_modules
    timed = sorted((other for other in identical if other in times), key=times.__getitem__)
    if path not in times or len(timed) < 2:
        return None
    middle = len(timed) // 2
    median = (times[timed[middle]] + times[timed[~middle]]) / 2
    return IdenticalTimes(times[path], median, timed[0], timed[-1])


@cached_with_argument
def kinds_of_work(graph: Graph) -> list[int]:
    """A number for each node, equal for the same operator with the same arguments on the same shapes."""
    _, tensor = numbered(zip(graph.values.dtype, graph.values.shape, strict=True))
    tensors, offsets = tensor[graph.inputs.items].tolist(), graph.inputs.offsets.tolist()
    inputs = (tuple(tensors[offsets[node] : offsets[node + 1]]) for node in range(len(graph)))
    kinds: list[int] = numbered(zip(graph.target, graph.literals, inputs, strict=True))[1].tolist()
    return kinds
