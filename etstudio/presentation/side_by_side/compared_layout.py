"""The rows of two profiles: a pair in each, with what differs between the two below it."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

from etstudio.comparison import MethodComparison
from etstudio.model.columns import Ragged
from etstudio.model.profile import Method
from etstudio.presentation.side_by_side.builder import RowBuilder, idle_nodes
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.presentation.side_by_side.pairing import Pair, paired_sections
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRow, AlignedRowKind


class ComparedLayout(RowBuilder):
    def __init__(self, comparison: MethodComparison) -> None:
        super().__init__()
        self.causes: dict[int, list[str]] = {}  # by row
        self._comparison = comparison
        methods = comparison.a.method, comparison.b.method
        self._graphs = [method.graph for method in methods]
        self._idle = [idle_nodes(method) for method in methods]
        self._traits = [_node_traits(method) for method in methods]
        self._causes_by_traits: dict[Hashable, list[str]] = {}
        for section in paired_sections(comparison):
            with self.heading(section.partition, section.column):
                self._add_pairs(section.pairs)

    def _add_pairs(self, pairs: list[Pair]) -> None:
        idle: list[AlignedRow] = []
        for left, right in pairs:
            if self._is_idle(left, LEFT) and self._is_idle(right, RIGHT):
                idle.append(AlignedRow(AlignedRowKind.BRIEF, left, right))
                continue
            self.fold(idle)
            idle = []
            self._add_caption(left, right)
            self.add_joined(left, right)
            if left and right and (causes := self._causes_of(left, right)):
                self.causes[len(self.rows) - 1] = causes
                self.rows.append(AlignedRow(AlignedRowKind.CHANGE))
        self.fold(idle)

    def _is_idle(self, item: Item | None, column: int) -> bool:
        return not item or (item.kind == ItemKind.NODE and self._idle[column][item.number])

    def _add_caption(self, left: Item | None, right: Item | None) -> None:
        item, graph = right or left, self._graphs[RIGHT if right else LEFT]
        if item and item.kind == ItemKind.NODE:
            module = caption_module(self._comparison, graph.module[item.number], is_of_b=bool(right))
            frame = graph.source[item.number]
            if module or frame:  # By its text, since line numbers shift between exports.
                self.caption((module, frame and frame.text), left, right)

    def _causes_of(self, left: Item, right: Item) -> list[str]:
        if left.kind == right.kind == ItemKind.NODE:
            key = self._traits[LEFT][left.number], self._traits[RIGHT][right.number]
            if key not in self._causes_by_traits:
                self._causes_by_traits[key] = self._comparison.causes(left.number, right.number)
            return self._causes_by_traits[key]
        if left.kind == right.kind == ItemKind.KERNEL:
            return self._comparison.kernel_causes(left.number, right.number)
        return []


def caption_module(comparison: MethodComparison, path: str, is_of_b: bool) -> str:
    return path if is_of_b else comparison.matching.title_of_a(path)


def _node_traits(method: Method) -> list[Hashable]:
    """All that a cause can depend on. A deep model repeats a few of them, and causes are slow to find."""
    graph, links, kernels = method.graph, method.links, method.kernels
    return list(
        zip(
            graph.op,
            graph.literals,
            links.status.tolist(),
            method.backend_of_node,
            _looked_up(graph.inputs, graph.values.shape),
            _looked_up(graph.outputs, list(zip(graph.values.dtype, graph.values.shape, strict=True))),
            _looked_up(method.kernels_of_node, list(zip(kernels.title, kernels.variant, strict=True))),
            strict=True,
        )
    )


def _looked_up(lists: Ragged, table: Sequence[Hashable]) -> list[tuple[Hashable, ...]]:
    found = tuple(map(table.__getitem__, lists.items.tolist()))
    return [found[start:stop] for start, stop in pairwise(lists.offsets.tolist())]
