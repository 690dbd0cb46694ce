"""What stays the same about a piece of work, however it is lowered."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from etstudio.analysis import categories
from etstudio.linking.operators import family
from etstudio.model.columns import NONE, Flags
from etstudio.model.graph import Graph, Shape
from etstudio.model.profile import Method, Part

_SPELLING = re.compile(
    r"_*(?:native_)?(.*?)(?:_legit|_no_training|_with_indices|_per_tensor|_per_channel|_copy)*_*"
)
_PLAINER = {"addmm": "linear", "matmul": "bmm", "constant_pad_nd": "pad", "hardtanh": "clamp"}
_HEAVY = (categories.CONVOLUTION, categories.MATRIX, categories.ATTENTION)


class HomeKind(NamedTuple):
    """All that any grouping of homes goes by."""

    part: int
    backend: str
    op: str
    inserted_title: str  # "" unless a backend added the kernel
    is_opaque: bool


@cache
def kind_of(op: str) -> str:
    """One name for the operators that do the same job, such as linear, addmm and mm."""
    if categories.category_of(op) == categories.CONVOLUTION:
        return "convolution"
    match = _SPELLING.fullmatch(family(op)) if len(op) <= categories.LONGEST_OP else None
    bare = match[1] if match and match[1] else op
    return _PLAINER.get(bare, bare)


@cache
def importance(op: str) -> int:
    """0 for the plumbing that comes and goes with a lowering, 2 for convolutions and products, else 1."""
    return 0 if categories.is_plumbing(op) else 2 if categories.category_of(op) in _HEAVY else 1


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


def home_ops(method: Method) -> list[str]:
    """The operator behind each home: a kernel's title if it stands for none, and "" for overhead."""
    homes, graph, kernels = method.homes, method.graph, method.kernels
    return [
        graph.op[node] if node >= 0
        else kernels.op[kernel] or kernels.title[kernel] if kernel >= 0
        else method.instructions.op[instruction] if instruction >= 0
        else ""
        for node, kernel, instruction in zip(
            homes.node.tolist(), homes.kernel.tolist(), homes.instruction.tolist(), strict=True
        )
    ]  # fmt: skip


def is_opaque(method: Method) -> Flags:
    """The homes that hold a whole partition's time, because its backend logs nothing inside."""
    has_kernels = np.isin(method.homes.instruction, method.kernels.instruction)
    return np.asarray((method.homes.part == Part.DELEGATE_OTHER) & ~has_kernels)


def is_work(method: Method) -> Flags:
    return np.isin(method.homes.part, (Part.OPERATORS, Part.KERNELS)) | is_opaque(method)


def alike_homes(method: Method, ops: list[str]) -> dict[HomeKind, list[int]]:
    homes, kernels = method.homes, method.kernels
    backends = np.array([*method.instructions.backend_title, ""], object)[homes.instruction]
    inserted = np.where([*kernels.inserted, False], np.array([*kernels.title, ""], object), "")[homes.kernel]
    alike = defaultdict(list)
    for home, kind in enumerate(
        zip(homes.part.tolist(), backends, ops, inserted, is_opaque(method).tolist(), strict=True)
    ):
        alike[kind].append(home)
    return {HomeKind(*kind): members for kind, members in alike.items()}
