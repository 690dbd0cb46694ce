"""A comparison in words, for the summary bar, the panels and the reports."""

from etstudio.analysis.groupings import Grouping
from etstudio.comparison.changes import Change
from etstudio.comparison.explaining import culprit_of, explain
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.verdicts import SpeedUp, Verdict
from etstudio.util.units import UNKNOWN, TimeFormat, count_text, percent_text

_LEAST_OFFSET = 0.2  # of the largest change, for the changes that cancel it to be named

VERDICT_TITLES = {
    Verdict.SLOWER: "slower",
    Verdict.FASTER: "faster",
    Verdict.SAME: "same",
    Verdict.NOISY: "noisy",
    Verdict.ONLY_A: "only in A",
    Verdict.ONLY_B: "only in B",
    Verdict.UNKNOWN: "not timed",
}


def headline(pair: MethodComparison, time_format: TimeFormat) -> str:
    """One sentence: the verdict, then the largest change and its cause."""
    outcome, culprit = outcome_text(pair, time_format), culprit_text(pair, time_format)
    return f"{outcome}; {culprit}." if culprit else f"{outcome}."


def outcome_text(pair: MethodComparison, time_format: TimeFormat) -> str:
    """Such as "B is 2.5× slower (5.19 ms → 13.0 ms)"."""
    if pair.speed_up is None:
        return "There are no times to compare"
    times = f"({time_format.text(pair.a.typical)} → {time_format.text(pair.b.typical)})"
    if not pair.matching.is_related:
        return f"A and B look like different models {times}"
    if pair.verdict == Verdict.SAME:
        return f"B is as fast as A {times}"
    if pair.verdict == Verdict.NOISY:
        return f"Too noisy to tell {times}"
    return f"{verdict_text(pair, pair.speed_up)} {times}"


def verdict_text(pair: MethodComparison, speed_up: SpeedUp) -> str:
    """Such as "B is 1.48× faster", as the speed-up, or "B is 12% slower", in the gate's measure."""
    factor = max(speed_up.factor, 1 / speed_up.factor)
    is_factor = pair.verdict == Verdict.FASTER or factor >= 1.5
    size = factor_text(factor) if is_factor else percent_text(pair.delta, pair.a.typical)
    return f"B is {size} {pair.verdict}"


def culprit_text(pair: MethodComparison, time_format: TimeFormat) -> str:
    """The largest change and its cause; "" unless it stands out from the noise."""
    if not (culprit := culprit_of(pair)) or not pair.matching.is_related:
        return ""
    lead, rows, delta, cause, module = culprit
    if lead.verdict == Verdict.SAME or (not cause and pair.verdict in (Verdict.SAME, Verdict.NOISY)):
        return ""
    place = pair.short_title(lead)
    if module:
        place = f"{module} ({count_text(rows, 'layer')})"
    elif rows > 1:
        place = f"{place} and {count_text(rows - 1, f'other {grouping_title(pair, Grouping.LAYER).lower()}')}"
    text = f"the largest change is {time_format.change(delta)} in {place}{': ' if cause else ''}{cause}"
    rest = pair.delta - delta
    is_offset = rest * delta < 0 and abs(rest) > _LEAST_OFFSET * abs(delta)
    return f"{text}; the rest changed by {time_format.change(rest)}" if is_offset else text


def grouping_title(pair: MethodComparison, grouping: Grouping) -> str:
    """What a row is."""
    return "Kernel" if grouping == Grouping.LAYER and not pair.matching.by_module else grouping.heading


def speed_up_text(speed_up: SpeedUp | None) -> str:
    return UNKNOWN if speed_up is None else factor_text(speed_up.factor)


def interval_text(speed_up: SpeedUp | None) -> str:
    if speed_up is None or speed_up.low is None or speed_up.high is None:
        return UNKNOWN
    return f"{factor_text(speed_up.low)} to {factor_text(speed_up.high)}"


def factor_text(factor: float) -> str:
    return f"{factor:,.0f}×" if factor >= 99.95 else f"{factor:#.{3 if factor >= 1 else 2}g}×"


def change_text(pair: MethodComparison, change: Change, time_format: TimeFormat) -> str:
    """All about a row, in a few lines."""
    figures = f"{times_text(change, time_format)}, {time_format.change(change.delta)}"
    lines = change.title, f"{figures} ({VERDICT_TITLES[change.verdict]})", explain(pair, change).remark
    return "\n".join(filter(None, lines))


def times_text(change: Change, time_format: TimeFormat) -> str:
    """Such as "640 µs → 8.31 ms"."""
    return " → ".join(time_format.text(time) for time in change.measured)
