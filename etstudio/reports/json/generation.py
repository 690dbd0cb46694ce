"""A language model's figures in the JSON of a report."""

from etstudio.analysis.generation import generation_of
from etstudio.analysis.generation.limits import weight_traffic
from etstudio.analysis.generation.steps import growth_of, steps_of
from etstudio.analysis.timing import Timing
from etstudio.model.profile import Profile
from etstudio.reports.json.fields import Document
from etstudio.util.units import TimeFormat


def generation_document(profile: Profile, timing: Timing) -> Document | None:
    if (generation := generation_of(profile, timing.method, timing.choice)) is None:
        return None
    time_format = TimeFormat(profile.unit)
    decode = generation.decode
    growth, traffic = decode and growth_of(steps_of(decode)), decode and weight_traffic(profile, decode)
    return {
        "first_token": generation.first_token,
        "step": generation.step,
        "prompt_tokens": generation.prompt_tokens,
        "prefill_tokens_per_s": generation.prefill_rate(time_format),
        "decode_tokens_per_s": generation.decode_rate(time_format),
        "cache_bytes": generation.cache_bytes,
        "prefills": len(generation.prefill.latencies) if generation.prefill else 0,
        "steps": len(generation.decode.latencies) if generation.decode else 0,
        "is_recorded": generation.is_recorded,
        "step_growth": growth.per_token if growth else None,
        "weight_bytes": traffic.nbytes if traffic else None,
        "step_at_ceiling": traffic.least_ticks if traffic else None,
    }
