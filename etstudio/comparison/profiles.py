"""Profile A against profile B: which methods go together."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison.methods import MethodComparison, is_named
from etstudio.comparison.notices import comparison_notices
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
    methods: tuple[MethodComparison, ...]  # those that took the most time first
    lone: tuple[tuple[Side, Timing], ...]  # the methods that one side lacks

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
        return comparison_notices(self.a, self.b, self.traced or self.methods, self.lone)


@cached_while_held
def compare_profiles(
    a: Profile, b: Profile, choice: RunChoice, choice_b: RunChoice | None = None, method: str | None = None
) -> Comparison:
    """Of all methods, or of the one that either side calls `method`. Raises InputError for unlike units."""
    unit, choice_b = _common_unit(a, b), choice_b or choice
    methods_a, methods_b = ([m for m in profile.methods if not m.is_constant] for profile in (a, b))
    matched = _match_methods(methods_a, methods_b)
    pairs = [
        MethodComparison(Timing(x, choice), Timing(y, choice_b), unit, _were_traced_in_turns(a, b))
        for x, y in matched
        if method in (None, x.name, y.name)
    ]
    pairs.sort(key=lambda pair: (not pair.runs, -int(pair.a.latencies.sum() + pair.b.latencies.sum())))
    lone: list[tuple[Side, Timing]] = [
        *(("a", Timing(m, choice)) for m in methods_a if all(m is not x for x, _ in matched)),
        *(("b", Timing(m, choice_b)) for m in methods_b if all(m is not y for _, y in matched)),
    ]
    kept = [(side, timing) for side, timing in lone if method in (None, timing.method.name)]
    return Comparison(a, b, unit, tuple(pairs), tuple(kept))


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
            "so their times cannot be compared. If both count the same, name it with --unit."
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
