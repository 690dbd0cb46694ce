"""Why each CPU operator of a delegated method was not delegated, and what curing that would merge."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import ints
from etstudio.model.profile import InstructionKind, Method
from etstudio.model.refusals import Refusal, RefusalKind
from etstudio.util.cache import cached_with_argument
from etstudio.util.units import capitalised


class Fallback(NamedTuple):
    refusal: Refusal
    recorded: str = ""  # the partitioner's own words; without them the reason is inferred

    @property
    def text(self) -> str:
        kind, reason = self.refusal.kind, self.refusal.reason
        if not self.recorded:
            return capitalised(reason) + ("." if kind == RefusalKind.UNKNOWN else " (inferred).")
        said = f"The partitioner said: “{self.recorded.rstrip('.')}”."
        return said if kind == RefusalKind.UNKNOWN else f"{capitalised(reason)}. {said}"

    @property
    def summary(self) -> str:
        is_only_said = self.recorded and self.refusal.kind == RefusalKind.UNKNOWN
        return self.recorded if is_only_said else self.refusal.kind.summary


@cached_with_argument
def fallbacks_of(method: Method) -> dict[int, Fallback]:
    """By node. The partitioner's own words take the place of a guess."""
    found = {}
    for node, refusal in method.inferred_refusals.items():
        recorded = method.refusals.get(method.graph.name[node], "")
        if recorded and refusal.is_guess:
            refusal = Refusal(RefusalKind.UNKNOWN, recorded, "Change what the partitioner names.")
        found[node] = Fallback(refusal, recorded)
    return found


def merged_partitions(method: Method, nodes: Collection[int]) -> int:
    """How many fewer partitions there would be, at least, if these nodes were delegated.

    Two partitions merge when nothing else that does work runs between them.
    """
    instructions = method.instructions
    is_view = np.array([op == "et_view" for op in instructions.op], bool)
    stays = (instructions.kind != InstructionKind.DELEGATE) & ~is_view
    is_cured = np.zeros(len(instructions), bool)
    is_cured[method.links.instruction[ints(list(nodes))]] = True
    partitions = ints(method.partitions)
    staying, cured = (np.diff(np.cumsum(own)[partitions]) for own in (stays & ~is_cured, is_cured))
    return int(np.count_nonzero((staying == 0) & (cured > 0)))


def merging_text(method: Method, nodes: Collection[int]) -> str:
    merged, count = merged_partitions(method, nodes), len(method.partitions)
    if not merged:
        return "Alone, that may merge no partitions." * (count > 1)
    these = "this operator" if len(nodes) == 1 else f"these {len(nodes):,} operators"
    left = "one" if count - merged == 1 else f"{count - merged:,} or fewer"
    return f"With {these} delegated, the {count:,} partitions would merge into {left}."
