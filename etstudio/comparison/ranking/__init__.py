"""Several profiles against one baseline: which to ship."""

from etstudio.comparison.ranking.rows import MIN_COSINE, RankedRow, Ranking, Reference, rank_entries

__all__ = ["MIN_COSINE", "RankedRow", "Ranking", "Reference", "rank_entries"]
