"""Where B's numbers part from A's."""

from etstudio.analysis.tensors.distance import damage, sqnr_text
from etstudio.comparison.accuracy.compared import Accuracy, compare_tensors, node_sqnr

__all__ = ["Accuracy", "compare_tensors", "damage", "node_sqnr", "sqnr_text"]
