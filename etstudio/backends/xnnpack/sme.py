"""Whether a kernel ran on SME, the matrix unit of newer Arm processors, and why not. Its name tells."""

from enum import Enum, auto
from functools import cache

from etstudio.backends.xnnpack.kinds import HEAVY, parse_kernel

# Operands that are packed for SME. QP8 is packed too, but for NEON's i8mm as well.
_SME_TYPES = frozenset({"PF32", "PF16", "PQS8"})


class SmeUse(Enum):
    USED = auto()
    UNKNOWN = auto()
    PER_TENSOR = auto()  # This and the rest missed it.
    DEPTHWISE = auto()
    TRANSPOSED = auto()
    OTHER = auto()


@cache
def sme_use(kernel_name: str) -> SmeUse | None:
    """None for what is no convolution or matrix product."""
    kernel = parse_kernel(kernel_name)
    words = set(kernel.variant.split(", "))
    if kernel.op not in HEAVY:
        return None
    if words & _SME_TYPES:
        return SmeUse.USED
    if "QP8" in words:
        return SmeUse.UNKNOWN
    if "DWConv" in words:
        return SmeUse.DEPTHWISE
    if kernel.title == "Deconvolution":
        return SmeUse.TRANSPOSED
    return SmeUse.PER_TENSOR if "QS8" in words and "QC8W" not in words else SmeUse.OTHER
