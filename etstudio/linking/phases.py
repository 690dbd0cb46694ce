"""Finds a language model's methods, and tells its prefills from its decode steps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etstudio.model.columns import NONE, Flags, Ints, ints
from etstudio.model.graph import ValueKind
from etstudio.model.input_sizes import had_larger_input
from etstudio.model.operators import Category, category_of
from etstudio.model.phases import CACHE_WRITERS, DECODE, INDEXED_WRITERS, PREFILL, Phases
from etstudio.model.profile import Method
from etstudio.model.sizes import BOUND_SIGN

_DECLARES_CACHE = frozenset({"use_kv_cache", "get_use_kv_cache"})
_DECODE_NAMES = ("decode", "kv_forward")
_LEAST_PREFILL_FACTOR = 1.5  # of a decode step, for methods that have no names


def with_phases(methods: Sequence[Method]) -> tuple[Method, ...]:
    declares_cache = any(method.name in _DECLARES_CACHE for method in methods)
    models = [method for method in methods if _keeps_a_cache(method, declares_cache)]
    found = _in_separate_methods(*pair) if (pair := _prefill_and_decode(methods, models)) else {}
    for method in models:
        if len(method.runs) and method not in found and (phases := _in_one_method(method)):
            found[method] = phases
    return tuple(replace(method, phases=found[method]) if method in found else method for method in methods)


def _keeps_a_cache(method: Method, is_declared: bool) -> bool:
    if method.is_constant:
        return False
    ops = {*method.instructions.op, *method.graph.op, *method.kernels.op}
    if not CACHE_WRITERS.isdisjoint(ops) or (is_declared and len(_inputs(method)) > 1):
        return True
    categories = set(map(category_of, ops))
    attends = Category.ATTENTION in categories or any("softmax" in op for op in ops)
    has_state = not method.graph_source or bool((method.graph.values.kind == ValueKind.BUFFER).any())
    return Category.EMBEDDING in categories and attends and has_state and not INDEXED_WRITERS.isdisjoint(ops)


def _inputs(method: Method) -> list[int]:
    inputs: list[int] = np.flatnonzero(method.graph.values.kind == ValueKind.INPUT).tolist()
    return inputs


def _most_tokens(method: Method) -> int | None:
    """Ids and embeddings both come by batch, and then by token."""
    shapes = (method.graph.values.shape[value] or () for value in _inputs(method))
    size = next((shape[1] for shape in shapes if len(shape) > 1), None)
    if not isinstance(size, str):
        return size or None
    if size.removeprefix(BOUND_SIGN).isdecimal():
        return int(size.removeprefix(BOUND_SIGN)) or None
    return method.graph.size_ranges.get(size, (0, None))[1] or None


def _prefill_and_decode(methods: Sequence[Method], models: list[Method]) -> tuple[Method, Method] | None:
    """By their names, else by the tokens that they take, else by their times."""

    def busiest(found: list[Method]) -> Method | None:
        return max(found, key=lambda method: len(method.runs), default=None)

    runnable = [method for method in methods if not method.is_constant]
    if prefill := busiest([m for m in runnable if PREFILL in m.name.lower()]):
        others = [m for m in runnable if PREFILL not in m.name.lower()]
        decode = busiest([m for m in others if m in models or m.name.lower().startswith(_DECODE_NAMES)])
    elif all(method.graph_source for method in models):
        prefill = busiest([m for m in models if _most_tokens(m) != 1])
        decode = busiest([m for m in models if _most_tokens(m) == 1])
    elif len(models) == 2 and all(len(method.runs) for method in models):
        (step, decode), (whole, prefill) = sorted(
            ((float(np.median(m.runs.ticks)), m) for m in models), key=lambda pair: pair[0]
        )
        if whole < _LEAST_PREFILL_FACTOR * step:
            return None
    else:
        return None
    return (prefill, decode) if prefill and decode else None


def _in_separate_methods(prefill: Method, decode: Method) -> dict[Method, Phases]:
    count = len(prefill.runs)
    order = np.argsort(np.concatenate([prefill.runs.start, decode.runs.start]), kind="stable")
    dump = np.concatenate([prefill.runs.dump, decode.runs.dump])
    generation = np.empty_like(order)
    generation[order] = _generations(order < count, dump[order])
    return {
        method: Phases(np.full(len(own), job == PREFILL), own, (job,), _most_tokens(method))
        for method, job, own in ((prefill, PREFILL, generation[:count]), (decode, DECODE, generation[count:]))
    }


def _in_one_method(method: Method) -> Phases | None:
    runs, most = method.runs, _most_tokens(method)
    can_vary = method.is_dynamic or not method.graph_source
    if not can_vary and most != 1:
        return None
    is_prefill = had_larger_input(method) if can_vary and most != 1 else np.zeros(len(runs), bool)
    # Where there are prompts, a dump starts with one, though a cold start can hide a short one.
    is_prefill |= (runs.ordinal == 0) & np.isin(runs.dump, runs.dump[is_prefill])
    return Phases(is_prefill, _generations(is_prefill, runs.dump), (PREFILL, DECODE), most)


def _generations(is_prefill: Flags, dump: Ints) -> Ints:
    """Prefill runs in a row are pieces of one prompt, unless their dump never decodes."""
    starts = np.diff(dump, prepend=NONE) != 0
    starts[1:] |= is_prefill[1:] & ~is_prefill[:-1]
    starts |= is_prefill & ~np.isin(dump, dump[~is_prefill])
    return ints(np.cumsum(starts) - 1)
