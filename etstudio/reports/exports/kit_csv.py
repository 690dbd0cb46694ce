"""The timeline and ops-stats files of Arm's SME2 kit, for scripts that read them.

The columns are the kit's. `pct_total` is an event's own time, without the events inside it, so that it
adds up to 100.
"""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from etstudio.analysis.timing import RunChoice
from etstudio.loading.overwriting import check_not_an_input
from etstudio.model.columns import Ragged
from etstudio.model.profile import InstructionKind, Method, Profile
from etstudio.util.errors import InputError
from etstudio.util.escaping import spreadsheet_text
from etstudio.util.saving import STANDARD_OUTPUT, replacing
from etstudio.util.units import TimeFormat

_EVENT_COLUMNS = ("model_id", "name", "type", "delegate_backend")
_TIMELINE_COLUMNS = ("start_us", "end_us", "duration_ms", "pct_total", "node_id", "run_index", "block")
_STATS_COLUMNS = ("count", "total_ms", "avg_ms", "pct_total")
_NO_BACKEND = "portable"
_WRAPPERS = {InstructionKind.OPERATOR: "OPERATOR_CALL", InstructionKind.DELEGATE: "DELEGATE_CALL"}


class _Event(NamedTuple):
    name: str
    backend: str
    instruction: int
    start: int
    ticks: int
    own_ticks: int

    @property
    def type(self) -> str:
        kind, mark, number = self.name.rpartition(" #")
        return kind if mark and number.isdecimal() else self.name


def write_kit_csv(
    profile: Profile,
    choice: RunChoice,
    folder: Path,
    time_format: TimeFormat | None = None,
    method: str | None = None,
) -> list[Path]:
    """Three files for each method that ran, named after the dump. Returns their paths."""
    ns_per_tick = (time_format or TimeFormat(profile.unit)).ns_per_tick
    if ns_per_tick is None:
        raise InputError("the kit's files hold milliseconds, and this profile cycles. Give --clock-mhz.")
    traced = [
        m
        for m in profile.methods
        if not m.is_constant and method in (None, m.name) and len(choice.runs_of(m))
    ]
    if not traced:
        raise InputError("the kit's files list runs, and this profile has none. Add a dump.")
    if folder == STANDARD_OUTPUT:
        raise InputError("the kit's files are several, so they cannot be printed. Name a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be made a folder ({error.strerror}). Choose another place."
        ) from error
    written = []
    for each in traced:
        suffix = "".join(letter if letter.isalnum() else "_" for letter in f"_{each.name}") * (
            len(traced) > 1
        )
        tables = _Tables(each, profile.dumps[0].path.stem + suffix, ns_per_tick / 1e6)
        runs = choice.runs_of(each).tolist()
        files = {
            "all_runs_timeline": tables.timeline(runs),
            "run0_timeline": tables.timeline(runs[:1]),
            "ops_stats": tables.stats(runs),
        }
        for name, rows in files.items():
            written.append(folder / f"{tables.model_id}_exec_{name}.csv")
            check_not_an_input(written[-1], profile)
            _write(written[-1], rows)
    return written


class _Tables:
    def __init__(self, method: Method, model_id: str, ms_per_tick: float) -> None:
        self.model_id, self._method, self._ms_per_tick = model_id, method, ms_per_tick
        calls, inner = method.calls, method.kernel_calls
        self._calls_of_run = Ragged.places(calls.run, len(method.runs))
        self._kernels_of_call = Ragged.places(inner.call, len(calls.run))

    def timeline(self, runs: list[int]) -> Iterator[Sequence[object]]:
        yield (*_EVENT_COLUMNS, *_TIMELINE_COLUMNS)
        for run_index, run in enumerate(runs):
            whole = int(self._method.runs.ticks[run]) or 1
            for ordinal, event in enumerate(self._events(run)):
                start_ms, duration_ms = event.start * self._ms_per_tick, event.ticks * self._ms_per_tick
                figures = (
                    start_ms * 1e3,
                    (start_ms + duration_ms) * 1e3,
                    duration_ms,
                    100 * event.own_ticks / whole,
                )
                yield (
                    self.model_id,
                    event.name,
                    event.type,
                    event.backend,
                    *figures,
                    ordinal,
                    run_index,
                    "Execute",
                )

    def stats(self, runs: list[int]) -> Iterator[Sequence[object]]:
        """By type and backend. `count` is of distinct events, and `total_ms` is their time in a mean run."""
        yield (*_EVENT_COLUMNS, *_STATS_COLUMNS)
        distinct: dict[tuple[str, str], set[tuple[int, str]]] = defaultdict(set)
        ticks, own_ticks = defaultdict[tuple[str, str], int](int), defaultdict[tuple[str, str], int](int)
        for event in (event for run in runs for event in self._events(run)):
            key = (event.type, event.backend)
            distinct[key].add((event.instruction, event.name))
            ticks[key] += event.ticks
            own_ticks[key] += event.own_ticks
        whole = sum(own_ticks.values()) or 1
        for key in sorted(ticks, key=lambda key: -ticks[key]):
            count, total_ms = len(distinct[key]), ticks[key] * self._ms_per_tick / len(runs)
            yield (
                self.model_id,
                key[0],
                *key,
                count,
                total_ms,
                total_ms / count,
                100 * own_ticks[key] / whole,
            )

    def _events(self, run: int) -> Iterator[_Event]:
        """Each after the events inside it, as in a dump."""
        method, calls = self._method, self._calls_of_run[run]
        for call in calls:
            yield from self._call_events(call)
        ticks = int(method.runs.ticks[run])
        own_ticks = ticks - int(method.calls.ticks[calls].sum())
        yield _Event("Method::execute", _NO_BACKEND, -1, int(method.runs.start[run]), ticks, own_ticks)

    def _call_events(self, call: int) -> list[_Event]:
        method, calls, inner = self._method, self._method.calls, self._method.kernel_calls
        at, start, ticks = int(calls.instruction[call]), int(calls.start[call]), int(calls.ticks[call])
        instructions = method.instructions
        kind, name = InstructionKind(int(instructions.kind[at])), instructions.name[at]
        is_delegate = kind == InstructionKind.DELEGATE
        backend = instructions.backend[at] or instructions.backend_title[at] if is_delegate else _NO_BACKEND
        events = [
            _Event(
                method.kernels.name[inner.kernel[i]],
                backend,
                at,
                int(inner.start[i]),
                int(inner.ticks[i]),
                int(inner.charged[i]),
            )
            for i in self._kernels_of_call[call]
        ]
        if kind == InstructionKind.OPERATOR and (native := min(int(calls.inner_ticks[call]), ticks)) >= 0:
            events.append(_Event(f"native_call_{name}", backend, at, start, native, native))
        own_ticks = ticks - sum(event.own_ticks for event in events)
        return [*events, _Event(_WRAPPERS.get(kind, name), backend, at, start, ticks, own_ticks)]


def _write(target: Path, rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(target) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    return spreadsheet_text(value) if isinstance(value, str) else value
