"""The tensors that a run logged, each at its node. Nothing here reads a debug buffer's tensors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from etstudio.analysis.memory.dataflow import Dataflow, Form, computing_node
from etstudio.analysis.selection import Selection, select_events, select_nodes
from etstudio.loading.debug_buffers import BufferSearch, find_buffer, tensor_log_of
from etstudio.model.columns import NONE
from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.model.graph import ValueKind
from etstudio.model.profile import BlockKind, InstructionKind, Method, Named, Profile
from etstudio.readers.tensor_log import TensorLog


class Place(Named):
    OUTPUT = 0  # of an operator or a partition
    ARGUMENT = 1  # of a partition
    INPUT = 2  # of the method, seen as a partition's argument
    RESULT = 3  # of the method
    INNER = 4  # logged by a backend from inside a partition


class LoggedTensor(NamedTuple):
    form: Form
    strides: tuple[int, ...]
    offset: int
    nbytes: int
    instruction: int
    turn: int = 0  # in a loop, how often its instruction ran before
    place: Place = Place.OUTPUT
    slot: int = 0  # among those of its place
    value: int = NONE  # of the graph
    node: int = NONE
    name: str = ""


class LoggedRun(NamedTuple):
    title: str
    dump: int
    position: int  # of its block in the dump


class TensorSource:
    """A method's runs that log tensors. Raises InputError if a dump can no longer be read."""

    def __init__(self, profile: Profile, method: Method) -> None:
        self.profile, self.method = profile, method
        self._logs = [tensor_log_of(dump) for dump in profile.dumps]
        logged = {(dump, at) for dump, log in enumerate(self._logs) for at in np.unique(log.block).tolist()}
        blocks = profile.blocks
        place = [each.name for each in profile.methods].index(method.name)
        own = (blocks.method == place) & (blocks.kind != BlockKind.LOAD)
        columns = (column[own].tolist() for column in (blocks.run, blocks.dump, blocks.position))
        self.runs = [
            LoggedRun(f"run {run}" if run >= 0 else "incomplete run", dump, position)
            for run, dump, position in zip(*columns, strict=True)
            if (dump, position) in logged
        ]

    def search(self, run: LoggedRun) -> BufferSearch:
        return find_buffer(self.profile, self.profile.dumps[run.dump], self._logs[run.dump])

    def tensors(self, run: LoggedRun) -> list[LoggedTensor]:
        log, placer = self._logs[run.dump], _Placer(self.method)
        in_method = (log.block == run.position) & (log.instruction < len(self.method.instructions))
        tensors: list[LoggedTensor] = []
        turns: Counter[tuple[int, str]] = Counter()
        for _, group in groupby(np.flatnonzero(in_method).tolist(), log.call.__getitem__):
            rows = list(group)
            key = int(log.instruction[rows[0]]), log.delegate_id[rows[0]]
            tensors += placer.place([_tensor(log, row, turns[key]) for row in rows], log, rows)
            turns[key] += 1
        return tensors


def select_tensors(method: Method, tensors: Sequence[LoggedTensor]) -> Selection:
    if nodes := [tensor.node for tensor in tensors if tensor.node >= 0]:
        return select_nodes(method, nodes)
    instructions = [tensor.instruction for tensor in tensors if tensor.instruction >= 0]
    return select_events(method, instructions) if instructions else Selection()


def module_of(method: Method, tensor: LoggedTensor) -> str:
    """A quantized copy belongs to the layer that computed the numbers."""
    node = computing_node(method.graph, tensor.value) if tensor.value >= 0 else tensor.node
    return method.graph.module[node] if node >= 0 else ""


def where_text(method: Method, tensor: LoggedTensor) -> str:
    """Its module, and the partition that it leaves."""
    parts = [module_of(method, tensor)]
    if tensor.instruction >= 0 and method.instructions.kind[tensor.instruction] == InstructionKind.DELEGATE:
        verb = {Place.OUTPUT: "leaves", Place.INNER: "inside"}.get(tensor.place, "enters")
        parts.append(f"{verb} {method.instructions.title[tensor.instruction]}")
    return ", ".join(filter(None, parts))


def located_name(method: Method, tensor: LoggedTensor) -> str:
    where = where_text(method, tensor)
    return f"{tensor.name} ({where})" if where else tensor.name


def _tensor(log: TensorLog, row: int, turn: int) -> LoggedTensor:
    form = Form(SCALAR_TYPES.get(int(log.dtype[row]), "?"), tuple(log.sizes[row]))
    offset, nbytes = max(int(log.offset[row]), 0), int(log.nbytes[row])
    return LoggedTensor(form, tuple(log.strides[row]), offset, nbytes, int(log.instruction[row]), turn)


class _Placer:
    """Names the tensors of one call at a time."""

    def __init__(self, method: Method) -> None:
        self._method, self._graph, self._flow = method, method.graph, Dataflow(method)
        self._inputs: list[int] = np.flatnonzero(self._graph.values.kind == ValueKind.INPUT).tolist()
        self._made: dict[int, LoggedTensor] = {}  # by allocation

    def place(self, tensors: list[LoggedTensor], log: TensorLog, rows: list[int]) -> list[LoggedTensor]:
        instruction = tensors[0].instruction
        if instruction < 0:
            return list(self._results(tensors))
        if log.delegate_id[rows[0]]:
            return [
                self._inner(tensor, log.delegate_id[row]) for tensor, row in zip(tensors, rows, strict=True)
            ]
        arguments = 0
        if self._method.instructions.kind[instruction] == InstructionKind.DELEGATE:
            arguments = int((log.from_end[rows] >= self._flow.output_count(instruction)).sum())
        outputs = list(self._outputs(tensors[arguments:]))
        for planned, output in zip(self._flow.results[instruction], outputs, strict=False):
            if (allocation := self._flow.allocation_of(planned)) >= 0:
                self._made[allocation] = output
        return [*self._arguments(tensors[:arguments]), *outputs]

    def _outputs(self, tensors: list[LoggedTensor]) -> Iterator[LoggedTensor]:
        if not tensors:
            return
        graph, instructions, instruction = self._graph, self._method.instructions, tensors[0].instruction
        values = self._flow.output_values(instruction, [tensor.form for tensor in tensors])
        for slot, (tensor, value) in enumerate(zip(tensors, values, strict=True)):
            node = int(instructions.primary[instruction])
            is_numbered = len(tensors) > 1
            if node < 0 <= value:
                node = computing_node(graph, value)
                is_numbered = False
            name = graph.name[node] if node >= 0 else instructions.title[instruction]
            yield tensor._replace(
                slot=slot, value=value, node=node, name=f"{name}[{slot}]" if is_numbered else name
            )

    def _arguments(self, tensors: list[LoggedTensor]) -> Iterator[LoggedTensor]:
        for slot, tensor in enumerate(tensors):
            planned = self._planned_argument(tensor, slot)
            if (index := self._input_index(tensor, planned)) is not None:
                yield tensor._replace(place=Place.INPUT, slot=index, name=f"input {index}")
            elif made := self._made.get(self._flow.allocation_of(planned)):
                yield tensor._replace(place=Place.ARGUMENT, slot=slot, node=made.node, name=made.name)
            else:
                yield tensor._replace(place=Place.ARGUMENT, slot=slot, name=f"argument {slot}")

    def _planned_argument(self, tensor: LoggedTensor, slot: int) -> int:
        plan = self._method.plan
        arguments = (
            [v for v in plan.arguments[tensor.instruction] if plan.values.is_tensor[v]] if plan else []
        )
        return arguments[slot] if slot < len(arguments) else NONE

    def _input_index(self, tensor: LoggedTensor, planned: int) -> int | None:
        if plan := self._method.plan:
            inputs: list[int] = plan.inputs.tolist()
            return inputs.index(planned) if planned in inputs else None
        # The graph tells only if nothing else that enters the partition has this form.
        graph, nodes = self._graph, self._method.instructions.nodes[tensor.instruction]
        entering = set(graph.inputs.gather(nodes).tolist()) - set(graph.outputs.gather(nodes).tolist())
        fitting = [value for value in entering if tensor.form.fits(graph, value)]
        return self._inputs.index(fitting[0]) if len(fitting) == 1 and fitting[0] in self._inputs else None

    def _results(self, tensors: list[LoggedTensor]) -> Iterator[LoggedTensor]:
        graph = self._graph
        results = [value for value in graph.results.tolist() if graph.values.shape[value] is not None]
        results = results[-len(tensors) :] if len(results) >= len(tensors) else [NONE] * len(tensors)
        for slot, (tensor, value) in enumerate(zip(tensors, results, strict=True)):
            node = computing_node(graph, value) if value >= 0 and tensor.form.fits(graph, value) else NONE
            value = value if node >= 0 else NONE
            yield tensor._replace(
                place=Place.RESULT, slot=slot, value=value, node=node, name=f"result {slot}"
            )

    def _inner(self, tensor: LoggedTensor, delegate_id: str) -> LoggedTensor:
        kernels = self._method.kernels
        nodes = [
            int(kernels.primary[at])
            for at in kernels.of(tensor.instruction)
            if kernels.name[at] == delegate_id
        ]
        node = nodes[0] if nodes else NONE
        outputs = self._graph.outputs[node] if node >= 0 else []
        value = next((value for value in outputs if tensor.form.fits(self._graph, value)), NONE)
        name = self._graph.name[node] if node >= 0 else delegate_id
        return tensor._replace(place=Place.INNER, value=value, node=node, name=name)
