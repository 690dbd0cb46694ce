"""Where B's numbers part from A's."""

from etstudio.analysis.accuracy.compared import Accuracy, compare_tensors, node_sqnr
from etstudio.analysis.accuracy.metrics import damage, sqnr_text

__all__ = ["Accuracy", "compare_tensors", "damage", "node_sqnr", "sqnr_text"]
