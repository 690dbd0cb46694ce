"""Nodes that do the same work in each of a model's numbered layers, such as layers.*.attn.q_proj."""

import re
from typing import NamedTuple

from etstudio.analysis.graph.identical_modules import kinds_of_work
from etstudio.model.profile import Method
from etstudio.util.cache import cached_with_argument

_NUMBER = re.compile(r"(?<![^.])\d+(?![^.])")


class Repeat(NamedTuple):
    path: str  # with * where the layers' numbers differ
    layers: int
    first_node: int


def unnumbered(path: str) -> str:
    return _NUMBER.sub("*", path)


@cached_with_argument
def repeats_of(method: Method) -> dict[int, Repeat]:
    """By node, for those that are repeated. Nodes that ran on different backends are kept apart."""
    graph, patterns = method.graph, {path: unnumbered(path) for path in set(method.graph.module)}
    seen: dict[tuple[str, int, str], int] = {}
    alike: dict[tuple[str, int, str, int], list[int]] = {}
    for node, key in enumerate(zip(graph.module, kinds_of_work(graph), method.backend_of_node, strict=True)):
        if patterns[key[0]] != key[0]:
            seen[key] = ordinal = seen.get(key, 0) + 1
            alike.setdefault((patterns[key[0]], key[1], key[2], ordinal), []).append(node)
    repeats: dict[int, Repeat] = {}
    for nodes in (nodes for nodes in alike.values() if len(nodes) > 1):
        steps = zip(*(graph.module[node].split(".") for node in nodes), strict=True)
        path = ".".join(own[0] if len(set(own)) == 1 else "*" for own in steps)
        repeats |= dict.fromkeys(nodes, Repeat(path, len(nodes), nodes[0]))
    return repeats
