"""What each cost centre of a method is, in the user's words."""

from enum import StrEnum

import numpy as np
from msgspec.structs import replace

from etstudio.analysis.timing import OVERHEAD
from etstudio.model.columns import NONE, Flags, Ints
from etstudio.model.operators import is_quantization
from etstudio.model.profile import CPU, Kernels, Method, NodeStatus, Part
from etstudio.util.cache import cached_with_argument
from etstudio.util.untracked import Untracked

UNNAMED = "unnamed operator"  # A dump does not name primitives, such as those that work out sizes.


class CentreKind(StrEnum):
    NODE = "node"
    INSERTED = "inserted"  # a kernel that no node asked for
    UNLINKED = "unlinked"  # an operator or a kernel whose node is not known
    PARTITION = "partition"  # a delegate call with no times inside
    DELEGATE_OTHER = "delegate_other"  # the rest of a call, or a backend's event that is overhead
    FRAMEWORK = "framework"


class CostCentre(Untracked, frozen=True):
    kind: CentreKind
    op: str  # bare; a kernel's title where that is all there is; "" for what is no operator
    backend: str  # its title, "CPU" or OVERHEAD
    instruction: int
    kernel: int
    node: int
    number: int = 0  # from 1 among equal operators of its module, or equal inserted kernels; else 0
    title: str = ""  # of overhead that a backend logs as an event


@cached_with_argument
def described_centres(method: Method) -> list[CostCentre]:
    centres, kernels = method.cost_centres, method.kernels
    with_kernels = set(kernels.instruction[~is_counter(kernels)].tolist())
    columns = (centres.part, centres.instruction, centres.kernel, centres.node)
    described = [
        _describe(method, part, instruction, kernel, node, instruction in with_kernels)
        for part, instruction, kernel, node in zip(*(c.tolist() for c in columns), strict=True)
    ]
    return _with_numbers(method, _with_casts(method, described))


@cached_with_argument
def described_nodes(method: Method) -> list[CostCentre]:
    """Each node as a cost centre of its own, for the metrics that need no run."""
    places = zip(method.graph.op, method.backend_of_node, method.links.instruction.tolist(), strict=True)
    return _with_numbers(
        method,
        [
            CostCentre(CentreKind.NODE, op, backend or CPU, instruction, NONE, node)
            for node, (op, backend, instruction) in enumerate(places)
        ],
    )


def is_counter(kernels: Kernels) -> Flags:
    """A summary or a count, which is shown and never added."""
    return np.asarray(~kernels.is_share & np.array([unit != "ticks" for unit in kernels.unit], bool))


def centre_of_nodes(method: Method) -> Ints:
    """The cost centre that holds each node's time: its own, its host's if it is fused, or its call's."""
    centres, links = method.cost_centres, method.links
    own = np.full(len(method.graph) + 1, NONE)  # The spare last places are for -1.
    own[centres.node[::-1]] = np.arange(len(centres))[::-1]
    of_call = np.full(len(method.instructions) + 1, NONE)
    rests = np.flatnonzero(centres.part == Part.DELEGATE_OTHER)
    of_call[centres.instruction[rests]] = rests
    own[NONE] = of_call[NONE] = NONE
    hosted = np.where(
        links.status == NodeStatus.IN_PARTITION, of_call[links.partition], own[links.fused_into]
    )
    return np.where(own[:-1] != NONE, own[:-1], hosted)


def _describe(
    method: Method, part: int, instruction: int, kernel: int, node: int, has_kernels: bool
) -> CostCentre:
    instructions, kernels = method.instructions, method.kernels
    if part == Part.FRAMEWORK:
        return CostCentre(CentreKind.FRAMEWORK, "", OVERHEAD, instruction, kernel, node)
    backend = instructions.backend_title[instruction]
    if node < 0 <= kernel and kernels.is_overhead[kernel]:
        title = kernels.label[kernel]
        return CostCentre(CentreKind.DELEGATE_OTHER, "", backend, instruction, kernel, node, title=title)
    if part == Part.DELEGATE_OTHER:
        kind, op = CentreKind.DELEGATE_OTHER if has_kernels else CentreKind.PARTITION, ""
    elif node >= 0:
        kind, op = CentreKind.NODE, method.graph.op[node]
    elif kernel >= 0:
        kind = CentreKind.INSERTED if kernels.inserted[kernel] else CentreKind.UNLINKED
        op = kernels.op[kernel] or kernels.title[kernel]
    else:
        kind, op = CentreKind.UNLINKED, instructions.op[instruction] or UNNAMED
    return CostCentre(kind, op, backend, instruction, kernel, node)


def _with_casts(method: Method, centres: list[CostCentre]) -> list[CostCentre]:
    """A conversion that a backend inserts into a partition of floats changes their width alone."""
    converting = {
        own.instruction for own in centres if own.kind == CentreKind.INSERTED and own.op == "convert"
    }
    graph, of_floats = method.graph, set()
    for partition in converting:
        nodes = method.instructions.nodes[partition]
        dtypes = {graph.values.dtype[value] for value in graph.outputs.gather(nodes).tolist()}
        if "f16" in dtypes and not any(is_quantization(graph.op[node]) for node in nodes):
            of_floats.add(partition)
    return [
        replace(own, op="_to_copy") if own.op == "convert" and own.instruction in of_floats else own
        for own in centres
    ]


def _with_numbers(method: Method, centres: list[CostCentre]) -> list[CostCentre]:
    alike: dict[tuple[str | None, str], dict[int, int]] = {}
    places = []
    for centre in centres:
        module, owner = (
            (method.graph.module[centre.node], centre.node) if centre.node >= 0 else (None, centre.kernel)
        )
        name = method.kernels.title[centre.kernel] if centre.kind == CentreKind.INSERTED else centre.op
        owners = (
            alike.setdefault((module, name), {})
            if centre.kind in (CentreKind.NODE, CentreKind.INSERTED)
            else {}
        )
        places.append((owners, owners.setdefault(owner, len(owners) + 1)))
    return [
        replace(centre, number=number) if len(owners) > 1 else centre
        for centre, (owners, number) in zip(centres, places, strict=True)
    ]
