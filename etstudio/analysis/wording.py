"""The words that every view and report uses for nodes, kernels and links."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from etstudio.analysis.selection import Selection
from etstudio.analysis.units import counts_text
from etstudio.model.graph import Frame
from etstudio.model.profile import Link, Method, NodeStatus

STATUS_TITLES = {
    NodeStatus.TIMED: "timed",
    NodeStatus.FUSED: "fused",
    NodeStatus.FOLDED: "folded away",
    NodeStatus.IN_PARTITION: "timed with partition",
    NodeStatus.NOT_RUN: "not run",
    NodeStatus.UNLINKED: "not linked",
    NodeStatus.CONTROL_FLOW: "control flow",
}

DELEGATE_OVERHEAD = "Delegate overhead"  # the part of a delegate call outside its kernels
INSERTED_EXPLANATION = "Inserted by the backend: no node asked for it."

LINK_EXPLANATIONS = {
    Link.RECORDED: "Recorded: the files tie this to its node by debug handle.",
    Link.INFERRED: "Inferred: matched to its node by order and kind of operator.",
    Link.NONE: "No node is known for this.",
}

_STATUS_EXPLANATIONS = {
    NodeStatus.TIMED: "It has a time of its own.",
    NodeStatus.FOLDED: "It does no work at run time: it was worked out at export, or only renames data.",
    NodeStatus.IN_PARTITION: "Its partition is timed, but the dump does not tell this node's share.",
    NodeStatus.NOT_RUN: "No traced run reached it.",
    NodeStatus.UNLINKED: "No instruction is known to run it.",
    NodeStatus.CONTROL_FLOW: "Its time is on the nodes of its branches.",
}


def status_explanation(method: Method, node: int) -> str:
    status = method.links.status_of(node)
    if status == NodeStatus.FUSED:
        return f"Fused into {method.graph.name[method.links.fused_into[node]]}, whose time includes it."
    return _STATUS_EXPLANATIONS[status]


def kernel_label(method: Method, kernel: int) -> str:
    """As logged, which tells like kernels apart; but a C++ scope goes by its title."""
    name = method.kernels.name[kernel]
    return method.kernels.title[kernel] if "::" in name else name


def short_module(path: str) -> str:
    """The last name of a path, with the indices after it: "layers.3" of "model.layers.3"."""
    steps = path.split(".")
    last_name = max((at for at, step in enumerate(steps) if not step.isdigit()), default=0)
    return ".".join(steps[last_name:])


def source_text(frame: Frame | None) -> str:
    """Such as "models.py:19". A Windows path splits at either kind of slash."""
    return f"{PureWindowsPath(frame.file).name}:{frame.line}" if frame else ""


def source_location(frame: Frame | None) -> str:
    """With the whole path, as editors take it."""
    return f"{frame.file}:{frame.line}" if frame else ""


def first_few(names: Sequence[str], most: int) -> str:
    """Such as "add, mul, …"."""
    return ", ".join(names[:most]) + ", …" * (len(names) > most)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def kernel_explanation(method: Method, kernel: int) -> list[str]:
    kernels = method.kernels
    lines = [LINK_EXPLANATIONS[Link(int(kernels.link[kernel]))]]
    if kernels.inserted[kernel]:
        lines = [INSERTED_EXPLANATION]
    if kernels.is_share[kernel]:
        lines.append("Logged on the backend's own clock: its time is a share of its call, not a measurement.")
    return lines


def selection_title(method: Method, selection: Selection) -> str:
    nodes, instructions, kernels = selection.nodes, selection.instructions, selection.kernels
    if selection.module is not None:
        return selection.module or method.name
    if len(instructions) == 1 and (len(nodes) != 1 or instructions[0] in method.partitions):
        return method.instructions.title[instructions[0]]
    if len(nodes) == 1:
        name, module = method.graph.name[nodes[0]], method.graph.module[nodes[0]]
        return f"{name} in {module}" if module else name
    if len(kernels) == 1:
        return kernel_label(method, kernels[0])
    return counts_text(node=len(nodes), instruction=len(instructions), kernel=len(kernels))
