"""A linked profile: what was exported, what ran, and how the two are tied.

Instructions, kernels, nodes and runs are indices into a method's columns. An instruction's index is
its id. Starts are ticks on one rising axis that all methods share; pooled dumps lie end to end on it.
"""

from collections.abc import Mapping
from dataclasses import field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from etstudio.model.ceilings import Ceilings
from etstudio.model.columns import Flags, Ints, Ragged
from etstudio.model.estimates import Estimates
from etstudio.model.graph import Graph
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.phases import Phases
from etstudio.model.program import Plan, Program
from etstudio.model.refusals import Refusal
from etstudio.util.frozen import frozen
from etstudio.util.units import Unit

CPU = "CPU"  # the backend title of all that is not delegated


class Notice(NamedTuple):
    """A warning about the files or the runs."""

    code: str
    message: str


class Named(IntEnum):
    @property
    def text(self) -> str:
        """The spelling in JSON and in tables."""
        return self.name.lower()


class InstructionKind(Named):
    OPERATOR = 0
    DELEGATE = 1
    OTHER = 2  # jump, move or free
    UNKNOWN = 3  # an id that no file mentions


class Link(Named):
    NONE = 0
    INFERRED = 1
    RECORDED = 2


class NodeStatus(Named):
    TIMED = 0
    FUSED = 1  # its work is in the time of `NodeLinks.fused_into`
    FOLDED = 2  # worked out at export, or a view, a size or an assertion that needs no work
    IN_PARTITION = 3  # its partition is timed, but not its share
    NOT_RUN = 4  # in an untaken branch, or no run was traced
    UNLINKED = 5  # no instruction is known to run it
    CONTROL_FLOW = 6  # its time is on the nodes of its branches


ABSORBED = (NodeStatus.FUSED, NodeStatus.FOLDED)  # known to do no work of their own, even with no runs


class Part(Named):
    OPERATORS = 0
    KERNELS = 1
    DELEGATE_OTHER = 2
    FRAMEWORK = 3


class BlockKind(Named):
    LOAD = 0
    RUN = 1
    FAILED = 2
    CONSTANT = 3  # a run of a method with no instructions
    STEPS = 4  # instructions stepped one by one, outside any run
    DAMAGED = 5  # it logs one instruction as two kinds, so it is of no method


@frozen
class Instructions:
    kind: Ints  # InstructionKind
    name: list[str]  # "add.out", a delegate's backend id, "JF_CALL"; "" where unknown
    op: list[str]  # an operator's bare name: "add"
    namespace: list[str]  # "aten", "llama", "executorch_prim"; "" where unknown
    backend: list[str]  # a delegate's backend id, "" on the CPU and where no file tells
    title: list[str]  # to show: "add", "XNNPACK partition 2" (2 is the instruction)
    backend_title: list[str]  # to show: "XNNPACK", "CPU", "Delegate"
    nodes: Ragged  # a partition's are in the order of its handle list
    output_count: Ints  # how many of a delegate's last arguments are outputs
    primary: Ints  # the node that an operator's time is charged to
    link: Ints  # Link
    details: dict[int, dict[str, str]]  # of delegates: blob size, compile specs and so on

    def __len__(self) -> int:
        return len(self.kind)


@frozen
class Kernels:
    """A backend's distinct events, by instruction and then in the order they run."""

    instruction: Ints
    name: list[str]  # as logged: "Convolution (NHWC, F32) IGEMM #1"
    label: list[str]  # to show: short, and tells the kernels of a partition apart
    title: list[str]  # its kind: "Convolution"
    variant: list[str]  # "NHWC, F32, IGEMM"
    op: list[str]  # the bare operator that it stands for, "" where unknown
    # Of the raw values: "ticks" for a time that was measured; else "ns", "us", "cycles", "bytes", "count"
    unit: list[str]
    is_share: Flags  # its ticks are a share of its call, not a measurement
    is_overhead: Flags  # no node's work, such as the wait for a GPU
    inserted: Flags  # added by the backend: no node asked for it
    nodes: Ragged  # the primary one first, then those fused into it
    primary: Ints
    link: Ints  # Link
    details: dict[int, dict[str, str]]  # compute unit, shader and so on

    def __len__(self) -> int:
        return len(self.instruction)

    def of(self, instruction: int) -> range:
        return range(*np.searchsorted(self.instruction, [instruction, instruction + 1]).tolist())


@frozen
class NodeLinks:
    instruction: Ints
    partition: Ints  # `instruction` where that is a delegate
    status: Ints  # NodeStatus
    fused_into: Ints  # node
    link: Ints  # Link: how its time, or else its instruction, is known

    def status_of(self, node: int) -> NodeStatus:
        return NodeStatus(int(self.status[node]))


@frozen
class Runs:
    """A method's complete runs, in the order they happened."""

    start: Ints
    ticks: Ints
    dump: Ints  # index into Profile.dumps
    ordinal: Ints  # among this method's runs in its own dump
    is_warmup: Flags  # by a capture's manifest

    def __len__(self) -> int:
        return len(self.start)


@frozen
class Calls:
    """Every executed instruction, by start."""

    run: Ints  # -1 in a failed run, and when stepping
    instruction: Ints
    start: Ints
    ticks: Ints
    inner_ticks: Ints  # of the operator's own event, without the wrapper; -1 where none was logged

    def near(self, start: int, end: int) -> slice:
        """Those that start before `end`, from the last one that starts by `start`."""
        first = max(int(np.searchsorted(self.start, start, side="right")) - 1, 0)
        return slice(first, int(np.searchsorted(self.start, end)))


@frozen
class KernelCalls:
    """Every backend event, by call and then by start."""

    call: Ints  # index into Calls
    kernel: Ints
    start: Ints  # with `ticks`, where to draw it: always inside its call
    ticks: Ints
    depth: Ints  # 0 for outermost events
    raw: Ints  # as logged, in the kernel's unit
    charged: Ints  # its ticks in the sums: `ticks` less the events nested in it

    def of(self, calls: slice) -> slice:
        return slice(*np.searchsorted(self.call, [calls.start, calls.stop]).tolist())


@frozen
class CostCentres:
    """Every tick of a run has one cost centre, so any grouping of cost centres adds up to the run.

    There is a centre for each operator that ran, each kernel, the rest of each delegate call and,
    last, the framework. They are ordered by instruction.
    """

    part: Ints  # Part
    instruction: Ints
    kernel: Ints
    node: Ints
    ticks: Ints  # runs by cost centres
    ran: Flags  # runs by cost centres

    def __len__(self) -> int:
        return len(self.part)


@frozen
class Method:
    name: str
    graph: Graph  # empty with a dump alone, and where the files do not fit
    graph_source: FileKind | None  # the record, or else the program
    graph_member: str | None  # where the record keeps `graph`
    other_graphs: tuple[str, ...]  # the record's further graphs of this method, by member name
    plan: Plan | None
    instructions: Instructions
    kernels: Kernels
    links: NodeLinks
    runs: Runs
    calls: Calls
    kernel_calls: KernelCalls
    cost_centres: CostCentres
    is_constant: bool  # has no instructions, like get_max_seq_len
    is_dynamic: bool  # an input's shape can change between runs
    input_shapes: tuple[tuple[int, ...], ...] = ()  # of the tensors that every run was given, where known
    phases: Phases | None = None  # of a language model
    ceilings: Ceilings = field(default_factory=Ceilings)  # per tick
    refusals: Mapping[str, str] = field(default_factory=dict)  # by node, why the partitioner left it
    inferred_refusals: dict[int, Refusal] = field(default_factory=dict)  # the same, from the graph
    estimates: Estimates | None = None  # from an NPU's compiler

    @cached_property
    def kernels_of_node(self) -> Ragged:
        nodes = self.kernels.nodes
        return Ragged.grouped(nodes.items, nodes.row_of_item, len(self.graph))

    @cached_property
    def backend_of_node(self) -> list[str]:
        """Its title; "" where no instruction runs the node."""
        titles = [*self.instructions.backend_title, ""]  # The spare last place is instruction -1.
        return [titles[at] for at in self.links.instruction.tolist()]

    def is_share(self, node: int) -> bool:
        """Whether its time was worked out from a backend's own clock, rather than measured."""
        return bool(self.kernels.is_share[self.kernels_of_node[node]].any())

    @cached_property
    def partitions(self) -> list[int]:
        """The delegate instructions."""
        ids: list[int] = np.flatnonzero(self.instructions.kind == InstructionKind.DELEGATE).tolist()
        return ids


@frozen
class Blocks:
    """Loads and runs of every method, as they happened."""

    kind: Ints  # BlockKind
    method: Ints  # index into Profile.methods; -1 where unknown, as for loads
    run: Ints  # in that method's Runs
    dump: Ints
    position: Ints  # among its dump's blocks
    start: Ints
    ticks: Ints

    def __len__(self) -> int:
        return len(self.kind)


@frozen
class OuterEvents:
    """Events that belong to no instruction, by start: Program::load_method, Method::init and the like."""

    name: list[str]
    block: Ints
    start: Ints
    ticks: Ints
    depth: Ints


@frozen
class Profile:
    paths: tuple[Path, ...]  # as given: opening them again gives this profile
    files: tuple[InputFile, ...]  # what they stand for, stray files included
    side_files: dict[InputFile, object]  # what each held, such as a manifest; see `InputKind.among`
    methods: tuple[Method, ...]
    program: Program | None
    blocks: Blocks
    outer_events: OuterEvents
    unit: Unit
    unit_assumed: bool
    notices: tuple[Notice, ...]

    def files_of(self, kind: str) -> list[InputFile]:
        return [file for file in self.files if file.kind == kind]

    @property
    def dumps(self) -> list[InputFile]:
        return self.files_of(FileKind.DUMP)

    @property
    def bundle(self) -> InputFile | None:
        """If it was opened from one. Its other files then cannot be read."""
        return next(iter(self.files_of(FileKind.BUNDLE)), None)

    def method(self, name: str) -> Method | None:
        return next((method for method in self.methods if method.name == name), None)

    @property
    def default_method(self) -> Method:
        """The one that took the most time; never a constant method if there is another."""
        return max(self.methods, key=lambda m: (not m.is_constant, int(m.runs.ticks.sum()), len(m.graph)))

    @property
    def logs_tensors(self) -> bool:
        return not self.bundle and any(notice.code == "inflated-times" for notice in self.notices)

    @property
    def is_mismatched(self) -> bool:
        return any(notice.code == "mismatch" for notice in self.notices)
