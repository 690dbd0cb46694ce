"""Graphviz runs in a process of its own: other tests of this process load Qt."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from xml.etree import ElementTree

import pytest

from etstudio.analysis.timing import Timing
from etstudio.reports.exports.dot import graph_dot
from etstudio.reports.exports.svg import graph_svg
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat
from tests.support import DUMP, profile

NAMES = ["<b>x", 'a"];', "=1+1", "\\N\\", "&lt;", "<x>"]


def drawn_by_graphviz(source):
    import pygraphviz

    return pygraphviz.AGraph(string=source).draw(format="svg", prog="dot")


@pytest.fixture(scope="module")
def apart():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


@pytest.fixture(params=["dot", "svg"])
def texts_of(request, apart):
    """The words in the picture; for DOT, as Graphviz draws them."""

    def texts(method):
        arguments = Timing(method), TimeFormat()
        if request.param == "svg":
            svg = apart(graph_svg, *arguments)
        else:
            svg = apart(drawn_by_graphviz, graph_dot(*arguments))
        return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]

    return texts


def test_every_node_is_drawn_with_its_time(texts_of):
    method = profile("convnet_xnnpack").default_method
    texts = texts_of(method)
    for op, ticks in zip(method.graph.op, Timing(method).typical_nodes, strict=True):
        assert any(text.startswith(op) for text in texts)
        assert TimeFormat().text(ticks).replace("–", "fused") in texts
    assert "XNNPACK 2" in texts


def test_names_stay_text(texts_of):
    method = profile("convnet_portable").default_method
    ops = [*NAMES, "a\0b", *method.graph.op[len(NAMES) + 1 :]]
    modules = [""] * (len(ops) - 2) + ['m"}<i>'] * 2
    texts = texts_of(replace(method, graph=replace(method.graph, op=ops, name=ops, module=modules)))
    assert {*NAMES, "a\ufffdb"} <= set(texts)
    assert any(text.startswith('m"}<i>') for text in texts)


def test_every_layer_is_drawn_with_its_time(apart):
    timing = Timing(profile("llama_xnnpack").default_method)
    whole = apart(graph_svg, timing, TimeFormat())
    assert whole.count(">_softmax<") == 4
    assert f">{TimeFormat().text(max(t for t in timing.typical_nodes if t >= 0))}<" in whole


@pytest.mark.parametrize("export", [graph_dot, graph_svg])
def test_a_dump_alone_is_refused(export):
    with pytest.raises(InputError, match="no graph"):
        export(Timing(profile("convnet_xnnpack", DUMP).default_method), TimeFormat())
