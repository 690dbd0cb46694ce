"""Where a program's memory goes: its planned arenas, its mutable state and its weights."""

from etstudio.analysis.memory.plan import MemoryPlan, memory_plan, node_bytes

__all__ = ["MemoryPlan", "memory_plan", "node_bytes"]
