"""What differs between two pieces of work, in a few words: "weight 3×3 → 11×11", "F32 → QS8"."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from etstudio.backends.xnnpack.sme import SmeUse, sme_use
from etstudio.comparison.kinds import output_shape, weight_shape
from etstudio.model.columns import NONE
from etstudio.model.graph import Shape
from etstudio.model.operators import importance
from etstudio.model.profile import InstructionKind, Method, NodeStatus

_PRECISION = re.compile(r"[A-Z]+\d+[A-Z]?")  # F32, PF16, QS8, QB4W
_SETTINGS = ("stride", "dilation", "groups", "kernel_size")


class Work(NamedTuple):
    """A node, a kernel or an instruction, with whichever of the others goes with it."""

    method: Method
    node: int
    kernel: int
    instruction: int

    @property
    def backend(self) -> str:
        return self.method.instructions.backend_title[self.instruction]

    @property
    def is_delegated(self) -> bool:
        return int(self.method.instructions.kind.item(self.instruction)) == InstructionKind.DELEGATE


def node_work(method: Method, node: int) -> Work:
    links, kernel = method.links, NONE
    if links.partition.item(node) != NONE and links.status.item(node) == NodeStatus.TIMED:
        kernels = method.kernels_of_node[node]
        kernel = max(kernels, key=lambda kernel: importance(method.kernels.op[kernel]), default=NONE)
    return Work(method, node, kernel, links.instruction.item(node))


def kernel_work(method: Method, kernel: int) -> Work:
    return Work(method, int(method.kernels.primary[kernel]), kernel, int(method.kernels.instruction[kernel]))


def centre_work(method: Method, centre: int) -> Work:
    centres = method.cost_centres
    return Work(
        method, int(centres.node[centre]), int(centres.kernel[centre]), int(centres.instruction[centre])
    )


def differences(a: Work, b: Work, with_shapes: bool = True) -> list[str]:
    """The likeliest cause of a change in time first."""
    if a.node == b.node == a.kernel == b.kernel == NONE:  # as most rows of two dumps alone
        return list(_move(a, b))
    has_nodes = with_shapes and NONE not in (a.node, b.node)
    found = [*_move(a, b), *(_shapes(a, b) if has_nodes else ()), *_precision(a, b), *_variant(a, b)]
    return found or list(_settings(a, b) if has_nodes else ())


def _move(a: Work, b: Work) -> Iterator[str]:
    if NONE in (a.instruction, b.instruction):
        return
    if a.is_delegated != b.is_delegated:
        yield f"moved into {b.backend}" if b.is_delegated else f"moved out of {a.backend}"
    elif a.backend != b.backend:
        yield f"{a.backend} → {b.backend}"


def _shapes(a: Work, b: Work) -> Iterator[str]:
    graphs = a.method.graph, b.method.graph
    weights = weight_shape(graphs[0], a.node), weight_shape(graphs[1], b.node)
    outputs = output_shape(graphs[0], a.node), output_shape(graphs[1], b.node)
    for name, (old, new) in (("weight", weights), ("output", outputs)):
        # A lowering may reorder or merge dimensions, and names its dynamic sizes anew.
        if old and new and _size(old) != _size(new):
            yield f"{name} {_shape_change(old, new, name == 'weight')}"
            return


def _size(shape: Shape) -> int:
    return math.prod(extent for extent in shape if isinstance(extent, int))


def _shape_change(old: Shape, new: Shape, is_weight: bool) -> str:
    """A convolution's window alone, if its channels are as before."""
    if is_weight and len(old) == len(new) > 2:
        changed = [at for at in range(len(old)) if old[at] != new[at]]
        if changed[0] >= 2 and len(changed) == len(old) - 2:
            old, new = old[2:], new[2:]
        elif changed == [1, 2] and len(old) == 4:  # channels last
            old, new = old[1:3], new[1:3]
    return " → ".join("×".join(map(str, shape)) for shape in (old, new))


def _precision(a: Work, b: Work) -> Iterator[str]:
    old, new = _kernel_precision(a), _kernel_precision(b)
    if a.backend != b.backend and "X" in (old[:1], new[:1]):  # XNNPACK's X32 is any type of that width.
        old = new = ""
    if not (old and new):
        is_heavy = _is_heavy(a) and _is_heavy(b)
        old, new = (old * is_heavy or _dtype(a)), (new * is_heavy or _dtype(b))
    if old and new and old.casefold() != new.casefold():
        yield f"{old}{_sme_mark(a, b)} → {new}{_sme_mark(b, a)}"


def _sme_mark(work: Work, other: Work) -> str:
    uses, other_uses = (
        own.kernel != NONE and sme_use(own.method.kernels.name[own.kernel]) == SmeUse.USED
        for own in (work, other)
    )
    return " (SME)" * (uses and not other_uses)


def _kernel_precision(work: Work) -> str:
    return "" if work.kernel == NONE else " ".join(filter(_PRECISION.fullmatch, _variant_words(work)))


def _is_heavy(work: Work) -> bool:
    return work.node != NONE and importance(work.method.graph.op[work.node]) == 2


def _dtype(work: Work) -> str:
    output = NONE if work.node == NONE else work.method.graph.outputs.first(work.node)
    return "" if output == NONE else work.method.graph.values.dtype[output]


def _variant(a: Work, b: Work) -> Iterator[str]:
    if NONE in (a.kernel, b.kernel) or a.backend != b.backend:
        return
    old, new = a.method.kernels, b.method.kernels
    if old.title[a.kernel] != new.title[b.kernel]:
        yield f"{old.title[a.kernel]} → {new.title[b.kernel]}"
        return
    words_a, words_b = ([w for w in _variant_words(work) if not _PRECISION.fullmatch(w)] for work in (a, b))
    gone, added = [w for w in words_a if w not in words_b], [w for w in words_b if w not in words_a]
    if gone and added:
        yield f"{' '.join(gone)} → {' '.join(added)}"


def _variant_words(work: Work) -> list[str]:
    variant = work.method.kernels.variant[work.kernel] if work.kernel != NONE else ""
    return variant.split(", ") if variant else []


def _settings(a: Work, b: Work) -> Iterator[str]:
    graph_a, graph_b = a.method.graph, b.method.graph
    if graph_a.literals[a.node] == graph_b.literals[b.node]:
        return
    old, new = graph_a.attributes(a.node), graph_b.attributes(b.node)
    for name in _SETTINGS:
        if name in old and name in new and old[name] != new[name]:
            yield f"{name} {old[name]} → {new[name]}"
