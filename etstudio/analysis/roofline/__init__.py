"""Why a node is slow: its time, set against what its work needs at the processor's ceilings."""

from etstudio.analysis.roofline.judging import Limit, Roofline, roofline_of

__all__ = ["Limit", "Roofline", "roofline_of"]
