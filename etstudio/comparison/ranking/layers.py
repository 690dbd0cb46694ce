"""Layers by variants: each layer's time in every row of a ranking."""

from collections.abc import Hashable
from typing import NamedTuple

from etstudio.comparison.changes import Change
from etstudio.comparison.ranking.rows import Ranking


class RankedLayer(NamedTuple):
    title: str
    times: list[float | None]  # ticks per typical run, by row; None where it is lacking or not timed
    changes: list[Change | None]  # against the baseline, by row


def ranked_layers(ranking: Ranking) -> list[RankedLayer]:
    """The slowest anywhere come first. Each column adds up to its row's latency, or is empty."""
    rows, layers = ranking.rows, dict[Hashable, RankedLayer]()
    pairs = {at: row.pair for at, row in enumerate(rows) if row.pair and row.pair.matching.is_related}
    # A row with no record is split by kernel, so it cannot share the others' layers.
    by_module = any(pair.matching.by_module for pair in pairs.values())
    for at, pair in pairs.items():
        for change in pair.rows if pair.matching.by_module == by_module else ():
            own = change.members_a
            key = (own.module, *own.centres) if own else (change.kind, change.title)
            title = own.module if own and own.module else change.title
            layer = layers.setdefault(key, RankedLayer(title, [None] * len(rows), [None] * len(rows)))
            base = next(place for place, row in enumerate(rows) if row.timing)
            layer.times[base], layer.times[at] = change.measured
            layer.changes[at] = change
    timed = [layer for layer in layers.values() if any(layer.times)]
    return sorted(timed, key=lambda layer: -max(filter(None, layer.times)))
