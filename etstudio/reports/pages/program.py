"""The parts of a report that need no dump: the model at a glance, its size and what a device must supply."""

from collections.abc import Iterator

from etstudio.analysis.size import size_of
from etstudio.analysis.size.needs import needs_of
from etstudio.model.profile import Method, Profile
from etstudio.presentation.columns import Column
from etstudio.presentation.glance import constant_figures, link_figures
from etstudio.presentation.needs import need_columns, total_figures
from etstudio.presentation.size import SizeGrouping, SizeTree, file_figures
from etstudio.reports.pages.blocks import Block, Figures, Grid, Heading, Paragraph

_BRIEF_ROWS = 8


def program_blocks(profile: Profile) -> Iterator[Block]:
    if (size := size_of(profile)) is None or profile.program is None:
        return
    yield Heading("The program", 2)
    yield from (Paragraph(problem, "warning") for problem in size.problems)
    yield from (Paragraph(f"{name}: {text}") for name, text in file_figures(size))
    yield Grid(SizeTree(size, SizeGrouping.TENSOR).columns(), 1, _BRIEF_ROWS)
    if constants := constant_figures(profile):
        names, values = zip(*constants, strict=True)
        yield Grid([Column("Constant method", names), Column("Value", values)])
    yield Heading("A runtime must link")
    yield from (Paragraph(f"{title}: {text}") for title, text in link_figures(profile.program))


def need_blocks(profile: Profile, method: Method) -> Iterator[Block]:
    if not method.is_constant and (needs := needs_of(profile, method)):
        yield Heading("What a device must supply")
        yield Figures(total_figures(needs))
        yield Grid(need_columns(needs))
