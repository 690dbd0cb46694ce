"""Finds the exported node behind each of Vulkan's operators, by kind, shape and data flow.

Each operator starts with the nodes that could follow those of its producers, and keeps the ones that could
feed those of its consumers. Among equals, the order of the partition's handles decides.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from etstudio.backends.vulkan.calls import LAYOUT_CHANGE
from etstudio.backends.vulkan.flow import (
    CAST,
    LINEAR,
    RESHAPE,
    ExportedFlow,
    can_be_reshaped,
    first_shape,
    is_same_but_for_ones,
    is_same_shape,
    is_size,
    kind,
)
from etstudio.model.columns import NONE
from etstudio.model.graph import Graph, Shape
from etstudio.model.operators import Category, category_of
from etstudio.readers import limits

# Operators that stand for a pattern of nodes, and the kinds of node that such a pattern ends in.
PATTERN_ENDS = {"rms_norm": ("mul",), "apply_rotary_emb": ("add", "cat")}
_MAY_BE_INSERTED = (RESHAPE, CAST)
# Operators that look alike cost the square of their number. A model's have a few options each.
MOST_OPTIONS = 300_000
_LOOKS_PER_OPTION = 20  # Ruling a node out is that much cheaper than keeping it.


class _Edge(NamedTuple):
    source: "_Step"
    output: int
    reader: "_Step"
    slot: int


@dataclass(eq=False)
class _Step:
    """An operator, or one result of a pattern that has several."""

    operator: int
    kind: str
    shape: Shape | None
    inputs: list[int]
    sources: list[_Edge] = field(default_factory=list)
    readers: list[_Edge] = field(default_factory=list)
    options: list[int] = field(default_factory=list)
    is_loose: bool = False  # no option follows its producers
    adds_bias_of: "_Step | None" = None  # a product with no place for its bias, whose node it shares
    node: int = NONE


def match(planned: Graph, flow: ExportedFlow) -> dict[int, list[int]]:
    """By operator, its node. A pattern has the last node of each of its results."""
    return _Matcher(planned, flow).run()


class _Matcher:
    def __init__(self, planned: Graph, flow: ExportedFlow) -> None:
        self._planned, self._flow = planned, flow
        self._steps = list(_steps(planned))
        self._taken: set[int] = set()
        self._options = 0
        self._literals: dict[int, dict[str, Any]] = {}
        self._alike: dict[tuple[str, Shape | None, bool], list[int]] = {}

    def run(self) -> dict[int, list[int]]:
        certain = [step for step in self._steps if step.kind not in _MAY_BE_INSERTED]
        for step in certain:
            self._look_forwards(step)
        for step in reversed(certain):
            self._look_backwards(step)
        for step in sorted(certain, key=_turn):
            self._choose(step)
        for step in reversed(self._steps):
            if step.kind in _MAY_BE_INSERTED:
                self._choose_on_path(step)
        nodes: dict[int, list[int]] = {}
        for step in self._steps:
            if step.node != NONE:
                nodes.setdefault(step.operator, []).append(step.node)
        return nodes

    def _look_forwards(self, step: _Step) -> None:
        flow = self._flow
        edges = [edge for edge in step.sources if not edge.source.is_loose]
        known = [(edge, self._values(edge, edge.source.options)) for edge in edges]
        near: Iterable[int] = self._like(step)
        if known and step.kind not in PATTERN_ENDS:
            fewest = min((values for _, values in known), key=len)
            readers = {node for value in fewest for node in flow.destinations(value)}
            near = sorted((node for node in readers if self._fits(step, node)), key=flow.rank.__getitem__)
        options = [n for n in near if all(not own.isdisjoint(self._reads(edge, n)) for edge, own in known)]
        if not options and step.kind == "add" and [edge.source.kind for edge in edges] == [LINEAR]:
            step.options, step.adds_bias_of = edges[0].source.options, edges[0].source
            return
        if not options:
            step.is_loose = True
            options = _preferring(
                self._like(step), lambda n: any(own & self._reads(e, n) for e, own in known)
            )
        if not step.sources and step.kind not in PATTERN_ENDS:
            options = _preferring(options, flow.is_entry)
        if step.kind == "quantize" and len(options) > 1:  # Pairs that cancel out leave the last one.
            passed = {own for node in options for value in flow.inputs[node] for own in flow.sources(value)}
            options = _preferring(options, lambda node: passed.isdisjoint(flow.outputs[node]))
        step.options = self._with_its_literals(step, options)
        self._count(len(step.options) + len(options) // _LOOKS_PER_OPTION)

    def _look_backwards(self, step: _Step) -> None:
        for edge in step.readers:
            if len(step.options) > 1 and not edge.reader.is_loose:
                read = {value for node in edge.reader.options for value in self._reads(edge, node)}
                step.options = [n for n in step.options if self._values(edge, [n]) & read] or step.options
        if not step.readers:
            step.options = _preferring(step.options, self._flow.is_exit)

    def _choose(self, step: _Step) -> None:
        free = (node for node in step.options if node not in self._taken)
        if step.adds_bias_of:
            step.node = step.adds_bias_of.node
        elif step.is_loose:
            left = [node for node in free if self._joins(step.readers, step, node)]
            self._take(step, left[0] if len(left) == 1 else NONE)
        else:
            edges = step.sources + step.readers
            self._take(step, next((node for node in free if self._joins(edges, step, node)), NONE))

    def _choose_on_path(self, step: _Step) -> None:
        """Views in a row become the last of them, so a view is found from the operators on both sides."""
        flow, edges = self._flow, step.sources + step.readers
        after = next((edge for edge in step.readers if edge.reader.node != NONE), None)
        before = next((edge for edge in step.sources if edge.source.node != NONE), None)
        near: Iterable[int] = self._like(step)
        if after:
            near = {
                flow.maker[value] for value in self._reads(after, after.reader.node) if value in flow.maker
            }
        elif before:
            near = {
                n for value in self._values(before, [before.source.node]) for n in flow.destinations(value)
            }
        free = [
            n for n in near if n not in self._taken and self._fits(step, n) and self._joins(edges, step, n)
        ]
        if (
            self._planned.op[step.operator] == "view_copy"
        ):  # A view may become a squeeze, but not the reverse.
            free = [node for node in free if flow.graph.op[node] == "view_copy"]
        if not step.readers:
            free = _preferring(free, flow.is_exit)
        if not step.sources:
            free = _preferring(free, flow.is_entry)
        free = _preferring(free, lambda node: is_same_shape(step.shape, flow.shape(node)))
        self._count(len(free))
        self._take(step, max(free, key=flow.rank.__getitem__, default=NONE))

    def _count(self, options: int) -> None:
        self._options += options
        limits.enforce(self._options, MOST_OPTIONS, "ways to match a Vulkan partition's operators")

    def _take(self, step: _Step, node: int) -> None:
        step.node = node
        self._taken.add(node)

    def _joins(self, edges: list[_Edge], step: _Step, node: int) -> bool:
        """Whether the node is connected to those that were chosen for the step's neighbours."""
        for edge in edges:
            source, reader = (node if own is step else own.node for own in (edge.source, edge.reader))
            if NONE in (source, reader) or (edge.reader.is_loose and edge.reader is not step):
                continue
            if self._values(edge, [source]).isdisjoint(self._reads(edge, reader)):
                return False
        return True

    def _values(self, edge: _Edge, nodes: list[int]) -> set[int]:
        """What would flow along the edge, if its source were one of the nodes."""
        outputs = self._flow.outputs
        return {value for node in nodes for value in outputs[node][edge.output : edge.output + 1]}

    def _reads(self, edge: _Edge, node: int) -> set[int]:
        """What could flow along the edge, if its reader were the node."""
        flow, step = self._flow, edge.reader
        if step.kind in PATTERN_ENDS:
            return flow.cone(node)
        if step.adds_bias_of:
            return set(flow.outputs[node])
        inputs = flow.inputs[node]
        if len(inputs) == len(step.inputs) and flow.graph.op[node] == self._planned.op[step.operator]:
            return flow.sources(inputs[edge.slot])
        return {source for value in inputs for source in flow.sources(value)}

    def _like(self, step: _Step) -> list[int]:
        key, flow = (step.kind, step.shape, _may_be_reshaped(step)), self._flow
        if key not in self._alike:
            nodes = (node for own in _exported_kinds(step.kind) for node in flow.of_kind.get(own, ()))
            self._alike[key] = sorted((n for n in nodes if self._fits(step, n)), key=flow.rank.__getitem__)
        return self._alike[key]

    def _fits(self, step: _Step, node: int) -> bool:
        flow = self._flow
        if flow.kind[node] not in _exported_kinds(step.kind):
            return False
        if step.kind == "rms_norm" and not _scales_a_norm(flow, node):
            return False
        is_like = can_be_reshaped if _may_be_reshaped(step) else is_same_but_for_ones
        return is_like(step.shape, flow.shape(node))

    def _with_its_literals(self, step: _Step, nodes: list[int]) -> list[int]:
        if len(nodes) < 2:
            return nodes
        ours = self._planned.attributes(step.operator)
        for node in set(nodes) - self._literals.keys():
            self._literals[node] = self._flow.graph.attributes(node)
        misfits = [sum(ours.get(key, own) != own for key, own in self._literals[n].items()) for n in nodes]
        fewest = min(misfits)
        return [node for node, count in zip(nodes, misfits, strict=True) if count == fewest]


def _steps(planned: Graph) -> Iterator[_Step]:
    # By value: the nearest step that wrote it, and before that the nearest one that is surely exported.
    writers: dict[int, list[tuple[_Step, int]]] = {}
    for operator, op in enumerate(planned.op):
        inputs, outputs = planned.inputs[operator], planned.outputs[operator]
        if is_size(planned, operator) or not outputs:
            continue
        earlier = writers.get(inputs[0], []) if inputs else []
        if planned.target[operator] == LAYOUT_CHANGE:
            writers[outputs[0]] = earlier
            continue
        parts = [(inputs, outputs)]
        if op == "apply_rotary_emb" and len(inputs) > len(outputs) > 1:  # Queries and keys turn apart.
            parts = [([own], [result]) for own, result in zip(inputs, outputs, strict=False)]
        for read, written in parts:
            step = _Step(operator, kind(op), first_shape(planned, written), read)
            for slot, value in enumerate(read):
                for source, output in writers.get(value, ()):
                    edge = _Edge(source, output, step, slot)
                    source.readers.append(edge)
                    step.sources += [edge] if source.kind not in _MAY_BE_INSERTED else []
            surely = [own for own in earlier if own[0].kind not in _MAY_BE_INSERTED]
            for output, value in enumerate(written):
                writers[value] = [(step, output), *(surely if step.kind in _MAY_BE_INSERTED else ())]
            yield step


def _turn(step: _Step) -> tuple[bool, bool]:
    """Steps with one option choose first, so that no other takes it."""
    own = step.adds_bias_of or step
    return own.is_loose, len(own.options) > 1


def _may_be_reshaped(step: _Step) -> bool:
    """A product or a pattern may take in the view after it, and views merge across unary operators."""
    if step.kind == RESHAPE:
        return any(_is_unary(edge.reader) for edge in step.readers)
    return step.kind in (LINEAR, "apply_rotary_emb") or _is_unary(step)


def _is_unary(step: _Step) -> bool:
    is_elementwise = category_of(step.kind) in (Category.ACTIVATION, Category.ELEMENTWISE)
    return (is_elementwise and len(step.inputs) == 1) or step.kind in (CAST, "clone")


def _exported_kinds(planned_kind: str) -> tuple[str, ...]:
    return (LINEAR, "bmm") if planned_kind == LINEAR else PATTERN_ENDS.get(planned_kind, (planned_kind,))


def _scales_a_norm(flow: ExportedFlow, node: int) -> bool:
    """Whether it multiplies the product of something and an rsqrt."""
    factors = (flow.maker.get(own) for value in flow.inputs[node] for own in flow.sources(value))
    products = [maker for maker in factors if maker is not None and flow.kind[maker] == "mul"]
    inner = (own for product in products for value in flow.inputs[product] for own in flow.sources(value))
    return any(flow.kind[flow.maker[value]] == "rsqrt" for value in inner if value in flow.maker)


def _preferring(nodes: list[int], is_better: Callable[[int], bool]) -> list[int]:
    return nodes if len(nodes) < 2 else list(filter(is_better, nodes)) or nodes
