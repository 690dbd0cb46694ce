"""The sentences that explain nodes, kernels, links and the selection."""

from etstudio.analysis.selection import Selection
from etstudio.model.profile import Link, Method, NodeStatus
from etstudio.model.silence import switches
from etstudio.util.units import counts_text

INSERTED_EXPLANATION = "Inserted by the backend: no node asked for it."
OVERHEAD_EXPLANATION = "Overhead of the backend: what the events inside it leave is no node's work."
LINK_EXPLANATIONS = {
    Link.RECORDED: "Recorded: the files tie this to its node by debug handle.",
    Link.INFERRED: "Inferred: matched to its node by kind of operator, order and data flow.",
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
    switch = switches(method).get(int(method.links.partition[node]), "")
    return f"{_STATUS_EXPLANATIONS[status]} {switch * (status == NodeStatus.IN_PARTITION)}".strip()


def kernel_explanation(method: Method, kernel: int) -> list[str]:
    kernels = method.kernels
    lines = [LINK_EXPLANATIONS[Link(int(kernels.link[kernel]))]]
    if kernels.inserted[kernel]:
        lines = [INSERTED_EXPLANATION]
    if kernels.is_overhead[kernel]:
        lines = [OVERHEAD_EXPLANATION]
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
        return method.kernels.label[kernels[0]]
    return counts_text(node=len(nodes), instruction=len(instructions), kernel=len(kernels))
