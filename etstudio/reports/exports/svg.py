"""The graph as SVG, drawn as the window draws it. This loads Graphviz: not for the window's process."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.layout.grouping import natural_grouping
from etstudio.layout.levels import Levels
from etstudio.layout.opening import Opening
from etstudio.layout.outline import Outline
from etstudio.layout.placement import place_with_graphviz
from etstudio.layout.scene import BoxKind, Scene, compose, missing_sketches
from etstudio.model.columns import Floats
from etstudio.presentation.colours import LIGHT
from etstudio.presentation.graph_colouring import ByTime
from etstudio.presentation.graph_drawing import ARROW_PX, Drawing, Font, Point, Rect
from etstudio.reports.exports.dot import check_has_graph
from etstudio.util.escaping import picture_text
from etstudio.util.progress import no_progress
from etstudio.util.units import TimeFormat

_NARROWEST_PX = 520


def graph_svg(timing: Timing, time_format: TimeFormat) -> str:
    check_has_graph(timing.method)
    outline = Outline(timing.method, natural_grouping(timing))
    drawing = Drawing(_laid_out(outline), ByTime(timing, time_format), LIGHT)
    return tostring(scene_svg(drawing, f"Graph of {timing.method.name}"), encoding="unicode") + "\n"


def scene_svg(drawing: Drawing, title: str) -> Element:
    scene, colours = drawing.scene, drawing.colours
    width, height = scene.rects[0, 2:].tolist()
    margin = max(_NARROWEST_PX - width, 0) / 2
    view = (-margin, 0, width + margin, height)
    surface = _SvgSurface(view, title)
    boxes, links = np.arange(1, len(scene)), np.arange(len(scene.links))
    is_open = scene.kind[boxes] == BoxKind.OPEN
    surface.box(view, 0, colours.canvas)
    drawing.frames(surface, boxes[is_open])
    drawing.tints(surface, boxes[~is_open], links)
    drawing.links(surface, links, drawing.edge_colour)
    surface.curves(scene.direct_links(scene.undrawn), colours.border, 1)
    drawing.boxes(surface, boxes[~is_open])
    drawing.words(surface, boxes, view)
    drawing.legend(surface, (view[0] + 10, view[2]), 18)
    return surface.root


def _laid_out(outline: Outline) -> Scene:
    unfolded = Levels(outline).unfold(Opening(is_all=True))
    sketches, known = missing_sketches(unfolded, {})
    placements = place_with_graphviz(sketches, known, no_progress)
    return compose(outline, unfolded, dict(zip(sketches, placements, strict=True)))


class _SvgSurface:
    def __init__(self, view: Rect, title: str) -> None:
        left, top, right, bottom = view
        self.root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self.root.set("viewBox", _numbers(left, top, right - left, bottom - top))
        self.root.set("width", _numbers(right - left))
        self.root.set("height", _numbers(bottom - top))
        self.root.set("font-family", "system-ui, Helvetica, Arial, sans-serif")
        self._add("title").text = picture_text(title)

    def box(self, rect: Rect, radius: float, fill: str, outline: str = "", is_dashed: bool = False) -> None:
        left, top, right, bottom = rect
        size = {"width": max(right - left, 0), "height": bottom - top}
        dashes = "4 2" if is_dashed else ""
        self._add(
            "rect", x=left, y=top, **size, rx=radius, fill=fill, stroke=outline, stroke_dasharray=dashes
        )

    def curves(self, links: Floats, colour: str, width: float) -> None:
        for x0, y0, bend, x1, y1 in links.tolist():
            end = y1 - ARROW_PX
            curve = _numbers(x0, (bend + end) / 2, x1, (bend + end) / 2, x1, end)
            path = f"M{_numbers(x0, y0)}V{_numbers(bend)}C{curve}V{_numbers(y1)}"
            self._add("path", d=path, fill="none", stroke=colour, stroke_width=width)

    def triangle(self, corners: Sequence[Point], colour: str) -> None:
        self._add("polygon", points=" ".join(_numbers(*corner) for corner in corners), fill=colour)

    def text(
        self, text: str, font: Font, colour: str, span: Point, baseline: float, align: float = 0
    ) -> float:
        room = int((span[1] - span[0]) / font.letter_px)
        if not text or room < min(len(text), 5):
            return 0
        shown = text if len(text) <= room else text[: room - 1] + "…"
        self._add(
            "text",
            x=span[0] + align * (span[1] - span[0]),
            y=baseline,
            fill=colour,
            font_size=font.size_px,
            font_weight="600" if font.is_bold else "",
            text_anchor={0.5: "middle", 1: "end"}.get(align, ""),
        ).text = picture_text(shown)
        return len(shown) * font.letter_px

    def _add(self, tag: str, **attributes: float | str) -> Element:
        element = SubElement(self.root, tag)
        element.tail = "\n"
        for name, value in attributes.items():
            if value:
                element.set(name.replace("_", "-"), value if isinstance(value, str) else _numbers(value))
        return element


def _numbers(*numbers: float) -> str:
    return " ".join(f"{number:.1f}".removesuffix(".0") for number in numbers)
