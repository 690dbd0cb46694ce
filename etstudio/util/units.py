"""Ticks, bytes and shares as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Unit = Literal["ns", "us", "cycles"]

UNKNOWN = "–"
UNIT_TITLES: dict[Unit, str] = {"ns": "nanoseconds", "us": "microseconds", "cycles": "cycles"}

_TIME_STEPS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns"))
_CYCLE_STEPS = ((1e9, "G cycles"), (1e6, "M cycles"), (1e3, "k cycles"), (1.0, "cycles"))
_QUANTITY_STEPS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""))
_BYTE_STEPS = ((2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B"))


@dataclass(frozen=True)
class TimeFormat:
    unit: Unit = "ns"
    clock_hz: float | None = None  # shows cycles as time

    @property
    def ns_per_tick(self) -> float | None:
        if self.unit == "cycles":
            return 1e9 / self.clock_hz if self.clock_hz else None
        return 1e3 if self.unit == "us" else 1.0

    def scale(self, ticks: float) -> tuple[float, str]:
        """The ticks in, and the name of, the unit that suits this size; for axes."""
        per_tick = self.ns_per_tick
        size, name = _step(abs(ticks) * (per_tick or 1), _TIME_STEPS if per_tick else _CYCLE_STEPS)
        return size / (per_tick or 1), name

    def text(self, ticks: float | None) -> str:
        """Three digits: "1.32 ms". None and NaN are unknown."""
        if ticks is None or math.isnan(ticks):
            return UNKNOWN
        size, name = self.scale(ticks) if ticks else (1.0, "µs" if self.ns_per_tick else "cycles")
        return f"{_three_digits(ticks / size)} {name}"

    def change(self, ticks: float) -> str:
        """With its sign: "+1.32 ms"."""
        return ("+" if ticks > 0 else "") + self.text(ticks)


def bytes_text(size: float | None) -> str:
    if size is None:
        return UNKNOWN
    step, name = bytes_scale(size)
    return f"{_three_digits(size / step)} {name}"


def bytes_change_text(delta: float) -> str:
    return ("+" if delta > 0 else "") + bytes_text(delta)


def bytes_scale(size: float) -> tuple[float, str]:
    """As `TimeFormat.scale`."""
    return _step(abs(size), _BYTE_STEPS)


def quantity_text(value: float, unit: str = "") -> str:
    """Such as "1.32 GFLOP"."""
    step, prefix = _step(abs(value), _QUANTITY_STEPS)
    return f"{_three_digits(value / step)} {prefix}{unit}".rstrip()


def percent_text(part: float | None, whole: float) -> str:
    if part is None or math.isnan(part) or not whole:
        return UNKNOWN
    percent = 100 * part / whole
    if 0 < abs(percent) < 0.1:
        return "<0.1%"
    return f"{percent:.{1 if 0 < abs(percent) < 9.95 else 0}f}%".replace("-", "−")


def percent_change_text(delta: float, whole: float) -> str:
    """With its sign, unless it is too small to have digits."""
    text = percent_text(delta, whole)
    return f"+{text}" if delta > 0 and text[0].isdigit() else text


def count_text(count: int, noun: str) -> str:
    """Such as "1 node" or "1,024 nodes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counts_text(**counts: int) -> str:
    """Such as "12 nodes, 1 partition", without what there is none of."""
    return ", ".join(count_text(count, noun) for noun, count in counts.items() if count)


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least `least`."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least * 0.999999)


def _step(size: float, steps: tuple[tuple[float, str], ...]) -> tuple[float, str]:
    return next((step for step in steps if size >= step[0] * 0.9995), steps[-1])


def _three_digits(number: float) -> str:
    size = abs(number)
    digits = 0 if size >= 99.95 or number == round(number) else 1 if size >= 9.995 else 2
    return f"{number:.{digits}f}".replace("-", "−")


def raw_value_text(value: float, unit: str) -> str:
    return f"{value:,.0f} {({'us': 'µs', 'count': '', 'unknown': ''}).get(unit, unit)}".rstrip()


def first_few(names: Sequence[str], most: int) -> str:
    """Such as "add, mul, …"."""
    return ", ".join(names[:most]) + ", …" * (len(names) > most)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]
