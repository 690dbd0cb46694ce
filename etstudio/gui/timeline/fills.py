"""The colour of each bar, and which bars the selection lights."""

import zlib
from collections.abc import Sequence

import numpy as np

from etstudio.analysis.selection import Selection, touched_partitions
from etstudio.analysis.timing import CPU_OPERATORS, OVERHEAD
from etstudio.model.columns import Flags, Ints, numbered
from etstudio.model.profile import InstructionKind, Method
from etstudio.presentation.colours import SERIES, Colours, backend_colour, mix
from etstudio.presentation.timeline.blocks import BROKEN, Standing
from etstudio.presentation.timeline.spans import Spans, Track
from etstudio.presentation.timeline.tracks import Tracks

_MODULE_HUES = (SERIES[0], SERIES[4], SERIES[3], SERIES[6], SERIES[5])  # No CPU or XNNPACK colour.
_IS_LEFT_OUT: Flags = np.isin(list(Standing), (Standing.SKIPPED, Standing.WARM_UP, *BROKEN))


class Light:
    """Plain numbers: numpy is slow to take an enumeration's."""

    OFF = 0
    NEAR = 1  # holds something selected, or lies inside a selected module
    ON = 2


def method_hue(method: int) -> str:
    return _MODULE_HUES[(method + 1) % len(_MODULE_HUES)]


def argb(colour: str) -> int:
    return 0xFF000000 | int(colour[1:], 16)


def faded(pixels: Ints) -> Ints:
    """Three quarters as opaque: each premultiplied channel loses a quarter."""
    return pixels - ((pixels >> 2) & 0x3F3F3F3F)


class Fills:
    """Pale enough for `colours.text` in either theme. Tables are made when their row is first seen."""

    def __init__(self, tracks: Tracks, standings: Ints, colours: Colours) -> None:
        self._tracks, self._standings, self._colours = tracks, standings, colours
        self._tables: dict[tuple[Track, int], Ints] = {}

    def of(self, spans: Spans) -> Ints:
        key = spans.track, spans.method
        if key not in self._tables:
            self._tables[key] = self._table(*key)
        return self._tables[key][spans.item]

    def hatched(self, spans: Spans) -> Flags:
        """Inserted kernels, and runs that the numbers leave out."""
        if spans.track == Track.KERNELS:
            return self._tracks.profile.methods[spans.method].kernels.inserted[spans.item]
        if spans.track == Track.METHOD:
            return _IS_LEFT_OUT.take(self._standings[spans.item])
        return np.zeros(len(spans), bool)

    def _table(self, track: Track, place: int) -> Ints:
        profile = self._tracks.profile
        if track == Track.METHOD:
            return self._blocks()
        if track == Track.OUTER:
            return self._tints([self._colours.muted], 0.25).repeat(len(profile.outer_events.name))
        if track == Track.MODULES:
            steps, codes = numbered(path.rpartition(".")[2] for path in self._tracks.modules[place].paths)
            return self._tints([_module_hue(step) for step in steps], 0.36)[codes]
        method = profile.methods[place]
        if track == Track.INSTRUCTIONS:
            return self._instructions(method, 0.58)
        fills: Ints = self._instructions(method, 0.38)[method.kernels.instruction]
        return fills

    def _blocks(self) -> Ints:
        profile = self._tracks.profile
        grey, failed = self._tints([self._colours.muted, self._colours.slower], 0.3)
        of_method = self._tints([method_hue(place) for place in range(len(profile.methods))], 0.45)
        fills = np.where(self._standings == Standing.OTHER_METHOD, of_method[profile.blocks.method], grey)
        return np.where(np.isin(self._standings, BROKEN), failed, fills)

    def _instructions(self, method: Method, weight: float) -> Ints:
        instructions = method.instructions
        operator, other = self._tints([backend_colour(CPU_OPERATORS), backend_colour(OVERHEAD)], weight)
        fills: Ints = np.where(instructions.kind == InstructionKind.OPERATOR, operator, other)
        hues = [backend_colour(instructions.backend_title[partition]) for partition in method.partitions]
        fills[method.partitions] = self._tints(hues, weight)
        return fills

    def _tints(self, hues: Sequence[str], weight: float) -> Ints:
        tints = {hue: argb(mix(self._colours.canvas, hue, weight)) for hue in set(hues)}
        return np.array([tints[hue] for hue in hues], np.uint32)


class Lights:
    """A range lights only the events in it; any other selection lights its events in every run."""

    def __init__(self, tracks: Tracks, method: Method, selection: Selection) -> None:
        self.selection = selection
        self.method = tracks.profile.methods.index(method)
        instructions = np.zeros(len(method.instructions), np.uint8)
        instructions[list(touched_partitions(method, selection))] = Light.NEAR
        instructions[list(selection.instructions)] = Light.ON
        kernels = np.zeros(len(method.kernels), np.uint8)
        kernels[list(selection.kernels)] = Light.ON
        self._tables = {Track.INSTRUCTIONS: instructions, Track.KERNELS: kernels}
        if selection.module and self.method in tracks.modules:
            paths = tracks.modules[self.method].paths
            inside = np.array([path.startswith(f"{selection.module}.") for path in paths], np.uint8)
            is_it = np.array([path == selection.module for path in paths], np.uint8)
            self._tables[Track.MODULES] = inside * np.uint8(Light.NEAR) + is_it * np.uint8(Light.ON)

    def of(self, spans: Spans) -> Ints:
        if spans.method != self.method or spans.track not in self._tables:
            return np.zeros(len(spans), np.uint8)
        lights = self._tables[spans.track][spans.item]
        if self.selection.time_range:
            start, end = self.selection.time_range
            lights[(spans.start >= end) | (spans.start + spans.ticks < start)] = Light.OFF
        return lights


def _module_hue(step: str) -> str:
    """Like modules look alike in every layer, and numbered neighbours differ."""
    number = (
        int(step) % 2 if step.isdecimal() and len(step) < 9 else zlib.crc32(step.encode(errors="replace"))
    )
    return _MODULE_HUES[number % len(_MODULE_HUES)]
