"""Profile A against profile B: which methods go together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property

from etstudio.analysis.noise import ENOUGH_RUNS
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison.groups import paired_groups
from etstudio.comparison.methods import MethodComparison, is_named
from etstudio.comparison.notices import comparison_notices
from etstudio.comparison.verdicts import Verdict
from etstudio.model.profile import Method, Notice, Profile
from etstudio.model.sides import Side
from etstudio.readers.manifest import manifest_of
from etstudio.util.cache import cached_while_held
from etstudio.util.errors import InputError
from etstudio.util.frozen import frozen
from etstudio.util.units import UNIT_TITLES, Unit

_FINISHED_TOGETHER = timedelta(seconds=10)  # enough to hash a large model


@frozen
class Comparison:
    a: Profile
    b: Profile
    unit: Unit
    methods: tuple[MethodComparison, ...]  # on the chosen or main group of runs; the most time first
    lone: tuple[tuple[Side, Timing], ...]  # the methods that one side lacks
    groups: tuple[MethodComparison, ...]  # `methods` again, on every group of runs that both sides have
    lone_groups: tuple[tuple[Side, Timing], ...]
    is_of_one_group: bool  # It was asked for, so the others are not judged.

    def groups_of(self, pair: MethodComparison) -> list[MethodComparison]:
        return [own for own in self.groups if own.a.method is pair.a.method]

    def judged_groups(self, pair: MethodComparison) -> list[MethodComparison]:
        """The main one first."""
        return [pair] if self.is_of_one_group else self.groups_of(pair)

    def lone_groups_of(self, pair: MethodComparison) -> list[tuple[Side, Timing]]:
        lone = () if self.is_of_one_group else self.lone_groups
        return [(side, own) for side, own in lone if own.method is pair.timing(side).method]

    def leading_group(self, pair: MethodComparison) -> MethodComparison:
        """The one to show first: one that is slower, else one that is faster, else the main one."""
        changed = (own for own in self.judged_groups(pair) if own.runs >= ENOUGH_RUNS)
        order = {Verdict.SLOWER: 0, Verdict.FASTER: 1}
        return min([pair, *changed], key=lambda own: order.get(own.verdict, len(order)))

    def method(self, name: str, side: Side) -> MethodComparison | None:
        """By the name that `side` has for it."""
        return next((pair for pair in self.methods if pair.timing(side).method.name == name), None)

    @property
    def unit_assumed(self) -> bool:
        return self.a.unit_assumed and self.b.unit_assumed

    @property
    def traced(self) -> list[MethodComparison]:
        """The methods that ran on either side."""
        return [pair for pair in self.methods if len(pair.a.method.runs) or len(pair.b.method.runs)]

    @cached_property
    def notices(self) -> list[Notice]:
        pairs = self.traced or self.methods
        judged = [own for pair in pairs for own in self.judged_groups(pair)]
        notices = comparison_notices(self.a, self.b, judged, self.lone)
        for pair in pairs:
            for side, timing in self.lone_groups_of(pair):
                message = f"Only {side.upper()} has the group {timing.group_title}, so it is not compared."
                notices.append(Notice("missing-group", f"{pair.name}: {message}"))
        return notices


@cached_while_held
def compare_profiles(
    a: Profile, b: Profile, choice: RunChoice, choice_b: RunChoice | None = None, method: str | None = None
) -> Comparison:
    """Of all methods, or of the one that either side calls `method`. Raises InputError for unlike units."""
    unit, choice_b = _common_unit(a, b), choice_b or choice
    methods_a, methods_b = ([m for m in profile.methods if not m.is_constant] for profile in (a, b))
    matched = _match_methods(methods_a, methods_b)
    pairs: list[MethodComparison] = []
    groups: list[MethodComparison] = []
    lone_groups: list[tuple[Side, Timing]] = []
    for x, y in matched:
        if method in (None, x.name, y.name):
            paired, unpaired = paired_groups(
                Timing(x, replace(choice, group=None)), Timing(y, replace(choice_b, group=None))
            )
            own = [MethodComparison(*both, unit, _were_traced_in_turns(a, b)) for both in paired]
            for other in own[1:]:
                other.main = own[0]
            chosen = next((pair for pair in own if pair.group_title == choice.group), None)
            if chosen or choice.group is None or not own[0].group_title:
                pairs.append(chosen or own[0])
                groups += own
                lone_groups += [(side, timing) for side, timing in unpaired if timing.group]
    pairs.sort(key=lambda pair: (not pair.runs, -int(pair.a.latencies.sum() + pair.b.latencies.sum())))
    lone: list[tuple[Side, Timing]] = [
        *(("a", Timing(m, choice)) for m in methods_a if all(m is not x for x, _ in matched)),
        *(("b", Timing(m, choice_b)) for m in methods_b if all(m is not y for _, y in matched)),
    ]
    kept = [(side, timing) for side, timing in lone if method in (None, timing.method.name)]
    return Comparison(
        a, b, unit, tuple(pairs), tuple(kept), tuple(groups), tuple(lone_groups), bool(choice.group)
    )


def _were_traced_in_turns(a: Profile, b: Profile) -> bool:
    """One command made both, in several rounds, and finished them together."""
    one, other = manifest_of(a), manifest_of(b)
    if not (one and other and one != other and one.command == other.command):
        return False
    try:
        apart = abs(datetime.fromisoformat(one.created) - datetime.fromisoformat(other.created))
    except (ValueError, TypeError):
        return False
    return min(len(one.dumps), len(other.dumps)) > 1 and apart <= _FINISHED_TOGETHER


def _common_unit(a: Profile, b: Profile) -> Unit:
    if a.dumps and b.dumps and a.unit != b.unit:
        raise InputError(
            f"{a.dumps[0].path} counts {UNIT_TITLES[a.unit]} and {b.dumps[0].path} {UNIT_TITLES[b.unit]}, "
            "so their times cannot be compared. If both count the same, choose that unit for both."
        )
    return a.unit if a.dumps else b.unit


def _match_methods(a: Sequence[Method], b: Sequence[Method]) -> list[tuple[Method, Method]]:
    """By name. Where a dump alone hides the names, by the instructions that they share."""
    if len(a) == len(b) == 1:
        return [(a[0], b[0])]
    scored = [(_likeness(x, y), x, y) for x in a for y in b]
    pairs: list[tuple[Method, Method]] = []
    for likeness, x, y in sorted(scored, key=lambda entry: -entry[0]):
        if likeness >= 0.5 and all(x is not taken_x and y is not taken_y for taken_x, taken_y in pairs):
            pairs.append((x, y))
    return pairs


def _likeness(a: Method, b: Method) -> float:
    if is_named(a) and is_named(b):
        return float(a.name == b.name)
    x, y = (Counter([*method.instructions.op, *method.kernels.op]) for method in (a, b))
    return 2 * (x & y).total() / max(x.total() + y.total(), 1)
