"""A profile as Chrome trace JSON, which ui.perfetto.dev and chrome://tracing open."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from etstudio.analysis.labels import source_location
from etstudio.analysis.timing import RunChoice
from etstudio.model.columns import NONE, Flags, ints
from etstudio.model.profile import BlockKind, InstructionKind, Link, Profile
from etstudio.presentation.timeline.blocks import run_blocks
from etstudio.presentation.timeline.spans import Span, Spans, Track
from etstudio.presentation.timeline.tracks import Tracks
from etstudio.util.units import UNIT_TITLES, TimeFormat, first_few

# What need not nest among the calls has a thread of its own: a module can end in the middle of a partition,
# and a device works while the host's events go on.
_EXECUTION, _MODULES, _SHARES = 1, 2, 3
_THREADS = {_EXECUTION: "Execution", _MODULES: "Modules", _SHARES: "Shares of calls"}
_NS_PER_US = 1000
_MOST_NAMED = 32  # Of a partition's nodes, which are written again for each call.


def perfetto_trace(
    profile: Profile, choice: RunChoice, time_format: TimeFormat, method: str | None = None
) -> str:
    """The chosen runs of one method or of all, with loads and failed runs. The first event is at 0."""
    tracks = Tracks(profile)
    kept = _kept_blocks(profile, choice, method)
    ns_per_tick = time_format.ns_per_tick

    def in_kept_blocks(spans: Spans) -> Spans:
        return spans.take(kept[np.searchsorted(profile.blocks.start, spans.start, side="right") - 1])

    rows = [spans for spans in tracks.spans(in_kept_blocks) if spans]
    # The format knows only time. Cycles at no known rate are written one to a microsecond, and say so.
    slices = [text for spans in rows for text in _slices(tracks, spans, ns_per_tick or _NS_PER_US)]
    starts = np.concatenate([ints(), *(spans.start for spans in rows)])
    clock = f"ticks read as {UNIT_TITLES[time_format.unit]}" if ns_per_tick else "1 µs shown = 1 cycle"
    if ns_per_tick and time_format.unit == "cycles":
        clock += f" at {1000 / ns_per_tick:g} MHz"
    names = [
        _name("process", 0, f"ExecuTorch ({clock})"),
        *(_name("thread", *each) for each in _THREADS.items()),
    ]
    # Rows come outermost first, so a stable sort puts each slice before those inside it.
    events = ",\n".join([*names, *(slices[place] for place in np.argsort(starts, kind="stable").tolist())])
    about = json.dumps({"unit": time_format.unit, "clock": clock})
    return f'{{"displayTimeUnit": "ns", "otherData": {about}, "traceEvents": [\n{events}\n]}}\n'


def _kept_blocks(profile: Profile, choice: RunChoice, name: str | None) -> Flags:
    kept: Flags = profile.blocks.kind != BlockKind.RUN
    for place, method in enumerate(profile.methods):
        if name in (None, method.name):
            kept[run_blocks(profile, method)[choice.runs_of(method)]] = True
        else:
            kept[profile.blocks.method == place] = False
    return kept


def _name(kind: str, thread: int, name: str) -> str:
    return json.dumps({"ph": "M", "pid": 1, "tid": thread, "name": f"{kind}_name", "args": {"name": name}})


def _slices(tracks: Tracks, spans: Spans, ns_per_tick: float) -> Iterator[str]:
    """What an item's events share is written once. Both ends are rounded alike, so that nesting survives."""
    items, firsts = np.unique(spans.item, return_index=True)
    heads = dict(zip(items.tolist(), (_head(tracks, spans.at(first)) for first in firsts), strict=True))
    start_ns, end_ns = (
        np.rint((ticks - tracks.start) * ns_per_tick) for ticks in (spans.start, spans.start + spans.ticks)
    )
    logged = [""] * len(spans)
    if spans.track == Track.KERNELS:
        method = tracks.profile.methods[spans.method]
        is_foreign = method.kernels.is_share | (np.array(method.kernels.unit) != "ticks")
        for place in np.flatnonzero(is_foreign[spans.item]).tolist():
            logged[place] = f', "logged": {method.kernel_calls.raw[spans.event[place]]}'
    columns = spans.item, start_ns / _NS_PER_US, (end_ns - start_ns) / _NS_PER_US
    for item, start_us, length_us, raw in zip(*(column.tolist() for column in columns), logged, strict=True):
        yield f'{heads[item]}{raw}}}, "ts": {start_us:.3f}, "dur": {length_us:.3f}}}'


def _head(tracks: Tracks, span: Span) -> str:
    """An event's JSON up to the end of its args, which stay open."""
    thread = _MODULES if span.track == Track.MODULES else _EXECUTION
    if span.track == Track.KERNELS:
        method = tracks.profile.methods[span.method]
        if method.kernels.is_share[span.item] and method.kernel_calls.depth[span.event]:
            thread = _SHARES
    event = {"ph": "X", "pid": 1, "tid": thread, "cat": span.track.value.lower(), "name": tracks.name(span)}
    args = {key: value for key, value in _args(tracks, span).items() if value not in (None, "", [])}
    return json.dumps({**event, "args": args}).removesuffix("}}")


def _args(tracks: Tracks, span: Span) -> dict[str, Any]:
    if span.track == Track.METHOD:
        blocks = tracks.profile.blocks
        run = int(blocks.run[span.item])
        return {"kind": BlockKind(int(blocks.kind[span.item])).text, "run": None if run == NONE else run}
    if span.track == Track.OUTER:
        return {}
    method = tracks.profile.methods[span.method]
    graph, nodes = method.graph, tracks.nodes(span)
    if span.track == Track.MODULES:
        return {"type": graph.module_types.get(tracks.name(span))}
    if span.track == Track.INSTRUCTIONS:
        instructions = method.instructions
        args: dict[str, Any] = {"instruction": span.item, "name": instructions.name[span.item]}
        if instructions.kind[span.item] == InstructionKind.DELEGATE:
            named = first_few([graph.name[node] for node in nodes], _MOST_NAMED)
            return args | {"node_count": len(nodes) or None, "nodes": named}
        link = instructions.link[span.item]
    else:
        kernels = method.kernels
        args = {"instruction": int(kernels.instruction[span.item]), "details": kernels.details.get(span.item)}
        args["inserted"] = bool(kernels.inserted[span.item]) or None
        if kernels.is_share[span.item]:
            args["duration"] = "a share of its call, not a measurement"
        if kernels.unit[span.item] != "ticks":
            args["unit"] = kernels.unit[span.item]
        link = kernels.link[span.item]
    source = graph.source[nodes[0]] if nodes else None
    return args | {
        "nodes": ", ".join(graph.name[node] for node in nodes),
        "module": graph.module[nodes[0]] if nodes else None,
        "source": source_location(source),
        "link": Link(int(link)).text if nodes else None,
    }
