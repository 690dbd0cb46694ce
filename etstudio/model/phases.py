"""What each run of a language model did."""

from collections.abc import Sequence

import numpy as np

from etstudio.model.columns import Flags, Ints, ints
from etstudio.util.frozen import frozen

PREFILL, DECODE = "prefill", "decode"

CACHE_WRITERS = frozenset({"update_cache", "update_cache_with_indices", "sdpa_with_kv_cache"})
INDEXED_WRITERS = frozenset({"index_put", "index_put_", "index_copy", "slice_scatter"})  # of any tensor


@frozen
class Phases:
    """A generation is a prefill, in one run or in several pieces, and then a decode step for each token."""

    is_prefill: Flags  # by run
    generation: Ints  # by run; the methods of a profile share the numbers
    takes: tuple[str, ...]  # PREFILL, DECODE or both: what the method is for
    most_tokens: int | None  # in one run
    prompt_tokens: int | None = None
    is_recorded: bool = False  # by a capture; otherwise inferred

    @property
    def is_told_apart(self) -> bool:
        """Runs that all look alike could be prompts as well as steps, unless a run takes only one token."""
        has_one_job = len(self.takes) == 1 or self.most_tokens == 1
        return self.is_recorded or has_one_job or bool(self.is_prefill.any())

    @property
    def place(self) -> Ints:
        """Of each run, among this method's runs in its generation."""
        return ints(np.arange(len(self.generation)) - np.searchsorted(self.generation, self.generation))


def recorded_phases(ordinals: Ints, prompt_pieces: Sequence[int], new_tokens: int) -> Phases:
    """Each dump repeats one generation."""
    place = ordinals % (len(prompt_pieces) + new_tokens)
    is_prefill, generation = place < len(prompt_pieces), ints(np.cumsum(place == 0) - 1)
    return Phases(is_prefill, generation, (PREFILL, DECODE), max(prompt_pieces), sum(prompt_pieces), True)
