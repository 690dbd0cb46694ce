"""What to do about a profile. A rule speaks only with evidence in the data."""

from collections.abc import Callable

from etstudio.analysis.findings import (
    accelerators,
    arm_cpus,
    constants,
    delegation,
    efficiency,
    memory,
    program,
    quantization,
    runs,
)
from etstudio.analysis.findings.finding import Case, Finding
from etstudio.analysis.timing import Timing
from etstudio.model.profile import Profile
from etstudio.util.units import TimeFormat

__all__ = ["Finding", "find"]

RULES: tuple[Callable[[Case], Finding | None], ...] = (
    memory.first_nan,
    delegation.cpu_fallback,
    delegation.no_delegate,
    delegation.tiny_partitions,
    delegation.layout_transposes,
    constants.constant_work,
    accelerators.device_copies,
    accelerators.gpu_layout_changes,
    accelerators.silent_backend,
    efficiency.float_products,
    efficiency.memory_bound,
    efficiency.badly_run,
    efficiency.slow_among_equals,
    quantization.border_quantization,
    quantization.float_islands,
    arm_cpus.precision_fallback,
    arm_cpus.sme_coverage,
    runs.slow_first_run,
    runs.noisy_device,
    runs.tracing_overhead,
    runs.growing_nodes,
    program.untimed_no_delegate,
    program.many_partitions,
    program.float_weights,
    program.repeated_weights,
    memory.plan_gap,
)


def find(profile: Profile, timing: Timing, time_format: TimeFormat | None = None) -> list[Finding]:
    """Most time at stake first, but a wrong result comes before any time."""
    case = Case(profile, timing.in_one_group(), time_format or TimeFormat(profile.unit))
    findings = filter(None, (rule(case) for rule in RULES))
    return sorted(findings, key=lambda finding: (finding.code != "nan", -finding.ticks))
