"""Where the time went. Each grouping divides up the homes of a run, so each adds up to the run."""

from etstudio.analysis.hot_spots.groupings import GROUPINGS
from etstudio.analysis.hot_spots.table import HotSpots, hot_spots

__all__ = ["GROUPINGS", "HotSpots", "hot_spots"]
