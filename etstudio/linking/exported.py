"""A method as the record and the program describe it, and whether a run can be one of its runs."""

from collections import Counter
from functools import cached_property

from etstudio.backends import backend_named, guess_backend_id
from etstudio.backends.base import Partition
from etstudio.linking.nodes import Assignment
from etstudio.linking.program_graph import program_graph
from etstudio.linking.signatures import RunSignature, Step, plan_signature
from etstudio.model.builder import GraphBuilder
from etstudio.model.graph import Graph
from etstudio.model.operators import CONTROL_FLOW, family
from etstudio.model.profile import InstructionKind
from etstudio.model.program import Delegate, Opcode, Plan
from etstudio.model.record import RecordedMethod
from etstudio.util.frozen import frozen

_KIND_TITLES = ("a CPU operator", "a delegate call", "a jump or move")
# A pass that runs after the record is taken can add a few operators that it does not have.
_MOST_FOREIGN, _MOST_MISPLACED = 0.1, 0.5


@frozen
class Exported:
    """With neither a record nor a plan, it is a method that only a dump tells of."""

    name: str
    record: RecordedMethod | None = None
    plan: Plan | None = None

    @cached_property
    def steps(self) -> dict[int, Step]:
        """A record alone knows only the instructions in its maps, and not their names."""
        if self.plan:
            return plan_signature(self.plan).steps
        if not self.record:
            return {}
        operators = dict.fromkeys(self.record.operators, Step(InstructionKind.OPERATOR))
        return operators | dict.fromkeys(self.record.partitions, Step(InstructionKind.DELEGATE))

    @cached_property
    def from_program(self) -> tuple[Graph, Assignment]:
        return program_graph(self.plan) if self.plan else (GraphBuilder().finish(), Assignment())

    @property
    def graph(self) -> Graph:
        return self.record.graph if self.record else self.from_program[0]

    @property
    def is_constant(self) -> bool:
        return self.plan is not None and not self.steps

    def delegate(self, index: int) -> Delegate | None:
        plan = self.plan
        return plan.delegates[plan.callee[index]] if plan and plan.opcode[index] == Opcode.DELEGATE else None

    def backend_id(self, index: int) -> str:
        known = self.delegate(index) or (self.record.delegates.get(index) if self.record else None)
        return known.backend if known else ""

    def partition(self, index: int, nodes: list[int] | None = None) -> Partition:
        """Before nodes are assigned, a partition has all that its handles could mean."""
        record, delegate = self.record, self.delegate(index)
        if record is None:
            own = self.from_program[1].nodes.get(index, []) if delegate and delegate.graph else []
            return Partition(self.graph, own, [], {}, delegate, is_own_graph=True)
        handles, recorded = record.partitions.get(index, []), record.delegates.get(index)
        could = [node for handle in dict.fromkeys(handles) for node in record.nodes_of_handle.get(handle, ())]
        shared = frozenset(node for node in could if self._claims[int(record.graph.handle[node])] > 1)
        events = recorded.event_handles if recorded else {}
        return Partition(record.graph, could if nodes is None else nodes, handles, events, delegate, shared)

    def conflict(self, run: RunSignature, is_complete: bool = True) -> str | None:
        """Why the run is not one of this method's."""
        for index, step in run.steps.items():
            if reason := self._step_conflict(index, step):
                return reason
        if is_complete and not run.has_jumps and (missing := self.steps.keys() - run.steps.keys()):
            return f"instruction {min(missing)} of {max(self.steps) + 1} never ran"
        for index, events in run.events.items():
            backend_id, logged_by = self.backend_id(index), guess_backend_id(events[:3])
            if (
                backend_id
                and logged_by
                and type(backend_named(logged_by)) is not type(backend_named(backend_id))
            ):
                titles = backend_named(logged_by).title, backend_named(backend_id).title
                return f"partition {index} ran on {titles[0]}, not {titles[1]}"
            if is_complete and (reason := backend_named(backend_id).conflict(events, self.partition(index))):
                return f"partition {index} {reason}"
        return None if self.plan or not len(self.graph) else self._operator_conflict(run)

    def program_conflict(self) -> str | None:
        """Why the program was not made from the record."""
        if not (self.record and self.plan):
            return None
        if reason := Exported(self.name, self.record).conflict(RunSignature(self.steps)):
            return reason.replace("never ran", "is missing")
        for index, recorded in self.record.delegates.items():
            if index not in self.steps or recorded.backend != self.backend_id(index):
                return f"partition {index} is not for {backend_named(recorded.backend).title}"
            if reason := backend_named(recorded.backend).program_conflict(self.partition(index)):
                return f"partition {index} {reason}"
        return None

    def distance(self, run: RunSignature) -> float:
        """How badly a run with no conflict fits, to choose among methods."""
        kernels = (
            backend_named(self.backend_id(i)).distance(own, self.partition(i))
            for i, own in run.events.items()
        )
        unknown = len(run.steps.keys() - self.steps.keys())
        return sum(kernels) + 100 * (unknown + (0 if self.plan else len(self._misplaced(run))))

    def _step_conflict(self, index: int, ran: Step) -> str | None:
        planned = self.steps.get(index)
        if planned is None:
            if self.plan:
                return f"instruction {index} lies beyond the program's {len(self.steps)}"
            is_unexpected = ran.kind != InstructionKind.OPERATOR and ran.name.op != "FREE_CALL"
            if is_unexpected and self.steps and len(self.graph) and CONTROL_FLOW.isdisjoint(self._families):
                return f"instruction {index} is {_KIND_TITLES[ran.kind]} that was not exported"
        elif planned.kind != ran.kind:
            titles = _KIND_TITLES[ran.kind], _KIND_TITLES[planned.kind]
            return f"instruction {index} is {titles[0]} where {titles[1]} was exported"
        elif planned.name.op and ran.name.op and planned.name.op != ran.name.op:
            return f"instruction {index} is {ran.name.op} where {planned.name.op} was exported"
        return None

    def _operator_conflict(self, run: RunSignature) -> str | None:
        names = [name for kind, name in run.steps.values() if kind == InstructionKind.OPERATOR and name.op]
        foreign = [
            name.op for name in names if not name.may_lack_node and family(name.op) not in self._families
        ]
        if len(foreign) > _MOST_FOREIGN * len(names):
            return f"the graph has no {foreign[0]} operator"
        misplaced = self._misplaced(run)
        if len(misplaced) > max(_MOST_MISPLACED * len(names), 1):
            return f"{len(misplaced)} of {len(names)} operators are not the ones exported in their place"
        unknown = [
            index
            for index in run.steps.keys() - self.steps.keys()
            if self._needs_unmapped_node(run.steps[index])
        ]
        return f"instruction {min(unknown)} was not exported" if unknown else None

    def _needs_unmapped_node(self, ran: Step) -> bool:
        """True for an operator with no map entry, if the maps already cover every node of its name."""
        if ran.kind != InstructionKind.OPERATOR or not ran.name.op or ran.name.may_lack_node:
            return False
        return family(ran.name.op) in self._families and family(ran.name.op) not in self._unmapped_families

    def _misplaced(self, run: RunSignature) -> list[int]:
        if not (record := self.record):
            return []
        ops, misplaced = self.graph.op, []
        for index, (_, name) in run.steps.items():
            if index not in record.operators or not name.op:
                continue
            nodes = record.nodes_of_handle.get(record.operators[index], ())
            if (nodes and ops[nodes[0]] == name.op) or name.may_lack_node:
                continue
            if all(family(ops[node]) != family(name.op) for node in nodes):
                misplaced.append(index)
        return misplaced

    @cached_property
    def _families(self) -> set[str]:
        return set(map(family, set(self.graph.op)))

    @cached_property
    def _unmapped_families(self) -> set[str]:
        in_branches = (self.graph.parent >= 0).tolist()
        pairs = zip(self.graph.op, self.graph.handle.tolist(), in_branches, strict=True)
        return {family(op) for op, handle, in_branch in pairs if in_branch or handle not in self._claims}

    @cached_property
    def _claims(self) -> Counter[int]:
        """How many instructions name each handle."""
        if not self.record:
            return Counter()
        listed = (handle for handles in self.record.partitions.values() for handle in set(handles))
        return Counter([*self.record.operators.values(), *listed])
