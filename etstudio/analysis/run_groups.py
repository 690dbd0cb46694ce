"""Runs of one method that did different work, such as a language model's prefill and its decoding."""

from dataclasses import replace

import numpy as np

from etstudio.model.columns import Flags, Ints, ints
from etstudio.model.input_sizes import had_larger_input
from etstudio.model.phases import DECODE, PREFILL, Phases
from etstudio.model.profile import InstructionKind, Method
from etstudio.util.cache import cached_with_argument
from etstudio.util.frozen import frozen

_MOST_PATHS = 6


@frozen
class RunGroup:
    title: str
    runs: Ints
    whole: Ints  # of each run, rising: the pieces of one prefill share a number, and count as one run
    is_path: bool = False  # through a `cond` or a loop

    @property
    def is_phase(self) -> bool:
        return self.title in (PREFILL, DECODE)

    def within(self, is_chosen: Flags) -> "RunGroup":
        """A prefill that lacks a piece is left out whole."""
        kept = ~np.isin(self.whole, self.whole[~is_chosen[self.runs]])
        return replace(self, runs=self.runs[kept], whole=self.whole[kept])


def run_groups(method: Method, prompt_tokens: int | None = None) -> list[RunGroup]:
    """Empty where the runs are alike, or differ only as noise and a cold start make them."""
    if (phases := phases_of(method, prompt_tokens)) is None:
        return _other_groups(method)
    prefills, steps = np.flatnonzero(phases.is_prefill), np.flatnonzero(~phases.is_prefill)
    groups = RunGroup(PREFILL, prefills, phases.generation[prefills]), RunGroup(DECODE, steps, steps)
    return [group for group in groups if len(group.runs)]


def phases_of(method: Method, prompt_tokens: int | None = None) -> Phases | None:
    """The method's own, completed by what the user knows. A capture knows better than the user."""
    phases = method.phases
    if phases is None or phases.is_recorded or not prompt_tokens:
        return phases if phases and phases.is_told_apart else None
    is_prefill = phases.is_prefill
    if len(phases.takes) > 1:
        pieces = -(-prompt_tokens // (phases.most_tokens or prompt_tokens))
        is_prefill = is_prefill | (phases.place < pieces)
    return replace(phases, is_prefill=is_prefill, prompt_tokens=prompt_tokens)


@cached_with_argument
def _other_groups(method: Method) -> list[RunGroup]:
    return (_by_path(method) or _by_size(method)) if len(method.runs) > 1 else []


def _by_path(method: Method) -> list[RunGroup]:
    if not (method.instructions.kind == InstructionKind.OTHER).any():
        return []
    paths: dict[bytes, list[int]] = {}
    for run, ran in enumerate(np.packbits(method.cost_centres.ran, axis=1)):
        paths.setdefault(ran.tobytes(), []).append(run)
    if not 1 < len(paths) <= _MOST_PATHS:
        return []
    return [
        RunGroup(_path_title(method, runs[0], number), ints(runs), ints(runs), is_path=True)
        for number, runs in enumerate(paths.values(), 1)
    ]


def _path_title(method: Method, run: int, number: int) -> str:
    centres = method.cost_centres
    own = centres.instruction[centres.ran[run] & ~centres.ran.all(axis=0)]
    return f"path {number}" + (f" ({method.instructions.title[own[0]]})" if len(own) else "")


def _by_size(method: Method) -> list[RunGroup]:
    can_vary = method.is_dynamic if method.graph_source else "sym_size" in method.instructions.op
    if method.phases or not can_vary or not (is_slow := had_larger_input(method)).any() or is_slow.all():
        return []
    slow, fast = np.flatnonzero(is_slow), np.flatnonzero(~is_slow)
    return [RunGroup("slow runs", slow, slow), RunGroup("fast runs", fast, fast)]
