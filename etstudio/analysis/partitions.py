"""Each partition's size, borders and time."""

from dataclasses import dataclass

import numpy as np

from etstudio.analysis.cost_centres import CentreKind, described_centres
from etstudio.analysis.fallbacks import Fallback, fallbacks_of
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Ints, Ragged, ints
from etstudio.model.graph import ValueKind
from etstudio.model.profile import InstructionKind, Method, NodeStatus


@dataclass(frozen=True)
class PartitionSummary:
    """What the files do not tell is None, or NaN for ticks, which are per typical run."""

    instruction: int
    title: str
    backend: str  # its title
    node_count: int | None
    bytes_in: int | None  # without weights; unknown with dynamic shapes
    bytes_out: int | None
    ticks: float
    overhead_ticks: float  # of the call outside its kernels; unknown if it logs none
    ender: int  # the first node outside that needs its results; -1 if none does, or with no graph
    ending: str  # in words: "ended by cumsum"
    fallback: Fallback | None  # why `ender` was not delegated


def partition_table(timing: Timing) -> list[PartitionSummary]:
    method, instructions = timing.method, timing.method.instructions
    if not method.partitions:
        return []
    owners = [
        centre.instruction if centre.kind == CentreKind.DELEGATE_OTHER else NONE
        for centre in described_centres(method)
    ]
    overhead = timing.typical_by(ints(owners), len(instructions))
    entering, leaving = (values.tolist() for values in border_values(method))
    node_counts = instructions.nodes.counts.tolist()
    table = []
    for at in method.partitions:
        is_known = node_counts[at] > 0
        ender = _ender(method, at, leaving[at])
        table.append(
            PartitionSummary(
                instruction=at,
                title=instructions.title[at],
                backend=instructions.backend_title[at],
                node_count=node_counts[at] if is_known else None,
                bytes_in=_bytes(method, entering[at]) if is_known else None,
                bytes_out=_bytes(method, leaving[at]) if is_known else None,
                ticks=float(timing.typical_instructions[at]),
                overhead_ticks=float(overhead[at]),
                ender=ender,
                ending=_ending(method, ender) if is_known else _follower(method, at),
                fallback=fallbacks_of(method).get(ender),
            )
        )
    return table


def border_values(method: Method) -> tuple[Ragged, Ragged]:
    """By instruction, the values that enter a partition and those that leave it. Weights do neither."""
    graph, partition = method.graph, np.append(method.links.partition, NONE)  # The last place is node -1.
    producer = graph.values.producer
    values, readers = graph.inputs.items, graph.inputs.row_of_item
    is_work = graph.outputs.counts[readers] > 0  # An assertion reads nothing at run time.
    varies = (graph.values.kind == ValueKind.INPUT) | ~np.append(graph.is_constant, True)[producer]
    crosses = varies[values] & is_work & (partition[producer[values]] != partition[readers])
    leaving = np.concatenate([values[crosses], graph.results[graph.results >= 0]])
    size = len(method.instructions)
    return (
        _distinct_by(partition[readers[crosses]], values[crosses], size),
        _distinct_by(partition[producer[leaving]], leaving, size),
    )


def _distinct_by(partitions: Ints, values: Ints, size: int) -> Ragged:
    pairs = np.unique(np.stack([partitions, values]), axis=1)
    return Ragged.grouped(pairs[0], pairs[1], size)


def _bytes(method: Method, values: list[int]) -> int | None:
    known = method.graph.values
    return known.total_bytes(value for value in values if known.shape[value] is not None)


def _ender(method: Method, partition: int, leaving: list[int]) -> int:
    """Of the nodes that read the results, through views, a CPU operator before another partition's node."""
    graph, links = method.graph, method.links
    readers, seen, values = [], set(), list(leaving)
    while values:
        for node in graph.consumers[values.pop()]:
            if node not in seen and links.partition[node] != partition:
                seen.add(node)
                if links.status[node] == NodeStatus.FOLDED and links.partition[node] == NONE:
                    values += graph.outputs[node]
                else:
                    readers.append((links.partition[node] >= 0, node))
    return min(readers)[1] if readers else NONE


def _ending(method: Method, ender: int) -> str:
    if ender == NONE:
        return "ends the method"
    partition = int(method.links.partition[ender])
    return f"feeds partition {partition}" if partition >= 0 else f"ended by {method.graph.op[ender]}"


def _follower(method: Method, partition: int) -> str:
    """With no graph, only the order of instructions is known."""
    instructions = method.instructions
    for at in range(partition + 1, len(instructions)):
        if instructions.kind[at] == InstructionKind.DELEGATE:
            return f"followed by partition {at}"
        if instructions.kind[at] == InstructionKind.OPERATOR:
            return f"followed by {instructions.title[at]}"
    return "ends the method"
