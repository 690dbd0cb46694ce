"""The kernel view, for the window and for reports."""

from etstudio.analysis.microkernels import Registered
from etstudio.backends.xnnpack.kernel_log import Microkernel
from etstudio.presentation.columns import Column
from etstudio.util.units import UNKNOWN, count_text

CAVEAT = (
    "XNNPACK logs a microkernel when it registers it for this processor, not when it calls it. "
    "A listed kernel was available, and may never have run."
)


def microkernel_summary(registered: Registered) -> str:
    texts = [_side_summary(kernels) for kernels in registered.sides]
    return texts[0] if len(texts) == 1 else "A: {} B: {}".format(*texts)


def microkernel_columns(registered: Registered, kernels: list[Microkernel]) -> list[Column]:
    names = [kernel.name for kernel in kernels]
    sides = [f"{side} only" if (side := registered.only_in(kernel)) else "both" for kernel in kernels]
    return [
        *([Column("In", sides, explanation="Whose log registers it.")] if registered.is_comparison else []),
        Column("Operation", [kernel.op for kernel in kernels], keywords=names),
        Column("Type", [kernel.dtype or UNKNOWN for kernel in kernels]),
        Column("Shape", [kernel.shape or UNKNOWN for kernel in kernels], explanation="The tile it works on."),
        Column("Architecture", [kernel.architecture or UNKNOWN for kernel in kernels]),
        Column("SME2", ["yes" if kernel.is_sme2 else "no" for kernel in kernels]),
        Column("Microkernel", names),
    ]


def _side_summary(kernels: set[Microkernel] | None) -> str:
    if kernels is None:
        return "no kernel log."
    sme2 = sum(kernel.is_sme2 for kernel in kernels)
    return f"{count_text(len(kernels), 'microkernel')}, {sme2 or 'none'} for SME2."
