"""What each load and run of a dump is called, and what it is to the numbers."""

from enum import IntEnum

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE, Ints
from etstudio.model.profile import BlockKind, Method, Profile
from etstudio.util.cache import cached_while_held


class Standing(IntEnum):
    """What a block is to the numbers of the shown method."""

    TYPICAL = 0
    COUNTED = 1
    SKIPPED = 2
    WARM_UP = 3
    OTHER_METHOD = 4
    FAILED = 5
    LOAD = 6
    NO_RUN = 7
    DAMAGED = 8
    OTHER_GROUP = 9


BROKEN = (Standing.FAILED, Standing.DAMAGED)


@cached_while_held
def block_standings(profile: Profile, timing: Timing) -> Ints:
    blocks = profile.blocks
    of_run = np.where(timing.method.runs.is_warmup, Standing.WARM_UP, Standing.SKIPPED)
    for group in timing.groups:
        of_run[group.runs] = Standing.OTHER_GROUP
    of_run[timing.runs] = Standing.COUNTED
    of_run[timing.typical_runs] = Standing.TYPICAL
    standings = np.where(blocks.kind == BlockKind.RUN, Standing.OTHER_METHOD, Standing.NO_RUN)
    standings[blocks.kind == BlockKind.FAILED] = Standing.FAILED
    standings[blocks.kind == BlockKind.DAMAGED] = Standing.DAMAGED
    standings[blocks.kind == BlockKind.LOAD] = Standing.LOAD
    own = run_blocks(profile, timing.method)
    standings[own] = of_run[blocks.run[own]]
    return standings


def run_blocks(profile: Profile, method: Method) -> Ints:
    """The block of each of a method's runs."""
    return np.flatnonzero(
        (profile.blocks.method == profile.methods.index(method)) & (profile.blocks.run >= 0)
    )


def block_title(profile: Profile, block: int) -> str:
    blocks = profile.blocks
    method = profile.methods[blocks.method[block]].name if blocks.method[block] != NONE else ""
    return {
        BlockKind.LOAD: "Load",
        BlockKind.RUN: f"{method} run {blocks.run[block]}",
        BlockKind.FAILED: f"{method} run failed" if method else "Failed run",
        BlockKind.CONSTANT: method or "Constant method",
        BlockKind.STEPS: f"{method} steps" if method else "Steps",
        BlockKind.DAMAGED: "Damaged run",
    }[BlockKind(int(blocks.kind[block]))]
