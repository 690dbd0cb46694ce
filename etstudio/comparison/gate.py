"""The regression gate. One that cannot judge raises InputError: it never passes in silence."""

from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.profiles import Comparison
from etstudio.comparison.verdicts import Verdict
from etstudio.model.profile import Profile
from etstudio.model.sides import SIDES
from etstudio.util.errors import InputError
from etstudio.util.units import count_text


def check_judgeable(comparison: Comparison, min_runs: int) -> None:
    """Every method that ran on either side needs `min_runs` on both."""
    both = f"{_named(comparison.a)} against {_named(comparison.b)}"
    for profile in (comparison.a, comparison.b):
        for notice in profile.notices:
            if notice.code == "mismatch":
                raise InputError(f"cannot gate on {_named(profile)}: {notice.message}")
    for side, timing in comparison.lone:
        if len(timing.method.runs):
            raise InputError(
                f"cannot gate {both}: only {side.upper()} has the method {timing.method.name}. "
                "Name a method that both have with --method."
            )
    if not comparison.traced:
        raise InputError(f"cannot gate {both}: there are no runs. Add a dump to each side.")
    for pair in comparison.traced:
        if not pair.matching.is_related:
            raise InputError(f"cannot gate {both}: they look like different models. Check the files.")
        groups = comparison.judged_groups(pair)
        for side, profile in zip(SIDES, (comparison.a, comparison.b), strict=True):
            if (runs := sum(len(own.timing(side).runs) for own in groups)) < min_runs:
                raise InputError(
                    f"cannot gate on {_named(profile)}: {pair.name} has {count_text(runs, 'run')}, and "
                    f"needs {min_runs}. Trace more runs, lower --min-runs or choose another --method."
                )
        if pair.verdict == Verdict.UNKNOWN:
            raise InputError(f"cannot gate {both}: a dump's clock stood still. Trace with a working timer.")


def slower_than(comparison: Comparison, limit: float, min_runs: int = 1) -> list[MethodComparison]:
    """The groups of runs that are `slower` by more than `limit`, a fraction of A's latency.

    Where no group of a method has `min_runs`, its fullest ones still count.
    """
    slower = []
    for groups in map(comparison.judged_groups, comparison.traced):
        least = min(min_runs, max(own.runs for own in groups))
        slower += [
            own
            for own in groups
            if own.runs >= least and own.verdict == Verdict.SLOWER and own.delta > limit * own.a.typical
        ]
    return slower


def unjudged(comparison: Comparison, min_runs: int) -> list[str]:
    """For each group of runs that the gate cannot judge, the start of a sentence that says why."""
    reasons = []
    for pair in _groups(comparison):
        if pair.runs < min_runs:
            reasons.append(f"{pair.title} has too few runs to judge ({pair.runs} of {min_runs})")
        elif pair.verdict == Verdict.NOISY:
            reasons.append(f"{pair.title} is too noisy to judge")
    for pair in comparison.traced:
        for side, timing in comparison.lone_groups_of(pair):
            reasons.append(f"{pair.name}, {timing.group_title} ran only in {side.upper()}")
    return reasons


def _groups(comparison: Comparison) -> list[MethodComparison]:
    return [own for pair in comparison.traced for own in comparison.judged_groups(pair)]


def _named(profile: Profile) -> str:
    return str(profile.dumps[0].path if profile.dumps else profile.paths[0])
