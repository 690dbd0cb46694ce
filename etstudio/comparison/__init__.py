"""Two profiles against each other: what changed, by how much, why, and whether to believe it."""

from etstudio.comparison.methods import MethodComparison
from etstudio.comparison.profiles import Comparison, compare_profiles

__all__ = ["Comparison", "MethodComparison", "compare_profiles"]
