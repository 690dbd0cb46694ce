"""What stays the same about a piece of work, however it is lowered."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from etstudio.analysis.cost_centres import is_counter
from etstudio.model.columns import NONE, Flags, Ints
from etstudio.model.graph import Graph, Shape
from etstudio.model.operators import kind_of
from etstudio.model.profile import Method, Part


class CentreTraits(NamedTuple):
    """All that any grouping of cost centres goes by."""

    part: int
    backend: str
    op: str
    title: str  # of a kernel that a backend added, or of overhead that it logged; else ""
    is_opaque: bool


def output_shape(graph: Graph, node: int) -> Shape | None:
    output = graph.outputs.first(node)
    return None if output == NONE else graph.values.shape[output]


def weight_shape(graph: Graph, node: int) -> Shape | None:
    """Of a convolution or a linear layer; the latter as outputs by inputs, whichever operator runs it."""
    op = graph.op[node]
    place = 2 if op == "addmm" else 1
    if kind_of(op) not in ("convolution", "linear") or len(inputs := graph.inputs[node]) <= place:
        return None
    shape = graph.values.shape[inputs[place]]
    return shape[::-1] if shape and op in ("addmm", "mm") else shape


def centre_ops(method: Method) -> list[str]:
    """The operator behind each cost centre: a kernel's title if it stands for none, and "" for overhead."""
    centres, graph, kernels = method.cost_centres, method.graph, method.kernels
    return [
        graph.op[node] if node >= 0
        else kernels.op[kernel] or kernels.title[kernel] if kernel >= 0
        else method.instructions.op[instruction] if instruction >= 0
        else ""
        for node, kernel, instruction in zip(
            centres.node.tolist(), centres.kernel.tolist(), centres.instruction.tolist(), strict=True
        )
    ]  # fmt: skip


def is_opaque(method: Method) -> Flags:
    """The cost centres that hold a whole partition's time, because its backend logs nothing inside."""
    has_kernels = np.isin(method.cost_centres.instruction, method.kernels.instruction)
    return np.asarray((method.cost_centres.part == Part.DELEGATE_OTHER) & ~has_kernels)


def is_work(method: Method) -> Flags:
    return np.isin(_parts(method), (Part.OPERATORS, Part.KERNELS)) | is_opaque(method)


def _parts(method: Method) -> Ints:
    """A wait or a counter is an event, but belongs with the rest of its call."""
    centres, kernels = method.cost_centres, method.kernels
    is_no_work = np.append(kernels.is_overhead | is_counter(kernels), False)[centres.kernel]
    return np.where(is_no_work, Part.DELEGATE_OTHER, centres.part)


def alike_centres(method: Method, ops: list[str]) -> dict[CentreTraits, list[int]]:
    centres, kernels = method.cost_centres, method.kernels
    backends = np.array([*method.instructions.backend_title, ""], object)[centres.instruction]
    traits = zip(kernels.title, kernels.label, kernels.inserted, kernels.is_overhead, strict=True)
    titles = [
        label if is_overhead else title * bool(inserted) for title, label, inserted, is_overhead in traits
    ]
    own_titles = np.array([*titles, ""], object)[centres.kernel]
    alike = defaultdict(list)
    for centre, kind in enumerate(
        zip(_parts(method).tolist(), backends, ops, own_titles, is_opaque(method).tolist(), strict=True)
    ):
        alike[kind].append(centre)
    return {CentreTraits(*kind): members for kind, members in alike.items()}
