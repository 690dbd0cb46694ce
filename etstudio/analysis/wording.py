"""The words that every view and report uses for nodes, kernels and links."""

from pathlib import PureWindowsPath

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
