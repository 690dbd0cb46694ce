"""What the reports say of a language model."""

from collections.abc import Iterator

from etstudio.analysis.generation import generation_of, method_for
from etstudio.analysis.generation.steps import steps_of
from etstudio.analysis.timing import Timing
from etstudio.model.phases import DECODE
from etstudio.model.profile import Profile
from etstudio.presentation.decoding import PART_COLOURS, decoding_figures, position_title
from etstudio.presentation.generation import generation_basis, generation_figures, generation_headline
from etstudio.reports.pages.blocks import Block, Chart, Figures, Paragraph, Series
from etstudio.util.units import UNKNOWN, TimeFormat

_MOST_POINTS = 200
_UNTOLD = (
    "This is a language model, but its runs all look alike. Give the prompt's length with --prompt-tokens "
    "to see tokens a second."
)


def generation_blocks(profile: Profile, timing: Timing, time_format: TimeFormat) -> Iterator[Block]:
    if (generation := generation_of(profile, timing.method, timing.choice)) is None:
        if timing.method.phases and len(timing.runs):
            yield Paragraph(_UNTOLD, "muted")
        return
    yield Paragraph(" ".join(generation_headline(generation, time_format)), "lead")
    advice = "" if generation.prompt_tokens else " Give the prompt's length with --prompt-tokens."
    yield Paragraph(generation_basis(generation) + advice, "muted")
    if (decode := generation.decode) and decode.method is timing.method:
        yield Figures(decoding_figures(profile, decode, time_format))
        steps = steps_of(decode)
        series = []
        for part, ticks in steps.ticks.items():
            x, y = steps.medians(ticks, _MOST_POINTS)
            series.append(Series(part.value, x.tolist(), y.tolist(), PART_COLOURS[part]))
        title = f"Parts of a decode step, by {position_title(steps).lower()}"
        yield Chart(title, series, "{:,.0f}".format, time_format.text)


def generation_change_blocks(
    a: Profile, b: Profile, of_a: Timing, of_b: Timing, time_format: TimeFormat
) -> Iterator[Block]:
    """Once for a model, with its decode method."""
    old, new = (generation_of(own, t.method, t.choice) for own, t in ((a, of_a), (b, of_b)))
    if old and new and method_for(b, of_b.method, DECODE) is of_b.method:
        both = zip(generation_figures(old, time_format), generation_figures(new, time_format), strict=True)
        yield Figures([(title, f"{x} → {y}") for (title, x), (_, y) in both if {x, y} != {UNKNOWN}])
