"""A series of profiles in order, with the steps in their latency, size and memory."""

from etstudio.comparison.history.building import History, history_of

__all__ = ["History", "history_of"]
