"""Where ceilings come from: the user, a capture's probe, or the best rates in a profile."""

from dataclasses import replace

import numpy as np

from etstudio.analysis.roofline.measured import MeasuredWork, measured_work
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.model.ceilings import PRECISIONS, Ceilings
from etstudio.model.columns import Flags, Floats
from etstudio.model.profile import Profile
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat


def best_rates(work: MeasuredWork, among: Flags) -> Ceilings:
    """Per tick. Only products tell how fast arithmetic can be."""
    precision = np.array(work.precision, object)
    flops = {
        own: _best(work.flops / work.ticks, among & work.is_product & (precision == own))
        for own in PRECISIONS
    }
    traffic = _best(work.least_traffic, among)
    return Ceilings({own: rate for own, rate in flops.items() if rate}, traffic or None)


def probed_ceilings(probe: Profile) -> Ceilings:
    """Per second, from a trace of resources/probe.pte. The best run counts: the others were disturbed."""
    method, found = probe.default_method, Ceilings()
    for run in range(len(method.runs)):
        work = measured_work(Timing(method, RunChoice(0, (run, run + 1))))
        is_delegated = method.links.partition >= 0
        flops = best_rates(work, is_delegated).flops
        traffic = best_rates(work, is_delegated & (np.array(method.graph.op, object) == "abs")).bytes
        found = Ceilings(
            found.flops | {own: max(rate, found.flops.get(own, 0)) for own, rate in flops.items()},
            max(found.bytes or 0, traffic or 0) or None,
        )
    warm = method.cost_centres.ticks[1:]
    slowdown = float(warm.mean(axis=0).sum() / max(warm.min(axis=0).sum(), 1)) if len(warm) else 1.0
    return Ceilings(found.flops, found.bytes, slowdown=max(slowdown, 1.0)).scaled(1e9)


def with_ceilings(profile: Profile, per_second: Ceilings, time_format: TimeFormat) -> Profile:
    """The user's own take the place of those that the profile has."""
    if time_format.ns_per_tick is None:
        raise InputError("ceilings are per second, and these ticks are cycles. Give the clock rate too.")
    given = per_second.scaled(time_format.ns_per_tick / 1e9)
    methods = (replace(method, ceilings=given.over(method.ceilings)) for method in profile.methods)
    return replace(profile, methods=tuple(methods))


def _best(values: Floats, among: Flags) -> float:
    return float(np.nanmax(values[among], initial=0))
