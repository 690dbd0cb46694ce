"""The words on each box, and the room they need. Widths are estimates: no font is at hand here."""

from typing import NamedTuple

from etstudio.analysis.labels import STATUS_TITLES, short_module
from etstudio.layout.grouping import GraphGrouping, GroupKind
from etstudio.layout.outline import Child, Group, Outline, nodes_of
from etstudio.layout.placement import Size
from etstudio.model.columns import NONE
from etstudio.model.profile import ABSORBED, Method, NodeStatus
from etstudio.util.units import count_text

NODE_HEIGHT_PX = 38
GROUP_HEIGHT_PX = 44
PORT_HEIGHT_PX = 18
TITLE_LETTER_PX = 7.4
SMALL_LETTER_PX = 5.7


_TIME_PX = 58
_NARROWEST_PX, _WIDEST_PX = 144, 304
_SHORT_STATUS = {**STATUS_TITLES, NodeStatus.FOLDED: "folded", NodeStatus.IN_PARTITION: "in partition"}


class Port(NamedTuple):
    """Where data enters or leaves a group."""

    values: tuple[int, ...]  # several where a group has too many to show
    is_input: bool


Item = Group | Port | int  # or a node


class Caption(NamedTuple):
    title: str
    note: str = ""  # after the title
    detail: str = ""  # on the second line
    tag: str = ""  # at the end of the second line


def caption(outline: Outline, item: Item, holder: Group) -> Caption:
    method, graph = outline.method, outline.method.graph
    if isinstance(item, Group):
        return _group_caption(method, item)
    if isinstance(item, Port):
        if len(item.values) > 1:
            return Caption(count_text(len(item.values), "input" if item.is_input else "output"))
        value = item.values[0]
        name = graph.values.name[value] if graph.values.producer[value] == NONE else ""
        word = "output" if holder is outline.root and not item.is_input else name
        return Caption(f"{word}  {graph.values.text(value)}".strip() or graph.values.name[value])
    tag = "" if outline.grouping == GraphGrouping.PARTITION else _backend_tag(method, item)
    return Caption(graph.op[item], _module_note(method, item, holder), graph.output_text(item), tag)


def status_text(method: Method, node: int) -> str:
    """What stands in place of a time. With no runs at all, that goes without saying."""
    status = method.links.status_of(node)
    is_news = status in ABSORBED or (len(method.runs) and status != NodeStatus.CONTROL_FLOW)
    return _SHORT_STATUS[NodeStatus.NOT_RUN if status == NodeStatus.TIMED else status] if is_news else ""


def box_size(outline: Outline, item: Item, holder: Group) -> Size:
    words = caption(outline, item, holder)
    if isinstance(item, Port):
        return min(_rounded(len(words.title) * SMALL_LETTER_PX + 14), _WIDEST_PX), PORT_HEIGHT_PX
    first = len(words.title) * TITLE_LETTER_PX + len(words.note) * SMALL_LETTER_PX + _TIME_PX
    second = len(words.detail) * SMALL_LETTER_PX
    if isinstance(item, Group):
        return _clamped(max(first + 76, second + 124)), GROUP_HEIGHT_PX
    if words.tag:  # As wide as the longest id, so that equal layers have equal boxes.
        digits = len(str(len(outline.method.instructions))) if words.tag[-1].isdigit() else 0
        second += (len(words.tag.rstrip("0123456789")) + digits) * (SMALL_LETTER_PX + 0.6)
    return _clamped(max(first + 24, second + 24)), NODE_HEIGHT_PX


def _group_caption(method: Method, group: Group) -> Caption:
    graph, (kind, name, owner) = method.graph, group.key
    count = count_text(len(group.nodes), "node")
    note = "part" if group.is_part else ""
    if kind == GroupKind.PARTITION:
        return Caption(method.instructions.title[owner], note, count)
    if kind == GroupKind.CONTROL_FLOW:
        return Caption(graph.op[owner], detail=count)
    if kind == GroupKind.BRANCH:
        return Caption(name or "body", detail=count)
    if kind == GroupKind.STRETCH:
        ends = [
            short_module(graph.module[node]) or graph.op[node] for node in (group.nodes[0], group.nodes[-1])
        ]
        return Caption(group.title, detail=" … ".join(ends))
    detail = graph.module_types.get(name, "").rpartition(".")[2] or count
    return Caption(group.title, note, detail)


def own_nodes(method: Method, child: Child) -> list[int]:
    """Those that a box's figure counts. As in the tables, a module leaves out nodes that name none."""
    if isinstance(child, Group) and child.key.kind == GroupKind.MODULE and child.key.name:
        return [node for node in child.nodes if method.graph.module[node]] or child.nodes
    return nodes_of(child)


def partition_tag(method: Method, partition: int) -> str:
    return "" if partition == NONE else f"{method.instructions.backend_title[partition]} {partition}"


def _module_note(method: Method, node: int, holder: Group) -> str:
    module, (kind, holder_module, _) = method.graph.module[node], holder.key
    if module:
        return (
            "" if module == holder_module or module.endswith(method.graph.op[node]) else short_module(module)
        )
    is_guest = kind == GroupKind.MODULE and holder_module
    return "no module" if is_guest and method.links.status[node] == NodeStatus.TIMED else ""


def _backend_tag(method: Method, node: int) -> str:
    instruction = int(method.links.instruction[node])
    if instruction == NONE or not method.partitions:
        return ""
    partition = int(method.links.partition[node])
    return partition_tag(method, partition) or method.instructions.backend_title[instruction]


def _clamped(width_px: float) -> float:
    return min(max(_rounded(width_px), _NARROWEST_PX), _WIDEST_PX)


def _rounded(width_px: float) -> float:
    return -(-width_px // 16) * 16
