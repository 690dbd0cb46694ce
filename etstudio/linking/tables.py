"""A method's instructions, kernels and nodes, each tied to the others. Times play no part here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etstudio.backends import backend_named, guess_backend_id
from etstudio.backends.base import HOST_UNIT, Backend, Clock, EventInfo
from etstudio.linking.assigning import assign_nodes
from etstudio.linking.exported import Exported
from etstudio.linking.nodes import Logged
from etstudio.linking.signatures import RunSignature, Step
from etstudio.model.columns import NONE, Flags, Ints, Ragged, ints
from etstudio.model.operators import CONTROL_FLOW, REMOVABLE, VIEWS, is_bookkeeping
from etstudio.model.profile import CPU, InstructionKind, Instructions, Kernels, Link, NodeLinks, NodeStatus
from etstudio.model.silence import SWITCH
from etstudio.model.trace import LoggedEvent
from etstudio.readers import limits

_UNKNOWN = Step(InstructionKind.UNKNOWN)
_LONGEST_LABEL = 80


@dataclass(frozen=True)
class KernelRow:
    instruction: int
    name: str
    info: EventInfo
    nodes: list[int]
    link: Link
    inserted: bool


class MethodTables:
    def __init__(self, exported: Exported, runs: Sequence[RunSignature]) -> None:
        self._exported, self.graph = exported, exported.graph
        self.steps = dict(exported.steps)
        self._events: dict[int, dict[tuple[str, ...], tuple[LoggedEvent, ...]]] = {}
        for run in runs:
            if not exported.plan:
                self.steps.update(run.steps)
            for index, events in run.events.items():
                self._events.setdefault(index, {}).setdefault(tuple(event.name for event in events), events)
        untraced = max(self.steps, default=NONE) + 1 - len(self.steps)
        limits.enforce(untraced, limits.UNTRACED_INSTRUCTIONS, "instructions that no file describes")
        first_events = {index: next(iter(sequences.values())) for index, sequences in self._events.items()}
        self._backends = {
            index: exported.backend_id(index) or guess_backend_id(first_events.get(index, ()))
            for index, step in self.steps.items()
            if step.kind == InstructionKind.DELEGATE
        }
        backends = {index: backend_named(backend) for index, backend in self._backends.items()}
        self.assignment = assign_nodes(exported, self.steps, backends, first_events)
        self._silence = _silence(backends, first_events, runs)
        self._statuses: dict[int, NodeStatus] = {}
        self.kernel_rows = [row for index in sorted(self._events) for row in self._kernel_rows(index)]

    def instructions(self) -> Instructions:
        size, assigned = max(self.steps, default=NONE) + 1, self.assignment
        steps = [self.steps.get(index, _UNKNOWN) for index in range(size)]
        texts = {name: name.text for _, name in set(steps)}
        names = [texts[step.name] for step in steps]
        ops = [name.op if kind == InstructionKind.OPERATOR else "" for kind, name in steps]
        primary, output_count = np.full(size, NONE), np.full(size, NONE)
        for index, nodes in assigned.nodes.items():
            if index not in self._backends:
                primary[index], ops[index] = nodes[0], ops[index] or self.graph.op[nodes[0]]
        titles = [
            op or name or f"instruction {index}"
            for index, (op, name) in enumerate(zip(ops, names, strict=True))
        ]
        backends, backend_titles = [""] * size, [CPU] * size
        for index, backend in self._backends.items():
            names[index] = backends[index] = backend
            backend_titles[index] = backend_named(backend).title
            titles[index] = f"{backend_titles[index]} partition {index}"
            output_count[index] = self._output_count(index)
        return Instructions(
            kind=ints([step.kind for step in steps]),
            name=names,
            op=ops,
            namespace=[step.name.namespace for step in steps],
            backend=backends,
            title=titles,
            backend_title=backend_titles,
            nodes=Ragged.of([assigned.nodes.get(index, ()) for index in range(size)]),
            output_count=output_count,
            primary=primary,
            link=ints([assigned.links.get(index, Link.NONE) for index in range(size)]),
            details={index: details for index in self._backends if (details := self._details(index))},
        )

    def kernels(self, clocks: Ints) -> Kernels:
        rows, is_share = self.kernel_rows, clocks == Clock.OWN
        logged_in = (HOST_UNIT if row.info.is_duration else row.info.unit for row in rows)
        units = zip(logged_in, is_share.tolist(), strict=True)
        return Kernels(
            instruction=ints([row.instruction for row in rows]),
            name=[row.name for row in rows],
            label=_labels(rows),
            title=[_shortened(row.info.title) for row in rows],
            variant=[row.info.variant for row in rows],
            op=[self._kernel_op(row) for row in rows],
            unit=["unknown" if is_own and unit == HOST_UNIT else unit for unit, is_own in units],
            is_share=is_share,
            is_overhead=np.array([row.info.is_overhead for row in rows], bool),
            inserted=np.array([row.inserted for row in rows], bool),
            nodes=Ragged.of([row.nodes for row in rows]),
            primary=ints([row.nodes[0] if row.nodes else NONE for row in rows]),
            link=ints([row.link for row in rows]),
            details={kernel: row.info.details for kernel, row in enumerate(rows) if row.info.details},
        )

    def node_links(self, instructions: Instructions, kernels: Kernels, was_called: Flags) -> NodeLinks:
        size = len(self.graph)
        instruction, fused_into = np.full(size, NONE), np.full(size, NONE)
        instruction[instructions.nodes.items] = instructions.nodes.row_of_item
        partition = np.where(
            np.append(instructions.kind, NONE)[instruction] == InstructionKind.DELEGATE, instruction, NONE
        )
        link = np.append(instructions.link, Link.NONE)[instruction]
        status = np.where(partition == NONE, NodeStatus.TIMED, NodeStatus.IN_PARTITION)
        status[list(self._statuses)] = list(self._statuses.values())
        members, kernel_of_member = kernels.nodes.items, kernels.nodes.row_of_item
        status[members], link[members] = NodeStatus.FUSED, kernels.link[kernel_of_member]
        fused_into[members] = kernels.primary[kernel_of_member]
        timed = kernels.primary[kernels.primary != NONE]
        status[timed], fused_into[timed] = NodeStatus.TIMED, NONE
        status[~np.append(was_called, False)[instruction]] = NodeStatus.NOT_RUN
        for node in reversed(np.flatnonzero(instruction == NONE).tolist()):
            status[node] = self._status_without_instruction(node, status)
        return NodeLinks(
            instruction, partition, status, np.where(status == NodeStatus.FUSED, fused_into, NONE), link
        )

    def _kernel_rows(self, index: int) -> list[KernelRow]:
        """A dynamic shape can change which kernels run: each sequence is linked; the first link stands."""
        backend = backend_named(self._backends[index])
        partition = replace(
            self._exported.partition(index, self.assignment.nodes.get(index, [])),
            doubtful=self.assignment.doubtful,
            node_of_operator=self.assignment.node_of_operator.get(index, {}),
        )
        rows: dict[str, KernelRow] = {}
        for events in self._events[index].values():
            links = backend.link(events, partition)
            self._statuses.update(links.statuses)
            for at, (event, info) in enumerate(zip(events, backend.describe(events), strict=True)):
                nodes = links.nodes.get(at, []) if info.clock != Clock.NONE else []
                link = links.link if nodes else Link.NONE
                rows.setdefault(
                    event.name, KernelRow(index, event.name, info, nodes, link, at in links.inserted)
                )
        return list(rows.values())

    def _kernel_op(self, row: KernelRow) -> str:
        """A kernel named for its method, such as Copy, takes the operator of its node."""
        is_generic = row.info.op in ("", "copy", "unary", "binary", "lookup")
        return self.graph.op[row.nodes[0]] if row.nodes and is_generic else row.info.op

    def _status_without_instruction(self, node: int, status: Ints) -> NodeStatus:
        """`status` is settled for the nodes after this one."""
        graph = self.graph
        if graph.op[node] in CONTROL_FLOW:
            return NodeStatus.CONTROL_FLOW
        if graph.parent[node] != NONE and not self._exported.plan:
            return NodeStatus.NOT_RUN
        needs_no_work = (
            graph.op[node] in REMOVABLE or is_bookkeeping(graph.target[node]) or graph.is_constant[node]
        )
        if not needs_no_work:  # It may serve only assertions, and have been dropped with them.
            users = graph.consumers.gather(graph.outputs[node]).tolist()
            needs_no_work = bool(users) and all(
                status[user] == NodeStatus.FOLDED and graph.op[user] not in VIEWS for user in users
            )
        return NodeStatus.FOLDED if needs_no_work and self.steps else NodeStatus.UNLINKED

    def _output_count(self, index: int) -> int:
        record, delegate = self._exported.record, self._exported.delegate(index)
        in_blob = delegate.output_count if delegate and delegate.output_count is not None else NONE
        return min(record.output_counts.get(index, in_blob) if record else in_blob, 2**31)

    def _details(self, index: int) -> dict[str, str]:
        delegate = self._exported.delegate(index)
        switch = {SWITCH: self._silence[index]} if index in self._silence else {}
        if delegate is None:
            return switch
        specs = {f"Compile spec {key}": value for key, value in delegate.compile_specs.items()}
        return {"Blob": f"{delegate.blob_bytes:,} bytes", **delegate.facts, **specs, **switch}


def _silence(backends: Mapping[int, Backend], events: Logged, runs: Sequence[RunSignature]) -> dict[int, str]:
    """A backend that times layers anywhere has its switch on: its other partitions have nothing to log."""
    called = [index for index in backends if any(index in run.steps for run in runs)]
    switches = {index: backends[index].why_silent(events.get(index, ())) for index in called}
    logging = {backends[index] for index, switch in switches.items() if not switch}
    return {index: switch for index, switch in switches.items() if backends[index] not in logging}


def _labels(rows: Sequence[KernelRow]) -> list[str]:
    """Where the backend gives none, titles that repeat in a partition are numbered."""
    alike = Counter((row.instruction, row.info.title) for row in rows if not row.info.label)
    seen, labels = Counter[tuple[int, str]](), []
    for row in rows:
        label, key = _shortened(row.info.label or row.info.title), (row.instruction, row.info.title)
        if not row.info.label and alike[key] > 1:
            seen[key] += 1
            label = f"{label} #{seen[key]}"
        labels.append(label)
    return labels


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
