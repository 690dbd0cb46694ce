"""Findings about the memory plan and the logged tensors."""

from contextlib import suppress

from etstudio.analysis.findings.finding import Case, Finding
from etstudio.analysis.memory import memory_plan
from etstudio.analysis.tensors.logged import Place, located_name, select_tensors
from etstudio.analysis.tensors.study import glance_for_nan, run_tensors
from etstudio.util.errors import InputError
from etstudio.util.units import bytes_text, percent_text

_LARGE_GAP_SHARE = 0.35
_LARGE_GAP_BYTES = 16 * 2**10


def plan_gap(case: Case) -> Finding | None:
    memory = memory_plan(case.method)
    if memory is None or memory.gap_bytes < max(_LARGE_GAP_BYTES, _LARGE_GAP_SHARE * memory.planned_bytes):
        return None
    arena = max(memory.arenas, key=lambda arena: arena.gap_bytes)
    return Finding(
        "memory-gap",
        "Much of the memory plan is unused",
        f"The plan takes {bytes_text(memory.planned_bytes)}, but at most {bytes_text(memory.peak_bytes)} is "
        f"alive at once: {percent_text(memory.gap_bytes, memory.planned_bytes)} of it is unused at the peak.",
        "If memory is short, export with another memory_planning_algo in MemoryPlanningPass, and compare.",
        culprits=memory.selection(memory.alive_at(arena, arena.peak_instruction)),
    )


def first_nan(case: Case) -> Finding | None:
    found = None
    with suppress(InputError):  # The files have changed since they were opened; the Tensors tab says so.
        logged = run_tensors(case.profile, case.method)
        found = glance_for_nan(case.method, logged)
    if found is None:
        return None
    tensor, is_first = found
    where = f"{located_name(case.method, tensor)}, {tensor.form.text}, in {logged.run_titles[logged.run]}"
    if not is_first:
        evidence, next_step = f"There is a NaN in {where}.", "Open the Tensors tab to find the first one."
    else:
        evidence = f"The first NaN is in {where}."
        next_step = "Check its inputs for infinities, zero divisors and negative numbers under a root or log."
        if tensor.place == Place.INPUT:
            next_step = "Check the code that prepares this input."
    return Finding(
        "nan", "A tensor holds NaNs", evidence, next_step, culprits=select_tensors(case.method, [tensor])
    )
