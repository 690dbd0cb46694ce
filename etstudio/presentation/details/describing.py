"""The facts about a node, a module, a partition, an instruction, a kernel, or several of them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from etstudio.analysis.labels import DELEGATE_OVERHEAD, STATUS_TITLES, source_text
from etstudio.analysis.partitions import partition_table
from etstudio.analysis.selection import Selection, selected_centres
from etstudio.analysis.statistics import Stats
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Flags, Ragged, ints
from etstudio.model.graph import Graph, ValueKind, module_prefixes
from etstudio.model.profile import InstructionKind, Link, NodeStatus
from etstudio.presentation.details.estimates import layers_section, npu_section
from etstudio.presentation.details.facts import (
    MOST_LISTED,
    Details,
    Fact,
    Reference,
    Section,
    named_facts,
    some_of,
    spread_facts,
    tidy_details,
)
from etstudio.presentation.details.metrics import fallback_section, metrics_section
from etstudio.presentation.explanations import LINK_EXPLANATIONS, kernel_explanation, status_explanation
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.util.units import TimeFormat, bytes_text, count_text, percent_text, raw_value_text

_LONGEST_NAME = 36


def details_of(timing: Timing, selection: Selection, time_format: TimeFormat) -> Details | None:
    describe, method = _Describer(timing, time_format), timing.method
    calls, kernels, nodes = selection.instructions, selection.kernels, selection.nodes
    if selection.module is not None:
        return describe.module(selection.module, nodes)
    if selection.kind == "nodes" and len(nodes) == 1:
        return describe.node(nodes[0])
    if selection.kind != "nodes" and len(calls) == 1 and set(kernels) <= set(method.kernels.of(calls[0])):
        is_delegate = method.instructions.kind[calls[0]] == InstructionKind.DELEGATE
        return describe.partition(calls[0]) if is_delegate else describe.instruction(calls[0])
    if selection.kind != "nodes" and not calls and len(kernels) == 1:
        return describe.kernel(kernels[0])
    return describe.several(selection) if selection.has_items else None


def _weights_of(graph: Graph, nodes: Sequence[int]) -> list[int]:
    """The weights that nodes read, directly or through constant nodes such as a dequantize."""
    weights: set[int] = set()
    waiting, seen = list(nodes), set(nodes)
    while waiting:
        values = graph.inputs.gather(waiting)
        weights.update(values[graph.values.kind[values] >= ValueKind.PARAMETER].tolist())
        producers = graph.values.producer[values]
        producers = producers[producers != NONE]
        waiting = list(set(producers[graph.is_constant[producers]].tolist()) - seen)
        seen.update(waiting)
    return sorted(weights)


class _Describer:
    def __init__(self, timing: Timing, time_format: TimeFormat) -> None:
        self._timing, self._method, self._graph = timing, timing.method, timing.method.graph
        self._time_format, self._time = time_format, time_format.text
        self._metrics = partial(metrics_section, timing, time_format=time_format)

    def node(self, node: int) -> Details:
        graph, links = self._graph, self._method.links
        status = links.status_of(node)
        ran: list[Fact] = [
            ("Status", [f"{STATUS_TITLES[status].capitalize()}. {status_explanation(self._method, node)}"])
        ]
        if status == NodeStatus.TIMED:
            ran = []
        if status == NodeStatus.FUSED:
            ran.append(("Fused into", [self._node(int(links.fused_into[node]))]))
        if links.instruction[node] != NONE:
            ran.append(("Runs in", [self._call(int(links.instruction[node]))]))
            ran.append(("Kernels", [self._kernel(kernel) for kernel in self._method.kernels_of_node[node]]))
            ran.append(("Link", [LINK_EXPLANATIONS[Link(int(links.link[node]))]]))
        ran.append(
            (
                "Holds",
                some_of([self._node(held) for held in np.flatnonzero(links.fused_into == node).tolist()]),
            )
        )
        sections = [
            Section("Node", [*self._origin(node), *ran]),
            fallback_section(self._method, node),
            self._run_times(self._method.cost_centres.node == node),
            self._metrics([node]),
            layers_section(self._timing, [node]),
            *self._signature(node),
        ]
        return tidy_details(graph.name[node], graph.target[node], sections)

    def module(self, path: str, nodes: Sequence[int]) -> Details:
        graph, inclusive = self._graph, self._timing.typical_modules
        depth = len(module_prefixes(path)) + 1
        children = {
            steps[depth - 1]
            for own in {graph.module[n] for n in nodes}
            if len(steps := module_prefixes(own)) >= depth
        }
        ranked = sorted(children, key=lambda child: (-inclusive.get(child, -1), child))
        parent = path.rpartition(".")[0]
        facts: list[Fact] = [
            ("Inside", [Reference(parent, parent)] if parent else []),
            *self._contents(nodes),
        ]
        sections = [
            Section("Module", facts),
            self._run_times(np.isin(self._method.cost_centres.node, nodes)),
            self._metrics(nodes),
            layers_section(self._timing, nodes),
            Section(
                "Submodules",
                [
                    (self._time(inclusive.get(c)), [Reference(c.rpartition(".")[2], c)])
                    for c in ranked[:MOST_LISTED]
                ],
            ),
            self._hottest(nodes),
        ]
        return tidy_details(path or self._method.name, graph.module_types.get(path, ""), sections)

    def partition(self, call: int) -> Details:
        instructions, kernels = self._method.instructions, self._method.kernels.of(call)
        row = next(row for row in partition_table(self._timing) if row.instruction == call)
        nodes = instructions.nodes[call]
        facts: list[Fact] = [
            *self._contents(nodes, with_places=False),
            (
                "Kernels",
                [
                    f"{len(kernels):,}"
                    if kernels
                    else "The backend logged none." * bool(len(self._method.runs))
                ],
            ),
            (DELEGATE_OVERHEAD, [] if np.isnan(row.overhead_ticks) else [self._time(row.overhead_ticks)]),
            ("Data", [f"{bytes_text(row.bytes_in)} in, {bytes_text(row.bytes_out)} out"] if nodes else []),
            (
                "End",
                [row.ending if row.ender == NONE else Reference(row.ending, Item(ItemKind.NODE, row.ender))],
            ),
            ("Link", [LINK_EXPLANATIONS[Link(int(instructions.link[call]))]] if nodes else []),
        ]
        blob = named_facts(instructions.details.get(call, {}))
        if self._method.plan is None:
            blob.append(("", ["Add the .pte to see the blob’s size and compile specs."]))
        sections = [
            Section("Partition", facts),
            self._call_times(call),
            npu_section(self._timing, call, self._time_format),
            self._metrics(nodes),
            layers_section(self._timing, nodes),
            Section("In the program", blob),
            self._hottest(nodes),
        ]
        return tidy_details(instructions.title[call], instructions.name[call], sections)

    def instruction(self, call: int) -> Details:
        instructions = self._method.instructions
        facts = self._held(instructions.nodes[call], [LINK_EXPLANATIONS[Link(int(instructions.link[call]))]])
        sections = [
            Section("Instruction", facts),
            fallback_section(self._method, int(instructions.primary[call])),
            self._call_times(call),
            *self._signature(int(instructions.primary[call])),
        ]
        return tidy_details(
            instructions.title[call], f"Instruction {call}  {instructions.name[call]}", sections
        )

    def kernel(self, kernel: int) -> Details:
        kernels, unit = self._method.kernels, self._method.kernels.unit[kernel]
        facts: list[Fact] = [
            ("Variant", [kernels.variant[kernel]]),
            ("Runs in", [self._call(int(kernels.instruction[kernel]))]),
            *named_facts(kernels.details.get(kernel, {})),
            *self._held(kernels.nodes[kernel], kernel_explanation(self._method, kernel)),
        ]
        times = self._run_times(self._method.cost_centres.kernel == kernel)
        sections = [
            Section("Kernel", facts),
            times._replace(title="Share of its call") if kernels.is_share[kernel] else times,
        ]
        if unit != "ticks" and (raw := self._timing.kernel_stats[kernel]):
            sections.append(
                Section("As logged", spread_facts(raw, "call", lambda value: raw_value_text(value, unit)))
            )
        return tidy_details(
            kernels.title[kernel],
            kernels.label[kernel],
            sections + self._signature(int(kernels.primary[kernel])),
        )

    def several(self, selection: Selection) -> Details:
        counts = (
            (selection.nodes, "node"),
            (selection.instructions, "instruction"),
            (selection.kernels, "kernel"),
        )
        parts = [count_text(len(chosen), noun) for chosen, noun in counts if chosen]
        sections = [
            Section("Selection", self._contents(selection.nodes)),
            self._run_times(selected_centres(self._method, selection)),
            self._metrics(selection.nodes),
            self._hottest(selection.nodes),
        ]
        return tidy_details(parts[0], ", ".join(parts[1:]), sections)

    def _origin(self, node: int) -> Iterator[Fact]:
        path, frame = self._graph.module[node], self._graph.source[node]
        if path:
            yield "Module", [Reference(path, path), self._graph.module_types.get(path, "")]
        if frame:
            yield "Source", [source_text(frame), frame.text]

    def _held(self, nodes: list[int], explanation: list[str]) -> list[Fact]:
        timed = [node for node in nodes if self._method.links.status[node] == NodeStatus.TIMED] or nodes
        origin = self._origin(timed[0]) if timed else ()
        return [("Nodes", some_of([self._node(node) for node in nodes])), *origin, ("Link", explanation)]

    def _contents(self, nodes: Sequence[int], with_places: bool = True) -> list[Fact]:
        links, chosen = self._method.links, ints(nodes)
        statuses = zip(*np.unique(links.status[chosen], return_counts=True), strict=True)
        by_status = ", ".join(f"{count:,} {STATUS_TITLES[NodeStatus(status)]}" for status, count in statuses)
        if len(nodes) and not len(self._method.runs):
            by_status = f"{len(nodes):,}"
        partitions = [call for call in np.unique(links.partition[chosen]).tolist() if call != NONE]
        on_cpu = np.count_nonzero((links.partition[chosen] == NONE) & (links.instruction[chosen] != NONE))
        places: list[str | Reference] = [f"CPU, {count_text(int(on_cpu), 'node')}"] if on_cpu else []
        places += some_of([self._call(call) for call in partitions], 4)
        return [("Nodes", [by_status]), *self._weights(nodes), ("Runs in", places if with_places else [])]

    def _weights(self, nodes: Sequence[int]) -> list[Fact]:
        """Quantization turns parameters into buffers, so the two count together."""
        values, weights = self._graph.values, _weights_of(self._graph, nodes)
        total = bytes_text(values.total_bytes(weights))
        buffers = int(np.count_nonzero(values.kind[weights] == ValueKind.BUFFER))
        text = (
            f"{total} in {count_text(len(weights), 'tensor')}"
            + f" ({count_text(buffers, 'buffer')})" * bool(buffers)
        )
        return [("Weights", [text] if weights else [])]

    def _signature(self, node: int) -> list[Section]:
        if node == NONE:
            return []
        graph = self._graph
        inputs: list[Fact] = [(self._tensor(value), [self._maker(value)]) for value in graph.inputs[node]]
        outputs: list[Fact] = []
        for value in graph.outputs[node]:
            readers = some_of([self._node(reader) for reader in dict.fromkeys(graph.consumers[value])])
            returned = ["returned by the method"] if value in graph.results else []
            outputs.append((self._tensor(value), [*readers, *returned] or ["not used"]))
        arguments = {name: str(value) for name, value in graph.attributes(node).items()}
        inputs += self._weights([node])
        return [
            Section("Inputs", inputs),
            Section("Outputs", outputs),
            Section("Arguments", named_facts(arguments)),
        ]

    def _tensor(self, value: int) -> str:
        return self._graph.values.text(value) or "value"

    def _maker(self, value: int) -> str | Reference:
        values = self._graph.values
        if values.producer[value] != NONE:
            return self._node(int(values.producer[value]))
        kind, size = ValueKind(int(values.kind[value])), values.nbytes(value)
        text = f"{kind.name.lower()} {values.qualified_name.get(value, values.name[value])}"
        return text if size is None else f"{text}, {bytes_text(size)}"

    def _hottest(self, nodes: Sequence[int]) -> Section:
        ticks = self._timing.typical_nodes
        ranked = ints(nodes)[np.argsort(-ticks[ints(nodes)], kind="stable")][:MOST_LISTED].tolist()
        return Section(
            "Hottest nodes", [(self._time(ticks[n]), [self._node(n)]) for n in ranked if ticks[n] > 0]
        )

    def _run_times(self, centres: Flags) -> Section:
        return self._times(self._timing.stats_of(Ragged.of([np.flatnonzero(centres).tolist()]))[0], "run")

    def _call_times(self, call: int) -> Section:
        return self._times(self._timing.instruction_stats[call], "call")

    def _times(self, stats: Stats | None, sample: str) -> Section:
        if stats is None:
            return Section("Time", [])
        share = percent_text(stats.typical, self._timing.typical)
        typical: Fact = ("Typical run", [f"{self._time(stats.typical)}, {share} of the run"])
        return Section("Time", [typical, *spread_facts(stats, sample, self._time)])

    def _node(self, node: int) -> Reference:
        name = self._graph.name[node]
        if len(name) > _LONGEST_NAME and (start := name.find(self._graph.op[node])) > 0:
            name = f"…{name[start:]}"  # without its namespace
        return Reference(name, Item(ItemKind.NODE, node))

    def _kernel(self, kernel: int) -> Reference:
        return Reference(self._method.kernels.label[kernel], Item(ItemKind.KERNEL, kernel))

    def _call(self, call: int) -> Reference:
        instructions = self._method.instructions
        is_delegate = instructions.kind[call] == InstructionKind.DELEGATE
        text = instructions.title[call] if is_delegate else f"CPU, instruction {call}"
        return Reference(text, Item(ItemKind.INSTRUCTION, call))
