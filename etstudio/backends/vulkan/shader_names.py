"""Up to release 1.0 a dispatch's id is only its shader's name, which has to tell the operator."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from etstudio.backends.vulkan.flow import kind
from etstudio.model.operators import leading_operator

# The first pattern that matches the start of a name wins. Other shaders are named for their operator.
_OPERATORS = {
    "conv|im2col|col2im": "convolution",
    "addmm|linear|q_\\d+w_linear|q4gsw_linear": "linear",
    "matmul": "bmm",
    "concat|set_zero|update_concat": "cat",
    "group_norm": "native_group_norm",
    "batchnorm": "_native_batch_norm_legit_no_training",
    "pad": "constant_pad_nd",
    "rotary": "apply_rotary_emb",
    "sdpa|kv_cache": "sdpa",
    "view_convert": "_to_copy",
    "view": "view_copy",
    "copy": "",
}
_PREPARING = ("group_norm_reduce", "set_zero", "im2col")  # They come before their operator's main shader.


@lru_cache(maxsize=1024)
def operator_of_shader(shader: str) -> str:
    """Empty where the name does not tell, as for copy_offset."""
    for pattern, op in _OPERATORS.items():
        if re.match(pattern, shader):
            return op
    return leading_operator(shader.removeprefix("binary_"))


def pair_by_kind(shaders: Mapping[int, str], ops: Sequence[str]) -> dict[int, int]:
    """Each shader's place in `ops`. A kind is paired in order, and only if there are as many of each."""
    expected: dict[str, list[int]] = {}
    for place, op in enumerate(ops):
        expected.setdefault(_kind(op), []).append(place)
    ran: dict[str, list[list[int]]] = {}
    waiting: list[int] = []
    for position, shader in shaders.items():
        waiting.append(position)
        if not shader.startswith(_PREPARING):
            ran.setdefault(_kind(operator_of_shader(shader)), []).append(waiting)
            waiting = []
    pairs: dict[int, int] = {}
    for own in ran.keys() & expected.keys() - {""}:
        if len(expected[own]) == len(ran[own]):
            pairs |= {at: place for group, place in zip(ran[own], expected[own], strict=True) for at in group}
    return pairs


def _kind(op: str) -> str:
    """The same shaders serve mm and bmm."""
    return "linear" if op == "bmm" else kind(op)
