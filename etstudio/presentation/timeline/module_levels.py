"""No dump logs modules: a module's span is a stretch of operators and kernels that all belong to it."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from etstudio.model.columns import NONE, Ints, ints, numbered
from etstudio.model.graph import Graph, common_module
from etstudio.model.operators import is_quantization
from etstudio.model.profile import Method
from etstudio.presentation.timeline.spans import Spans, Track, stretches

_ROOT = 0
_WRAPPER_SHARE = 0.8


class ModuleLevels:
    """The modules of a method's instructions and kernels, by depth. `layers.3` is one level, not two."""

    def __init__(self, method: Method) -> None:
        graph = method.graph
        whole = _whole_partitions(method)
        own_paths, codes = numbered(["", *graph.module, *whole.values()])
        of_node = np.append(codes[1 : len(graph) + 1], NONE)
        of_node[_strays(graph)] = NONE
        self._of_instruction = of_node[method.instructions.primary]
        self._of_instruction[method.partitions] = NONE
        self._of_instruction[list(whole)] = codes[len(graph) + 1 :]
        self._of_kernel = of_node[method.kernels.primary]
        work = np.concatenate([self._of_instruction, self._of_kernel])
        work = work[work != NONE]

        self.paths, parent = _tree(own_paths)
        self._innermost = np.full(len(own_paths), NONE)
        self._innermost[work[work != _ROOT]] = work[work != _ROOT]
        self._levels = _ancestors(self._innermost, parent)
        self.depth = len(self._levels)
        # How many outer levels tell little, since one module, such as `model`, holds nearly all the work.
        largest = (np.bincount(level[work] + 1)[1:].max() for level in self._levels)
        self.wrappers = sum(1 for _ in takewhile(lambda count: count > _WRAPPER_SHARE * len(work), largest))

    def spans(self, events: list[Spans], levels: range, block_starts: Ints) -> list[Spans]:
        """A row for each level. The first also shows shallower modules, and the last the innermost ones."""
        start, end, own = self._work(events)
        block_key = block_starts.searchsorted(start, side="right") * (len(self.paths) + 1)
        rows = []
        for level in range(levels.start, min(levels.stop, self.depth)):
            modules = self._levels[level]
            if level == levels[-1] != levels[0]:
                modules = np.where(modules == NONE, NONE, self._innermost)
            if level == levels[0]:
                modules = np.where(modules == NONE, self._innermost, modules)
            module = modules[own]
            first, stop = stretches(block_key + module)  # No span runs on into the next block.
            first, last = first[module[first] != NONE], stop[module[first] != NONE] - 1
            rows.append(
                Spans(Track.MODULES, start[first], end[last] - start[first], start[first], module[first])
            )
        return rows

    def _work(self, events: list[Spans]) -> tuple[Ints, Ints, Ints]:
        """Start, end and module of the events that have a node. The others interrupt no module."""
        of_item = {Track.INSTRUCTIONS: self._of_instruction, Track.KERNELS: self._of_kernel}
        start = np.concatenate([ints(), *(spans.start for spans in events)])
        ticks = np.concatenate([ints(), *(spans.ticks for spans in events)])
        own = np.concatenate([ints(), *(of_item[spans.track][spans.item] for spans in events)])
        order = np.argsort(start, kind="stable")
        order = order[own[order] != NONE]
        start, end = start[order], start[order] + ticks[order]
        end[:-1] = np.minimum(end[:-1], start[1:])  # A nested event ends the one around it.
        return start, end, own[order]


def module_ticks(method: Method, path: str, run: int) -> int | None:
    """The time of a module's nodes in one run; None if none of them was timed."""
    centres = method.cost_centres
    own = np.isin(centres.node, method.graph.modules[path]) & centres.ran[run]
    return int(centres.ticks[run, own].sum()) if own.any() else None


def _tree(own_paths: Sequence[str]) -> tuple[list[str], Ints]:
    """The paths with those around them added, and each one's parent. Containers are passed over."""
    paths, places, parents = list(own_paths), {path: at for at, path in enumerate(own_paths)}, []
    for path in paths:  # It grows as parents are met.
        outer, _, step = path.rpartition(".")
        if step.isdigit() and not outer.rpartition(".")[2].isdigit():
            outer = outer.rpartition(".")[0]
        if outer not in places:
            places[outer] = len(paths)
            paths.append(outer)
        parents.append(places[outer] if outer else NONE)
    return paths, ints(parents)


def _ancestors(modules: Ints, parent: Ints) -> Ints:
    """Levels by modules, outermost first."""
    upward = [modules]
    while (upward[-1] != NONE).any():
        upward.append(np.where(upward[-1] == NONE, NONE, parent[upward[-1]]))
    depth = (np.array(upward) != NONE).sum(axis=0)
    steps_up = np.maximum(depth - 1 - np.arange(len(upward) - 1)[:, None], -1)  # The last step is empty.
    return np.take_along_axis(np.array(upward), steps_up, axis=0)


def _strays(graph: Graph) -> list[int]:
    """Quantization leaves its nodes in the root module, wherever they work."""
    return [node for node, path in enumerate(graph.module) if not path and is_quantization(graph.op[node])]


def _whole_partitions(method: Method) -> dict[int, str]:
    """For each partition with no linked kernel, the module that holds all of it."""
    linked = set(method.kernels.instruction[method.kernels.primary != NONE].tolist())
    modules = method.graph.module
    return {
        partition: common_module({modules[node] for node in nodes})
        for partition in method.partitions
        if partition not in linked and (nodes := method.instructions.nodes[partition])
    }
