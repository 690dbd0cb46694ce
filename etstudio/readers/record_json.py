"""The parts of a record's JSON that etstudio uses. Other keys are skipped unread, so new releases open."""

import re
from functools import cache
from typing import Any

import msgspec

from etstudio.readers import limits
from etstudio.util.errors import FormatError

Argument = dict[str, msgspec.Raw]

_NULL = msgspec.Raw(b"null")
_NON_FINITE = re.compile(rb"-?Infinity|NaN")
_NUMBERS_AFTER_KEY = re.compile(rb'":\s*(?:\[[^"\[\]{}]*\]|-?Infinity|NaN)')


class Struct(msgspec.Struct, gc=False):
    pass


class ValueName(Struct):
    name: str


class NamedArgument(Struct):
    arg: Argument
    name: str | None = None


class Metadata(Struct):
    debug_handle: str | int | None = None
    stack_trace: str | None = None
    nn_module_stack: str | None = None
    from_node: msgspec.Raw = _NULL  # most of a record's bytes, and seldom needed


class Ancestor(Struct):
    name: str = ""
    graph_id: int | None = None
    from_node: "list[Ancestor]" = []


class Node(Struct):
    target: str
    inputs: list[NamedArgument] = []
    outputs: list[Argument | None] = []
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    name: str | None = None


class Expression(Struct):
    expr_str: str


class Size(Struct):
    as_int: int | None = None
    as_expr: Expression | None = None


class TensorMeta(Struct):
    dtype: int = 0
    sizes: msgspec.Raw = msgspec.Raw(b"[]")
    meta: "TensorMeta | None" = None  # Records of 2023 wrap the rest in this.


class GraphJson(Struct):
    nodes: list[Node]
    inputs: list[Argument | None] = []
    outputs: list[Argument | None] = []
    tensor_values: dict[str, TensorMeta] = {}


class Branch(Struct):
    name: str
    graph: GraphJson


class Stored(Struct):
    arg: ValueName
    parameter_name: str = ""
    buffer_name: str = ""
    tensor_constant_name: str = ""


class InputSpec(Struct):
    parameter: Stored | None = None
    buffer: Stored | None = None
    tensor_constant: Stored | None = None


class GraphSignature(Struct):
    input_specs: list[InputSpec] = []


class GraphModule(Struct):
    graph: GraphJson
    signature: GraphSignature = msgspec.field(default_factory=GraphSignature)


class SizeRange(Struct):
    min_val: int | float | str | None = None  # An open end is null, or in older releases a huge number.
    max_val: int | float | str | None = None


class ExportedProgram(Struct):
    graph_module: GraphModule
    range_constraints: dict[str, SizeRange] = {}


class LoweredModule(Struct):
    original_module: ExportedProgram


def decode(text: bytes | msgspec.Raw, kind: Any) -> Any:
    try:
        return _decoder(kind).decode(text)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FormatError(f"its JSON is damaged ({error}). Save the record again.") from error
    except RecursionError as error:
        raise FormatError(f"it is over the limit of {limits.GRAPH_DEPTH} nested sub-graphs.") from error


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def chosen(argument: Argument | None) -> tuple[str, msgspec.Raw]:
    """A union's one member. Records of 2023 spell out the others as null."""
    if argument:
        for kind, raw in argument.items():
            if raw != _NULL:
                return kind, raw
    return "as_none", _NULL


def decode_with_non_finite(text: bytes, kind: Any) -> Any:
    """Python writes a bare Infinity or NaN, which is not JSON. NaN is rare, and slow to look for."""
    text = _quoted(text, b"Infinity")
    try:
        return decode(text, kind)
    except FormatError:
        return decode(_quoted(text, b"NaN"), kind)


def _quoted(text: bytes, word: bytes) -> bytes:
    """The same word in a string is left alone."""
    view, copied, searched = memoryview(text), 0, 0
    pieces: list[bytes | memoryview] = []
    while (found := text.find(word, searched)) >= 0:
        quote = text.rfind(b'"', searched, found)
        numbers = (
            _NUMBERS_AFTER_KEY.match(text, quote) if quote > 0 and text[quote - 1] != ord("\\") else None
        )
        searched = found + len(word)
        if numbers and numbers.end() > found:
            pieces += view[copied:quote], _NON_FINITE.sub(_as_string, numbers[0])
            copied = searched = numbers.end()
    return b"".join([*pieces, view[copied:]]) if pieces else text


def _as_string(word: re.Match[bytes]) -> bytes:
    return b'"%r"' % float(word[0])
