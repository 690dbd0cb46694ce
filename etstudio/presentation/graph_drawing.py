"""How a graph looks. The window and the SVG export each supply a surface to draw on."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from etstudio.layout.captions import SMALL_LETTER_PX, TITLE_LETTER_PX, Caption, Port, partition_tag
from etstudio.layout.grouping import GraphGrouping, GroupKind
from etstudio.layout.outline import Group
from etstudio.layout.placement import HEADER_PX, LANE
from etstudio.layout.scene import BoxKind, Scene
from etstudio.model.columns import NONE, Floats, Ints, among, distinct
from etstudio.model.profile import ABSORBED, CPU, NodeStatus
from etstudio.presentation.colours import Colours, backend_colour, mix
from etstudio.presentation.graph_colouring import Colouring, agreed_by_box

RADIUS_PX = 6
MARGIN_PX = 9
CHEVRON_PX = 22
SECOND_LINE_PX = 20  # where it starts, below the top of a box
ARROW_PX = 6

_HALO_PX = 4
_RAMP_PX = 64

Rect = Sequence[float]  # left, top, right, bottom
Point = tuple[float, float]


class Font(NamedTuple):
    size_px: int
    is_bold: bool
    letter_px: float  # an estimate, for where there is no font to measure


TITLE = Font(12, True, TITLE_LETTER_PX)
FIGURE = Font(11, False, SMALL_LETTER_PX * 1.1)
SMALL = Font(10, False, SMALL_LETTER_PX)


class Surface(Protocol):
    def box(
        self, rect: Rect, radius: float, fill: str, outline: str = "", is_dashed: bool = False
    ) -> None: ...

    def curves(self, links: Floats, colour: str, width: float) -> None:
        """Rows as in `Scene.links`."""

    def triangle(self, corners: Sequence[Point], colour: str) -> None: ...

    def text(
        self, text: str, font: Font, colour: str, span: Point, baseline: float, align: float = 0
    ) -> float:
        """Shortened to fit between two x, at the left for `align` 0 and the right for 1. Gives its width."""


class _Words(NamedTuple):
    caption: Caption
    figure: str
    has_value: bool
    faint: str  # the colour of second-rank text


class Drawing:
    """Draw frames, tints, links, boxes and then words. Each method takes the boxes or links to draw."""

    def __init__(
        self,
        scene: Scene,
        colouring: Colouring,
        colours: Colours,
        remark: Callable[[Group], str] = lambda _: "",
    ) -> None:
        self.scene, self.colouring, self.colours = scene, colouring, colours
        self.shading = colouring.shading(scene, colours)
        self.edge_colour = mix(colours.border, colours.muted, 0.6)
        self._method, self._remark = scene.outline.method, remark
        links = self._method.links
        self.partition = (
            agreed_by_box(scene, np.where(links.instruction == NONE, np.nan, links.partition))
            if self._method.partitions
            else np.full(len(scene), NONE)
        )
        idle = (*ABSORBED, NodeStatus.NOT_RUN) if len(self._method.runs) else ABSORBED
        self._is_idle = among(np.append(links.status, NONE)[scene.node], idle)
        self._words: dict[int, _Words] = {}
        self._mixes: dict[int, list[tuple[str, int]]] = {}

    def caption(self, box: int) -> Caption:
        return self._words_of(box).caption

    def frames(self, surface: Surface, boxes: Ints) -> None:
        colours, (palette, shade, _) = self.colours, self.shading
        for box, rect in self._rects(boxes):
            key = self.scene.group(box).key
            if key.kind == GroupKind.PARTITION:
                colour = backend_colour(self._method.instructions.backend_title[key.owner])
                surface.box(rect, RADIUS_PX + 2, mix(colours.canvas, colour, 0.13), colour)
                if shade[box]:
                    heading = (rect[0] + 3, rect[1] + 3, rect[2] - 3, rect[1] + HEADER_PX - 1)
                    surface.box(heading, RADIUS_PX, palette[shade[box]])
            else:
                fill = mix(colours.canvas, colours.muted, 0.025 if len(self.scene.holders(box)) % 2 else 0.07)
                surface.box(rect, RADIUS_PX + 2, fill, colours.border, key.kind != GroupKind.MODULE)

    def tints(self, surface: Surface, boxes: Ints, links: Ints) -> None:
        """A band of its backend's colour around each partition's boxes and the edges between them."""
        scene = self.scene
        boxes = boxes[self.partition[boxes] != NONE]
        source, target = scene.link_source[links], scene.link_target[links]
        is_inner = (target != LANE) & (self.partition[source] == self.partition[target])
        is_direct = np.abs(scene.links[links, 1] - scene.rects[source, 3]) < 1
        if scene.outline.grouping == GraphGrouping.PARTITION:
            boxes = boxes[scene.kind[boxes] == BoxKind.CLOSED]  # An open partition is tinted as a whole.
        for partition in distinct(self.partition[boxes]).tolist():
            tint = self._tint(self._method.instructions.backend_title[partition])
            inner = links[is_inner & is_direct & (self.partition[source] == partition)]
            surface.curves(scene.links[inner], tint, 3 * _HALO_PX)
            for _, rect in self._rects(boxes[self.partition[boxes] == partition]):
                surface.box(grown(rect, _HALO_PX), RADIUS_PX + _HALO_PX, tint)

    def links(
        self, surface: Surface, links: Ints, colour: str, width: float = 1, arrows: bool = True
    ) -> None:
        surface.curves(self.scene.links[links], colour, width)
        if arrows:
            for x, y in self.scene.links[links[self.scene.link_target[links] != LANE], 3:].tolist():
                surface.triangle(((x, y), (x - 3.5, y - ARROW_PX), (x + 3.5, y - ARROW_PX)), colour)

    def boxes(self, surface: Surface, boxes: Ints) -> None:
        colours, (palette, shade, _) = self.colours, self.shading
        for box, rect in self._rects(boxes):
            kind, fill = self.scene.kind.item(box), palette[shade.item(box)]
            if kind == BoxKind.PORT:
                surface.box(rect, (rect[3] - rect[1]) / 2, colours.raised, colours.border)
                continue
            outline = mix(fill, colours.text, 0.45 if kind == BoxKind.CLOSED else 0.3)
            surface.box(rect, RADIUS_PX, fill, outline, bool(self._is_idle[box]))

    def words(self, surface: Surface, boxes: Ints, view: Rect, with_details: bool = True) -> None:
        """The heading of an open group keeps within `view`."""
        for box, (left, top, right, bottom) in self._rects(boxes):
            kind, words = self.scene.kind.item(box), self._words_of(box)
            if kind == BoxKind.PORT:
                if with_details:
                    span = (left + 4, right - 4)
                    surface.text(words.caption.title, SMALL, self.colours.muted, span, top + 12.5, 0.5)
                continue
            if kind == BoxKind.OPEN:
                left, right = heading_span(left, right, view)
            baseline = top + (HEADER_PX - 9 if kind == BoxKind.OPEN else 16 if with_details else 24)
            if kind != BoxKind.NODE:
                self._chevron(surface, left + 12, baseline - 4, kind == BoxKind.OPEN)
            span = (left + (MARGIN_PX if kind == BoxKind.NODE else CHEVRON_PX), right - MARGIN_PX)
            self._first_line(surface, box, span, baseline, with_details)
            if with_details and kind != BoxKind.OPEN:
                self._second_line(surface, box, span, top + 30.5)
            if with_details and kind == BoxKind.CLOSED:
                self._backend_bar(surface, box, span, bottom - 7)

    def legend(self, surface: Surface, span: Point, baseline: float) -> None:
        (ramp, low, high, swatches), (left, right) = self.shading.legend, span

        def write(text: str) -> float:
            return surface.text(text, SMALL, self.colours.muted, (left, right), baseline)

        if ramp:
            left += write(low) + 5
            step = _RAMP_PX / len(ramp)
            for at, colour in enumerate(ramp):
                surface.box(
                    (left + at * step, baseline - 8, left + (at + 1) * step + 1, baseline + 1), 0, colour
                )
            left += _RAMP_PX + 6
            left += write(high) + 14
        for title, colour in (dict(swatches) | self._backend_swatches(dict(swatches))).items():
            if left + 40 < right:
                surface.box(
                    (left, baseline - 9, left + 10, baseline + 1),
                    3,
                    colour,
                    mix(colour, self.colours.text, 0.3),
                )
                left += 14
                left += write(title) + 12

    def backend_mix(self, box: int) -> list[tuple[str, int]]:
        """How many of a box's nodes run on each backend."""
        if box not in self._mixes:
            titles = self._method.backend_of_node
            counts = Counter(titles[node] for node in self.scene.nodes(box) if titles[node])
            self._mixes[box] = sorted(counts.items(), key=lambda pair: pair[0] == CPU)
        return self._mixes[box]

    def _backend_swatches(self, taken: Container[str]) -> dict[str, str]:
        """For the tints, and for the bars on closed groups."""
        instructions, links = self._method.instructions, self._method.links
        titles = [instructions.backend_title[at] for at in distinct(links.partition[links.partition != NONE])]
        swatches = {f"{title} partition": self._tint(title) for title in titles if title not in taken}
        has_bars = ((self.scene.kind == BoxKind.CLOSED) & (self.partition == NONE)).any()
        return swatches | ({CPU: backend_colour(CPU)} if swatches and has_bars else {})

    def _first_line(self, surface: Surface, box: int, span: Point, baseline: float, with_note: bool) -> None:
        (left, right), words, colours = span, self._words_of(box), self.colours
        faint = words.faint
        font, colour = (FIGURE, colours.text) if words.has_value else (SMALL, faint)
        right -= surface.text(words.figure, font, colour, span, baseline, 1) + 6
        colour = faint if self._is_idle[box] else colours.text
        left += surface.text(words.caption.title, TITLE, colour, (left, right), baseline) + 6
        if with_note:
            note = words.caption.note
            if self.scene.kind[box] == BoxKind.OPEN:
                note = " · ".join(filter(None, (note, words.caption.detail, words.caption.tag)))
            surface.text(note, SMALL, faint, (left, right), baseline)

    def _second_line(self, surface: Surface, box: int, span: Point, baseline: float) -> None:
        words = self._words_of(box)
        taken = surface.text(words.caption.tag, SMALL, words.faint, span, baseline, 1)
        surface.text(words.caption.detail, SMALL, words.faint, (span[0], span[1] - taken - 4), baseline)

    def _backend_bar(self, surface: Surface, box: int, span: Point, top: float) -> None:
        shares = self.backend_mix(box) if self._method.partitions and self.partition[box] == NONE else []
        left, px_per_node = span[0], (span[1] - span[0]) / max(sum(count for _, count in shares), 1)
        for title, count in shares:
            surface.box((left, top, left + count * px_per_node - 1, top + 3), 0, backend_colour(title))
            left += count * px_per_node

    def _chevron(self, surface: Surface, x: float, y: float, is_open: bool) -> None:
        corners = ((-4, -2), (4, -2), (0, 3)) if is_open else ((-2, -4), (-2, 4), (3, 0))
        surface.triangle([(x + dx, y + dy) for dx, dy in corners], self.colours.text)

    def _tint(self, backend: str) -> str:
        return mix(self.colours.canvas, backend_colour(backend), self.colours.tint)

    def _faint(self, box: int) -> str:
        """Second-rank text, which must darken on a strong fill."""
        strength = int(self.shading.shade[box]) / len(self.shading.palette)
        return mix(self.colours.muted, self.colours.text, round(min(1.5 * strength, 0.9), 1))

    def _words_of(self, box: int) -> _Words:
        if box not in self._words:
            item, caption, partition = self.scene.items[box], self.scene.caption(box), self.partition[box]
            if isinstance(item, Group) and item.key.kind != GroupKind.PARTITION:
                caption = caption._replace(tag=self._remark(item) or partition_tag(self._method, partition))
            figure = "" if isinstance(item, Port) else self.colouring.figure(item)
            # A box has room for a time, and the legend spells it out.
            figure = figure.replace("cycles", "cyc")
            has_value = not isinstance(item, Port) and self.colouring.has_value(item)
            self._words[box] = _Words(caption, figure, has_value, self._faint(box))
        return self._words[box]

    def _rects(self, boxes: Ints) -> "zip[tuple[int, list[float]]]":
        return zip(boxes.tolist(), self.scene.rects[boxes].tolist(), strict=True)


def heading_span(left: float, right: float, view: Rect) -> Point:
    """The part of an open group's top that is in view, if that leaves room for its name."""
    start, end = max(left, view[0]), min(right, view[2])
    return (start, end) if end - start > 120 else (left, right)


def grown(rect: Rect, by: float) -> Rect:
    return rect[0] - by, rect[1] - by, rect[2] + by, rect[3] + by
