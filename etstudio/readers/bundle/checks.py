"""Whether a bundle's columns fit one another, as the linker's always do. Each check raises ValueError."""

import json
from collections.abc import Iterable, Sized
from dataclasses import MISSING, fields
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np

from etstudio.model.columns import NONE, Ints, Ragged, ints
from etstudio.model.estimates import Estimates
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.profile import BlockKind, InstructionKind, Link, Method, NodeStatus, Part, Profile
from etstudio.model.program import Opcode, Plan
from etstudio.model.storage import Span, Storage
from etstudio.readers import limits
from etstudio.readers.bundle.stored import Stacks

_MOST = 2**62  # ticks, or bytes


def check_stacks(stacks: Stacks) -> None:
    _rows_of(stacks.stacks)
    limits.enforce_names(
        *([frame.file, frame.function, frame.text] for frame in stacks.frames),
    )
    _within(stacks.stacks, len(stacks.frames), "frames")
    _within(stacks.stack, len(stacks.stacks), "stacks")
    _within(stacks.source, len(stacks.frames), "frames", NONE)


def check_profile(profile: Profile) -> None:
    methods, blocks, outer = profile.methods, profile.blocks, profile.outer_events
    limits.enforce(len(methods), limits.METHODS, "methods")
    limits.enforce_names((own.name for own in methods), *profile.notices)
    _hold(0 < len(methods) == len({method.name for method in methods}), "methods")
    for method in methods:
        _check_method(method, len(profile.dumps))
    _table(blocks, "blocks")
    _members(blocks.kind, BlockKind)
    _within(blocks.method, len(methods), "blocks", NONE)
    _within(blocks.dump, len(profile.dumps), "blocks")
    _within(blocks.run, ints([*(len(own.runs) for own in methods), 0])[blocks.method], "blocks", NONE)
    _hold((blocks.run[blocks.kind == BlockKind.RUN] >= 0).all(), "blocks")
    _within(outer.depth, _table(outer, "events"), "events")
    _within(outer.block, len(blocks), "events")
    _check_times(blocks, outer)
    plans = [method.plan for method in methods if method.plan]
    _hold(bool(plans) == bool(profile.program), "plans")
    if profile.program:
        _hold(all(plan.name in profile.program.plans for plan in plans), "plans")
        check_storage(profile.program.storage)
        json.dumps(profile.program.constants, allow_nan=False)
        for plan in (*plans, *profile.program.plans.values()):
            _check_plan(plan)


def check_storage(storage: Storage) -> None:
    _check_spans([Span(storage.table_bytes, storage.nbytes), *storage.segments, *storage.named.values()])


def _check_spans(spans: Iterable[tuple[int, int]]) -> None:
    _hold(all(0 <= number < _MOST for span in spans for number in span), "sizes")


def _check_method(method: Method, dumps: int) -> None:
    nodes = _check_graph(method.graph)
    own, kernels, links = method.instructions, method.kernels, method.links
    instructions = _table(own, "instructions")
    _members(own.kind, InstructionKind)
    _within(own.output_count, limits.INSTRUCTIONS, "instructions", NONE)
    _within(ints(list(own.details)), instructions, "instructions")
    _within(ints(list(kernels.details)), _table(kernels, "kernels"), "kernels")
    _within(kernels.instruction, instructions, "kernels")
    _rises(kernels.instruction, "kernels")
    for table in (own, kernels):
        _within(table.nodes, nodes, "links")
        _within(table.primary, nodes, "links", NONE)
        _members(table.link, Link)
    _hold(_table(links, "links") == nodes, "links")
    _within(links.instruction, instructions, "links", NONE)
    _hold(np.isin(links.partition, [NONE, *method.partitions]).all(), "partitions")
    _within(links.fused_into, nodes, "links", NONE)
    _members(links.status, NodeStatus)
    _members(links.link, Link)
    _check_runs(method, dumps)
    _hold(method.plan is None or len(method.plan.opcode) <= instructions, "plans")
    if method.phases:
        _hold(_table(method.phases, "phases") == len(method.runs), "phases")
        _rises(method.phases.generation, "phases")
    _within(ints(list(method.inferred_refusals)), nodes, "refusals")
    if method.estimates:
        _check_estimates(method.estimates, instructions, nodes)


def _check_runs(method: Method, dumps: int) -> None:
    runs, calls, inner, centres = method.runs, method.calls, method.kernel_calls, method.cost_centres
    instructions, kernels = len(method.instructions), len(method.kernels)
    _within(runs.ordinal, _table(runs, "runs"), "runs")
    _within(runs.dump, dumps, "runs")
    _within(inner.depth, _table(inner, "kernel calls"), "kernel calls")
    _within(inner.call, _table(calls, "calls"), "kernel calls")
    _rises(inner.call, "kernel calls")
    _within(inner.kernel, kernels, "kernel calls")
    _within(calls.run, len(runs), "calls", NONE)
    _within(calls.instruction, instructions, "calls")
    _check_times(runs, calls, inner)
    shape = len(runs), _table(centres, "cost centres", "ticks", "ran")
    _hold(shape[1] > 0 and centres.ticks.shape == centres.ran.shape == shape, "cost centres")
    _members(centres.part, Part)
    _within(centres.instruction[:-1], instructions, "cost centres")
    _hold(centres.part[-1] == Part.FRAMEWORK and centres.instruction[-1] == NONE, "cost centres")
    _within(centres.kernel, kernels, "cost centres", NONE)
    _within(centres.node, len(method.graph), "cost centres", NONE)
    _hold((centres.ticks.sum(axis=1) == runs.ticks).all(), "times")


def _check_times(*tables: Any) -> None:
    for table in tables:
        _within(table.start, _MOST, "times", -_MOST)
        _within(table.ticks, _MOST, "times")


def _check_estimates(estimates: Estimates, instructions: int, nodes: int) -> None:
    _table(estimates, "estimates")
    _within(ints(list(estimates.accelerators)), instructions, "estimates")
    _hold(np.isin(estimates.instruction, list(estimates.accelerators)).all(), "estimates")
    _within(estimates.node, nodes, "estimates", NONE)


def _check_graph(graph: Graph) -> int:
    nodes, values = _table(graph, "nodes", "results"), _table(graph.values, "values")
    _hold(graph.results.ndim == 1, "values")
    for column in (graph.inputs, graph.outputs, graph.results, ints(list(graph.values.qualified_name))):
        _within(column, values, "values")
    _within(graph.values.producer, nodes, "values", NONE)
    _hold((graph.values.producer[graph.outputs.items] >= 0).all(), "values")
    _members(graph.values.kind, ValueKind)
    _within(graph.parent, np.arange(nodes), "nodes", NONE)  # Nothing may hold itself.
    limits.enforce(
        max((path.count(".") for path in set(graph.module)), default=0), limits.MODULE_DEPTH, "nested modules"
    )
    limits.enforce_names(graph.module_types.values(), graph.values.qualified_name.values())
    for literals in set(graph.literals):
        msgspec.json.decode(literals, type=dict[str, Any])
    return nodes


def _check_plan(plan: Plan) -> None:
    values = _table(plan.values, "planned values")
    _hold(plan.opcode.ndim == plan.inputs.ndim == plan.outputs.ndim == 1, "plans")
    _hold(plan.opcode.shape == plan.callee.shape == (_rows_of(plan.arguments),), "plans")
    _members(plan.opcode, Opcode)
    for column in (plan.arguments, plan.inputs, plan.outputs, plan.values.members):
        _within(column, values, "planned values")
    _within(plan.callee[plan.opcode == Opcode.KERNEL], len(plan.operators), "plans")
    _within(plan.callee[plan.opcode == Opcode.DELEGATE], len(plan.delegates), "plans")
    _within(plan.callee[plan.opcode == Opcode.JUMP], len(plan.opcode) + 1, "plans")
    _within(plan.values.arena, len(plan.arena_bytes), "arenas", NONE)
    for delegate in plan.delegates:
        _check_spans([(delegate.blob_start, delegate.blob_bytes), *(own.span for own in delegate.sections)])
        _check_spans((max(own.start, 0), own.nbytes) for own in delegate.weights)
        _hold(delegate.inputs.ndim == 1, "delegates")
        if delegate.graph is not None:
            _check_graph(delegate.graph)
            _within(delegate.inputs, len(delegate.graph.values), "delegates")
            _within(ints([own.value for own in delegate.weights]), len(delegate.graph.values), "delegates")


def _table(table: Any, what: str, *others: str) -> int:
    """The length that all its columns share. A field with a default is newer than some bundles."""
    lengths = set()
    for field in fields(table):
        column = getattr(table, field.name)
        is_required = field.default is MISSING and field.default_factory is MISSING
        if is_required and field.name not in others and isinstance(column, list | np.ndarray | Ragged):
            lengths.add(_rows_of(column))
    _hold(len(lengths) == 1, what)
    return lengths.pop()


def _rows_of(column: Sized) -> int:
    if isinstance(column, Ragged):
        offsets = column.offsets
        _hold(_rows_of(offsets) > 0 and offsets[0] == 0 and offsets[-1] == _rows_of(column.items), "lists")
        _rises(offsets, "lists")
    elif isinstance(column, np.ndarray):
        _hold(column.ndim == 1, "columns")
    elif isinstance(column, list) and column and isinstance(column[0], str):
        limits.enforce_names(column)
    return len(column)


def _within(column: Ints | Ragged, end: int | Ints, what: str, least: int = 0) -> None:
    items = column.items if isinstance(column, Ragged) else column
    _hold(items.ndim == 1 and not ((items < least) | (items >= end)).any(), what)


def _members(column: Ints, kind: type[IntEnum]) -> None:
    _within(column, max(kind) + 1, "kinds", min(kind))


def _rises(column: Ints, what: str) -> None:
    _hold((column[1:] >= column[:-1]).all(), what)


def _hold(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} do not fit the rest")
