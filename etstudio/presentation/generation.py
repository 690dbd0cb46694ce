"""A language model's figures in words, for the summary bar, the Generation tab and the reports."""

from etstudio.analysis.generation import Generation
from etstudio.util.units import UNKNOWN, TimeFormat, bytes_text, count_text


def rate_text(tokens_per_s: float | None) -> str:
    if tokens_per_s is None:
        return UNKNOWN
    digits = 0 if tokens_per_s >= 99.95 else 1 if tokens_per_s >= 9.995 else 2
    return f"{float(f'{tokens_per_s:.3g}'):,.{digits}f} tokens/s"


def generation_headline(generation: Generation, time_format: TimeFormat) -> tuple[str, str]:
    """The leading figure, and the others that are known as its caption."""
    time, rate = time_format.text, generation.decode_rate(time_format)
    if generation.step is None:
        figure, parts = time(generation.first_token), ["to first token"]
    else:
        figure = rate_text(rate) if rate else time(generation.step)
        parts = ["decode" if rate else "a token"]
        if generation.first_token is not None:
            parts.append(f"first token {time(generation.first_token)}")
    if prefill_rate := generation.prefill_rate(time_format):
        parts.append(f"prefill {rate_text(prefill_rate)}")
    if generation.cache_bytes:
        parts.append(f"cache {bytes_text(generation.cache_bytes)}")
    return figure, " · ".join(parts)


def generation_figures(generation: Generation, time_format: TimeFormat) -> list[tuple[str, str]]:
    """Titles and values."""
    tokens = generation.prompt_tokens
    return [
        ("Time to first token", time_format.text(generation.first_token)),
        ("Prompt", count_text(tokens, "token") if tokens else UNKNOWN),
        ("Prefill", rate_text(generation.prefill_rate(time_format))),
        ("Decode", rate_text(generation.decode_rate(time_format))),
        ("Decode step", time_format.text(generation.step)),
        ("Cache", bytes_text(generation.cache_bytes)),
    ]


def generation_basis(generation: Generation) -> str:
    """What the figures rest on."""
    prefill, decode = generation.prefill, generation.decode
    counts = [count_text(len(own.latencies), own.noun) for own in (prefill, decode) if own]
    if prefill and len(prefill.runs) > len(prefill.latencies):
        counts[0] += f" in {len(prefill.runs):,} pieces"
    text = f"From {' and '.join(counts)}"
    in_one_method = prefill and decode and prefill.method is decode.method
    text += (
        "."
        if generation.is_recorded or not in_one_method
        else ", inferred: a dump does not say which is which."
    )
    if prefill and len(prefill.latencies) == 1 and prefill.method.runs.ordinal[prefill.runs[0]] == 0:
        text += " The prefill was the first run, so it includes the cold start."
    return text
