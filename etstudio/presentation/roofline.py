"""The roofline in words and columns, for the window and the reports alike."""

import numpy as np

from etstudio.analysis.metrics.rates import rate_text
from etstudio.analysis.roofline import Limit, Roofline
from etstudio.model.columns import Ints
from etstudio.model.profile import Method
from etstudio.presentation.columns import Column, LazyTexts
from etstudio.util.units import TimeFormat, count_text, percent_text


def ceilings_text(roofline: Roofline, time_format: TimeFormat) -> str:
    ceilings, known = roofline.ceilings, roofline.known
    rates = {name: rate_text(rate, "FLOP", time_format) for name, rate in ceilings.flops.items()}
    rates |= {"memory": rate_text(ceilings.bytes, "B", time_format)} if ceilings.bytes else {}
    stated = {name for name, rate in known.flops.items() if rate == ceilings.flops[name]}
    stated |= {"memory"} if known.bytes else set()
    sources = {
        "given" if known.is_given else "measured by the capture": [name for name in rates if name in stated],
        "the best rates in this profile, so the true ones may be higher": [
            n for n in rates if n not in stated
        ],
    }
    parts = [
        f"{', '.join(f'{name} {rates[name]}' for name in names)} ({source})"
        for source, names in sources.items()
        if names
    ]
    short = roofline.work.too_short
    unjudged = f" Not judged: {count_text(short, 'node')} too short for the clock." * bool(short)
    busy = " The processor was busy, so nodes seem worse than they are." * known.was_busy
    return f"{roofline.processor} ceilings: {'; '.join(parts)}.{unjudged}{busy}"


def verdict_text(roofline: Roofline, node: int) -> str:
    """Such as "limited by arithmetic, at 84% of the measured ceiling"."""
    limit = Limit(int(roofline.limit[node]))
    if limit == Limit.NOT_JUDGED:
        return ""
    share = percent_text(roofline.needed[node], roofline.work.ticks[node])
    return f"{limit.title}, at {share} of {roofline.yardstick}"


def ranked_nodes(roofline: Roofline) -> Ints:
    """The judged ones, by the time that could be saved."""
    judged = np.flatnonzero(roofline.is_judged)
    return judged[np.argsort(-roofline.saveable[judged], kind="stable")]


def roofline_columns(
    method: Method, roofline: Roofline, nodes: Ints, time_format: TimeFormat
) -> list[Column]:
    graph, work = method.graph, roofline.work
    ticks = work.ticks[nodes]
    return [
        Column(
            "Node",
            [graph.module[node] or graph.name[node] for node in nodes.tolist()],
            details=LazyTexts(
                len(nodes), lambda row: f"{graph.op[nodes[row]]} · {verdict_text(roofline, nodes[row])}"
            ),
        ),
        Column("To save", roofline.saveable[nodes], lambda value: f"≈ {time_format.text(value)}", bar=True),
        Column("Time", ticks, time_format.text),
        Column("Arithmetic", work.flops[nodes] / ticks, lambda rate: rate_text(rate, "FLOP", time_format)),
        Column("Memory", work.bytes[nodes] / ticks, lambda rate: rate_text(rate, "B", time_format)),
    ]
