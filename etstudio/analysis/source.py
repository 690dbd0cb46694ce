"""The model's source lines, as the record's stack traces name them, with their nodes and costs."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etstudio.analysis.costs import Costs
from etstudio.analysis.metrics import TIME, Metric
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Ragged, numbered
from etstudio.model.graph import Frame, Graph


class SourceLine(NamedTuple):
    """Amounts are per typical run, and NaN where no node of the line has one."""

    text: str  # as the record holds it
    own: float  # of the nodes whose source is this line; these add up, as in the hot spots
    total: float  # of every node with this line in its stack


class SourceLines:
    def __init__(self, timing: Timing, metric: Metric = TIME) -> None:
        graph = timing.method.graph
        self.costs = Costs(timing, metric)
        # A deep model has thousands of nodes, but few stacks.
        self._stacks, self._stack_of_node = numbered(zip(graph.stack, graph.source, strict=True))

    @cached_property
    def files(self) -> dict[str, dict[int, SourceLine]]:
        """By path as recorded, and by line number."""
        stack_of_centre = np.append(self._stack_of_node, NONE)[self.costs.node]
        of_stack = self.costs.by_group(stack_of_centre, len(self._stacks)).tolist()
        files: dict[str, dict[int, SourceLine]] = defaultdict(dict)
        for (stack, source), amount in zip(self._stacks, of_stack, strict=True):
            for place, text in {_place(frame): frame.text for frame in stack}.items():
                file, number = place
                line = files[file].get(number) or SourceLine(text, np.nan, np.nan)
                own = _added(line.own, amount) if source and _place(source) == place else line.own
                files[file][number] = SourceLine(line.text, own, _added(line.total, amount))
        return dict(files)

    def nodes_at(self, file: str, line: int) -> list[int]:
        """The line's own nodes; for a line that only calls others, all the nodes under it."""
        own = [at for at, (_, source) in enumerate(self._stacks) if source and _place(source) == (file, line)]
        under = [at for at, (stack, _) in enumerate(self._stacks) if (file, line) in map(_place, stack)]
        nodes = Ragged.places(self._stack_of_node, len(self._stacks))
        return sorted(nodes.gather(own or under).tolist())

    def leading_node(self, nodes: tuple[int, ...]) -> int | None:
        """The hottest of these that has a stack."""
        stacks, amounts = self.costs.method.graph.stack, np.nan_to_num(self.costs.of_nodes, nan=-1)
        return max((node for node in nodes if stacks[node]), key=lambda node: amounts[node], default=None)


def user_first_stack(graph: Graph, node: int) -> list[Frame]:
    """The user's own frame, then its callers from the inside out, then the frames of torch below it."""
    frames, source = graph.stack[node][::-1], graph.source[node]
    own = frames.index(source) if source in frames else 0
    return [*frames[own:], *frames[:own][::-1]]


def _place(frame: Frame) -> tuple[str, int]:
    return frame.file, frame.line


def _added(total: float, amount: float) -> float:
    return amount if np.isnan(total) else total if np.isnan(amount) else total + amount
