import pytest

from etstudio.analysis.graph.search import NodeSearch, is_quick
from tests.support import profile


@pytest.mark.parametrize(
    ("query", "nodes"),
    [
        ("conv", [0, 3]),
        ("op:conv", [0, 3]),
        ("OP:CONV", [0, 3]),
        ("op:^(relu|mean)$", [1, 4, 6]),
        ("op:conv module:body", [3]),
        ("module:GroupNorm", [2]),
        (r"name:default_\d$", [3, 4]),
        ("[1, 4]", [7]),
        ("f32[1,8]", [6]),
        ("shape:[1, 8, 32", [0, 1, 2, 3, 4, 5]),
        ("dtype:i8", []),
        (r"attr:padding=\[1", [0, 3]),
        ("attr:padding=[1, 1]", [0, 3]),
        ("backend:cpu", [2, 6]),
        ("(", []),
        ("op:", []),
    ],
)
def test_queries(query, nodes):
    assert NodeSearch(profile("convnet_xnnpack").default_method).find(query).tolist() == nodes


def test_only_a_query_that_cannot_backtrack_for_long_is_quick():
    assert all(map(is_quick, ("conv", r"layers\.\d+\.", "op:^(mm|bmm)$", r"a\+b\*", "shape:[1, 8]")))
    assert not any(map(is_quick, ("(a|a)*x", r"(\w+){9}x", ".*.*.*x", "(a|a)" * 30, "a?" * 30)))
