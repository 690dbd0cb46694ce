"""Runs of one method that did different work, such as an LLM's prefill and its decoding."""

from typing import NamedTuple

import numpy as np

from etstudio.model.columns import Flags, Floats
from etstudio.model.profile import InstructionKind, Method

_MOST_PATHS = 6
_LEAST_GAP = 2.0  # from the slowest run of one group to the fastest of the next
_CACHE_OPERATORS = frozenset({"update_cache", "custom_sdpa", "sdpa_with_kv_cache", "custom_quantized_sdpa"})


class RunGroup(NamedTuple):
    title: str
    runs: tuple[int, ...]


def run_groups(method: Method) -> list[RunGroup]:
    """Empty where the runs are alike, or differ only as noise and a cold start make them."""
    if len(method.runs) < 2:
        return []
    return _by_path(method) or _by_size(method)


def _by_path(method: Method) -> list[RunGroup]:
    if not (method.instructions.kind == InstructionKind.OTHER).any():
        return []
    paths: dict[bytes, list[int]] = {}
    for run, ran in enumerate(np.packbits(method.cost_centres.ran, axis=1)):
        paths.setdefault(ran.tobytes(), []).append(run)
    if not 1 < len(paths) <= _MOST_PATHS:
        return []
    return [
        RunGroup(_path_title(method, runs[0], number), tuple(runs))
        for number, runs in enumerate(paths.values(), 1)
    ]


def _path_title(method: Method, run: int, number: int) -> str:
    centres = method.cost_centres
    own = centres.instruction[centres.ran[run] & ~centres.ran.all(axis=0)]
    return f"path {number}" + (f" ({method.instructions.title[own[0]]})" if len(own) else "")


def _by_size(method: Method) -> list[RunGroup]:
    ops = set(method.instructions.op)
    is_llm = not _CACHE_OPERATORS.isdisjoint(ops)
    can_vary = method.is_dynamic if method.graph_source else is_llm or "sym_size" in ops
    is_slow = _above_widest_gap(_input_size(method)) if can_vary else None
    if is_slow is None:
        return []
    titles = ("prefill", "decode") if is_llm else ("slow runs", "fast runs")
    members = np.flatnonzero(is_slow), np.flatnonzero(~is_slow)
    return [RunGroup(title, tuple(runs.tolist())) for title, runs in zip(titles, members, strict=True)]


def _input_size(method: Method) -> Floats:
    """How much slower than usual each run's operators are. A larger input slows most; a stall, only one."""
    ticks = method.cost_centres.ticks
    usual = np.median(ticks, axis=0)
    if not usual.any():
        return np.ones(len(ticks))
    return np.asarray(np.median(ticks[:, usual > 0] / usual[usual > 0], axis=1))


def _above_widest_gap(sizes: Floats) -> Flags | None:
    ordered = np.sort(np.maximum(sizes, 1e-9))
    gaps = ordered[1:] / ordered[:-1]
    return sizes > ordered[gaps.argmax()] if gaps.max() >= _LEAST_GAP else None
