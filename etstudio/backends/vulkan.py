"""Vulkan: one event a shader on the GPU's clock and, in later releases, host scopes around them."""

import re
import struct
from collections.abc import Sequence

from etstudio.backends.base import Backend, Clock, EventInfo, KernelLinks, Partition, json_object, link_by_map
from etstudio.model.operators import family
from etstudio.model.profile import Link
from etstudio.model.trace import LoggedEvent

_HOST_PREFIX = "ETVK_"
_WORKGROUPS = struct.Struct("<6I")


class Vulkan(Backend):
    ids = ("VulkanBackend",)
    title = "Vulkan"
    colour = "#cc79a7"

    def recognises(self, event: LoggedEvent) -> bool:
        return event.name.startswith(_HOST_PREFIX) or '"kernel_name"' in event.name

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [
            _host_scope(event) if event.name.startswith(_HOST_PREFIX) else _shader(event) for event in events
        ]

    def link(self, events: Sequence[LoggedEvent], partition: Partition) -> KernelLinks:
        """The map's handles may be another graph's, so a link must also agree in its operator."""
        graph, operators = partition.graph, [_operator(event) for event in events]
        links = link_by_map([key for _, key in operators], partition, Link.INFERRED)
        mapped, links.nodes = links.nodes, {}
        for position, (op, _) in enumerate(operators):
            own = [node for node in partition.nodes if op and _same_op(op, graph.op[node])]
            if (
                agreeing := own
                if len(own) == 1
                else [node for node in mapped.get(position, ()) if node in own]
            ):
                links.nodes[position] = agreeing[:1]
        return links


def _host_scope(event: LoggedEvent) -> EventInfo:
    title = event.name.removeprefix(_HOST_PREFIX).replace("_", " ").capitalize()
    op, waits_for_gpu = "copy" if "COPY" in event.name else "", event.name == "ETVK_COMPUTE_GRAPH_EXECUTE"
    return EventInfo(title, "host", op, Clock.SCOPE, holds_shares=waits_for_gpu)


def _shader(event: LoggedEvent) -> EventInfo:
    shader = str(json_object(event.name).get("kernel_name") or re.sub(r"_\d+$", "", event.name))
    details = {"Shader": shader}
    if len(event.metadata) == _WORKGROUPS.size:
        sizes = [str(size) for size in _WORKGROUPS.unpack(event.metadata)]
        details |= {"Global workgroup": "×".join(sizes[:3]), "Local workgroup": "×".join(sizes[3:])}
    return EventInfo(shader, "GPU", _operator(event)[0], Clock.OWN, "ns", details=details)


def _operator(event: LoggedEvent) -> tuple[str, str]:
    """The bare operator that a shader serves, and its key in the delegate map."""
    operator = json_object(event.name).get("operator")
    if not isinstance(operator, dict):
        return "", ""
    steps = str(operator.get("name", "")).split(".")
    return steps[-2] if len(steps) > 2 else steps[-1], str(operator.get("delegate_node_id", ""))


def _same_op(shader_op: str, node_op: str) -> bool:
    return family({"conv_with_clamp": "convolution"}.get(shader_op, shader_op)) == family(node_op)
