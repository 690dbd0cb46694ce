"""A ranking in words and tables."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from etstudio.analysis.tensors.distance import cosine_text
from etstudio.comparison.ranking.layers import RankedLayer
from etstudio.comparison.ranking.rows import RankedRow, Ranking, Reference, min_next_tokens
from etstudio.comparison.verdicts import Verdict
from etstudio.presentation.accuracy import agreement_column, agreement_text, distance_columns, figures_text
from etstudio.presentation.colours import Colours
from etstudio.presentation.columns import Column
from etstudio.presentation.generation import rate_text
from etstudio.presentation.headline import factor_text, interval_text, speed_up_text
from etstudio.util.units import (
    UNKNOWN,
    TimeFormat,
    bytes_text,
    capitalised,
    count_text,
    first_few,
    percent_text,
)


class Cost(NamedTuple):
    """Something that speed is traded against."""

    title: str
    of: Callable[[RankedRow], float | None]  # lower is better


def _relative_error(row: RankedRow) -> float | None:
    """The error's size as a share of the result's, which is what SQNR measures."""
    distance = row.worst and row.worst.distance
    return 10 ** (-distance.sqnr_db / 20) if distance and distance.sqnr_db > -math.inf else None


ERROR = Cost("Error", _relative_error)
SIZE = Cost("Size", lambda row: row.sizes and row.sizes.total)
MEMORY = Cost("Planned memory", lambda row: row.planned_bytes)


def known_costs(ranking: Ranking) -> list[Cost]:
    """Those known for two timed rows or more."""
    timed = [row for row in ranking.rows if row.latency]
    return [cost for cost in (ERROR, SIZE, MEMORY) if sum(cost.of(row) is not None for row in timed) > 1]


def cost_text(cost: Cost, value: float) -> str:
    return f"{100 * value:.3g}%" if cost is ERROR else bytes_text(value)


def choice_sentence(ranking: Ranking, time_format: TimeFormat) -> str:
    best, baseline, limit = ranking.best, ranking.baseline, f"cosine {ranking.min_cosine:g}"
    if any(row.same_next_tokens is not None for row in ranking.rows):
        limit += f" and {percent_text(min_next_tokens(ranking.min_cosine), 1)} of the next tokens"
    if not (best and baseline):
        if any(row.latency for row in ranking.rows):
            return f"None is known to reach {limit}."
        return "None has times to compare." if baseline else "None could be measured."
    among = " overall" * bool(ranking.group_titles)
    among += f" that reaches {limit}" * bool(best.meets_limit and best.reference and _any_misses(ranking))
    figures = [time_format.text(best.latency)]
    if best.speed_up and best.verdict == Verdict.FASTER:
        figures.append(f"{factor_text(best.speed_up.factor)} as fast as {baseline.label}")
    if ranking.group_titles:
        figures = [
            f"{title} {time_format.text(pair.b.typical)}"
            + f" ({speed_up_text(pair.speed_up)})" * bool(best.pair)
            for title, pair in zip(ranking.group_titles, best.groups, strict=True)
            if pair
        ]
    if rate := _decode_rate(best, time_format):
        figures.insert(0, rate_text(rate))
    if best.same_next_tokens is not None:
        figures.append(f"{percent_text(best.same_next_tokens, 1)} of next tokens the same")
    elif best.closeness is not None and (best.pair or best.reference == Reference.PYTORCH) and best.worst:
        figures.append(figures_text(best.worst).partition(", ")[0])
    sentence = f"{best.label} is the fastest{among}: {', '.join(figures)}."
    if (share := _same_top_class(best)) is not None:
        sentence += (
            f" But its top class is the same in only {agreement_text(share)}: check it before you ship."
        )
    if ranking.rivals:
        sentence += f" The runs do not tell it from {first_few([row.label for row in ranking.rivals], 3)}."
    return sentence


def _same_top_class(row: RankedRow) -> float | None:
    """None unless some differ. Scores can share a large offset, which keeps their cosine near 1."""
    shares = [own.agreement for own in row.errors if own.agreement is not None and not own.holds_indices]
    return min(shares) if shares and min(shares) < 1 and row.same_next_tokens is None else None


def _decode_rate(row: RankedRow, time_format: TimeFormat) -> float | None:
    return row.generation.decode_rate(time_format) if row.generation else None


def _any_misses(ranking: Ranking) -> bool:
    return ranking.is_limit_asked or any(row.meets_limit is False for row in ranking.rows)


def reference_sentence(ranking: Ranking) -> str:
    """What the errors were measured against; "" if there are none."""
    sources: dict[str, list[str]] = {}
    for row in ranking.rows:
        if row.reference and ranking.baseline and (row.pair or row.reference == Reference.PYTORCH):
            owner = "the PyTorch model" if row.reference == Reference.PYTORCH else ranking.baseline.label
            examples = f" on {count_text(row.examples, 'example')}" if row.examples else ""
            sources.setdefault(f"against {owner}{examples}", []).append(row.label)
    if len(sources) == 1:
        return f"Errors are {next(iter(sources))}."
    return " ".join(f"The error of {first_few(labels, 3)} is {source}." for source, labels in sources.items())


def standing(ranking: Ranking, row: RankedRow) -> str:
    """A few words on why a row is or is not the choice."""
    if row.reason:
        return "failed"
    words = ["baseline"] * (row is ranking.baseline) + ["best"] * (row is ranking.best)
    if row.meets_limit is False:
        is_broken = any(own.distance and own.distance.max_error == math.inf for own in row.errors)
        words.append(
            "other results" if row.closeness is None else "gives NaN or ∞" if is_broken else "too inexact"
        )
    elif not row.is_related:
        words.append("another model")
    elif row.pair and ranking.group_titles:
        verdicts = zip(ranking.group_titles, (pair and pair.verdict for pair in row.groups), strict=True)
        words += [
            f"{title} {own}" if own else f"no {title}" for title, own in verdicts if own != Verdict.FASTER
        ]
    elif row.pair and row.verdict in (Verdict.NOISY, Verdict.SAME, Verdict.SLOWER):
        words.append(row.verdict.value)
    if row.meets_limit and _same_top_class(row) is not None:
        words.append("top class differs")
    return ", ".join(words)


def row_text(row: RankedRow, time_format: TimeFormat) -> str:
    """All about a row, in a few lines."""
    latency = f"Latency {time_format.text(row.latency)} {_margin_text(row)}"
    lines = (
        row.label,
        row.reason,
        latency if row.latency else "",
        f"Speed-up {speed_up_text(row.speed_up)} ({interval_text(row.speed_up)})"
        if row.pair and row.speed_up
        else "",
        *(
            f"{cost.title} {bytes_text(size)}"
            for cost in (SIZE, MEMORY)
            if (size := cost.of(row)) is not None
        ),
        capitalised(figures_text(row.worst)) if row.worst else "",
        str(row.path or ""),
    )
    return "\n".join(filter(None, lines))


def ranking_columns(ranking: Ranking, time_format: TimeFormat, colours: Colours) -> list[Column]:
    """Without those that no row has a figure for."""
    rows, titles = ranking.rows, ranking.group_titles

    def mark(at: int) -> str | None:
        is_bad = rows[at].reason or rows[at].meets_limit is False
        return colours.faster if rows[at] is ranking.best else colours.slower if is_bad else None

    worst = [row.worst for row in rows]
    sqnr, _, max_error = distance_columns([own and own.distance for own in worst])
    rates = [_decode_rate(row, time_format) for row in rows]
    numbers = [
        Column("Rate", rates, rate_text, explanation="Of decoding."),
        Column(
            capitalised(titles[0]) if titles else "Latency",
            [row.latency for row in rows],
            time_format.text,
            details=[_margin_text(row) for row in rows],
            explanation="Of a typical run, with its 95% interval.",
        ),
        Column("Speed-up", [row.speed_up and row.speed_up.factor for row in rows], _factor_text),
        *(_group_column(rows, at, title, time_format) for at, title in list(enumerate(titles))[1:]),
        Column("Size", list(map(SIZE.of, rows)), bytes_text, explanation="The .pte and its .ptd files."),
        Column(
            "Cosine",
            [row.cosine for row in rows],
            lambda cosine: "undefined" if cosine == -math.inf else cosine_text(cosine),
            colour=lambda at: colours.slower if rows[at].meets_limit is False else None,
            explanation="Of the furthest result.",
        ),
        Column("Memory", list(map(MEMORY.of, rows)), bytes_text, explanation="What the program plans."),
        sqnr,
        max_error,
        agreement_column([row.agreement for row in rows]),
    ]
    known = [column for column in numbers if any(value is not None for value in column.values)]
    labels, standings = [row.label for row in rows], [standing(ranking, row) for row in rows]
    return [Column("Profile", labels, details=standings, colour=mark), *known]


def _group_column(rows: Sequence[RankedRow], at: int, title: str, time_format: TimeFormat) -> Column:
    pairs = [pair if row.groups and (pair := row.groups[at]) and pair.speed_up else None for row in rows]
    return Column(
        capitalised(title),
        [pair and pair.b.typical for pair in pairs],
        time_format.text,
        details=[speed_up_text(pair.speed_up) if pair else "" for pair in pairs],
        explanation="The latency of this group of runs, with its speed-up.",
    )


def layer_columns(
    ranking: Ranking, layers: Sequence[RankedLayer], time_format: TimeFormat, colours: Colours
) -> list[Column]:
    """One for each row that has layers. A time is coloured if it clearly differs from the baseline's."""
    shades = {Verdict.FASTER: colours.faster, Verdict.SLOWER: colours.slower}

    def column(at: int, label: str) -> Column:
        tones = [shades.get(own.verdict) if (own := layer.changes[at]) else None for layer in layers]
        return Column(
            label, [layer.times[at] for layer in layers], time_format.text, colour=tones.__getitem__
        )

    timed = [at for at in range(len(ranking.rows)) if any(layer.times[at] for layer in layers)]
    return [
        Column("Layer", [own.title for own in layers]),
        *(column(at, ranking.rows[at].label) for at in timed),
    ]


def _margin_text(row: RankedRow) -> str:
    if row.margin is None or not row.latency:
        return ""
    return (
        "±100% or more"
        if row.margin >= row.latency
        else f"±{percent_text(row.margin, row.latency).lstrip('<')}"
    )


def _factor_text(factor: float | None) -> str:
    return UNKNOWN if factor is None or math.isnan(factor) else factor_text(factor)
