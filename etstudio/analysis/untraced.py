"""What the built-in runner measured with no tracer, beside the traced runs."""

from typing import NamedTuple

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.model.profile import Method, Profile
from etstudio.readers.manifest import Untraced, manifest_of


class TracingCost(NamedTuple):
    """Medians, in nanoseconds, of the same chosen runs."""

    untraced: float
    traced: float


def untraced_of(profile: Profile, method: Method) -> Untraced | None:
    manifest = manifest_of(profile)
    return manifest.untraced if manifest and manifest.method == method.name else None


def tracing_cost(profile: Profile, timing: Timing) -> TracingCost | None:
    """None unless the profile has just the capture's runs. Warm-up runs have no untraced time."""
    untraced, is_timed = untraced_of(profile, timing.method), ~timing.method.runs.is_warmup
    is_kept = is_timed[timing.counted_runs]
    if not (untraced and profile.unit == "ns" and len(untraced.run_ns) == is_timed.sum() and is_kept.any()):
        return None
    times = np.zeros(len(is_timed))
    times[is_timed] = untraced.run_ns
    # The pieces of a prefill count as one run.
    latencies = np.add.reduceat(times[timing.runs], np.searchsorted(timing.runs, timing.counted_runs))
    return TracingCost(float(np.median(latencies[is_kept])), float(np.median(timing.latencies[is_kept])))
