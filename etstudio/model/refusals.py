"""Why a backend leaves an operator to the CPU."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from etstudio.model.operators import Category, category_of

_STOCK_NAMESPACES = ("aten", "dim_order_ops")
# The runtime's own bookkeeping, and custom operators, which a dump may log without their namespace.
_NO_FALLBACKS = ("copy_", "et_view", "et_copy_index", "update_cache", "update_cache_with_indices")


class RefusalKind(StrEnum):
    OPERATOR = "operator"  # the backend has none like it
    TYPE = "type"
    ARGUMENTS = "arguments"
    RESTRICTED = "restricted"  # the partitioner was told to take less than it can
    UNKNOWN = "unknown"

    @property
    def summary(self) -> str:
        return {
            "operator": "no such operator",
            "type": "not for this type",
            "arguments": "not for these arguments",
            "restricted": "restricted partitioner",
        }.get(self, "reason unknown")


class Refusal(NamedTuple):
    kind: RefusalKind
    reason: str  # a clause: "XNNPACK has no cumsum"
    cure: str  # a sentence; operators that have the same one are cured together
    is_guess: bool = False  # No table of the backend says so.


def no_such_operator(backend: str, op: str) -> Refusal:
    cure = f"Rewrite those lines with operators that {backend} has, or link the optimized CPU kernels."
    return Refusal(RefusalKind.OPERATOR, f"{backend} has no {op}", cure)


@cache
def is_stock(namespace: str, op: str) -> bool:
    """Whether a backend could have taken it: it is no custom kernel, and works out no size."""
    if op in _NO_FALLBACKS or category_of(op) == Category.SIZES:
        return False
    if namespace:
        return namespace in _STOCK_NAMESPACES
    is_custom = op.startswith("quantized_") or (category_of(op) == Category.EMBEDDING and op != "embedding")
    return not is_custom and category_of(op) not in (
        Category.OTHER,
        Category.ATTENTION,
        Category.QUANTIZATION,
    )
