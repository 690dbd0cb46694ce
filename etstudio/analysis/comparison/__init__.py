"""Two profiles against each other: what changed, by how much, why, and whether to believe it."""

from etstudio.analysis.comparison.methods import MethodComparison
from etstudio.analysis.comparison.profiles import Comparison, compare_profiles

__all__ = ["Comparison", "MethodComparison", "compare_profiles"]
