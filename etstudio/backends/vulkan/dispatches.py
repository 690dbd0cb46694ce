"""What the id of a dispatch says. From 1.1 it looks like JSON; before, it is a shader and a number."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from etstudio.backends.vulkan.calls import SIZE, Call, Literal, Members, Tensor, Value

BLIT = "Blit"  # a copy that casts, which needs no shader

_DTYPES = {
    "Float": "f32", "Half": "f16", "Double": "f64", "Int": "i32", "Long": "i64", "Char": "i8", "Byte": "u8",
    "Bool": "bool", "QInt8": "i8", "QUInt8": "u8", "QInt32": "i32", "Int8x4": "i8",
}  # fmt: skip
_BARE_WORD = re.compile(r"(?<=[ \[,:])(-?(?:inf|nan))(?=[,\]}])")
_SHADER = re.compile(r'"kernel_name": ?"([^"]*)"|^\{?(Blit\w*?)(?:,|_\d+$)')
_OPERATOR = re.compile(r'"name": ?"([^"]*)"')
_OPERATOR_ID = re.compile(r'"operator_id": ?(\d{1,18})')
_NUMBER = re.compile(r"_\d+$")


class _Argument(msgspec.Struct, gc=False):
    type: str
    value_ref: int
    dtype: str = ""
    sizes: tuple[int, ...] = ()
    value: Any = None
    values: list[Any] | None = None


class _Operator(msgspec.Struct, gc=False):
    args: list[_Argument]


class _Id(msgspec.Struct, gc=False):
    operator: _Operator


class Dispatch(NamedTuple):
    shader: str
    call: Call | None = None  # with no refs if its arguments cannot be read
    values: dict[int, Value] | None = None
    operator_id: int | None = None  # shared by the dispatches of one call

    @property
    def is_input(self) -> bool:
        return self.shader.startswith("nchw_to_")

    @property
    def is_output(self) -> bool:
        return "_to_nchw" in self.shader


@lru_cache(maxsize=16384)
def parse_dispatch(name: str) -> Dispatch:
    found = _SHADER.search(name)
    bare = Dispatch(found[1] or found[2] or "" if found else _NUMBER.sub("", name))
    operator, number = _OPERATOR.search(name), _OPERATOR_ID.search(name)
    # A copy in or out repeats whichever operator the process built last.
    if not operator or bare.is_input or bare.is_output:
        return bare
    arguments = _arguments(name)
    call = Call(operator[1], [argument.value_ref for argument in arguments])
    values = {argument.value_ref: _value(argument) for argument in arguments}
    return Dispatch(bare.shader, call, values, int(number[1]) if number else None)


def _arguments(name: str) -> list[_Argument]:
    """C++ streams write an infinity as a bare word."""
    try:
        return msgspec.json.decode(_BARE_WORD.sub(r'"\1"', name), type=_Id).operator.args
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return []


def _value(argument: _Argument) -> Value:
    match argument.type:
        case "TENSOR" | "TENSORREF":
            return Tensor(_DTYPES.get(argument.dtype, ""), argument.sizes, argument.type == "TENSORREF")
        case "VALUELIST":
            return Members([ref for ref in argument.values or () if isinstance(ref, int)])
        case "SYMINT":
            return SIZE
        case "BOOL":
            return Literal(bool(argument.value))
    return Literal(argument.value if argument.values is None else argument.values)
