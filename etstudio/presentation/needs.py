"""What a device must supply, in words and columns."""

import re

from etstudio.analysis.size.needs import Memory, Need, Total, over_budget, total_of
from etstudio.presentation.columns import Column
from etstudio.util.units import bytes_text

_BUDGET = re.compile(r"\s*(\d{1,15}(?:\.\d*)?|\.\d+)\s*(?:([kmg])i?)?(?:b|bytes)?\s*", re.IGNORECASE)
_GROUPING_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")


def budget_bytes(text: str) -> int | None:
    """From "512K" or "2 MiB". As in data sheets and linker scripts, a K is 1,024 bytes."""
    found = _BUDGET.fullmatch(_GROUPING_COMMA.sub("", text))
    return None if found is None else round(float(found[1]) * 1024 ** " kmg".index((found[2] or " ").lower()))


def total_text(total: Total) -> str:
    sign = "≈ " * total.is_estimate if total.is_whole else "≥ "
    return sign + bytes_text(total.nbytes)


def total_figures(needs: list[Need]) -> list[tuple[str, str]]:
    return [(memory.value, total_text(total_of(needs, memory))) for memory in Memory]


def need_columns(needs: list[Need]) -> list[Column]:
    return [
        Column("Needed for", [need.title + " (estimated)" * need.is_estimate for need in needs]),
        Column("In", [need.memory.value for need in needs]),
        Column(
            "Size",
            [need.nbytes for need in needs],
            lambda own: "unknown" if own is None else bytes_text(own),
            bar=True,
        ),
        Column("Note", [need.note for need in needs]),
    ]


def budget_verdict(needs: list[Need], memory: Memory, budget: int) -> str:
    total, breaking = total_of(needs, memory), over_budget(needs, memory, budget)
    if breaking:
        culprits = " and ".join(f"{need.title} ({bytes_text(need.nbytes)})" for need in breaking)
        over = f"{'' if total.is_whole else 'at least '}{bytes_text(total.nbytes - budget)}"
        return f"Over by {over}. What breaks it: {culprits}."
    spare = bytes_text(budget - total.nbytes)
    if total.is_whole:
        return f"It fits, with {spare} to spare."
    unknown = " and ".join(need.title for need in needs if need.memory == memory and need.nbytes is None)
    return f"It fits only if {unknown} takes under {spare}."
