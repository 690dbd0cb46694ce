"""Where a program's memory goes: its planned arenas, its mutable state and its weights."""

from etstudio.analysis.memory.document import compare_memory, memory_change_document, memory_document
from etstudio.analysis.memory.plan import MemoryPlan, memory_plan, node_bytes

__all__ = [
    "MemoryPlan",
    "compare_memory",
    "memory_change_document",
    "memory_document",
    "memory_plan",
    "node_bytes",
]
