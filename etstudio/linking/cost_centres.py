"""Splits every run exactly among operators, kernels, the rest of delegate calls and the framework."""

import numpy as np

from etstudio.model.columns import NONE, Ints, ints, sum_by
from etstudio.model.profile import (
    Calls,
    CostCentres,
    InstructionKind,
    Instructions,
    KernelCalls,
    Kernels,
    Part,
    Runs,
)
from etstudio.readers import limits


def build_cost_centres(
    instructions: Instructions,
    kernels: Kernels,
    runs: Runs,
    calls: Calls,
    call_ticks: Ints,
    events: KernelCalls,
) -> CostCentres:
    """`call_ticks` are the calls' ticks after fitting them into their runs."""
    was_called = np.bincount(calls.instruction, minlength=len(instructions)) > 0
    called = np.flatnonzero(was_called & (instructions.kind <= InstructionKind.DELEGATE))
    is_delegate = instructions.kind[called] == InstructionKind.DELEGATE
    instruction = np.concatenate([kernels.instruction, called])
    order = np.argsort(instruction, kind="stable")
    part = np.concatenate(
        [np.full(len(kernels), Part.KERNELS), np.where(is_delegate, Part.DELEGATE_OTHER, Part.OPERATORS)]
    )
    kernel = np.concatenate([np.arange(len(kernels)), np.full(len(called), NONE)])
    node = np.concatenate([kernels.primary, instructions.primary[called]])

    count, place = len(order) + 1, np.argsort(order)
    limits.enforce(len(runs) * count, limits.RUN_BY_CENTRE_CELLS, "runs times instructions and kernels")
    centre_of_instruction = np.full(len(instructions), NONE)
    centre_of_instruction[called] = place[len(kernels) :]
    ticks, ran = np.zeros(len(runs) * count, np.int64), np.zeros(len(runs) * count, bool)
    for run, centre, own_ticks in (
        (
            calls.run,
            centre_of_instruction[calls.instruction],
            call_ticks - sum_by(events.call, events.charged, len(call_ticks)),
        ),
        (calls.run[events.call], place[events.kernel], events.charged),
    ):
        counted = (run != NONE) & (centre != NONE)
        cells = ints(run[counted]) * count + centre[counted]
        np.add.at(ticks, cells, own_ticks[counted])
        ran[cells] = True
    by_run, ran_by_run = ticks.reshape(len(runs), count), ran.reshape(len(runs), count)
    by_run[:, -1], ran_by_run[:, -1] = runs.ticks - by_run.sum(axis=1), True
    return CostCentres(
        part=np.append(part[order], Part.FRAMEWORK),
        instruction=np.append(instruction[order], NONE),
        kernel=np.append(kernel[order], NONE),
        node=np.append(node[order], NONE),
        ticks=by_run,
        ran=ran_by_run,
    )
