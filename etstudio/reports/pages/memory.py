"""Memory in words and tables, for the reports and the window alike."""

from etstudio.analysis.memory import memory_plan
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.untraced import untraced_of
from etstudio.comparison.matching import Matching
from etstudio.comparison.memory import compare_memory
from etstudio.model.profile import Method, Profile
from etstudio.presentation.columns import Column
from etstudio.presentation.memory import (
    NO_MODULE,
    allocation_columns,
    caveat,
    change_columns,
    change_figures,
    growth_text,
    memory_figures,
    peak_sentence,
)
from etstudio.reports.pages.blocks import Block, Figures, Grid, Heading, Paragraph
from etstudio.util.units import bytes_text

_BRIEF_ROWS = 5


def memory_blocks(profile: Profile, method: Method) -> list[Block]:
    if (memory := memory_plan(method)) is None or method.is_constant:
        return []
    weights, untraced = Weights(profile, method), untraced_of(profile, method)
    blocks: list[Block] = [
        Heading("Memory"),
        Figures(memory_figures(memory, weights, untraced)),
        Paragraph(caveat(memory, untraced), "muted"),
    ]
    for arena in memory.arenas:
        columns = allocation_columns(memory, memory.alive_at(arena, arena.peak_instruction))
        blocks += [Paragraph(peak_sentence(memory, arena)), Grid(columns, brief=_BRIEF_ROWS)]
    if any(modules := weights.by_module()):
        names = Column("Weights of", [path or NO_MODULE for path in modules])
        blocks.append(
            Grid([names, Column("Size", list(modules.values()), bytes_text, bar=True)], 1, _BRIEF_ROWS)
        )
    return blocks


def memory_change_blocks(a: Profile, b: Profile, matching: Matching) -> list[Block]:
    if (change := compare_memory(a, b, matching)) is None or matching.b.is_constant:
        return []
    if not change.rows:
        return [Heading("Memory"), Paragraph("The memory plan and the weights are the same size in A and B.")]
    figures = [(title, growth_text(growth)) for title, growth in change_figures(change).items()]
    return [Heading("Memory"), Figures(figures), Grid(change_columns(change), brief=_BRIEF_ROWS)]
