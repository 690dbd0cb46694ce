"""A program kept as a C array, as `xxd -i` and ExecuTorch's pte_to_header.py write it."""

import codecs
import re

import numpy as np

from etstudio.readers import limits
from etstudio.readers.flatbuffer import Buffer
from etstudio.util.errors import FormatError

_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_BYTE = rb"0[xX][0-9a-fA-F]{1,2}\s*,\s*"
# Any four bytes, then "ET12" or "BP08". Piped through xxd -i, the numbers have no declaration around them.
_START = re.compile(
    rb"(?:\A|\{)\s*(?=(?:%b){4}(?:0x45,\s*0x54,\s*0x31,\s*0x32|0x42,\s*0x50,\s*0x30,\s*0x38)\s*,)" % _BYTE,
    re.IGNORECASE,
)
_SEPARATORS = b", \t\r\n"


def is_c_array(head: bytes) -> bool:
    return _START.search(_code(head)) is not None


def c_array_bytes(source: Buffer) -> bytes:
    """Of the first array that holds a program."""
    limits.enforce(len(source), limits.C_ARRAY_BYTES, "bytes (1 GiB) of C source", "Open the .pte instead.")
    code = _code(bytes(source))
    if (opening := _START.search(code)) is None:
        raise FormatError("it holds no program as a C array. Open the .pte instead.")
    end = code.find(b"}", opening.end())
    if end < 0 and opening[0].startswith(b"{"):
        raise FormatError("it is truncated: its array has no closing brace. Copy or make it again.")
    numbers = code[opening.end() : end if end >= 0 else None].translate(None, _SEPARATORS).lower()
    if len(numbers) != 4 * numbers.count(b"0x"):
        numbers = re.sub(rb"0x(?=.(?:0x|\Z))", b"0x0", numbers)
    try:
        cells = np.frombuffer(numbers, "S2").reshape(-1, 2)
        if (cells[:, 0] == b"0x").all():
            return bytes.fromhex(cells[:, 1].tobytes().decode())
    except ValueError:
        pass
    raise FormatError("its array holds more than hexadecimal bytes. Make it again with xxd -i.")


def _code(source: bytes) -> bytes:
    """As UTF-8, with no comments. PowerShell's > writes UTF-16."""
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        source = source.decode("utf-16", errors="replace").encode()
    source = source.removeprefix(codecs.BOM_UTF8)
    return _COMMENT.sub(b"", source) if b"/" in source else source
