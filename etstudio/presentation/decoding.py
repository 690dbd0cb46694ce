"""The cost of context and the limits of decoding in words, for the Generation tab and the reports."""

from etstudio.analysis.generation.limits import context_length, weight_traffic
from etstudio.analysis.generation.steps import StepPart, Steps, growth_of, steps_of
from etstudio.analysis.generation.summary import per_second
from etstudio.analysis.timing import Timing
from etstudio.model.profile import Profile
from etstudio.presentation.colours import SERIES
from etstudio.presentation.generation import rate_text
from etstudio.util.units import TimeFormat, bytes_text, percent_text

PART_COLOURS = dict(zip(StepPart, (SERIES[3], SERIES[2], SERIES[4], SERIES[7]), strict=True))


def position_title(steps: Steps) -> str:
    return "Tokens of context" if steps.counts_prompt else "Steps after the prompt"


def decoding_figures(profile: Profile, decode: Timing, time_format: TimeFormat) -> list[tuple[str, str]]:
    """Titles and values."""
    steps, time, context = steps_of(decode), time_format.text, context_length(profile)
    growth = growth_of(steps)
    if growth is None:
        figures = [("Each further token", "unknown (too few steps)")]
    elif not growth.per_token:
        figures = [("Each further token", "has no clear cost here")]
    else:
        figures = [("Each further token", f"adds {time(growth.per_token)} to a step (fitted)")]
        if context and steps.counts_prompt and context - 1 > steps.position.max():
            figures.append((f"At {context:,} tokens", f"{time(growth.at(context - 1))} a step (projected)"))
    if traffic := weight_traffic(profile, decode):
        figures.append(("Weights read", f"{bytes_text(traffic.nbytes)} a token (estimated)"))
        if traffic.least_ticks is None:
            figures.append(("Memory ceiling", "unknown (capture measures it)"))
        else:
            most = per_second(1, traffic.least_ticks, time_format)
            bound = rate_text(most) if most else f"{time(traffic.least_ticks)} a token"
            figures.append(
                ("Memory ceiling", f"{bound} ({percent_text(traffic.least_ticks, decode.typical)} reached)")
            )
    return figures
