"""A method in the order it runs, with each node beside the work that it became."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import NONE, Ragged
from etstudio.model.profile import InstructionKind, Method, NodeStatus
from etstudio.util.untracked import Untracked

# A stretch that is no partition is one of these.
ON_CPU = NONE
IN_FRAMEWORK = -2


class ItemKind(IntEnum):
    NODE = 0
    INSTRUCTION = 1  # on the CPU
    KERNEL = 2
    REST = 3  # of a delegate call, beside its kernels
    FRAMEWORK = 4
    STRETCH = 5  # a partition, ON_CPU or IN_FRAMEWORK


class Item(Untracked, frozen=True):
    """`number` is a node, a kernel or an instruction."""

    kind: ItemKind
    number: int


FRAMEWORK = Item(ItemKind.FRAMEWORK, 0)


@dataclass(slots=True)
class LoweredBlock:
    """Nodes and the work that they became. Either may be missing."""

    place: tuple[float, float]  # instruction and kernel; half-way between two for a node with no work
    partition: int
    nodes: list[int]
    work: list[Item]
    lead: int = NONE  # the node that the block is about


class Stretch(NamedTuple):
    """One partition, or the CPU's work between two."""

    partition: int
    blocks: list[LoweredBlock]


def lowering_of(method: Method) -> list[Stretch]:
    """Holds every node, and every cost centre of the method's ticks exactly once."""
    blocks = [*_kernel_blocks(method), *_rest_blocks(method), *_cpu_blocks(method)]
    blocks += _loose_blocks(method, blocks)
    if len(method.runs):
        blocks.append(LoweredBlock((len(method.instructions), 0), IN_FRAMEWORK, [], [FRAMEWORK]))
    blocks.sort(key=attrgetter("place"))
    return [Stretch(partition, list(held)) for partition, held in groupby(blocks, attrgetter("partition"))]


def _kernel_blocks(method: Method) -> list[LoweredBlock]:
    """Kernels in a row that serve one node, such as the copies of a `cat`, share a block."""
    kernels = method.kernels
    blocks: list[LoweredBlock] = []
    columns = (kernels.instruction.tolist(), kernels.primary.tolist(), kernels.nodes.tolist())
    for kernel, (call, primary, nodes) in enumerate(zip(*columns, strict=True)):
        if not (blocks and blocks[-1].partition == call and blocks[-1].lead == primary != NONE):
            blocks.append(LoweredBlock((call, kernel), call, [], [], primary))
        blocks[-1].nodes = sorted({*blocks[-1].nodes, *nodes})
        blocks[-1].work.append(Item(ItemKind.KERNEL, kernel))
    return blocks


def _rest_blocks(method: Method) -> list[LoweredBlock]:
    """A call with nothing inside comes before its nodes: its time is all that is known of them."""
    with_kernels, node_counts = set(method.kernels.instruction.tolist()), method.instructions.nodes.counts
    return [
        LoweredBlock(
            (call, len(method.kernels) if call in with_kernels else NONE),
            call,
            [],
            [Item(ItemKind.REST, call)],
        )
        for call in method.partitions
        if len(method.runs) or call in with_kernels or not node_counts[call]
    ]


def _cpu_blocks(method: Method) -> list[LoweredBlock]:
    instructions, is_folded = method.instructions, (method.links.status == NodeStatus.FOLDED).tolist()
    is_known = (instructions.kind != InstructionKind.UNKNOWN) | (instructions.nodes.counts > 0)
    calls = np.flatnonzero(is_known & (instructions.kind != InstructionKind.DELEGATE)).tolist()
    blocks, primaries, held = [], instructions.primary.tolist(), instructions.nodes.tolist()
    for call in calls:
        nodes = held[call]
        if nodes != [primaries[call]]:
            nodes = sorted(node for node in nodes if node == primaries[call] or not is_folded[node])
        blocks.append(
            LoweredBlock((call, 0), ON_CPU, nodes, [Item(ItemKind.INSTRUCTION, call)], primaries[call])
        )
    return blocks


def _loose_blocks(method: Method, placed: list[LoweredBlock]) -> list[LoweredBlock]:
    """A node with no work of its own stands just before the first node that reads it."""
    graph, links = method.graph, method.links
    block_of = {node: block for block in reversed(placed) for node in block.nodes}
    loose = [node for node in range(len(graph)) if node not in block_of]
    producers, consumers, _ = graph.edges
    # A `cond` or a loop stands before its branches instead.
    readers = Ragged.grouped(
        np.where(np.isin(producers, graph.parent), NONE, producers), consumers, len(graph)
    )
    following: float = len(method.instructions)
    for node in reversed(loose):
        following = block_of[node + 1].place[0] if node + 1 in block_of else following
        reading = [block_of[reader] for reader in readers[node] if reader in block_of]
        call, partition = int(links.instruction[node]), int(links.partition[node])
        if partition != NONE:
            inside = (block.place[1] for block in reading if block.partition == partition)
            place: tuple[float, float] = call, _just_before(min(inside, default=len(method.kernels)))
        else:
            first = min((block.place[0] for block in reading), default=following)
            place = _just_before(first if call == NONE else call), 0
        block_of[node] = LoweredBlock(place, partition, [node], [], node)
    return [block_of[node] for node in loose]


def _just_before(position: float) -> float:
    return position if position % 1 else position - 0.5
