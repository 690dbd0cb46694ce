"""A graph for HTML: a sheet for the whole, and one for each module that is closed on another.

This loads Graphviz: not for the window's process.
"""

import math
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markupsafe import Markup

from etstudio.analysis.labels import source_text
from etstudio.analysis.metrics import TIME, leading_metric, values_of
from etstudio.comparison.deltas import graph_deltas, module_deltas
from etstudio.layout.captions import Item, Port
from etstudio.layout.grouping import GroupKind, natural_grouping
from etstudio.layout.levels import Levels
from etstudio.layout.opening import first_opening
from etstudio.layout.outline import Group, Outline
from etstudio.layout.placement import Placement, Sketch, place_with_graphviz
from etstudio.layout.scene import BoxKind, Scene, compose, missing_sketches
from etstudio.presentation.colours import DARK, LIGHT
from etstudio.presentation.graph_colouring import ByChange, ByMetric, BySum, ByTime
from etstudio.presentation.graph_drawing import Drawing
from etstudio.reports.exports.svg import scene_svg
from etstudio.reports.pages.blocks import Diagram
from etstudio.util.escaping import picture_text
from etstudio.util.progress import no_progress
from etstudio.util.units import count_text

MOST_BOXES = 2000  # of one graph, which keeps the file fit to attach

_LEAST_SCALE = 0.8  # A wider sheet scrolls.
_PAINTS = ("fill", "stroke")
_OTHER_STYLES = {
    "stroke-width": "",
    "stroke-dasharray": "",
    "font-size": "px",
    "font-weight": "",
    "text-anchor": "",
}


class Sheet(NamedTuple):
    trail: list[tuple[int, str]]  # the sheets that lead to it and then itself, by number and title
    svg: Markup


class Sheets(NamedTuple):
    sheets: list[Sheet]
    caption: str
    style: Markup


def graph_sheets(diagram: Diagram, prefix: str) -> Sheets:
    """`prefix` keeps its style apart from that of the page's other graphs."""
    colouring, meaning = _colouring(diagram)
    scenes, holders, unopened = _scenes(
        Outline(diagram.timing.method, natural_grouping(diagram.timing)), colouring
    )
    number = {group: at for at, group in enumerate(scenes)}
    classes: dict[tuple[str, str], str] = {}
    sheets: list[Sheet] = []
    for group, scene in scenes.items():
        is_top = group not in holders
        title = picture_text(diagram.timing.method.name if is_top else _name(scenes[holders[group]], group))
        light, dark = (scene_svg(Drawing(scene, colouring, colours), title) for colours in (LIGHT, DARK))
        _move_styles(light, dark, classes, prefix)
        _add_targets(light, scene, colouring, number)
        light.set("style", f"min-width:{_LEAST_SCALE * scene.rects[0, 2]:.0f}px")
        trail = [] if is_top else sheets[number[holders[group]]].trail
        sheets.append(Sheet([*trail, (number[group], title)], Markup(tostring(light, encoding="unicode"))))
    light_rules, dark_rules = (
        "".join(f".{name}{{{own[at]}}}" for own, name in classes.items()) for at in (0, 1)
    )
    caption = (
        f"{meaning} Click a box for its details{', and a closed module to open it' * (len(sheets) > 1)}."
    )
    if unopened:
        caption += f" To keep the file small, {count_text(unopened, 'cooler module')} cannot be opened."
    style = f"{light_rules}@media screen and (prefers-color-scheme: dark){{{dark_rules}}}"
    return Sheets(sheets, caption, Markup(style))


def _colouring(diagram: Diagram) -> tuple[BySum, str]:
    timing, time_format, pair = diagram.timing, diagram.time_format, diagram.pair
    if pair and pair.speed_up and pair.matching.is_related:
        changes = ByChange(
            timing.method, graph_deltas(pair, "b"), time_format.change, module_deltas(pair, "b")
        )
        return changes, "The colour is the change in time from A."
    if (metric := leading_metric(timing)) is TIME:
        return ByTime(timing, time_format), "The colour is the time in a typical run." * bool(timing.execute)
    by_metric = ByMetric(timing.method, metric, values_of(metric, timing), time_format)
    return by_metric, f"The colour shows {metric.name}."


def _scenes(outline: Outline, colouring: BySum) -> tuple[dict[Group, Scene], dict[Group, Group], int]:
    """The hottest first. Also the sheet that each is closed on, and how many groups found no room."""
    levels, placements = Levels(outline), dict[Sketch, Placement]()
    scenes, holders, room = dict[Group, Scene](), dict[Group, Group](), MOST_BOXES
    waiting = [(0.0, 0, outline.root)]
    while waiting and room > 0:
        *_, top = heappop(waiting)
        within = outline.within(top)
        opening = first_opening(within)
        unfolded = levels.unfold(opening, top)
        sketches, known = missing_sketches(unfolded, placements)
        placements.update(zip(sketches, place_with_graphviz(sketches, known, no_progress), strict=True))
        scene = scenes[top] = compose(within, unfolded, placements)
        room -= len(scene)
        for group, box in scene.box_of_group.items():
            if scene.kind[box] == BoxKind.CLOSED:
                holders[group] = top
                heappush(waiting, (-_heat(group, colouring), len(holders), group))
    return scenes, holders, len(waiting)


def _heat(item: Item, colouring: BySum) -> float:
    value = math.nan if isinstance(item, Port) else colouring.value(item)
    return 0.0 if math.isnan(value) else abs(value)


def _name(scene: Scene, group: Group) -> str:
    is_module = group.key.kind == GroupKind.MODULE and group.key.name
    return group.key.name if is_module else scene.caption(scene.box_of_group[group]).title


def _move_styles(light: Element, dark: Element, classes: dict[tuple[str, str], str], prefix: str) -> None:
    """From the attributes of two drawings of one scene to classes, which can follow the reader's theme."""
    del light.attrib["xmlns"]
    light.set("role", "group")
    light.set("aria-label", light[0].text or "")
    for own, other in list(zip(light, dark, strict=True))[1:]:
        rules = [
            f"{name}:{own.attrib.pop(name)}{unit}"
            for name, unit in _OTHER_STYLES.items()
            if name in own.attrib
        ]
        rules += [f"{name}:{own.attrib.pop(name)}" for name in _PAINTS if name in own.attrib]
        key = (
            ";".join(rules),
            ";".join(f"{name}:{other.get(name)}" for name in _PAINTS if name in other.attrib),
        )
        own.set("class", classes.setdefault(key, f"{prefix}-{len(classes)}"))
    light.remove(light[0])  # As a title it would be the tooltip of all the empty space.


def _add_targets(svg: Element, scene: Scene, colouring: BySum, number: dict[Group, int]) -> None:
    """A clear rectangle over each box, with its details."""
    boxes = np.flatnonzero(scene.kind != BoxKind.OPEN).tolist()
    hottest = max(boxes, key=lambda box: _heat(scene.items[box], colouring))
    for box in boxes:
        left, top, right, bottom = scene.rects[box].tolist()
        place = {"x": left, "y": top, "width": right - left, "height": bottom - top}
        target = SubElement(svg, "rect", {name: f"{value:.0f}" for name, value in place.items()})
        target.set("class", "target hottest" if box == hottest else "target")
        if isinstance(item := scene.items[box], Group) and item in number:
            target.attrib |= {"data-sheet": str(number[item]), "tabindex": "0", "role": "button"}
        SubElement(target, "title").text = "\n".join(
            map(picture_text, filter(None, _details(scene, box, colouring)))
        )


def _details(scene: Scene, box: int, colouring: BySum) -> Iterator[str]:
    item, method = scene.items[box], scene.outline.method
    graph = method.graph
    if isinstance(item, Port):
        yield scene.caption(box).title
    elif isinstance(item, Group):
        yield from (_name(scene, item), colouring.figure(item), count_text(len(item.nodes), "node"))
    else:
        yield from (graph.name[item], colouring.figure(item), graph.target[item], graph.module[item])
        taken = ", ".join(map(graph.values.text, graph.inputs[item][:4])) + ", …" * (
            len(graph.inputs[item]) > 4
        )
        yield from (f"{taken} → {graph.output_text(item)}", method.backend_of_node[item])
        if source := graph.source[item]:
            yield f"{source_text(source)}  {source.text}"
