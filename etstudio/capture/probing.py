"""Measures the processor's ceilings, by tracing a small program in the way that the model was traced."""

from pathlib import Path

from etstudio.analysis.roofline.ceilings import probed_ceilings
from etstudio.loading.opening import open_profile
from etstudio.model.ceilings import Ceilings
from etstudio.util.errors import InputError
from etstudio.util.locations import data_path

PROBE = data_path("resources", "probe.pte")  # made by packaging/make_probe.py
PROBE_RUNS = 16


def ceilings_in(dump: Path) -> Ceilings | None:
    """None if the runtime could not run the probe, or timed no kernels: the capture is good without them."""
    try:
        probe = open_profile([PROBE, dump])
    except InputError:
        return None
    return None if probe.is_mismatched else probed_ceilings(probe) or None
