"""Why a backend leaves an operator to the CPU."""

from enum import StrEnum
from typing import NamedTuple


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


def no_such_operator(backend: str, op: str) -> Refusal:
    cure = f"Rewrite those lines with operators that {backend} has, or link the optimized CPU kernels."
    return Refusal(RefusalKind.OPERATOR, f"{backend} has no {op}", cure)
