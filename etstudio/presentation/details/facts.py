"""What details are made of, and how long lists and values are cut short."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from etstudio.analysis.statistics import Stats
from etstudio.presentation.side_by_side.lowering import Item
from etstudio.util.units import count_text

MOST_LISTED = 8
_LONGEST_VALUE = 300


class Reference(NamedTuple):
    """Text that selects something: an item, or a module by its path."""

    text: str
    target: Item | str


Fact = tuple[str, Sequence[str | Reference]]  # a label and its lines


class Section(NamedTuple):
    title: str
    facts: list[Fact]


class Details(NamedTuple):
    title: str
    subtitle: str
    sections: list[Section]


def tidy_details(title: str, subtitle: str, sections: list[Section]) -> Details:
    """Without the lines, facts and sections that have nothing to say."""
    kept = [
        Section(heading, [(label, list(filter(None, lines))) for label, lines in facts if any(lines)])
        for heading, facts in sections
    ]
    return Details(title, subtitle.strip(), [section for section in kept if section.facts])


def spread_facts(stats: Stats, sample: str, text: Callable[[float], str]) -> list[Fact]:
    if stats.count == 1:
        return [("Measured", [f"{text(stats.total)}, in 1 {sample}"])]
    return [
        ("Median", [f"{text(stats.median)} of {count_text(stats.count, sample)}"]),
        ("Mean", [text(stats.mean)]),
        ("Range", [f"{text(stats.min)} to {text(stats.max)}, 90% within {text(stats.p90)}"]),
    ]


def named_facts(values: dict[str, str]) -> list[Fact]:
    return [
        (name, [text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE)]) for name, text in values.items()
    ]


def some_of(references: Sequence[Reference], most: int = MOST_LISTED) -> list[str | Reference]:
    more = len(references) - most
    return [*references[:most], f"and {more:,} more"] if more > 1 else list(references)
