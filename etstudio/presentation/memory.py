"""Memory in words and tables."""

from collections.abc import Sequence

from etstudio.analysis.labels import short_module, source_text
from etstudio.analysis.memory import MemoryPlan
from etstudio.analysis.memory.lifetimes import Role
from etstudio.analysis.memory.plan import Arena
from etstudio.analysis.size.method_weights import Weights
from etstudio.comparison.memory import HOLDING_TITLES, Growth, Holding, MemoryChange
from etstudio.model.columns import Ints
from etstudio.model.profile import Method
from etstudio.presentation.columns import Column
from etstudio.readers.manifest import Untraced
from etstudio.util.units import TimeFormat, bytes_change_text, bytes_text, percent_text

NO_MODULE = "(no module)"
FIGURE_TITLES = ("Planned", "Alive at the peak", "Unused at the peak", "Mutable state", "Weights")
RESIDENT_TITLE = "Resident"
_ROLE_TITLES = {
    Role.ACTIVATION: "Activation",
    Role.INPUT: "Input",
    Role.OUTPUT: "Output",
    Role.STATE: "Mutable state",
    Role.RESERVED: "Reserved for a branch's result, but never filled",
    Role.SCRATCH: "A kernel's scratch space",
}


def memory_figures(memory: MemoryPlan, weights: Weights, untraced: Untraced | None) -> list[tuple[str, str]]:
    gap = f"{bytes_text(memory.gap_bytes)} ({percent_text(memory.gap_bytes, memory.planned_bytes or 1)})"
    planned, peak, state = map(bytes_text, (memory.planned_bytes, memory.peak_bytes, memory.state_bytes))
    figures = list(zip(FIGURE_TITLES, (planned, peak, gap, state, bytes_text(weights.nbytes)), strict=True))
    resident = untraced and untraced.peak_resident_bytes
    return [*figures, (RESIDENT_TITLE, bytes_text(resident))] if resident else figures


def change_figures(change: MemoryChange) -> dict[str, Growth]:
    growths = change.planned, change.peak, change.gap, change.state, change.weights
    return dict(zip(FIGURE_TITLES, growths, strict=True))


def caveat(memory: MemoryPlan, untraced: Untraced | None) -> str:
    """What the plan leaves out."""
    outside = "delegates' own memory" if memory.method.partitions else "kernels' scratch space"
    bounds = " Dynamic shapes count at their upper bounds." if memory.is_upper_bound else ""
    measured = (
        f" {RESIDENT_TITLE} is the runner's measured peak with no tracer, where loading took "
        f"{TimeFormat().text(untraced.load_ns)}."
        if untraced and untraced.peak_resident_bytes
        else ""
    )
    return f"The plan is not total memory: {outside} and weights lie outside it.{bounds}{measured}"


def peak_sentence(memory: MemoryPlan, arena: Arena) -> str:
    where, alive = instruction_text(memory.method, arena.peak_instruction), bytes_text(arena.peak_bytes)
    return f"Arena {arena.id} ({bytes_text(arena.nbytes)}) peaks at {where}, with {alive} alive:"


def instruction_text(method: Method, instruction: int) -> str:
    titles = method.instructions.title
    return f"instruction {instruction}" + (f" ({titles[instruction]})" if instruction < len(titles) else "")


def allocation_label(memory: MemoryPlan, allocation: int) -> str:
    """Short, for a box in the picture."""
    owner = memory.owner(allocation)
    if owner.node < 0 or memory.allocations.writer[allocation] < 0:
        return owner.name
    return f"{short_module(owner.module)} {memory.method.graph.op[owner.node]}".strip()


def allocation_text(memory: MemoryPlan, allocation: int) -> str:
    """For a tooltip."""
    a, owner = memory.allocations, memory.owner(allocation)
    source = memory.source(allocation)
    lines = (
        f"{owner.name}  {memory.form(allocation).text}",
        owner.module,
        f"{source_text(source)}  {source.text}" if source else "",
        f"{bytes_text(int(a.nbytes[allocation]))} at offset {a.offset[allocation]:,}",
        f"{_ROLE_TITLES[memory.role(allocation)]}, instructions {a.first[allocation]}–{a.last[allocation]}",
    )
    return "\n".join(filter(None, lines))


def allocation_columns(memory: MemoryPlan, chosen: Ints) -> list[Column]:
    a, rows = memory.allocations, chosen.tolist()
    owners = [memory.owner(row) for row in rows]
    roles = ["" if (role := memory.role(row)) == Role.ACTIVATION else f" ({role.text})" for row in rows]
    return [
        Column("Tensor", [owner.name + role for owner, role in zip(owners, roles, strict=True)]),
        Column("Size", a.nbytes[chosen], bytes_text, bar=True),
        Column("Shape", [memory.form(row).text for row in rows]),
        Column("Source", [source_text(memory.source(row)) for row in rows]),
        Column("Module", [owner.module for owner in owners]),
    ]


def change_columns(change: MemoryChange) -> list[Column]:
    growths: Sequence[Growth] = list(change.rows.values())
    modules = [
        module or ("(whole plan)" if kind == Holding.GAP else NO_MODULE) for kind, module in change.rows
    ]
    return [
        Column("Module", modules),
        Column("What", [HOLDING_TITLES[kind] for kind, _ in change.rows]),
        Column("A", [growth.a for growth in growths], bytes_text),
        Column("B", [growth.b for growth in growths], bytes_text),
        Column("Change", [growth.delta for growth in growths], bytes_change_text),
    ]


def growth_text(growth: Growth) -> str:
    if not growth.delta:
        return f"{bytes_text(growth.b)} (unchanged)"
    return f"{bytes_text(growth.a)} → {bytes_text(growth.b)} ({bytes_change_text(growth.delta)})"
