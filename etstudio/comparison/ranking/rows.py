"""One row for each profile, and the fastest that is accurate enough."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from etstudio.analysis.generation import Generation, generation_of
from etstudio.analysis.noise import level_of
from etstudio.analysis.timing import RunChoice, Timing, timing_of
from etstudio.comparison.accuracy.compared import compare_results
from etstudio.comparison.accuracy.held_out import held_out_errors
from etstudio.comparison.accuracy.results import ResultError, least_closeness, worst_of
from etstudio.comparison.footprint import FileSizes, file_sizes, planned_bytes
from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.notices import method_notices
from etstudio.comparison.profiles import Comparison, compare_profiles
from etstudio.comparison.verdicts import SpeedUp, Verdict
from etstudio.loading.candidates import Candidate
from etstudio.model.profile import Method, Notice
from etstudio.util.errors import InputError
from etstudio.util.frozen import frozen
from etstudio.util.units import Unit, first_few

MIN_COSINE = 0.99
_MIN_NEXT_TOKENS = 0.9  # Logits can share a large offset, which keeps their cosine near 1.

_OF_TWO_BUILDS = ("uniform-change",)  # Thread counts and devices are meant to move every layer.
_Groups = dict[tuple[str, str], MethodComparison]  # by the baseline's method and group


class Reference(StrEnum):
    """What a row's results were held against."""

    PYTORCH = "pytorch"
    BASELINE = "baseline"


@frozen
class RankedRow:
    candidate: Candidate
    reason: str = ""  # why it has no figures
    timing: Timing | None = None
    pair: MethodComparison | None = None  # the baseline against it; None for the baseline
    sizes: FileSizes | None = None
    errors: list[ResultError] = field(default_factory=list)
    reference: Reference | None = None
    examples: int | None = None  # behind `errors`
    meets_limit: bool | None = None  # None if the error is not known
    # The baseline against it, for each of the baseline's groups of runs; None where it lacks one.
    groups: list[MethodComparison | None] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.candidate.label

    @property
    def path(self) -> Path | None:
        return self.candidate.path

    @property
    def latency(self) -> float | None:
        return self.timing.typical if self.timing and self.timing.execute else None

    @property
    def workload(self) -> float | None:
        """What the best is chosen by: its ticks for as many runs of each group as the baseline made."""
        timed = [pair for pair in self.groups if pair and pair.speed_up]
        if len(self.groups) <= 1 or len(timed) < len(self.groups):
            return self.latency if len(self.groups) <= 1 else None
        return sum(pair.b.typical * len(pair.a.latencies) for pair in timed)

    @cached_property
    def margin(self) -> float | None:
        """Half the 95% interval of `latency`."""
        if not (self.timing and self.latency):
            return None
        margin = float(level_of(self.timing.latencies[:, None]).margin[0])
        return margin if math.isfinite(margin) else None

    @property
    def speed_up(self) -> SpeedUp | None:
        if self.pair:
            return self.pair.speed_up
        return SpeedUp(1.0, 1.0, 1.0) if self.latency else None

    @property
    def verdict(self) -> Verdict:
        return self.pair.verdict if self.pair else Verdict.SAME if self.latency else Verdict.UNKNOWN

    @property
    def planned_bytes(self) -> int | None:
        return planned_bytes(self.timing.method) if self.timing else None

    @property
    def closeness(self) -> float | None:
        """What the limit is held against."""
        return least_closeness(self.errors)

    @property
    def worst(self) -> ResultError | None:
        """The furthest result, if all could be compared."""
        return None if self.closeness is None else worst_of(self.errors)

    @property
    def cosine(self) -> float | None:
        """The least of the results that are not indices; −∞ where one is undefined."""
        cosines = (error.closeness or 0.0 for error in self.errors if not error.holds_indices)
        return None if self.closeness is None else min(cosines, default=None)

    @property
    def agreement(self) -> float | None:
        return min((error.agreement for error in self.errors if error.agreement is not None), default=None)

    @cached_property
    def generation(self) -> Generation | None:
        profile, timing = self.candidate.profile, self.timing
        return generation_of(profile, timing.method, timing.choice) if profile and timing else None

    @property
    def same_next_tokens(self) -> float | None:
        """The share of real texts after which a language model picks the token that PyTorch's does."""
        return self.agreement if self.reference == Reference.PYTORCH and self.generation else None

    @property
    def is_related(self) -> bool:
        return not self.pair or self.pair.matching.is_related or bool(self.meets_limit)


@frozen
class Ranking:
    rows: list[RankedRow]  # in the order given
    unit: Unit
    unit_assumed: bool
    min_cosine: float
    is_limit_asked: bool  # so that a row whose error is unknown cannot be the best
    own_notices: list[Notice]  # about the whole ranking
    row_notices: list[Notice]  # which a report or a diff of those rows also gives

    @property
    def notices(self) -> list[Notice]:
        return [*self.own_notices, *self.row_notices]

    @property
    def baseline(self) -> RankedRow | None:
        """The first that has a profile."""
        return next((row for row in self.rows if row.timing), None)

    @property
    def eligible(self) -> list[RankedRow]:
        """Fastest first."""
        allowed = (True,) if self.is_limit_asked else (True, None)
        rows = [row for row in self.rows if row.workload and row.meets_limit in allowed and row.is_related]
        return sorted(rows, key=lambda row: row.workload or 0)

    @property
    def best(self) -> RankedRow | None:
        return next(iter(self.eligible), None)

    @cached_property
    def rivals(self) -> list[RankedRow]:
        """The eligible rows that the runs do not show to be slower than the best in any group."""
        best = self.best
        return [row for row in self.eligible[1:] if best and not self._is_slower(row, best)]

    @property
    def group_titles(self) -> list[str]:
        """Empty where the baseline's runs are all alike."""
        groups = [pair for pair in (self.baseline.groups if self.baseline else ()) if pair]
        has_methods = len({pair.name for pair in groups}) > 1
        return [pair.title if has_methods else pair.group_title for pair in groups] * (len(groups) > 1)

    def _is_slower(self, row: RankedRow, best: RankedRow) -> bool:
        timings = [(x.b, y.b) for x, y in zip(best.groups, row.groups, strict=True) if x and y]
        if not timings and best.timing and row.timing:
            timings = [(best.timing, row.timing)]
        in_turns = all(own.pair.in_turns for own in (row, best) if own.pair)
        return any(MethodComparison(*both, self.unit, in_turns).verdict == Verdict.SLOWER for both in timings)


def min_next_tokens(min_cosine: float) -> float:
    """One limit loosens both."""
    return min(_MIN_NEXT_TOKENS, min_cosine)


def rank_entries(
    candidates: Sequence[Candidate],
    choice: RunChoice,
    min_cosine: float | None = None,
    notices: Sequence[Notice] = (),
    method: str | None = None,
) -> Ranking:
    """Of `method`, or else of all that the baseline ran. Raises InputError for unlike units."""
    profiles = [candidate.profile for candidate in candidates if candidate.profile]
    timed = next((profile for profile in profiles if profile.dumps), None)
    limit, rows = MIN_COSINE if min_cosine is None else min_cosine, []
    row_notices: list[tuple[str, Notice]] = []
    for candidate in candidates:
        if not (profile := candidate.profile):
            rows.append(RankedRow(candidate, candidate.reason))
            continue
        if timed and timed is not profiles[0]:
            compare_profiles(timed, profile, choice)  # It refuses unlike units.
        first = next(each for each in candidates if each.profile)
        row, found = _row(candidate, first, choice, method)
        closeness = row.closeness
        is_comparable = not row.errors or closeness is not None
        meets = is_comparable and (None if closeness is None else closeness >= limit)
        if meets and row.same_next_tokens is not None:
            meets = row.same_next_tokens >= min_next_tokens(limit)
        rows.append(replace(row, meets_limit=meets))
        row_notices += [(candidate.label, notice) for notice in found]
    unit_assumed = all(profile.unit_assumed for profile in profiles)
    unit, is_asked = timed.unit if timed else "ns", min_cosine is not None
    notices = [*notices, *_accuracy_notices(rows, is_asked)]
    return Ranking(rows, unit, unit_assumed, limit, is_asked, notices, list(_merged(row_notices)))


def _row(
    candidate: Candidate, first: Candidate, choice: RunChoice, name: str | None
) -> tuple[RankedRow, list[Notice]]:
    profile, baseline, is_baseline = candidate.profile, first.profile, candidate is first
    assert profile is not None
    assert baseline is not None
    choices = [choice if own.skip is None else replace(choice, skip=own.skip) for own in (first, candidate)]
    method = baseline.method(name) if name else baseline.default_method
    if method is None:
        known = ", ".join(own.name for own in baseline.methods)
        raise InputError(f"{baseline.paths[0]}: there is no method {name!r}. Choose from: {known}.")
    comparison = compare_profiles(baseline, profile, choices[0], choices[1])
    pair = comparison.method(method.name, "a")
    if pair is None and not is_baseline:
        return RankedRow(candidate, f"It has no method {method.name}."), []
    timing = pair.b if pair else timing_of(method, choices[1])
    own = _groups(comparison, method, name)
    wanted = _groups(compare_profiles(baseline, baseline, choices[0], choices[0]), method, name)
    groups = [own.get(key) for key in wanted]
    row = RankedRow(candidate, "", timing, None if is_baseline else pair, file_sizes(profile), groups=groups)
    notices = list(profile.notices)
    if row.pair:
        notices += _group_notices(row.pair, wanted, own)
    if timing.method is profile.default_method and (held_out := held_out_errors(profile)):
        errors, examples = held_out
        return replace(row, errors=errors, reference=Reference.PYTORCH, examples=examples), notices
    accuracy = compare_results(baseline, profile, pair) if pair else None
    if accuracy and accuracy.results:
        notices += [notice for notice in accuracy.notices if notice.code == "different-inputs"]
        if not accuracy.inputs_differ:
            row = replace(row, errors=accuracy.results, reference=Reference.BASELINE, examples=1)
    return row, notices


def _groups(comparison: Comparison, leading: Method, name: str | None) -> _Groups:
    """Those that the baseline ran, with the leading method's first."""
    pairs = sorted(comparison.traced, key=lambda pair: (pair.a.method is not leading, pair.a.method.name))
    return {
        (group.a.method.name, group.a.group_title): group
        for pair in pairs
        if name in (None, pair.a.method.name)
        for group in comparison.judged_groups(pair)
        if len(group.a.runs)
    }


def _group_notices(leading: MethodComparison, wanted: _Groups, own: _Groups) -> Iterator[Notice]:
    if len(wanted) <= 1:
        yield from (notice for notice in method_notices(leading) if notice.code not in _OF_TWO_BUILDS)
        return
    for key, group in wanted.items():
        if key not in own:
            yield Notice("missing-group", f"It has no runs of {group.title}, so it cannot be the best.")
        for code, message in method_notices(own[key]) if key in own else ():
            if code not in _OF_TWO_BUILDS:
                yield Notice(code, f"{group.title}: {message}")


def _merged(notices: Sequence[tuple[str, Notice]]) -> Iterator[Notice]:
    """Each warning once, with the rows that it is about."""
    labels: dict[Notice, list[str]] = {}
    for label, notice in notices:
        labels.setdefault(notice, []).append(label)
    for (code, message), own in labels.items():
        role = " (as B)" * any(word in ("A", "B", "B,", "B.", "A,", "A.") for word in message.split()[1:])
        yield Notice(code, f"{first_few(own, 4)}{role}: {message}")


def _accuracy_notices(rows: Sequence[RankedRow], is_limit_asked: bool) -> Iterator[Notice]:
    if unknown := [row.label for row in rows if row.pair and row.meets_limit is None]:
        outcome = "None of them can be the best" if is_limit_asked else "Speed alone decides"
        message = (
            f"The error of {first_few(unknown, 4)} is not known. {outcome}. "
            "Capture every build on the same inputs."
        )
        yield Notice("unknown-accuracy", message)


def trade_offs(points: Sequence[tuple[float, float] | None]) -> list[bool]:
    """Whether no other point is as low on both axes and lower on one."""
    known = [point for point in points if point]
    return [
        point is not None and not any(x <= point[0] and y <= point[1] and (x, y) != point for x, y in known)
        for point in points
    ]
