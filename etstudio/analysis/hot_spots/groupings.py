"""The ways to group homes. Homes with equal labels share a row."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

from etstudio.analysis.categories import category_of
from etstudio.analysis.hot_spots.homes import Home, Kind
from etstudio.analysis.records import Untracked
from etstudio.analysis.timing import CPU_OPERATORS
from etstudio.analysis.units import count_text
from etstudio.analysis.wording import DELEGATE_OVERHEAD, kernel_label, source_text
from etstudio.model.graph import Frame
from etstudio.model.profile import Method


class Label(Untracked, frozen=True):
    name: str
    detail: str = ""  # "" leaves it to the table, which counts what the row holds
    key: Hashable = None  # keeps rows of one name apart


class Grouping(NamedTuple):
    title: str
    label: Callable[[Method, Home], Label]


FRAMEWORK = Label("Framework overhead", "runtime and tracer")


def _by_node(method: Method, home: Home) -> Label:
    title = method.instructions.title[home.instruction] if home.instruction >= 0 else ""
    is_share = home.kernel >= 0 and method.kernels.is_share[home.kernel]
    backend = f"{home.backend}, share of its call" if is_share else home.backend
    number = f" #{home.number}" if home.number else ""
    match home.kind:
        case Kind.NODE:
            module = method.graph.module[home.node]
            if not module:
                return Label(home.op + number, f"top level · {backend}", home.node)
            return Label(module, f"{home.op}{number} · {backend}", home.node)
        case Kind.INSERTED:
            return Label(method.kernels.title[home.kernel] + number, f"inserted · {backend}", home)
        case Kind.UNLINKED if home.kernel >= 0:
            return Label(kernel_label(method, home.kernel), f"{title}, share" if is_share else title, home)
        case Kind.UNLINKED:
            return Label(home.op, f"instruction {home.instruction} · {backend}", home)
        case Kind.PARTITION:
            nodes = int(method.instructions.nodes.counts[home.instruction])
            return Label(title, f"{count_text(nodes, 'node')}, timed as one" if nodes else "whole call", home)
    return outside_nodes(home)


def _by_operator(method: Method, home: Home) -> Label:
    if home.kind == Kind.INSERTED:
        return Label(f"{method.kernels.title[home.kernel]} (inserted)")
    return Label(home.op) if home.op else outside_nodes(home)


def _by_category(method: Method, home: Home) -> Label:
    return Label(category_of(home.op)) if home.op else outside_nodes(home)


def _by_backend(method: Method, home: Home) -> Label:
    if home.kind == Kind.FRAMEWORK:
        return FRAMEWORK
    return Label(home.backend if _is_delegated(home) else CPU_OPERATORS)


def _by_partition(method: Method, home: Home) -> Label:
    if _is_delegated(home):
        return Label(method.instructions.title[home.instruction], key=home.instruction)
    return _by_backend(method, home)


def _by_source_line(method: Method, home: Home) -> Label:
    if home.kind != Kind.NODE:
        return outside_nodes(home)
    return _line_label(method.graph.source[home.node])


@lru_cache(maxsize=4096)
def _line_label(frame: Frame | None) -> Label:
    return Label(source_text(frame), key=(frame.file, frame.line)) if frame else Label("No source line")


def outside_nodes(home: Home) -> Label:
    """For time that no node owns."""
    match home.kind:
        case Kind.INSERTED:
            return Label("Inserted kernels")
        case Kind.PARTITION:
            return Label(f"{home.backend} partitions")
        case Kind.DELEGATE_OTHER:
            return Label(DELEGATE_OVERHEAD)
        case Kind.FRAMEWORK:
            return FRAMEWORK
    return Label("Not linked to a node")


def _is_delegated(home: Home) -> bool:
    return home.kernel >= 0 or home.kind in (Kind.PARTITION, Kind.DELEGATE_OTHER)


# By the name of each one's list in the JSON report.
GROUPINGS = {
    "hot_spots": Grouping("Node", _by_node),
    "operators": Grouping("Operator", _by_operator),
    "categories": Grouping("Category", _by_category),
    "backends": Grouping("Backend", _by_backend),
    "partition_shares": Grouping("Partition", _by_partition),
    "source_lines": Grouping("Source line", _by_source_line),
}
