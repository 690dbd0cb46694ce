"""The graph in Graphviz's DOT language, with a cluster for each module."""

import graphviz
import numpy as np

from etstudio.analysis.timing import Timing
from etstudio.layout.captions import caption
from etstudio.layout.grouping import GroupKind, natural_grouping
from etstudio.layout.outline import Child, Group, Outline
from etstudio.model.columns import NONE
from etstudio.model.profile import Method
from etstudio.presentation.colours import LIGHT, backend_colour, heat_colour
from etstudio.presentation.graph_colouring import ByTime
from etstudio.util.errors import InputError
from etstudio.util.escaping import picture_text
from etstudio.util.units import TimeFormat


def graph_dot(timing: Timing, time_format: TimeFormat) -> str:
    method, graph = timing.method, timing.method.graph
    check_has_graph(method)
    outline, colouring = Outline(method, natural_grouping(timing)), ByTime(timing, time_format)
    heat = colouring.node_heat / (np.nanmax(colouring.node_heat, initial=0) or 1)

    def label(child: Child, holder: Group) -> str:
        title, note, detail, tag = caption(outline, child, holder)
        return _label(f"{title} {note}".strip(), detail, colouring.figure(child), tag)

    def add_children(dot: graphviz.Digraph, group: Group, cluster: str) -> None:
        for at, child in enumerate(outline.children(group)):
            if isinstance(child, int):
                fill = LIGHT.canvas if np.isnan(heat[child]) else heat_colour(LIGHT, float(heat[child]))
                look = {"fillcolor": fill, "tooltip": _label(graph.name[child]), **_border(method, child)}
                dot.node(f"n{child}", label(child, group), **look)
            elif child.key.kind == GroupKind.STRETCH:
                add_children(dot, child, f"{cluster}_{at}")
            else:
                with dot.subgraph(name=f"{cluster}_{at}") as inner:
                    inner.attr(
                        label=_label(
                            f"{caption(outline, child, group).title}  {colouring.figure(child)}".strip()
                        )
                    )
                    add_children(inner, child, inner.name)

    dot = graphviz.Digraph(comment="Times are means over the typical runs.")
    dot.attr(fontname="Helvetica", fontsize="11", labeljust="l", style="rounded", color=LIGHT.border)
    dot.attr("node", fontname="Helvetica", fontsize="10", shape="box", style="rounded,filled")
    dot.attr("edge", color=LIGHT.muted, arrowsize="0.6")
    add_children(dot, outline.root, "cluster")
    _add_edges(dot, outline)
    return str(dot.source)


def check_has_graph(method: Method) -> None:
    if not len(method.graph):
        raise InputError(f"Method {method.name!r} has no graph. Add the model's .etrecord or .pte.")


def _add_edges(dot: graphviz.Digraph, outline: Outline) -> None:
    flow, values = outline.flow, outline.method.graph.values

    def tail(source: int) -> str:
        return f"input{source}" if flow.producer[source] == NONE else f"n{flow.producer[source]}"

    look = {"shape": "plaintext", "style": ""}
    used = {*flow.results, *(source for sources in flow.sources for source in sources)}
    for source in sorted(source for source in used if flow.producer[source] == NONE):
        dot.node(tail(source), _label(values.name[source], values.text(source)), **look)
    for node, sources in enumerate(flow.sources):
        dot.edges((name, f"n{node}") for name in dict.fromkeys(map(tail, sources)))
    for at, source in enumerate(flow.results):
        dot.node(f"output{at}", _label("output", values.text(source)), **look)
        dot.edge(tail(source), f"output{at}")


def _border(method: Method, node: int) -> dict[str, str]:
    partition = method.links.partition[node]
    if partition == NONE:
        return {"color": LIGHT.muted}
    return {"color": backend_colour(method.instructions.backend_title[partition]), "penwidth": "2"}


def _label(*lines: str) -> str:
    """Graphviz reads backslashes, entities and angle brackets in a label."""
    escaped = (graphviz.escape(picture_text(line).replace("&", "&amp;")) for line in lines if line)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label
