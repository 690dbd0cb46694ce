"""Says why a dump shows less than expected, or cannot be trusted."""

from collections.abc import Iterator

import numpy as np

from etstudio.linking.events import Events
from etstudio.linking.tables import MethodTables
from etstudio.model.columns import Ints, sum_by
from etstudio.model.profile import BlockKind, Notice


def dump_notices(events: Events, kind: Ints) -> Iterator[Notice]:
    """`kind` is each block's, once runs are matched."""
    is_run, failed = kind == BlockKind.RUN, np.flatnonzero(kind == BlockKind.FAILED)
    if len(failed):
        reached = events.calls.instruction[events.calls.block == failed[-1]]
        where = f" The last one stopped at instruction {reached[-1]}." if len(reached) else ""
        runs = "1 run failed and is" if len(failed) == 1 else f"{len(failed)} runs failed and are"
        yield Notice("incomplete-run", f"{runs} left out of every number.{where}")
    if damaged := int((kind == BlockKind.DAMAGED).sum()):
        runs = "1 run is" if damaged == 1 else f"{damaged} runs are"
        yield Notice(
            "damaged-run",
            f"{runs} damaged, and left out of every number: one instruction is logged as two kinds of call. "
            "Copy the dump again, and give each thread a tracer of its own.",
        )
    if (kind == BlockKind.STEPS).any():
        yield Notice(
            "stepped",
            "The dump holds instructions run with Method::step, which belong to no run. "
            "They are on the timeline but in no statistics: call execute() to measure runs.",
        )
    elif not is_run.any():
        yield Notice("no-runs", "The dump holds no complete run. Write it after execute() has returned.")
    if is_run.any() and not len(events.calls.block):
        yield Notice(
            "method-level-only",
            "The dump times whole runs only, so no time is tied to a node. "
            "Set the tracer's profiling level to kProfileAllEvents.",
        )
    if is_run.any() and not events.blocks.ticks[is_run].any():
        yield Notice(
            "frozen-clock",
            "The clock never moved, so every time is 0. Implement et_pal_current_ticks, or turn on the "
            "cycle counter.",
        )
    elif (
        events.runs_backwards
        or (sum_by(events.calls.block, events.calls.ticks, len(kind)) > events.blocks.ticks).any()
    ):
        yield Notice(
            "unsteady-clock",
            "The clock ran backwards, or instructions outlast their run. Such times are cut to fit, and "
            "are not reliable.",
        )
    if events.logs_tensors:
        yield Notice(
            "inflated-times",
            "The dump logs tensors, and copying them inflates its times. Trace without them to measure "
            "speed.",
        )


def link_notices(name: str, tables: MethodTables) -> Iterator[Notice]:
    if disagreeing := tables.assignment.disagreeing:
        found = sum(index in tables.assignment.nodes for index in disagreeing)
        yield Notice(
            "handles-disagree",
            f"In {name}, the record names another operator for {len(disagreeing)} of the instructions (the "
            f"first is {disagreeing[0]}); {found} of them could be linked by name and order instead. The "
            "program was probably lowered apart from the recorded graph: export with "
            "generate_etrecord=True.",
        )
