"""From what the readers found to one linked profile."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from etstudio.linking.events import Events
from etstudio.linking.exported import Exported
from etstudio.linking.matching import DumpHint, match_runs
from etstudio.linking.method import build_method
from etstudio.linking.notices import dump_notices, link_notices
from etstudio.linking.phases import with_phases
from etstudio.linking.tables import MethodTables
from etstudio.linking.units import assumed_unit, coarse_clock_notices
from etstudio.model.columns import NONE, ints
from etstudio.model.inputs import InputFile
from etstudio.model.profile import BlockKind, Blocks, OuterEvents, Profile
from etstudio.model.program import Program
from etstudio.model.record import RecordedMethod
from etstudio.util.units import Unit


def link_profile(
    paths: Sequence[Path],
    files: Sequence[InputFile],
    record: Mapping[str, RecordedMethod],
    program: Program | None,
    events: Events,
    hints: Sequence[DumpHint],
    unit: Unit | None,
) -> Profile:
    matching = match_runs(record, program, events, hints)
    if not matching.methods:  # A dump of loads alone still has a timeline.
        matching.methods.append(Exported("method_0"))
        matching.signatures.append([])
    notices = matching.notices + (list(dump_notices(events, matching.kind)) if hints else [])
    notices += coarse_clock_notices(events) if unit is None else ()
    methods, run = [], np.full(len(matching.kind), NONE)
    for at, (exported, signatures) in enumerate(zip(matching.methods, matching.signatures, strict=True)):
        tables, is_own = MethodTables(exported, signatures), matching.method == at
        is_run = is_own & (matching.kind == BlockKind.RUN)
        run[is_run] = np.arange(is_run.sum())
        methods.append(build_method(exported, tables, events, is_own, is_run, hints))
        notices += link_notices(exported.name, tables)
    logged = events.blocks
    return Profile(
        paths=tuple(paths),
        files=tuple(files),
        side_files={},
        methods=with_phases(methods),
        program=program if any(method.plan for method in methods) else None,
        blocks=Blocks(
            matching.kind, matching.method, run, logged.dump, logged.position, logged.start, logged.ticks
        ),
        outer_events=_outer_events(events),
        unit=unit or assumed_unit(events, methods),
        unit_assumed=unit is None,
        notices=tuple(notices),
    )


def _outer_events(events: Events) -> OuterEvents:
    outer = events.outer
    order = np.lexsort((-np.arange(len(outer.start)), -outer.ticks, outer.start))
    start, ticks = outer.start[order], outer.ticks[order]
    depths, open_ends = [], list[int]()
    for own_start, own_end in zip(start.tolist(), (start + ticks).tolist(), strict=True):
        while open_ends and (open_ends[-1] <= own_start or open_ends[-1] < own_end):
            open_ends.pop()
        depths.append(len(open_ends))
        open_ends.append(own_end)
    names = [events.names[name] for name in outer.name[order].tolist()]
    return OuterEvents(names, outer.block[order], start, ticks, ints(depths))
