"""Findings on what an Arm processor's own instructions did for XNNPACK's kernels."""

import numpy as np

from etstudio.analysis.cost_centres import CentreKind
from etstudio.analysis.findings.finding import LEAST_SHARE, Case, Finding
from etstudio.analysis.selection import select_culprits
from etstudio.backends.xnnpack import Xnnpack
from etstudio.backends.xnnpack.flow import precision_of
from etstudio.backends.xnnpack.kernel_log import KERNEL_LOG
from etstudio.backends.xnnpack.kinds import CONVERT, HEAVY, parse_kernel
from etstudio.backends.xnnpack.sme import SmeUse, sme_use
from etstudio.model.profile import Profile
from etstudio.readers.manifest import manifest_of
from etstudio.util.units import count_text, percent_text

_NAMED = 2
_MISSES = {
    SmeUse.PER_TENSOR: "as int8 with one scale for the whole weight",
    SmeUse.DEPTHWISE: "as depthwise convolutions",
    SmeUse.TRANSPOSED: "as transposed convolutions",
    SmeUse.OTHER: "for no reason that the names tell",
}


def precision_fallback(case: Case) -> Finding | None:
    """XNNPACK widens a whole partition when the processor has no fp16 arithmetic."""
    graph, kernels = case.method.graph, case.method.kernels
    ran = {at: centre for at, centre in case.centres.items() if _is_xnnpack_kernel(case, at)}
    widened = [
        at
        for at, centre in ran.items()
        if centre.node >= 0
        and centre.op in HEAVY
        and parse_kernel(kernels.name[centre.kernel]).precision == "f32"
        and precision_of(graph, centre.node) == "f16"
    ]
    if not widened:
        return None
    partitions = {ran[at].instruction for at in widened}
    casts = [
        at
        for at, centre in ran.items()
        if centre.instruction in partitions
        and centre.kind != CentreKind.NODE
        and kernels.op[centre.kernel] == CONVERT
    ]
    return Finding(
        "precision-fallback",
        "The fp16 model ran as fp32",
        f"{count_text(len(widened), 'layer')} exported as fp16 ran with fp32 kernels, as XNNPACK does on a "
        f"processor with no fp16 arithmetic. Converting at the partitions' borders costs "
        f"{case.cost(case.ticks_of(casts))}.",
        "Here fp16 only makes the file smaller. For speed on this processor, export in fp32 or int8.",
        case.ticks_of(casts),
        select_culprits(case.method, [*widened, *casts]),
    )


def sme_coverage(case: Case) -> Finding | None:
    uses: dict[SmeUse, list[int]] = {}
    for at, centre in case.centres.items():
        if _is_xnnpack_kernel(case, at) and (use := sme_use(case.method.kernels.name[centre.kernel])):
            uses.setdefault(use, []).append(at)
    if uses.keys() <= {SmeUse.UNKNOWN} or not (SmeUse.USED in uses or _has_sme(case.profile)):
        return None
    used, every = uses.get(SmeUse.USED, []), [at for own in uses.values() for at in own]
    misses = sorted((use for use in _MISSES if use in uses), key=lambda use: -case.ticks_of(uses[use]))
    missed = [at for use in misses for at in uses[use]]
    share, of_what = _share_of_work(case, used, every)
    sentences = [
        f"{len(used):,} of XNNPACK's {len(every):,} convolution and matrix kernels ran with SME, which is "
        f"{share} of their {of_what}.",
        *(_miss_text(case, uses[use], _MISSES[use]) for use in misses),
    ]
    if unknown := uses.get(SmeUse.UNKNOWN):
        sentences.append(f"The names of {len(unknown):,} dynamically quantized ones do not tell.")
    return Finding(
        "sme-coverage",
        "Layers that missed SME" if missed else "SME ran the matrix work",
        " ".join(sentences),
        _sme_cure(case, uses),
        case.ticks_of(missed),
        select_culprits(case.method, missed or used),
    )


def _is_xnnpack_kernel(case: Case, at: int) -> bool:
    return case.centres[at].kernel >= 0 and case.centres[at].backend == Xnnpack.title


def _has_sme(profile: Profile) -> bool:
    manifest = manifest_of(profile)
    features = manifest and manifest.processor and manifest.processor.features
    logged = (kernel for log in KERNEL_LOG.among(profile.side_files).values() for kernel in log)
    return "sme2" in (features or ()) or any(kernel.is_sme2 for kernel in logged)


def _share_of_work(case: Case, part: list[int], whole: list[int]) -> tuple[str, str]:
    """By multiply-accumulates where every kernel's are known: a share of time would hide what SME saved."""
    from etstudio.analysis.work import work_of  # Few profiles show SME.

    nodes = case.method.cost_centres.node
    if (nodes[whole] >= 0).all():
        macs = work_of(case.timing).macs
        done, total = (float(macs[np.unique(nodes[own])].sum()) for own in (part, whole))
        if total > 0:
            return percent_text(done, total), "multiply-accumulates"
    return percent_text(case.ticks_of(part), case.ticks_of(whole)), "time"


def _miss_text(case: Case, centres: list[int], reason: str) -> str:
    method = case.method
    heaviest = (case.centres[at] for at in sorted(centres, key=lambda at: -case.timing.typical_centres[at]))
    names = [
        method.kernels.label[own.kernel] if own.node < 0 else method.graph.module[own.node] or own.op
        for own in heaviest
    ]
    cost, listed = case.cost(case.ticks_of(centres)), " and ".join(names[:_NAMED])
    return f"{len(centres):,} missed it {reason}, at {cost}{', led by' if names[_NAMED:] else ':'} {listed}."


def _sme_cure(case: Case, uses: dict[SmeUse, list[int]]) -> str:
    if SmeUse.USED not in uses and SmeUse.OTHER in uses:
        return "The processor has SME2. Check that it is switched on, and that the runtime has KleidiAI."
    if case.share(case.ticks_of(uses.get(SmeUse.PER_TENSOR, []))) >= LEAST_SHARE:
        return "Quantize with a scale for each channel: is_per_channel=True in XNNPACK's quantization config."
    if uses.keys() & {SmeUse.DEPTHWISE, SmeUse.TRANSPOSED}:
        return "XNNPACK has SME kernels for dense convolutions and matrix products only."
    return "Compare with a run that has SME off to see what it gains."
