"""The colours of a comparison, in the window and in reports."""

from etstudio.comparison.changes import Change
from etstudio.comparison.verdicts import Verdict
from etstudio.presentation.colours import SERIES, Colours
from etstudio.presentation.verdict_plots import WaterfallStep

SIDE_COLOURS = {"A": SERIES[4], "B": SERIES[6]}  # unlike those of slower, faster, XNNPACK and the CPU


def row_colour(change: Change, colours: Colours) -> str:
    """Muted unless the change is real."""
    if change.verdict in (Verdict.SAME, Verdict.NOISY, Verdict.UNKNOWN) or not change.delta:
        return colours.muted
    return colours.slower if change.delta > 0 else colours.faster


def step_colour(step: WaterfallStep, colours: Colours) -> str:
    return row_colour(step.change, colours) if step.change else SIDE_COLOURS.get(step.title, colours.muted)
