"""The ways to group cost centres, for hot spots and comparisons. Those with equal labels share a row."""

from collections.abc import Callable, Hashable
from enum import StrEnum
from functools import lru_cache

from etstudio.analysis.cost_centres import CentreKind, CostCentre
from etstudio.analysis.graph.repeats import repeats_of
from etstudio.analysis.labels import DELEGATE_OVERHEAD, source_text
from etstudio.analysis.timing import CPU_OPERATORS, OVERHEAD
from etstudio.model.graph import Frame
from etstudio.model.operators import category_of, kind_of
from etstudio.model.profile import CPU, Method
from etstudio.util.units import count_text
from etstudio.util.untracked import Untracked


class Label(Untracked, frozen=True):
    name: str
    detail: str = ""  # "" leaves it to the table, which counts what the row holds
    key: Hashable = None  # keeps rows of one name apart


class Grouping(StrEnum):
    """Each value is the name of its list in the JSON."""

    NODE = "hot_spots"
    REPEATED_LAYER = "repeated_layers"  # as NODE, with the same node of each numbered layer in one row
    LAYER = "rows"  # a module's own nodes; kernels and operators where there is no record
    OPERATOR = "operators"
    CATEGORY = "categories"
    BACKEND = "backends"
    PARTITION = "partition_shares"
    SOURCE_LINE = "source_lines"
    INSTRUCTION = "by_instruction"

    @property
    def heading(self) -> str:
        """What a row is."""
        return self.name.replace("_", " ").capitalize()


FRAMEWORK = Label("Framework overhead", "runtime and tracer")


def _by_node(method: Method, centre: CostCentre) -> Label:
    title = method.instructions.title[centre.instruction] if centre.instruction >= 0 else ""
    is_share = centre.kernel >= 0 and method.kernels.is_share[centre.kernel]
    backend = f"{centre.backend}, share of its call" if is_share else centre.backend
    number = f" #{centre.number}" if centre.number else ""
    match centre.kind:
        case CentreKind.NODE:
            module = method.graph.module[centre.node]
            if not module:
                return Label(centre.op + number, f"top level · {backend}", centre.node)
            return Label(module, f"{centre.op}{number} · {backend}", centre.node)
        case CentreKind.INSERTED:
            return Label(method.kernels.title[centre.kernel] + number, f"inserted · {backend}", centre)
        case CentreKind.UNLINKED if centre.kernel >= 0:
            return Label(
                method.kernels.label[centre.kernel], f"{title}, share" if is_share else title, centre
            )
        case CentreKind.UNLINKED:
            return Label(centre.op, f"instruction {centre.instruction} · {backend}", centre)
        case CentreKind.PARTITION:
            nodes = int(method.instructions.nodes.counts[centre.instruction])
            return Label(
                title, f"{count_text(nodes, 'node')}, timed as one" if nodes else "whole call", centre
            )
    return outside_nodes(centre)


def _by_repeated_layer(method: Method, centre: CostCentre) -> Label:
    if repeat := repeats_of(method).get(centre.node):
        return Label(repeat.path, f"{centre.op} · {repeat.layers} of them · {centre.backend}", repeat)
    return _by_node(method, centre)


def _by_operator(method: Method, centre: CostCentre) -> Label:
    if centre.kind == CentreKind.INSERTED:
        return Label(f"{method.kernels.title[centre.kernel]} (inserted)")
    return _named(centre.op) if centre.op else outside_nodes(centre)


def _by_category(method: Method, centre: CostCentre) -> Label:
    return _named(category_of(centre.op)) if centre.op else outside_nodes(centre)


def _by_backend(method: Method, centre: CostCentre) -> Label:
    if centre.kind == CentreKind.FRAMEWORK:
        return FRAMEWORK
    return _named(centre.backend if _is_delegated(centre) else CPU_OPERATORS)


def _by_partition(method: Method, centre: CostCentre) -> Label:
    if _is_delegated(centre):
        return Label(method.instructions.title[centre.instruction], key=centre.instruction)
    return _by_backend(method, centre)


def _by_source_line(method: Method, centre: CostCentre) -> Label:
    if centre.kind != CentreKind.NODE:
        return outside_nodes(centre)
    return _line_label(method.graph.source[centre.node])


@lru_cache(maxsize=4096)
def _line_label(frame: Frame | None) -> Label:
    return Label(source_text(frame), key=(frame.file, frame.line)) if frame else Label("No source line")


def outside_nodes(centre: CostCentre) -> Label:
    """For time that no node owns."""
    match centre.kind:
        case CentreKind.INSERTED:
            return Label("Inserted kernels")
        case CentreKind.PARTITION:
            return Label(f"{centre.backend} partitions")
        case CentreKind.DELEGATE_OTHER:
            return Label(centre.title or DELEGATE_OVERHEAD)
        case CentreKind.FRAMEWORK:
            return FRAMEWORK
    return Label("Not linked to a node")


def _is_delegated(centre: CostCentre) -> bool:
    return centre.backend not in (CPU, OVERHEAD)


@lru_cache(maxsize=4096)
def _named(name: str) -> Label:
    """Thousands of cost centres share a few labels."""
    return Label(name)


def name_across_builds(grouping: Grouping, op: str, backend: str) -> str:
    """The row of an operator in a comparison, where another lowering may have spelled it otherwise."""
    return {Grouping.OPERATOR: kind_of(op), Grouping.CATEGORY: category_of(op), Grouping.BACKEND: backend}[
        grouping
    ]


HOT_SPOT_LABELS: dict[Grouping, Callable[[Method, CostCentre], Label]] = {
    Grouping.NODE: _by_node,
    Grouping.REPEATED_LAYER: _by_repeated_layer,
    Grouping.OPERATOR: _by_operator,
    Grouping.CATEGORY: _by_category,
    Grouping.BACKEND: _by_backend,
    Grouping.PARTITION: _by_partition,
    Grouping.SOURCE_LINE: _by_source_line,
}
# Nodes, partitions and line numbers do not last from one build to the next.
COMPARED_GROUPINGS = (
    Grouping.LAYER,
    Grouping.OPERATOR,
    Grouping.CATEGORY,
    Grouping.BACKEND,
    Grouping.INSTRUCTION,
)
