"""A method in the order it runs, with each node beside the work that it became."""

from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from etstudio.model.columns import NONE
from etstudio.model.profile import InstructionKind, Method, NodeStatus

# A stretch that is no partition is one of these.
ON_CPU = -1
IN_FRAMEWORK = -2


class Kind(IntEnum):
    NODE = 0
    INSTRUCTION = 1  # on the CPU
    KERNEL = 2
    REST = 3  # of a delegate call, beside its kernels
    FRAMEWORK = 4
    STRETCH = 5  # a partition, ON_CPU or IN_FRAMEWORK


class Item(NamedTuple):
    """`number` is a node, a kernel or an instruction."""

    kind: Kind
    number: int


FRAMEWORK = Item(Kind.FRAMEWORK, 0)


@dataclass(slots=True)
class Block:
    """Nodes and the work that they became. Either may be missing."""

    nodes: list[int] = field(default_factory=list)
    work: list[Item] = field(default_factory=list)
    lead: int = NONE  # the node that the block is about


class Stretch(NamedTuple):
    """One partition, or the CPU's work between two."""

    partition: int
    blocks: list[Block]


class _Place(NamedTuple):
    """Blocks are sorted by this."""

    instruction: float  # half-way between two for nodes that no instruction runs
    kernel: float
    node: int
    partition: int


def lowering_of(method: Method) -> list[Stretch]:
    """Holds every node, and every home of the method's ticks exactly once."""
    placed = _work_blocks(method)
    placed += _loose_blocks(method, placed)
    placed.sort(key=lambda entry: entry[0])
    stretches = [
        Stretch(partition, [block for _, block in entries])
        for partition, entries in groupby(placed, key=lambda entry: entry[0].partition)
    ]
    if len(method.runs):
        stretches.append(Stretch(IN_FRAMEWORK, [Block(work=[FRAMEWORK])]))
    return stretches


def _work_blocks(method: Method) -> list[tuple[_Place, Block]]:
    placed = _kernel_blocks(method)
    instructions, status = method.instructions, method.links.status.tolist()
    with_kernels = set(method.kernels.instruction.tolist())
    columns = (instructions.kind.tolist(), instructions.primary.tolist(), instructions.nodes.tolist())
    for at, (kind, primary, nodes) in enumerate(zip(*columns, strict=True)):
        if kind == InstructionKind.DELEGATE:
            if nodes and not len(method.runs) and at not in with_kernels:
                continue
            # A call with nothing inside comes before its nodes: its time is all that is known of them.
            after = len(method.kernels) if at in with_kernels else NONE
            placed.append((_Place(at, after, NONE, at), Block(work=[Item(Kind.REST, at)])))
        elif kind != InstructionKind.UNKNOWN or nodes:
            held = sorted(node for node in nodes if node == primary or status[node] != NodeStatus.FOLDED)
            block = Block(held, [Item(Kind.INSTRUCTION, at)], primary)
            placed.append((_Place(at, 0, NONE, ON_CPU), block))
    return placed


def _kernel_blocks(method: Method) -> list[tuple[_Place, Block]]:
    """Kernels in a row that serve one node, such as the copies of a `cat`, share a block."""
    kernels = method.kernels
    placed: list[tuple[_Place, Block]] = []
    columns = (kernels.instruction.tolist(), kernels.primary.tolist(), kernels.nodes.tolist())
    for kernel, (call, primary, nodes) in enumerate(zip(*columns, strict=True)):
        if not (placed and placed[-1][0].partition == call and placed[-1][1].lead == primary != NONE):
            placed.append((_Place(call, kernel, NONE, call), Block(lead=primary)))
        block = placed[-1][1]
        block.nodes = sorted({*block.nodes, *nodes})
        block.work.append(Item(Kind.KERNEL, kernel))
    return placed


def _loose_blocks(method: Method, placed: list[tuple[_Place, Block]]) -> list[tuple[_Place, Block]]:
    """A node with no work of its own stands just before the first node that reads it."""
    graph, links = method.graph, method.links
    place_of = {node: place for place, block in reversed(placed) for node in block.nodes}
    loose = [node for node in range(len(graph)) if node not in place_of]
    partitions, instructions = links.partition.tolist(), links.instruction.tolist()
    producers, consumers, _ = graph.edges
    readers: dict[int, list[int]] = {}
    for producer, consumer in zip(producers.tolist(), consumers.tolist(), strict=True):
        readers.setdefault(producer, []).append(consumer)

    branching = set(graph.parent.tolist())
    following = _Place(len(method.instructions), 0, NONE, ON_CPU)
    for node in reversed(loose):
        following = place_of.get(node + 1, following)
        read_at = [place_of[reader] for reader in readers.get(node, ()) if reader in place_of]
        if node in branching:
            read_at = [following]
        partition = partitions[node]
        if partition != NONE:
            inside = (place.kernel for place in read_at if place.partition == partition)
            kernel = min(inside, default=len(method.kernels))
            place_of[node] = _Place(partition, _just_before(kernel), node, partition)
        else:
            reader = instructions[node] if instructions[node] != NONE else min(read_at, default=following)[0]
            place_of[node] = _Place(_just_before(reader), 0, node, ON_CPU)
    return [(place_of[node], Block([node], lead=node)) for node in loose]


def _just_before(position: float) -> float:
    return position if position % 1 else position - 0.5
