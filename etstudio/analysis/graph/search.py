"""Finding nodes by regular expression."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from etstudio.model.columns import Flags, Ints, Key, numbered
from etstudio.model.graph import Graph
from etstudio.model.profile import Method

FIELDS = ("name", "op", "module", "shape", "dtype", "attr", "backend")

_FIELD_PREFIX = re.compile(rf"(?:^|(?<!\s)\s+)({'|'.join(FIELDS)}):(?!:)\s*", re.IGNORECASE)
_LONGEST_TEXT = 1000  # Only this much of a text is searched.


class _Column(NamedTuple):
    """Distinct texts, and which nodes have each: most fields have few."""

    field: str
    texts: Sequence[str]
    text: Ints
    node: Ints


class NodeSearch:
    """`conv` looks in every field; `op:conv dtype:i8` in these two, and needs both."""

    def __init__(self, method: Method) -> None:
        self._size, self._columns = len(method.graph), _index(method)

    def find(self, query: str) -> Ints:
        anywhere, *pairs = _FIELD_PREFIX.split(query.strip())
        terms = [
            (field, text)
            for field, text in [("", anywhere), *zip(pairs[::2], pairs[1::2], strict=True)]
            if text
        ]
        found = np.full(self._size, bool(terms))
        for field, text in terms:
            found &= self._matching(field.lower(), _pattern(text))
        return np.flatnonzero(found)

    def _matching(self, field: str, pattern: re.Pattern[str]) -> Flags:
        found = np.zeros(self._size, bool)
        for column in self._columns:
            if field in ("", column.field):
                matches = np.fromiter(map(bool, map(pattern.search, column.texts)), bool, len(column.texts))
                found[column.node[matches[column.text]]] = True
        return found


def is_quick(query: str) -> bool:
    """Whether it is sure to end soon. Several repeats, or a repeated group, can backtrack for years."""
    signs = re.sub(r"\\.", "x", query)
    return len(re.findall(r"[*+?{]", signs)) < 2 and signs.count("(") < 4 and not re.search(r"\)[*+{]", signs)


def _index(method: Method) -> list[_Column]:
    graph, values = method.graph, method.graph.values
    nodes = np.arange(len(graph))

    def of_nodes(field: str, keys: Iterable[Key], text: Callable[[Key], str] = str) -> _Column:
        distinct, codes = numbered(keys)
        return _Column(field, [text(key)[:_LONGEST_TEXT].lower() for key in distinct], codes, nodes)

    _, tensor = numbered(zip(values.dtype, values.shape, strict=True))
    examples = np.unique(tensor, return_index=True)[1].tolist()
    outputs = tensor[graph.outputs.items], graph.outputs.row_of_item
    with_literals = dict(zip(graph.literals, range(len(graph)), strict=True))
    classes = {path: name.rpartition(".")[2] for path, name in graph.module_types.items() if path}
    return [
        of_nodes("name", graph.name),
        of_nodes("op", graph.op),
        of_nodes("op", graph.target),
        of_nodes("module", graph.module),
        of_nodes("module", (classes.get(path, "") for path in graph.module)),
        _Column("shape", [values.text(value)[:_LONGEST_TEXT].lower() for value in examples], *outputs),
        _Column("dtype", [values.dtype[value] for value in examples], *outputs),
        of_nodes("attr", graph.literals, lambda key: _attribute_lines(graph, with_literals[key])),
        of_nodes("backend", method.backend_of_node),
    ]


def _attribute_lines(graph: Graph, node: int) -> str:
    return "\n".join(f"{name}={value}" for name, value in graph.attributes(node).items())


def _pattern(text: str) -> re.Pattern[str]:
    """Case is ignored. A shape such as [1, 8], or what is no valid expression, is taken as it stands."""
    lowered = re.sub(r"\\.|[A-Z]+", lambda m: m[0] if m[0][0] == "\\" else m[0].lower(), text)
    if not re.search(r"(?<!\\)\[\w+(, ?\w+)+,?\s*\]", text):
        try:
            return re.compile(lowered, re.MULTILINE)
        except (re.error, OverflowError, RecursionError):
            pass
    return re.compile(", ?".join(re.escape(part.strip()) for part in text.lower().split(",")))
