"""What the fill of each box in a graph stands for, and the figure written on it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeGuard

import numpy as np

from etstudio.analysis.graph.filters import opaque_partition_ticks
from etstudio.analysis.metrics import Metric, NodeValues
from etstudio.analysis.timing import Timing
from etstudio.layout.captions import own_nodes, status_text
from etstudio.layout.grouping import GraphGrouping, GroupKind
from etstudio.layout.outline import Child, Group, nodes_of
from etstudio.layout.scene import BoxKind, Scene
from etstudio.model.columns import NONE, Floats, Ints, ints, numbered
from etstudio.model.profile import ABSORBED, Method, NodeStatus
from etstudio.presentation.colours import SERIES, Colours, backend_colour, change_colour, heat_colour, mix
from etstudio.util.units import TimeFormat, percent_text

_STEPS = 24
_WASH = 0.32


class Legend(NamedTuple):
    ramp: Sequence[str] = ()
    low: str = ""
    high: str = ""
    swatches: Sequence[tuple[str, str]] = ()  # title and colour


class Shading(NamedTuple):
    palette: list[str]
    shade: Ints  # of each box. 0 is for no value, and the highest wins where boxes share a pixel.
    legend: Legend


class Colouring:
    """No colours and no figures."""

    def figure(self, child: Child) -> str:
        return ""

    def has_value(self, child: Child) -> bool:
        """False where the figure says why there is none."""
        return False

    def shading(self, scene: Scene, colours: Colours) -> Shading:
        return Shading([colours.canvas], np.zeros(len(scene), np.int64), Legend())


class BySum(Colouring):
    """A quantity that adds up. Nodes are set against the largest node, groups against the largest in view."""

    def __init__(
        self,
        method: Method,
        values: Floats,
        text: Callable[[float], str],
        modules: Mapping[str, float] | None = None,
    ) -> None:
        """`modules` has the figures of whole modules, where those are not to be summed here."""
        self._method, self._values, self._text, self._modules = method, values, text, modules or {}
        self.node_heat = values
        self._sums: dict[Group, float] = {}

    def value(self, child: Child) -> float:
        if not isinstance(child, Group):
            return float(self._values[child])
        if self._is_listed(child):
            return self._modules[child.key.name]
        if child not in self._sums:
            self._sums[child] = self._combined(ints(own_nodes(self._method, child)))
        return self._sums[child]

    def figure(self, child: Child) -> str:
        if self.has_value(child):
            return self._text(self.value(child))
        return status_text(self._method, nodes_of(child)[0]) if self.does_no_work(child) else ""

    def does_no_work(self, child: Child) -> bool:
        return isinstance(child, int) and self._method.links.status[child] in ABSORBED

    def has_value(self, child: Child) -> bool:
        return not math.isnan(self.value(child))

    def shading(self, scene: Scene, colours: Colours) -> Shading:
        ramp = _ramp(colours)
        fractions, peaks = self._fractions(scene)
        legend = Legend(ramp, "0", peaks) if _peak(self.node_heat) else Legend()
        return Shading([colours.canvas, *ramp], _steps(fractions), legend)

    def _combined(self, nodes: Ints) -> float:
        values = self._values[nodes]
        known = values[~np.isnan(values)]
        return float(known.sum()) if len(known) else math.nan

    def _is_listed(self, group: Group) -> bool:
        return group.key.kind == GroupKind.MODULE and not group.is_part and group.key.name in self._modules

    def _fractions(self, scene: Scene, sign: str = "") -> tuple[Floats, str]:
        """Each box's share of its peak, and the peaks in words."""
        of_box = self._hottest_by_box(scene)
        closed = np.flatnonzero(scene.kind == BoxKind.CLOSED)
        of_box[closed] = [self._group_heat(scene.group(box), of_box[box]) for box in closed.tolist()]
        node_peak = _peak(self.node_heat)
        group_peak = max(_peak(of_box[closed]), node_peak)
        words = sign + self._text(node_peak).lstrip("+")
        if group_peak > node_peak:
            words += f" a node, {sign}{self._text(group_peak).lstrip('+')} a group"
        return of_box / (np.where(scene.kind == BoxKind.CLOSED, group_peak, node_peak) + 1e-300), words

    def _hottest_by_box(self, scene: Scene) -> Floats:
        return _by_box(scene, self.node_heat, np.fmax)

    def _group_heat(self, group: Group, hottest_inside: float) -> float:
        value = self.value(group)
        return hottest_inside if math.isnan(value) else max(value, hottest_inside)


class ByTime(BySum):
    def __init__(self, timing: Timing, time_format: TimeFormat) -> None:
        super().__init__(timing.method, timing.typical_nodes, time_format.text, timing.typical_modules)
        self._timing = timing
        # A partition with no times inside takes heat as a whole.
        self.node_heat = np.fmax(self._values, opaque_partition_ticks(timing))
        self._is_untold = timing.method.links.status == NodeStatus.IN_PARTITION

    def value(self, child: Child) -> float:
        if _is_partition(child):
            return float(self._timing.typical_instructions[child.key.owner])
        return super().value(child)

    def figure(self, child: Child) -> str:
        value = self.value(child)
        if math.isnan(value):
            nodes = own_nodes(self._method, child)
            # The lowest status says the most, fused rather than folded; but time that is untold comes first.
            rank = np.where(self._is_untold[nodes], NONE, self._method.links.status[nodes])
            return status_text(self._method, nodes[int(rank.argmin())])
        if not isinstance(child, Group):
            return ("≈ " if self._method.is_share(child) else "") + self._text(value)
        is_partial = self._is_untold.any() and not _is_partition(child) and self._is_untold[child.nodes].any()
        return (
            f"{'≥ ' if is_partial else ''}{self._text(value)} · {percent_text(value, self._timing.typical)}"
        )

    def _hottest_by_box(self, scene: Scene) -> Floats:
        """Where a partition has a frame of its own, that takes the heat in place of its nodes."""
        if scene.outline.grouping != GraphGrouping.PARTITION:
            return super()._hottest_by_box(scene)
        of_box = _by_box(scene, self._values, np.fmax)
        for group, box in scene.box_of_group.items():
            is_frame = scene.kind[box] == BoxKind.OPEN
            if not is_frame or (_is_partition(group) and np.isnan(self._values[group.nodes]).all()):
                of_box[box] = np.fmax.reduce(self.node_heat[group.nodes], initial=np.nan)
        return of_box


class ByChange(BySum):
    def figure(self, child: Child) -> str:
        """A sum over this side's nodes misses those that only the other side has."""
        is_summed = isinstance(child, Group) and not self._is_listed(child) and self.has_value(child)
        return ("≈ " if is_summed else "") + super().figure(child)

    def shading(self, scene: Scene, colours: Colours) -> Shading:
        fractions, peaks = self._fractions(scene, "±")
        sizes = [step / _STEPS for step in range(_STEPS + 1)]
        palette = [change_colour(colours, sign * size) for size in sizes for sign in (-1, 1)]
        steps = _steps(np.abs(fractions))
        shade = np.where(steps > 0, 2 * steps - 1 + (fractions > 0), 0)
        legend = Legend([*palette[-2::-2], *palette[1::2]], "faster", f"slower, {peaks}")
        return Shading([colours.canvas, *palette], shade, legend)

    def _group_heat(self, group: Group, hottest_inside: float) -> float:
        return self.value(group)


class ByMetric(BySum):
    def __init__(self, method: Method, metric: Metric, values: NodeValues, time_format: TimeFormat) -> None:
        super().__init__(method, values.of_nodes, partial(metric.text, time_format=time_format))
        self._metric, self._all, self._time_format = metric, values, time_format

    def figure(self, child: Child) -> str:
        if self.has_value(child) and (self.value(child) or not self.does_no_work(child)):
            return self._metric.text(self.value(child), self._time_format, self._all.sign(nodes_of(child)))
        if self.does_no_work(child):
            return status_text(self._method, nodes_of(child)[0])
        return "unknown" if self._all.sign(nodes_of(child)) else ""

    def shading(self, scene: Scene, colours: Colours) -> Shading:
        if (heat := self._metric.heat(self._values)) is None:
            return super().shading(scene, colours)
        ramp = _ramp(colours)
        shade = _steps(_by_box(scene, np.where(np.isnan(self._values), np.nan, heat), np.fmax))
        return Shading([colours.canvas, *ramp], shade, Legend(ramp, *self._metric.ends))

    def _combined(self, nodes: Ints) -> float:
        return self._all.of(nodes)


class ByKind(Colouring):
    """A group has a colour if all its nodes agree. The figures are another colouring's."""

    def __init__(self, kinds: Sequence[str], colour_of: Callable[[str], str], figures: Colouring) -> None:
        self._titles, codes = numbered(kind or None for kind in kinds)
        self._codes = np.where(codes == NONE, np.nan, codes)
        self._colour_of, self._figures = colour_of, figures

    def figure(self, child: Child) -> str:
        return self._figures.figure(child)

    def has_value(self, child: Child) -> bool:
        return self._figures.has_value(child)

    def shading(self, scene: Scene, colours: Colours) -> Shading:
        fills = [mix(colours.canvas, self._colour_of(title), _WASH) for title in self._titles]
        legend = Legend(swatches=list(zip(self._titles, fills, strict=True)))
        return Shading([colours.canvas, *fills], agreed_by_box(scene, self._codes) + 1, legend)


def by_backend(method: Method, figures: Colouring) -> ByKind:
    return ByKind(method.backend_of_node, backend_colour, figures)


def by_dtype(method: Method, figures: Colouring) -> ByKind:
    dtype = method.graph.values.dtype
    kinds = [dtype[outputs[0]] if outputs else "" for outputs in method.graph.outputs.tolist()]
    ranked = sorted(set(kinds) - {""}, key=lambda kind: (kind != "f32", kind != "i8", kind))
    taken = set(map(backend_colour, method.instructions.backend_title))  # They tint the same boxes.
    free = [colour for colour in SERIES if colour not in taken]
    return ByKind(kinds, lambda kind: free[ranked.index(kind) % len(free)], figures)


def agreed_by_box(scene: Scene, codes: Floats) -> Ints:
    """The code that a box's nodes share, leaving NaN aside; NONE if there is no such code."""
    highest = _by_box(scene, codes, np.fmax)
    return ints(np.where(highest == _by_box(scene, codes, np.fmin), highest, NONE))


def _by_box(scene: Scene, values: Floats, combine: np.ufunc) -> Floats:
    known = ~np.isnan(values)
    combined = np.full(len(scene) + 1, np.nan)  # The spare last place is for nodes that are left out.
    combine.at(combined, scene.box_of_node[known], values[known])
    return combined[:-1]


def _is_partition(child: Child) -> TypeGuard[Group]:
    return isinstance(child, Group) and child.key.kind == GroupKind.PARTITION and not child.is_part


def _ramp(colours: Colours) -> list[str]:
    return [heat_colour(colours, step / _STEPS) for step in range(_STEPS + 1)]


def _peak(values: Floats) -> float:
    return float(np.nanmax(np.abs(values), initial=0))


def _steps(fractions: Floats) -> Ints:
    return ints(np.nan_to_num(np.round(fractions * _STEPS) + 1))
