"""Where the time went. Each grouping divides up the cost centres of a run, so each adds up to the run."""

from etstudio.analysis.hot_spots.table import HotSpots, first_grouping, hot_spots

__all__ = ["HotSpots", "first_grouping", "hot_spots"]
