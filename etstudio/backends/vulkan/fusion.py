"""All the exported nodes whose work each of Vulkan's operators does."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from etstudio.backends.vulkan.calls import LAYOUT_CHANGE
from etstudio.backends.vulkan.flow import (
    ATTENTION,
    BATCH_NORM,
    CACHE_UPDATE,
    CAST,
    CLAMP,
    LINEAR,
    RESHAPE,
    ExportedFlow,
    first_shape,
    is_same_shape,
    is_size,
    kind,
    reach,
)
from etstudio.backends.vulkan.matching import PATTERN_ENDS, match
from etstudio.model.graph import Graph
from etstudio.model.operators import QUANTIZATION

_TAKE_FOLLOWERS = ("convolution", LINEAR, "bmm", "add", "cat", CLAMP, "pixel_shuffle")
_SQUEEZED = ("relu", "gelu")  # Export wraps these in views that take the 1s out of their shape.


class Origins(NamedTuple):
    nodes: dict[int, list[int]]  # by operator: its main node, then those fused into it
    inserted: set[int]  # operators that no node asked for
    dropped: set[int]  # nodes that need no operator
    is_complete: bool  # every operator that does work is explained


def origins(planned: Graph, graph: Graph, nodes: Sequence[int]) -> Origins:
    flow = ExportedFlow(graph, nodes)
    fuser = _Fuser(planned, flow, match(planned, flow))
    for claim in (fuser.followers, fuser.leaders, fuser.pattern):
        for operator, own in fuser.nodes.items():
            found = claim(operator)
            own += found
            fuser.taken.update(found)
    inserted = {at for at, target in enumerate(planned.target) if target == LAYOUT_CHANGE}
    for operator in sorted(set(range(len(planned))) - fuser.nodes.keys()):
        if kind(planned.op[operator]) == CAST and fuser.promotes(operator):
            inserted.add(operator)
        elif kind(planned.op[operator]) == RESHAPE and (wrapped := fuser.wrapped_by(operator)):
            fuser.nodes[operator] = wrapped
    dropped = {node for node in nodes if node not in flow.rank or fuser.is_dropped(node)}
    unexplained = set(range(len(planned))) - fuser.nodes.keys() - inserted
    is_complete = all(is_size(planned, at) or kind(planned.op[at]) == RESHAPE for at in unexplained)
    return Origins(fuser.nodes, inserted, dropped, is_complete)


class _Fuser:
    def __init__(self, planned: Graph, flow: ExportedFlow, nodes: dict[int, list[int]]) -> None:
        self._planned, self._flow, self.nodes = planned, flow, nodes
        self.taken = {node for own in nodes.values() for node in own}

    def followers(self, operator: int) -> list[int]:
        """The batch norm, activation, quantize and view after it, as far as its arguments show them."""
        flow, node = self._flow, self.nodes[operator][0]
        if flow.kind[node] not in _TAKE_FOLLOWERS:
            return []
        literals = self._planned.attributes(operator)
        kinds = {BATCH_NORM} if flow.kind[node] == "convolution" else set()
        if "output_min" in literals or literals.get("activation", "none") != "none":
            kinds.add(CLAMP)
        if "output_scale" in literals:
            kinds.add("quantize")
        if not is_same_shape(first_shape(self._planned, self._planned.outputs[operator]), flow.shape(node)):
            kinds.add(RESHAPE)
        chain, kept = [node], 1
        while kinds and len(users := flow.users(chain[-1])) == 1 and self._is_passed(users[0]):
            chain.append(users[0])
            if flow.kind[users[0]] in kinds:
                kinds.remove(flow.kind[users[0]])
                kept = len(chain)
        return chain[1:kept]

    def leaders(self, operator: int) -> list[int]:
        """Earlier views, a cache's updates, or the conversions of its inputs and its weight's transpose."""
        flow, node = self._flow, self.nodes[operator][0]
        if flow.kind[node] == RESHAPE:
            return self._before(node, self.is_dropped)
        if flow.kind[node] == ATTENTION:
            return self._before(node, lambda own: flow.graph.op[own].startswith(CACHE_UPDATE))
        is_quantized = "q8" in (name := self._planned.target[operator]) or "q4" in name or "qcs" in name
        if not is_quantized and flow.kind[node] not in ("convolution", LINEAR, "bmm"):
            return []
        return self._before(
            node,
            lambda own: (
                own in flow.may_vanish
                and (flow.graph.op[own] in QUANTIZATION or flow.is_weight_of(own, node))
            ),
        )

    def pattern(self, operator: int) -> list[int]:
        if kind(self._planned.op[operator]) not in PATTERN_ENDS:
            return []
        flow, found = self._flow, list[int]()
        for end in self.nodes[operator]:
            cone = flow.cone(end)
            found += self._before(end, lambda own: not cone.isdisjoint(flow.outputs[own]))  # noqa: B023
        return list(dict.fromkeys(found))

    def promotes(self, cast: int) -> bool:
        """Export casts the operands of a binary operator to one type."""
        return any(len(self._planned.inputs[user]) == 2 for user in self._neighbours(cast, forwards=True))

    def wrapped_by(self, view: int) -> list[int]:
        near = self._neighbours(view, forwards=True) + self._neighbours(view, forwards=False)
        return [self.nodes[at][0] for at in near if self._planned.op[at] in _SQUEEZED and at in self.nodes][
            :1
        ]

    def is_dropped(self, node: int) -> bool:
        return self._is_passed(node) and self._flow.kind[node] not in (CLAMP, BATCH_NORM)

    def _is_passed(self, node: int) -> bool:
        return node not in self.taken and node in self._flow.may_vanish

    def _before(self, node: int, is_member: Callable[[int], bool]) -> list[int]:
        return reach([node], self._flow.makers, lambda own: own not in self.taken and is_member(own))[1:]

    def _neighbours(self, operator: int, forwards: bool) -> list[int]:
        """Its users or its makers, looking through layout changes."""
        planned = self._planned

        def adjacent(at: int) -> list[int]:
            if forwards:
                return [user for value in planned.outputs[at] for user in planned.consumers[value]]
            return [maker for maker in planned.values.producer[planned.inputs[at]].tolist() if maker >= 0]

        passed = reach([operator], adjacent, lambda at: planned.target[at] == LAYOUT_CHANGE)
        return [own for at in passed for own in adjacent(at) if planned.target[own] != LAYOUT_CHANGE]
