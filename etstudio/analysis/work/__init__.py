"""The arithmetic, memory traffic and parameters of each node, counted from its shapes."""

from etstudio.analysis.work.counting import NodeWork, work_of

__all__ = ["NodeWork", "work_of"]
