"""A model at a glance: its methods' arguments, where their work runs, and what a runtime must link."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.analysis.work import work_of
from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.model.graph import Shape, ValueKind
from etstudio.model.profile import CPU, Method
from etstudio.model.program import Plan, Program, ValueTag

_PRIMITIVES = ("executorch_prim::", "aten::sym_size", "aten::sym_numel", "aten::_local_scalar_dense")


class Argument(NamedTuple):
    dtype: str  # of a tensor; else "int", "bool" and so on
    shape: Shape | None
    is_bound: bool = False  # Its sizes are the largest that it may have.


class WorkShare(NamedTuple):
    backend: str  # its title
    flops: float | None  # None if its work cannot be counted


class Requirements(NamedTuple):
    """As the program spells them."""

    operators: list[str]
    backends: list[str]


def arguments_of(method: Method) -> tuple[list[Argument], list[Argument]] | None:
    """Inputs and outputs; None with a dump alone."""
    if plan := method.plan:
        inputs, outputs = ([_planned(plan, at) for at in own.tolist()] for own in (plan.inputs, plan.outputs))
        return inputs, outputs
    if method.graph_source is None:
        return None
    values = method.graph.values
    given = np.flatnonzero(values.kind == ValueKind.INPUT), method.graph.results
    inputs, outputs = (
        [Argument(values.dtype[at], values.shape[at]) for at in own.tolist() if at >= 0] for own in given
    )
    return inputs, outputs


def work_shares(timing: Timing) -> list[WorkShare]:
    """Largest first. A backend that hides its operators has no count."""
    method, flops = timing.method, work_of(timing).flops
    counted: Counter[str] = Counter()
    hidden = set()
    for backend, op, own in zip(method.backend_of_node, method.graph.op, flops.tolist(), strict=True):
        if op == "delegate":
            hidden.add(backend)
        elif own > 0:
            counted[backend or (CPU if len(method.instructions) else "")] += own
    known = [WorkShare(backend, own) for backend, own in counted.most_common() if backend not in hidden]
    return [*(WorkShare(backend, None) for backend in sorted(hidden)), *known]


def requirements_of(program: Program) -> Requirements:
    """Primitives, such as executorch_prim::et_view, are part of the runtime itself."""
    plans = program.plans.values()
    operators = {own for plan in plans for own in plan.operators if not own.startswith(_PRIMITIVES)}
    return Requirements(sorted(operators), sorted({own.backend for plan in plans for own in plan.delegates}))


def _planned(plan: Plan, at: int) -> Argument:
    values = plan.values
    if values.is_tensor[at]:
        dtype = SCALAR_TYPES.get(int(values.dtype[at]), "?")
        return Argument(dtype, tuple(values.sizes[at]), bool(values.dynamic[at]))
    return Argument(next((tag.name.lower() for tag in ValueTag if tag == values.tag[at]), "?"), None)
