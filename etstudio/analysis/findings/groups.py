"""The findings of every group of a method's runs."""

from etstudio.analysis.findings import Finding, find
from etstudio.analysis.timing import Timing
from etstudio.model.profile import Profile
from etstudio.util.units import TimeFormat


def find_by_group(
    profile: Profile, timing: Timing, time_format: TimeFormat | None = None
) -> list[tuple[Timing, list[Finding]]]:
    """What is not about time is said once, with the first group."""
    groups = [timing] if timing.choice.group else timing.by_group()
    return [
        (own, [finding for finding in find(profile, own, time_format) if own is groups[0] or finding.ticks])
        for own in groups
    ]
