"""Puts one method together: its tables, and the events of its blocks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etstudio.linking.clock import fit_into
from etstudio.linking.cost_centres import build_cost_centres
from etstudio.linking.events import Events
from etstudio.linking.exported import Exported
from etstudio.linking.kernel_time import KernelTimes, in_host_ticks, settle_clocks
from etstudio.linking.matching import DumpHint
from etstudio.linking.refusals import inferred_refusals
from etstudio.linking.tables import MethodTables
from etstudio.model.columns import NONE, Flags, Ints, ints, offsets_of
from etstudio.model.graph import ValueKind
from etstudio.model.inputs import FileKind
from etstudio.model.profile import Calls, KernelCalls, Method, Runs


def build_method(
    exported: Exported,
    tables: MethodTables,
    events: Events,
    is_own: Flags,
    is_run: Flags,
    hints: Sequence[DumpHint],
) -> Method:
    """`is_own` marks the method's blocks, and `is_run` the complete runs among them."""
    blocks, logged = events.blocks, events.calls
    dump = blocks.dump[is_run]
    ordinal = np.arange(len(dump)) - np.searchsorted(dump, dump)
    is_warmup = ordinal < ints([hint.warmup_runs for hint in hints])[dump]
    runs = Runs(blocks.start[is_run], blocks.ticks[is_run], dump, ordinal, is_warmup)

    is_own_call = is_own[logged.block]
    own = slice(None) if is_own_call.all() else is_own_call
    run = np.where(is_run, np.cumsum(is_run) - 1, NONE).astype(np.int32)[logged.block[own]]
    calls = Calls(run, logged.instruction[own], logged.start[own], logged.ticks[own], logged.inner_ticks[own])
    call_ticks = fit_into(calls.ticks, logged.block[own], blocks.ticks)

    kernel_calls, clocks = _kernel_calls(tables, events, is_own_call, calls, call_ticks)
    instructions, kernels = tables.instructions(), tables.kernels(clocks)
    was_called = np.bincount(calls.instruction[run != NONE], minlength=len(instructions)) > 0
    method = Method(
        name=exported.name,
        graph=exported.graph,
        graph_source=FileKind.RECORD if exported.record else FileKind.PROGRAM if exported.plan else None,
        graph_member=exported.record.graph_member if exported.record else None,
        other_graphs=exported.record.other_graphs if exported.record else (),
        plan=exported.plan,
        instructions=instructions,
        kernels=kernels,
        links=tables.node_links(instructions, kernels, was_called),
        runs=runs,
        calls=calls,
        kernel_calls=kernel_calls,
        cost_centres=build_cost_centres(instructions, kernels, runs, calls, call_ticks, kernel_calls),
        is_constant=exported.is_constant,
        is_dynamic=_is_dynamic(exported),
    )
    return replace(method, inferred_refusals=inferred_refusals(method))


def _kernel_calls(
    tables: MethodTables, events: Events, is_own_call: Flags, calls: Calls, call_ticks: Ints
) -> tuple[KernelCalls, Ints]:
    backend, rows = events.backend, tables.kernel_rows
    own = slice(None) if is_own_call.all() else is_own_call[backend.call]
    call, offset, raw = offsets_of(is_own_call)[backend.call[own]], backend.offset[own], backend.raw[own]
    codes = {name: code for code, name in reversed(list(enumerate(events.names)))}
    # Names that differ only in bytes that are no text are one kernel.
    code_of_name = ints([codes[name] for name in events.names])
    instruction = ints([row.instruction for row in rows])
    keys = instruction << 32 | ints([codes[row.name] for row in rows])
    order = np.argsort(keys)
    kernel = order[
        np.searchsorted(keys[order], ints(calls.instruction[call]) << 32 | code_of_name[backend.name[own]])
    ]
    infos, blobs = [row.info for row in rows], [*events.metadata_blobs, b""]
    for at, info in enumerate(infos):
        if info.read_value:
            raw[kernel == at] = [
                info.read_value(blobs[blob]) for blob in backend.metadata[own][kernel == at].tolist()
            ]
    raw = in_host_ticks(infos, kernel, raw)
    clocks = settle_clocks(infos, instruction, kernel, offset, raw, call_ticks[call])
    times = KernelTimes(call, kernel.astype(np.int32), offset, raw, call_ticks, calls.start)
    return times.charge(clocks, [info.holds_shares for info in infos]), clocks


def _is_dynamic(exported: Exported) -> bool:
    values = exported.graph.values
    shapes = (values.shape[value] or () for value in np.flatnonzero(values.kind == ValueKind.INPUT).tolist())
    return any(isinstance(size, str) for shape in shapes for size in shape)
