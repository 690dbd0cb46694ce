"""The warnings that go with a comparison."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from etstudio.analysis.noise import ENOUGH_RUNS, stalls_in
from etstudio.analysis.timing import Timing
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.setups import setup_notices
from etstudio.comparison.verdicts import SAME_WITHIN, Verdict
from etstudio.model.profile import Notice, Profile
from etstudio.model.sides import Side
from etstudio.util.units import count_text

_LEAST_ROWS = 4
_ALIKE_SHARE = 0.8


def comparison_notices(
    a: Profile, b: Profile, pairs: Iterable[MethodComparison], lone: Iterable[tuple[Side, Timing]]
) -> list[Notice]:
    """Each profile's own warnings, then those about the two."""
    notices = [
        Notice(notice.code, f"{side}: {notice.message}")
        for side, profile in (("A", a), ("B", b))
        for notice in profile.notices
    ]
    notices += setup_notices(a, b)
    for side, timing in lone:
        message = f"Only {side.upper()} has the method {timing.method.name}, so it is not compared."
        notices.append(Notice("missing-method", message))
    for pair in pairs:
        notices += [Notice(code, f"{pair.title}: {message}") for code, message in method_notices(pair)]
    return notices


def method_notices(pair: MethodComparison) -> Iterator[Notice]:
    runs = f"A has {count_text(len(pair.a.latencies), pair.a.noun)} and B has {len(pair.b.latencies):,}"
    if not pair.matching.is_related:
        message = "A and B look like different models: most of their work has no partner. Check the files."
        yield Notice("unrelated", message)
    if not pair.speed_up:
        yield Notice("no-times", _no_times(pair))
    elif pair.runs < ENOUGH_RUNS:
        yield Notice("few-runs", f"{runs}: too few to trust. Trace at least {ENOUGH_RUNS}, and better 30.")
    elif pair.verdict == Verdict.NOISY:
        message = "The runs vary too much to tell a change from noise. Trace more runs on a quiet device."
        yield Notice("noisy", message)
    elif stalled := [side for side, t in (("A", pair.a), ("B", pair.b)) if stalls_in(t.method, t.runs)]:
        message = (
            f"Stalls take over a quarter of a run in {' and '.join(stalled)}, so the size of the change "
            f"is uncertain. Trace A and B {'again' if pair.in_turns else 'in turns'} on a quiet device."
        )
        yield Notice("stalls", message)
    if factor := uniform_factor(pair):
        advice = (
            ". They were traced in turns, so look for what all rows share: threads, precision or the runtime."
            if pair.in_turns
            else ", so the device (its clock, heat or load) may be the cause. Trace A and B in turns, by "
            "capturing them together."
        )
        yield Notice("uniform-change", f"Nearly every row takes {factor:.2f}× as long in B{advice}")


def _no_times(pair: MethodComparison) -> str:
    if pair.runs:
        return "A dump's clock stood still, so there are no times to compare. Trace with a working timer."
    lacking = [side for side, timing in (("A", pair.a), ("B", pair.b)) if not len(timing.runs)]
    cause = f"{lacking[0]} has no runs" if len(lacking) == 1 else "Neither side has runs"
    if pair.a.method.estimates and pair.b.method.estimates:
        return f"{cause}, so the compiler's estimates are compared, and no measured times."
    return f"{cause}, so there are no times to compare. Add a dump to {' and to '.join(lacking)}."


def uniform_factor(pair: MethodComparison) -> float | None:
    """B's time over A's, if that is beyond noise and nearly all rows share it."""
    if not pair.speed_up or pair.verdict == Verdict.SAME:
        return None
    if pair.main and pair.main.verdict == Verdict.SAME:  # A slower device would slow every group.
        return None
    # The smallest rows are mostly rounding: judge those that make up nine tenths of the run.
    times = np.array(sorted(((row.a or 0.0, row.b or 0.0) for row in pair.rows), key=lambda row: -max(row)))
    size = times.max(axis=1)
    times = times[np.cumsum(size) - size < 0.9 * size.sum()]
    whole = -np.log(pair.speed_up.factor)
    each = np.log(np.maximum(times[:, 1], 1e-9) / np.maximum(times[:, 0], 1e-9))
    is_alike = np.abs(each - whole) <= min(abs(whole) / 2, np.log(1.25))
    is_uniform = len(times) >= _LEAST_ROWS and is_alike.mean() >= _ALIKE_SHARE
    if (
        not is_uniform
        or abs(whole) <= np.log(SAME_WITHIN)
        or _share_of_other_kernels(pair) > 1 - _ALIKE_SHARE
    ):
        return None
    return 1 / pair.speed_up.factor


def _share_of_other_kernels(pair: MethodComparison) -> float:
    """The most that a side's run spends in kinds of kernel that the other side never ran."""
    a, b = _ticks_by_kernel_kind(pair.a), _ticks_by_kernel_kind(pair.b)
    return max(
        sum(own[kind] for kind in own.keys() - other.keys()) / max(timing.typical, 1)
        for own, other, timing in ((a, b, pair.a), (b, a, pair.b))
    )


def _ticks_by_kernel_kind(timing: Timing) -> dict[tuple[str, str], float]:
    kernels, centres = timing.method.kernels, timing.method.cost_centres
    ticks: dict[tuple[str, str], float] = defaultdict(float)
    for kernel, own in zip(centres.kernel.tolist(), timing.typical_centres.tolist(), strict=True):
        if kernel >= 0:
            ticks[kernels.title[kernel], kernels.variant[kernel]] += own
    return ticks
