"""The one selection. Whatever was chosen, it names the nodes, instructions and kernels that go with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Flags, Ints, among, ints
from etstudio.model.profile import InstructionKind, Method, Part


@dataclass(frozen=True)
class Selection:
    """`instructions` are selected whole; a selected kernel or node does not select its partition."""

    kind: Literal["none", "nodes", "module", "instructions", "kernels", "range"] = "none"
    nodes: tuple[int, ...] = ()
    instructions: tuple[int, ...] = ()
    kernels: tuple[int, ...] = ()
    module: str | None = None
    time_range: tuple[int, int] | None = None  # start and end on the profile's axis

    def __bool__(self) -> bool:
        return self.kind != "none"

    @property
    def has_items(self) -> bool:
        """A range or a table row can be selected, and yet hold nothing."""
        return bool(self.nodes or self.instructions or self.kernels)


def select_nodes(method: Method, nodes: Iterable[int]) -> Selection:
    chosen = _distinct(nodes)
    own = method.links.instruction[ints(chosen)]
    operators = own[own != method.links.partition[ints(chosen)]]
    return Selection("nodes", chosen, _distinct(operators), _distinct(method.kernels_of_node.gather(chosen)))


def select_module(method: Method, path: str) -> Selection:
    nodes = method.graph.modules.get(path, []) if path else range(len(method.graph))
    return replace(select_nodes(method, nodes), kind="module", module=path)


def select_events(method: Method, instructions: Iterable[int] = (), kernels: Iterable[int] = ()) -> Selection:
    """Whole instructions, partitions among them, and single kernels."""
    whole = _distinct(instructions)
    inside = np.flatnonzero(among(method.kernels.instruction, whole))
    chosen = _distinct(np.concatenate([inside, ints(list(kernels))]))
    nodes = np.concatenate([method.instructions.nodes.gather(whole), method.kernels.nodes.gather(chosen)])
    return Selection("instructions" if whole else "kernels", _distinct(nodes), whole, chosen)


def select_centres(method: Method, centres: Iterable[int]) -> Selection:
    """A table row. The rest of a delegate call selects its partition."""
    chosen = ints(list(centres))
    kernel = method.cost_centres.kernel[chosen]
    return select_events(method, method.cost_centres.instruction[chosen][kernel == NONE], kernel)


def select_culprits(method: Method, centres: Ints | Sequence[int]) -> Selection:
    """Their nodes if each has one, so that the graph leads; else their events."""
    nodes = method.cost_centres.node[ints(centres)]
    if not len(nodes):
        return Selection()
    selection = select_nodes(method, nodes) if (nodes >= 0).all() else select_centres(method, centres)
    return selection if selection.has_items else Selection()


def select_range(method: Method, start: int, end: int) -> Selection:
    """The events that overlap the range; a partition as a whole only if it lies inside or has no kernels."""
    calls, events = method.calls, method.kernel_calls
    near = calls.near(start, end)
    starts, ends, ids = calls.start[near], calls.start[near] + calls.ticks[near], calls.instruction[near]
    is_whole = ((starts >= start) & (ends <= end)) | (
        (ends > start) & ~np.isin(ids, method.kernels.instruction)
    )
    inner = events.of(near)
    touched = (events.start[inner] < end) & (events.start[inner] + events.ticks[inner] >= start)
    chosen = select_events(method, ids[is_whole], events.kernel[inner][touched])
    return replace(chosen, kind="range", time_range=(start, end))


def select_named(method: Method, name: str) -> Selection:
    """A node or a module; empty if there is neither."""
    if name in method.graph.modules:
        return select_module(method, name)
    return select_nodes(method, [method.graph.name.index(name)]) if name in method.graph.name else Selection()


def select_hottest(timing: Timing) -> Selection:
    """What the first screen shows: the hottest node, or a hotter call that has no timed node."""
    method, centres = timing.method, timing.method.cost_centres
    nodes = np.nan_to_num(timing.typical_nodes)
    has_node = np.isin(centres.instruction, centres.instruction[centres.node >= 0])
    nodeless = np.where(~has_node & (centres.part != Part.FRAMEWORK), timing.typical_centres, 0)
    if nodeless.max(initial=0) > nodes.max(initial=0):
        return select_centres(method, [int(nodeless.argmax())])
    return select_nodes(method, [int(nodes.argmax())]) if nodes.any() else Selection()


def selected_centres(method: Method, selection: Selection) -> Flags:
    centres = method.cost_centres
    return among(centres.instruction, selection.instructions) | among(centres.kernel, selection.kernels)


def touched_partitions(method: Method, selection: Selection) -> tuple[int, ...]:
    """The partitions that are selected, or hold something that is."""
    whole = ints(selection.instructions)
    delegates = whole[method.instructions.kind[whole] == InstructionKind.DELEGATE]
    holders = (
        method.links.partition[ints(selection.nodes)],
        method.kernels.instruction[ints(selection.kernels)],
    )
    return _distinct(np.concatenate([delegates, *holders]))


def _distinct(indices: Iterable[int] | Ints) -> tuple[int, ...]:
    distinct = set(indices.tolist() if isinstance(indices, np.ndarray) else map(int, indices))
    return tuple(sorted(distinct - {NONE}))
