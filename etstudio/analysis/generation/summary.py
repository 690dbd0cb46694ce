"""The figures that a language model is known by."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from etstudio.analysis.run_groups import phases_of
from etstudio.analysis.timing import RunChoice, Timing, timing_of
from etstudio.model.dtypes import BYTES_OF_DTYPE
from etstudio.model.graph import Graph, ValueKind
from etstudio.model.inputs import FileKind
from etstudio.model.phases import CACHE_WRITERS, DECODE, INDEXED_WRITERS, PREFILL
from etstudio.model.profile import Method, Profile
from etstudio.model.sizes import size_at
from etstudio.util.frozen import frozen
from etstudio.util.units import TimeFormat

_CACHE_NAME = re.compile(r"cache(?!d)", re.IGNORECASE)  # not rotary tables, such as cos_cached
_LEAST_CACHE_RANK = 3


@frozen
class Generation:
    """Times are ticks of typical runs. None is unknown."""

    prefill: Timing | None
    decode: Timing | None
    prompt_tokens: int | None
    cache_bytes: int | None
    is_recorded: bool  # Otherwise the times, or the user, told the prefills from the steps.

    @property
    def first_token(self) -> float | None:
        """A whole prefill. Tokenizing and sampling happen outside the program, and are not in it."""
        return self.prefill.typical if self.prefill else None

    @property
    def step(self) -> float | None:
        return self.decode.typical if self.decode else None

    def prefill_rate(self, time_format: TimeFormat) -> float | None:
        return per_second(self.prompt_tokens, self.first_token, time_format)

    def decode_rate(self, time_format: TimeFormat) -> float | None:
        return per_second(1, self.step, time_format)


def per_second(amount: float | None, ticks: float | None, time_format: TimeFormat) -> float | None:
    """Unknown for cycles with no clock rate."""
    ns_per_tick = time_format.ns_per_tick
    return amount * 1e9 / (ticks * ns_per_tick) if amount and ticks and ns_per_tick else None


def generation_of(profile: Profile, method: Method, choice: RunChoice) -> Generation | None:
    """Of both phases, whichever group is chosen. None unless the chosen runs are a language model's."""
    if (phases := phases_of(method, choice.prompt_tokens)) is None:
        return None

    def timing_for(phase: str) -> Timing | None:
        if (own := method_for(profile, method, phase)) is None:
            return None
        timing = timing_of(own, replace(choice, group=phase, span=choice.span if own is method else None))
        return timing if timing.group and timing.group.title == phase else None

    prefill, decode = timing_for(PREFILL), timing_for(DECODE)
    if not (prefill or decode):
        return None
    cache = cache_bytes(decode.method if decode else method)
    return Generation(prefill, decode, phases.prompt_tokens, cache, phases.is_recorded)


def method_for(profile: Profile, method: Method, phase: str) -> Method | None:
    """The method that does this phase of the language model that `method` belongs to."""
    if method.phases is None:
        return None
    if phase in method.phases.takes:
        return method
    return next((own for own in profile.methods if own.phases and own.phases.takes == (phase,)), None)


def cache_bytes(method: Method) -> int | None:
    """At its full length. Unknown with a dump alone, and for a cache inside a delegate with no record."""
    graph = method.graph
    largest = {name: high for name, (_, high) in graph.size_ranges.items() if high is not None}
    sizes = [
        BYTES_OF_DTYPE.get(graph.values.dtype[value], np.nan)
        * np.prod([size_at(size, largest) for size in graph.values.shape[value] or ()], dtype=float)
        for value in _kept_caches(method) or _passed_caches(graph)
    ]
    return int(total) if (total := sum(sizes)) > 0 and np.isfinite(total) else None


def _kept_caches(method: Method) -> list[int]:
    graph = method.graph
    buffers = _large_tensors(graph, ValueKind.BUFFER)
    if method.graph_source != FileKind.RECORD:  # A program's only buffers are those that change.
        return buffers
    writers = CACHE_WRITERS | INDEXED_WRITERS
    return [
        value
        for value in buffers
        if _CACHE_NAME.search(graph.values.qualified_name.get(value, "").rpartition(".")[2])
        or any(graph.op[node] in writers for node in graph.consumers[value])
    ]


def _passed_caches(graph: Graph) -> list[int]:
    """Some runners keep the cache, and pass in each layer's keys and values. A mask comes alone."""
    inputs = _large_tensors(graph, ValueKind.INPUT)
    counts = Counter(graph.values.text(value) for value in inputs)
    return [value for value in inputs if counts[graph.values.text(value)] > 1]


def _large_tensors(graph: Graph, kind: ValueKind) -> list[int]:
    values = np.flatnonzero(graph.values.kind == kind).tolist()
    return [value for value in values if len(graph.values.shape[value] or ()) >= _LEAST_CACHE_RANK]
