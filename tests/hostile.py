"""A real profile with names that would be markup, formulas or terminal commands."""

from dataclasses import replace
from functools import cache

from etstudio.model.graph import Frame
from etstudio.model.profile import Notice
from tests.support import profile

NAMES = ["<b>x", "=1+1", 'a"];', "\x1b[2J\r\n|x|", "[x](y) *z* `w`", "</script><img src=x onerror=y>", "@x"]


def _names(count):
    return [NAMES[at % len(NAMES)] for at in range(count)]


@cache
def hostile_profile():
    opened = profile("convnet_xnnpack")
    method = opened.default_method
    size = len(method.graph)
    graph = replace(
        method.graph,
        name=[f"{name}{at}" for at, name in enumerate(_names(size))],
        op=_names(size),
        module=_names(size)[::-1],
        source=[Frame(name, 1, name, name) for name in _names(size)],
    )
    kernels = replace(method.kernels, name=_names(len(method.kernels)), title=_names(len(method.kernels)))
    instructions = replace(method.instructions, title=_names(len(method.instructions)))
    method = replace(method, name="".join(NAMES), graph=graph, kernels=kernels, instructions=instructions)
    return replace(opened, methods=(method,), notices=(Notice("pooled", "".join(NAMES)),))
